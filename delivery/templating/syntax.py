"""Checks a template without running any of it, and finds the names that it relies on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from delivery.templating.errors import TemplateFault
from delivery.templating.mailkit import to_jinja
from delivery.templating.sandbox import Sandbox

_ROOTS = ("recipient", "data", "new", "products", "content")
_REFUSED = {
    nodes.Include: "include",
    nodes.Extends: "extends",
    nodes.Import: "import",
    nodes.FromImport: "from",
    nodes.ScopedEvalContextModifier: "autoescape",
}


class Use(NamedTuple):
    root: str
    # Empty where only running the template would tell, as in `data[name]`.
    name: str
    line: int


@dataclass(frozen=True)
class Parsed:
    jinja: str
    uses: list[Use]


@cache
def _sandbox() -> Sandbox:
    return Sandbox(is_html=True)


def _uses(node: Any, own: set[str]) -> Iterator[Use]:
    """`own` are the names that the template itself has given a value at this point."""
    if isinstance(node, nodes.Name):
        if node.ctx != "load":
            own.add(node.name)
        elif node.name in _ROOTS and node.name not in own:
            yield Use(node.name, "", node.lineno)
        return
    name = node.attr if isinstance(node, nodes.Getattr) else getattr(getattr(node, "arg", None), "value", None)
    if isinstance(name, str) and isinstance(node.node, nodes.Name):
        yield from (use._replace(name=name) for use in _uses(node.node, own))
        return
    children = list(node.iter_child_nodes())
    if isinstance(node, nodes.For | nodes.Assign):
        # The value is worked out before its name is taken.
        value = node.iter if isinstance(node, nodes.For) else node.node
        yield from _uses(value, own)
        children = [child for child in children if child is not value]
    inner = set(own) if isinstance(node, nodes.For | nodes.Macro | nodes.With | nodes.CallBlock) else own
    for child in children:
        yield from _uses(child, inner)


def _check(tree: nodes.Template) -> None:
    node: Any
    for node in tree.find_all((nodes.Filter, nodes.Test, *_REFUSED)):
        if type(node) in _REFUSED:
            raise TemplateFault(f"The tag “{_REFUSED[type(node)]}” is not supported.", node.lineno)
        kind, known = ("filter", _sandbox().filters) if type(node) is nodes.Filter else ("test", _sandbox().tests)
        if node.name not in known:
            raise TemplateFault(f"There is no {kind} “{node.name}”.", node.lineno)


def parse(source: str, field_names: Iterable[str]) -> Parsed:
    try:
        jinja = to_jinja(source, field_names)
        tree = _sandbox().parse(jinja)
        _check(tree)
        return Parsed(jinja, list(_uses(tree, set())))
    except TemplateSyntaxError as error:
        reason = (error.message or "").replace("Jinja was looking for the following tags:", "Expected")
        raise TemplateFault(reason[:1].upper() + reason[1:].rstrip(".") + ".", error.lineno) from None
    except (RecursionError, ValueError):
        raise TemplateFault("It is nested too deeply, or has a number that is too long.") from None

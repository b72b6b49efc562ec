"""Translates Mailkit's `[% … %]` and `[FIELD]` into Jinja, with every line where it was."""

import re
from collections.abc import Iterable

from delivery.templating.errors import TemplateFault
from delivery.templating.mailkit_expressions import Expression, Loop, tokens_of

_START = re.compile(r"\[%|\{[{%#]|\[\w+\]|</?style\b", re.IGNORECASE)
_RAW = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}")
_ENDS = {"[%": "%]", "{{": "}}", "{%": "%}", "{#": "#}"}
_LINE_END = re.compile(r"[ \t]*\n")
_OTHERS = """SET DEFAULT CALL INSERT INCLUDE PROCESS WRAPPER BLOCK SWITCH CASE WHILE FILTER USE MACRO PERL RAWPERL TRY
    THROW CATCH FINAL NEXT LAST BREAK RETURN STOP CLEAR META TAGS DEBUG VIEW"""


def _unseen_lines(text: str) -> str:
    return "{#" + "\n" * text.count("\n") + "#}"


class _Directives:
    def __init__(self) -> None:
        # Each open block's line, and its loop if it is one.
        self.open: list[tuple[int, Loop | None]] = []

    def _expression(self, tokens: list[str]) -> str:
        return Expression(tokens, [loop for _, loop in self.open if loop]).whole()

    def translate(self, text: str, line: int) -> str:
        statements: list[list[str]] = [[]]
        for token in [] if text.startswith("#") else tokens_of(text):
            statements.append([]) if token == ";" else statements[-1].append(token)
        return "".join(self._statement(tokens, line) for tokens in statements if tokens)

    def _statement(self, tokens: list[str], line: int) -> str:
        word, rest = tokens[0].upper(), tokens[1:]
        if word in ("FOREACH", "FOR"):
            is_named = len(rest) > 2 and rest[1].upper() in ("IN", "=")
            loop = Loop(f"item_{len(self.open)}", rest[0].lower() if is_named else "")
            items = self._expression(rest[2:] if is_named else rest)
            self.open.append((line, loop))
            return f"{{% for {loop.variable} in ({items}) or [] %}}"
        if word in ("IF", "UNLESS"):
            self.open.append((line, None))
            return f"{{% if ({self._expression(rest)}) is {'not ' * (word == 'UNLESS')}mailkit_true %}}"
        if word in ("ELSIF", "ELSE", "END"):
            if not self.open or (word != "END" and self.open[-1][1]):
                raise TemplateFault(f"This {word} belongs to no IF{' or FOREACH' * (word == 'END')}.")
            if word == "ELSIF":
                return f"{{% elif ({self._expression(rest)}) is mailkit_true %}}"
            if rest:
                raise TemplateFault(f"“{rest[0]}” is not supported after {word}.")
            return "{% else %}" if word == "ELSE" else "{% endfor %}" if self.open.pop()[1] else "{% endif %}"
        # In lower case and alone, `default` or `last` can be an item's member.
        if word in _OTHERS.split() and (rest[:1] not in ([], ["|"]) or tokens[0] == word):
            raise TemplateFault(f"The directive {word} is not supported.")
        if rest[:1] == ["="]:
            raise TemplateFault("The directive SET is not supported.")
        for index, token in enumerate(rest, 1):
            if token in ("IF", "UNLESS"):
                parts = (tokens[index:], tokens[:index], ["END"])
                return "".join(self._statement(part, line) for part in parts)
        return f"{{{{ {self._expression(rest if word == 'GET' and rest else tokens)} }}}}"


def to_jinja(source: str, field_names: Iterable[str]) -> str:
    """Jinja's own tags pass through."""
    tags = {f"[{name.upper()}]": f'{{{{ recipient["{name}"] }}}}' for name in field_names}
    tags["[SIGNOUT]"] = "{{ unsubscribe_url }}"
    directives, parts = _Directives(), []
    position, line, in_style = 0, 1, False
    while found := _START.search(source, position):
        before, token, end = source[position : found.start()], found[0], found.end()
        line += before.count("\n")
        if token.startswith("<"):
            in_style, jinja = token[1] != "/", token
        elif token not in _ENDS:
            jinja = token if in_style else tags.get(token.upper(), token)
        elif token == "{#" and in_style and source[end : end + 1].isalpha():
            # As in @media (…){#header{…}}.
            jinja = '{{ "{" }}#'
        else:
            closing = source.find("endraw" if _RAW.match(source, found.start()) else _ENDS[token], end)
            if closing < 0 and token == "[%":
                raise TemplateFault("This [% is never closed.", line)
            inside, end = source[end:closing], len(source) if closing < 0 else closing + 2
            jinja = source[found.start() : end]
            if token == "[%":
                try:
                    jinja = directives.translate(inside.strip("-+").strip(), line) + _unseen_lines(inside)
                except TemplateFault as fault:
                    raise TemplateFault(str(fault), line) from None
                if inside.startswith("-") and ((kept := before.rstrip(" \t")).endswith("\n") or not kept):
                    before, jinja = kept[:-1], _unseen_lines(kept[-1:]) + jinja
                if inside.endswith("-") and (chomped := _LINE_END.match(source, end)):
                    end, jinja = chomped.end(), jinja + _unseen_lines("\n")
        if before.endswith("{") and jinja.startswith("{"):
            before = before[:-1] + '{{ "{" }}'
        parts += [before, jinja]
        line += source.count("\n", found.start(), end)
        position = end
    if directives.open:
        opened_at, loop = directives.open[-1]
        raise TemplateFault(f"This {'FOREACH' if loop else 'IF'} has no END.", opened_at)
    return "".join(parts) + source[position:]

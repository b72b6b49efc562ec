"""Adjusts a parsed template: ranges get a limit, and comparisons understand numbers that a file holds as text."""

from collections.abc import Iterable, Iterator
from typing import Any

from liquid import BoundTemplate, RenderContext
from liquid.builtin.expressions import logical, primitive
from liquid.expression import Expression

from datasources.mapping.liquid import budget, filters

_COMPARISONS = (
    *(logical.EqExpression, logical.NeExpression, logical.LtExpression),
    *(logical.LeExpression, logical.GtExpression, logical.GeExpression),
)
_CASTS = {
    primitive.IntegerLiteral: "number",
    primitive.FloatLiteral: "number",
    primitive.TrueLiteral: "boolean",
    primitive.FalseLiteral: "boolean",
}


class _BoundedRange(primitive.RangeLiteral):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> range:
        numbers = super().evaluate(context)
        if numbers.stop - numbers.start > budget.MOST_ITEMS:
            raise budget.too_large()
        return numbers


class _Cast(Expression):
    __slots__ = ("inner", "kind")

    def __init__(self, inner: Expression, kind: str) -> None:
        super().__init__(inner.token)
        self.inner, self.kind = inner, kind

    def evaluate(self, context: RenderContext) -> Any:
        value = self.inner.evaluate(context)
        return filters.cast(value, self.kind) if isinstance(value, str) else value

    def children(self) -> list[Expression]:
        return [self.inner]


def _within(expressions: Iterable[Expression]) -> Iterator[Expression]:
    for expression in expressions:
        yield expression
        yield from _within(expression.children())


def expressions_of(template: BoundTemplate) -> list[Expression]:
    context, nodes = RenderContext(template), list(template.nodes)
    found: list[Expression] = []
    while nodes:
        node = nodes.pop()
        found += _within(node.expressions())
        nodes += node.children(context, include_partials=False)
    return found


def adjust(template: BoundTemplate) -> None:
    expression: Any
    for expression in expressions_of(template):
        if type(expression) is primitive.RangeLiteral:
            expression.__class__ = _BoundedRange
        elif isinstance(expression, _COMPARISONS):
            if kind := _CASTS.get(type(expression.right)):
                expression.left = _Cast(expression.left, kind)
            elif kind := _CASTS.get(type(expression.left)):
                expression.right = _Cast(expression.right, kind)

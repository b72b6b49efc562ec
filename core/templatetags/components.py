"""Tags that draw the shared components. A long text stands between a tag and its end, where it can span lines."""

from django import template
from django.template import Context
from django.utils.html import conditional_escape
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


@register.simple_tag(takes_context=True)
def action(context: Context, label: str, url: str = "", **options: str) -> SafeString:
    """Draw a button that posts to the URL, or else to this page. The options are symbol, style, name and confirm."""
    defaults = {"symbol": "", "style": "", "name": "", "confirm": ""}
    return _draw(context, "action", label=label, url=url, **defaults | options)


@register.simple_block_tag(takes_context=True)
def confirmed_action(context: Context, content: str, label: str, url: str = "", **options: str) -> SafeString:
    """Draw an action that first asks the question in the tag's content."""
    # The question goes into an attribute, which a quotation mark in the template's own text would end.
    question = mark_safe(_on_one_line(content).replace('"', "&quot;"))
    return action(context, label, url, confirm=question, **options)


@register.simple_block_tag(takes_context=True)
def notice(context: Context, content: str, tone: str) -> SafeString:
    """Draw the content as a notice. The tone is info, success, warning or error."""
    return _draw(context, "notice", tone=tone, text=_on_one_line(content))


@register.simple_block_tag(takes_context=True)
def blank_state(
    context: Context, content: str, symbol: str, heading: str, action: str = "", action_url: str = ""
) -> SafeString:
    """Draw what stands in for an empty table. Editors also get a link, with `action` as its label."""
    text = _on_one_line(content)
    return _draw(context, "empty", symbol=symbol, heading=heading, text=text, action=action, action_url=action_url)


@register.simple_tag(takes_context=True)
def count_tile(context: Context, label: str, number: int, tone: str = "") -> SafeString:
    """Draw one figure of a `dl.counts`. The tone is good or bad, and colours any number but zero."""
    return _draw(context, "count_tile", label=label, number=number, tone=tone)


@register.simple_block_tag(takes_context=True)
def searchable_table(
    context: Context, content: str, label: str, no_match: str, advice: str = "Try another word."
) -> SafeString:
    """Draw a search box, a table and the pager of `page`. The content is the table's head and body."""
    return _draw(context, "searchable_table", content=content, label=label, no_match=no_match, advice=advice)


def _on_one_line(content: str) -> SafeString:
    return mark_safe(" ".join(line.strip() for line in conditional_escape(content).strip().splitlines()))


def _draw(context: Context, component: str, **values: object) -> SafeString:
    assert context.template
    with context.push(values):
        return context.template.engine.get_template(f"components/{component}.html").render(context)

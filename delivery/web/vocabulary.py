"""The names that the editor offers, each with the text that it inserts."""

from datasources.mapping.fields import Fields, snake_case
from delivery.content import content_sources
from products.models import Table
from workspaces.models import Workspace

_FILTERS = {
    "Money": '|money("EUR", "en")',
    "Number": '|number(0, "en")',
    "Date": '|date("long", "en")',
    "Date and time": '|datetime("short", "en")',
    "If missing": '|default("…")',
    "Shortened, without HTML": "|striptags|truncate(120)",
}


def _member(root: str, name: str) -> str:
    return f"{root}.{name}" if name.isidentifier() else f'{root}["{name}"]'


def _loop(variable: str, items: str, names: list[str]) -> str:
    shown = " ".join(f"{{{{ {_member(variable, name)} }}}}" for name in names[:3])
    return f"{{% for {variable} in {items} %}}\n  <p>{shown}</p>\n{{% endfor %}}\n"


def _products(table: Table) -> list[tuple[str, str]]:
    name, columns = f"products.{snake_case(table.name)}", [column.name for column in table.columns]
    shown: list[str] = [one for one in ("title", "price") if one in columns] or columns
    return [
        (
            f"{name}: the recipient's top products",
            _loop("product", f"{name}.pick(recipient.top_products, limit=3)", shown),
        ),
        (f"{name}: a query", _loop("product", f"{name}.find(limit=3)", shown)),
        *((f"product.{column} ({table})", _member("product", column)) for column in columns),
    ]


def vocabulary(workspace: Workspace, fields: Fields) -> dict[str, list[tuple[str, str]]]:
    content = []
    for source in content_sources(workspace).order_by("name_key"):
        first, name = source.content_items.first(), snake_case(source.name)
        members = list(first.record)[:40] if first else []
        shown = ["title", "url"] if first is None or first.is_feed_item else members
        content += [(f"data.{name}: every item", _loop("item", f"data.{name}", shown))]
        content += [(f"new.{name}: items not sent before", _loop("item", f"new.{name}", shown))]
        content += [(f"item.{member} ({source})", _member("item", member)) for member in members]
    return {
        "Recipient": [
            ("Email address", "recipient.email"),
            *((field.label, _member("recipient", name)) for name, field in fields.items()),
            ("Latest events", _loop("event", "recipient.events(limit=3)", ["name", "time"])),
        ],
        "Content": content,
        "Products": [entry for table in workspace.tables.all() for entry in _products(table)],
        "Other": [
            ("Unsubscribe address", "unsubscribe_url"),
            ("Today", "today"),
            ("The feed item's content", "content"),
            ("The feed item's HTML", "message_data"),
        ],
        "Filters": list(_FILTERS.items()),
    }

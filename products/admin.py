from django.contrib import admin
from django.template.defaultfilters import linebreaksbr

from datasources.values.text import as_json
from products.models import Table
from products.rows import Rows
from workspaces.support import ReadOnlyAdmin


@admin.register(Table)
class TableAdmin(ReadOnlyAdmin):
    list_display = ["name", "workspace", "feed", "row_count", "updated_at"]
    list_filter = ["workspace"]
    search_fields = ["name"]
    fields = [
        "name",
        "workspace",
        "sql_name",
        "feed",
        "row_count",
        "updated_at",
        "key",
        "indexes",
        "typed_columns",
        "first_rows",
    ]

    def typed_columns(self, table: Table) -> str:
        return linebreaksbr("\n".join(f"{column.name}: {column.description}" for column in table.columns))

    def first_rows(self, table: Table) -> str:
        return linebreaksbr("\n\n".join(as_json(row)[:2000] for _, row in Rows(table)[:5]))

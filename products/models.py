import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from products.columns import Column
from workspaces.models import Named, Workspace, name_key


class Table(Named):
    """Describes a real SQL table, which `schema` makes and changes."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="tables")
    stored_columns = models.JSONField(default=list)
    # Both are lists of column names. An index waits for its column to appear.
    key = models.JSONField(default=list)
    indexes = models.JSONField(default=list)
    indexed_by_source = models.BigIntegerField(null=True)
    feed = models.CharField(max_length=32, blank=True)
    row_count = models.BigIntegerField(default=0)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name_key"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name_key"], name="table_name")]

    def get_absolute_url(self) -> str:
        return reverse("table", args=[self.pk])

    @property
    def sql_name(self) -> str:
        return f"product_table_{self.pk}"

    @property
    def subject(self) -> str:
        """What its rows' history is filed under."""
        return f"table {self.pk}"

    @property
    def columns(self) -> list[Column]:
        return msgspec.convert(self.stored_columns, list[Column])

    @columns.setter
    def columns(self, columns: list[Column]) -> None:
        self.stored_columns = msgspec.to_builtins(columns, order="deterministic")


def scope_of(name: str) -> str:
    return f"table {name_key(name)}"

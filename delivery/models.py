from typing import Any

import msgspec
from django.db import models

from datasources.models import Source
from datasources.staging.columns import KeyField


class ContentItem(models.Model):
    source = models.ForeignKey(Source, models.CASCADE, related_name="content_items", db_index=False)
    position = models.BigIntegerField()
    # A digest of what tells it from the source's other items, in this run and later ones.
    key = KeyField()
    # JSON as text, which keeps the order of its members on PostgreSQL too.
    text = models.TextField()
    is_feed_item = models.BooleanField()
    created_by_run = models.BigIntegerField()

    class Meta:
        ordering = ["source_id", "position"]
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="content_item_key")]

    def __str__(self) -> str:
        return f"Item {self.position}"

    @property
    def record(self) -> dict[str, Any]:
        return msgspec.json.decode(self.text)

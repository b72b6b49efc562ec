"""Whom members have taken off a list. Only `recipients.store` writes it."""

from django.db import models

from recipients.models.people import Recipient, RecipientList


class Removal(models.Model):
    """A member has taken the recipient off the list, so no source adds them.

    It stays, without effect, when they are added again, and so counts again if that is undone.
    """

    pk = models.CompositePrimaryKey("list_id", "recipient_id")
    list = models.ForeignKey(
        RecipientList, models.CASCADE, related_name="removals", db_constraint=False, db_index=False
    )
    recipient = models.ForeignKey(
        Recipient, models.CASCADE, related_name="removals", db_constraint=False, db_index=False
    )

    def __str__(self) -> str:
        return f"{self.recipient} off {self.list}"

"""Deletes uploaded pictures that were never used.

Nothing records what old mail showed, so a picture's first use keeps it for good, whatever becomes of that use.
"""

import re
from collections.abc import Collection

from django.db.models import Exists, OuterRef
from django.utils import timezone

from delivery.editor_models import Draft, Picture

# The slash is escaped where the address is a part of another, as for a service that resizes pictures.
_ADDRESS = re.compile(r"pictures(?:/|%2[Ff])([0-9a-f]{32}\.[a-z]{3})")


def pictures_in(*texts: str) -> set[str]:
    """Return the names of the uploaded pictures whose addresses the texts have."""
    return {name for text in texts for name in _ADDRESS.findall(text)}


def keep_pictures(names: Collection[str]) -> None:
    """Keep them for good, in whichever workspace they were uploaded."""
    unused = Picture.objects.filter(name__in=names, expires_at__isnull=False)
    # Asking first spares a send the wait for SQLite's lock.
    if unused.exists():
        unused.update(expires_at=None)


def delete_expired() -> None:
    """One that is in a draft stays as long as it is there."""
    in_a_draft = Exists(Draft.objects.filter(posted__contains=OuterRef("name")))
    Picture.objects.filter(~in_a_draft, expires_at__lt=timezone.now()).delete()

"""Every write to imported data moves its scope's version on, so that a run can tell that nothing has changed."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F

from datasources.models import FingerprintBlock, Version
from workspaces.locking import writing_to
from workspaces.models import Workspace


def version_of(workspace: Workspace, scope: str) -> int:
    return Version.objects.filter(workspace=workspace, scope=scope).values_list("number", flat=True).first() or 0


@contextmanager
def changing(workspace: Workspace, scope: str, keeps_fingerprints: bool = False) -> Iterator[None]:
    """`writing_to`, for a write that could alter what a run does.

    Fingerprints can be kept if every row whose record would now have an effect gets an entry in its history.
    """
    with writing_to(workspace):
        yield
        move_on(workspace, scope, keeps_fingerprints)


def move_on(workspace: Workspace, scope: str, keeps_fingerprints: bool = False) -> None:
    """Under the workspace's lock."""
    if not keeps_fingerprints:
        FingerprintBlock.objects.filter(source__workspace=workspace, scope=scope).delete()
    if not Version.objects.filter(workspace=workspace, scope=scope).update(number=F("number") + 1):
        Version.objects.create(workspace=workspace, scope=scope, number=1)

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from workspaces.models import Workspace


@contextmanager
def writing_to(workspace: Workspace) -> Iterator[None]:
    """A transaction in which nobody else writes the workspace's data.

    One lock, always taken first, means no deadlock and no lost update. On SQLite the transaction itself is the lock.
    """
    with transaction.atomic():
        Workspace.objects.select_for_update(no_key=True).get(pk=workspace.pk)
        yield

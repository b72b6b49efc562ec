"""A file drop's queue: which files have been dealt with, and which is next."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from datasources.connectors.files import RemoteFile
from datasources.models import DroppedFile, Outcome, Run, Source, Trigger
from workspaces.commands import ACTOR

_LISTED = ("stamp", "size", "modified_at", "seen_at", "place", "is_waiting", "run")


def waiting_files(source: Source) -> QuerySet[DroppedFile]:
    return source.dropped_files.filter(is_waiting=True).order_by("place", "name")


def note_listing(source: Source, listed: list[RemoteFile]) -> None:
    """A file that has stopped the queue keeps its place, also when it is replaced or removed."""
    now = timezone.now()
    with transaction.atomic():
        known = {file.name: file for file in source.dropped_files.select_for_update()}
        changed = []
        for remote in listed:
            file = known.pop(remote.name, None) or DroppedFile(source=source, name=remote.name, is_waiting=False)
            if file.stamp != remote.stamp:
                if not file.stops_queue:
                    file.place, file.run = remote.modified_at, None
                file.stamp, file.size, file.modified_at = remote.stamp, remote.size, remote.modified_at
                file.seen_at, file.is_waiting = now, True
                changed.append(file)
        for file in known.values():
            if file.is_waiting and file.stamp:
                file.stamp, file.is_waiting = "", file.stops_queue
                changed.append(file)
        DroppedFile.objects.bulk_update([file for file in changed if file.pk], _LISTED, batch_size=100)
        DroppedFile.objects.bulk_create([file for file in changed if not file.pk], batch_size=500)


def assign(file: DroppedFile, run: Run, checksum: str = "") -> None:
    """Give the file to the run. It stops the queue until the run has taken it."""
    with transaction.atomic():
        run.file_name, run.file_stamp, run.file_checksum = file.name, file.stamp, checksum
        run.row().update(file_name=run.file_name, file_stamp=run.file_stamp, file_checksum=checksum)
        if not run.is_preview:
            DroppedFile.objects.filter(pk=file.pk).update(run=run)


def pass_over(file: DroppedFile) -> None:
    """Stop waiting for a file whose time has changed, but whose content was dealt with before."""
    earlier = file.source.run_set.filter(file_name=file.name, file_checksum=file.checksum, is_preview=False).first()
    DroppedFile.objects.filter(pk=file.pk).update(is_waiting=False, run=earlier)


def note_other_content(file: DroppedFile) -> None:
    """Wait again for a file whose content has changed under the same stamp."""
    waiting = {"is_waiting": True, "run": None, "place": file.modified_at, "seen_at": timezone.now()}
    DroppedFile.objects.filter(pk=file.pk).update(**waiting)


def close(run: Run, outcome: Outcome) -> None:
    """Mark the run's file as dealt with. If it has been replaced meanwhile, the new one waits."""
    files = run.source.dropped_files.filter(name=run.file_name)
    files.update(outcome=outcome, checksum=run.file_checksum)
    files.filter(stamp__in=(run.file_stamp, "")).update(is_waiting=False, run=run)


def queue_next_file(run: Run) -> None:
    """Call this in the transaction that ends a run, so that the source is never idle while files wait."""
    if not run.file_name:
        return
    close(run, Outcome.TAKEN)
    trigger = (Trigger.COMMAND if run.approved_by == ACTOR else Trigger.HAND) if run.approved_by else run.trigger
    source = Source.objects.get(pk=run.source_id)
    is_paused = source.config["paused"] and trigger not in (Trigger.HAND, Trigger.COMMAND)
    if not is_paused and waiting_files(source).exists():
        Run.objects.create(
            source=source,
            follows=run,
            trigger=trigger,
            actor=run.approved_by or run.actor,
            may_save_mapping=run.may_save_mapping,
        )

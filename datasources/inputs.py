"""The files that hold inputs: uploads, what a run keeps, and a job's spool."""

import hashlib
import re
import shutil
import uuid
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from core.text import clean
from datasources.limits import Limits
from datasources.models import ACTIVE, Analysis, Job, Run, Source, Status, Upload

UPLOADS_KEPT_FOR = timedelta(days=7)
_KEEP_THEIR_INPUT = (Status.HELD, Status.PREVIEWED, Status.FAILED)
# Long enough for a file to get its row, and for a waiting command to get its turn.
_GRACE = timedelta(hours=6)


def installation_limits() -> Limits:
    return Limits(
        settings.MAX_INPUT_MB,
        settings.MAX_XLSX_MB,
        settings.MAX_RECORD_MB,
        settings.MAX_COLUMNS,
        settings.MAX_NESTING,
        settings.MAX_FEED_MB,
    )


def limits_for(source: Source) -> Limits:
    return installation_limits().for_feeds() if source.target.needs.is_news else installation_limits()


def store_upload(source: Source, file: "File[bytes]") -> Upload:
    """Store the file. It becomes the source's latest file only through `adopt_upload`."""
    installation_limits().check_input(file.size)
    name = clean(Path(file.name or "").name)[:255] or "upload"
    stored = default_storage.save(uuid.uuid4().hex, file)
    upload = Upload.objects.create(source=source, name=name, file=stored, is_whole=False)
    upload.is_just_stored = True
    return upload


def adopt_upload(upload: Upload) -> None:
    """Make the file one that the source reads again when it is run without any."""
    if upload.name:
        Upload.objects.filter(pk=upload.pk).update(is_whole=True)


def latest_upload(source: Source) -> Upload | None:
    return source.uploads.filter(is_whole=True).order_by("pk").last()


def delete_upload(upload: Upload) -> None:
    with transaction.atomic():
        if not any(jobs.objects.filter(upload=upload, status__in=ACTIVE).exists() for jobs in (Run, Analysis)):
            upload.delete()
            transaction.on_commit(lambda: upload.file.delete(save=False))


def _wanted(source: Source) -> set[int]:
    """Return the source's latest upload, and the input of its latest held, previewed and failed run."""
    latest = None if source.settings.get("url") else latest_upload(source)
    with_input = source.run_set.filter(upload__isnull=False).values_list("upload", flat=True)
    kept = [with_input.filter(status=status).first() for status in _KEEP_THEIR_INPUT]
    return set(filter(None, [latest.pk if latest else None, *kept]))


class _Movable(File):
    def temporary_file_path(self) -> str:
        return str(self.name)


def release_input(job: Job) -> None:
    """Keep the input of an ended job if it may be wanted again, and delete the rest."""
    spooled = spool_path(job)
    if isinstance(job, Run) and spooled.exists() and job.row().filter(status__in=_KEEP_THEIR_INPUT).exists():
        with suppress(OSError), spooled.open("rb") as stream:
            stored = default_storage.save(uuid.uuid4().hex, _Movable(stream, str(spooled)))
            job.row().update(
                upload=Upload.objects.create(source=job.source, file=stored, is_whole=False, was_read=True)
            )
    discard_spool(job)
    # A file that no job has read yet belongs to a command that is waiting for its turn.
    job.source.uploads.filter(pk=job.upload_id or 0).update(was_read=True)
    for upload in job.source.uploads.filter(was_read=True).exclude(pk__in=_wanted(job.source)):
        delete_upload(upload)
    if isinstance(job, Run) and (unfit := _input_with_erased_people(job)):
        delete_upload(unfit)


def _input_with_erased_people(run: Run) -> Upload | None:
    """Return the run's input if it has their records, unless it is needed until someone has decided about the run."""
    ended = run.row().filter(status__in=(Status.SUCCEEDED, Status.UNCHANGED, Status.FAILED, Status.CANCELLED)).first()
    if ended is None or ended.upload is None:
        return None
    # A run that is unchanged has not read its input, which is that of the last one that did.
    applied = run.source.run_set.filter(status=Status.SUCCEEDED)
    reading = applied.first() if ended.status == Status.UNCHANGED else ended
    return ended.upload if reading and reading.counts.get("erased") else None


def sweep_uploads() -> None:
    """Delete the files that have expired, and those that a crash or a deleted source left behind."""
    now = timezone.now()
    for upload in Upload.objects.filter(created_at__lt=now - _GRACE).select_related("source"):
        if upload.created_at < now - UPLOADS_KEPT_FOR or upload.pk not in _wanted(upload.source):
            delete_upload(upload)
    for name in set(default_storage.listdir("")[1]) - set(Upload.objects.values_list("file", flat=True)):
        with suppress(FileNotFoundError):
            if re.fullmatch("[0-9a-f]{32}", name) and default_storage.get_modified_time(name) < now - _GRACE:
                default_storage.delete(name)
    # These were being uploaded, or fetched by Test connection, when their process died.
    for path in (settings.DATA_DIR / "spool").glob("tmp*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < (now - _GRACE).timestamp():
                path.unlink()


def delete_uploads(source: Source) -> None:
    for upload in source.uploads.all():
        delete_upload(upload)


def spool_path(job: Job) -> Path:
    return settings.DATA_DIR / "spool" / job.key


def partial_path(job: Job) -> Path:
    return spool_path(job).with_suffix(".part")


def unpacked_path(job: Job) -> Path:
    return spool_path(job).with_suffix(".unpacked")


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def discard_spool(job: Job) -> None:
    shutil.rmtree(unpacked_path(job), ignore_errors=True)
    for path in (spool_path(job), *spool_path(job).parent.glob(f"{job.key}.*")):
        path.unlink(missing_ok=True)

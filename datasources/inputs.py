"""Where a job's input comes from: an uploaded file, or the source's connector."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from datasources.connectors import CONNECTORS, connector_name
from datasources.connectors.base import Spool
from datasources.errors import RunError
from datasources.formats import open_reader
from datasources.formats.base import Input, Reader, path_key
from datasources.jobs.tracker import Tracker
from datasources.limits import Limits
from datasources.mapping.options import option_tables
from datasources.models import ACTIVE, Analysis, Job, Run, Source, Upload
from datasources.setting import Config
from datasources.values.text import clean

UPLOADS_KEPT_FOR = timedelta(days=7)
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
    return installation_limits().for_feeds() if source.target.reads_news_feeds else installation_limits()


def store_upload(source: Source, file: "File[bytes]", is_whole: bool = True) -> Upload:
    installation_limits().check_input(file.size)
    name = clean(Path(file.name or "").name)[:255] or "upload"
    stored = default_storage.save(uuid.uuid4().hex, file)
    return Upload.objects.create(source=source, name=name, file=stored, is_whole=is_whole)


def latest_upload(source: Source) -> Upload | None:
    return source.uploads.filter(is_whole=True).order_by("pk").last()


def _delete(upload: Upload) -> None:
    with transaction.atomic():
        if not any(jobs.objects.filter(upload=upload, status__in=ACTIVE).exists() for jobs in (Run, Analysis)):
            upload.delete()
            transaction.on_commit(lambda: upload.file.delete(save=False))


def release_uploads(job: Job) -> None:
    """After a job: keep only the latest file of a source that takes uploads."""
    keep = None if job.source.settings.get("url") else latest_upload(job.source)
    # A file that no job has read yet belongs to a command that is waiting for its turn.
    job.source.uploads.filter(pk=job.upload_id or 0).update(was_read=True)
    for upload in job.source.uploads.filter(was_read=True).exclude(pk=keep.pk if keep else 0):
        _delete(upload)


def sweep_uploads() -> None:
    """Delete the files that have expired, and those that a crash or a deleted source left behind."""
    now = timezone.now()
    latest = Upload.objects.filter(is_whole=True).values("source").annotate(newest=Max("pk")).values("newest")
    superseded = Upload.objects.filter(created_at__lt=now - _GRACE).exclude(pk__in=latest)
    for upload in superseded | Upload.objects.filter(created_at__lt=now - UPLOADS_KEPT_FOR):
        _delete(upload)
    for name in set(default_storage.listdir("")[1]) - set(Upload.objects.values_list("file", flat=True)):
        with suppress(FileNotFoundError):
            if default_storage.get_modified_time(name) < now - _GRACE:
                default_storage.delete(name)


def delete_uploads(source: Source) -> None:
    for upload in source.uploads.all():
        _delete(upload)


def spool_path(job: Job) -> Path:
    return settings.DATA_DIR / "spool" / job.key


@contextmanager
def _spooled(job: Job, tracker: Tracker) -> Iterator[Path]:
    if job.upload_name:
        if job.upload is None or not default_storage.exists(job.upload.file.name or ""):
            raise RunError("The uploaded file is no longer there. Upload it again.")
        yield Path(job.upload.file.path)
        return
    config = job.source.config_with_secrets()
    if not config["url"]:
        raise RunError("This source has no address, so it needs a file.")
    tracker.enter("fetching")
    try:
        with spool_path(job).open("wb") as file:
            spool = Spool(file, limits_for(job.source), tracker.advance)
            CONNECTORS[connector_name(config["url"])].fetch(config, spool)
        yield spool_path(job)
    finally:
        spool_path(job).unlink(missing_ok=True)


@contextmanager
def reading(job: Job, config: Config, tracker: Tracker) -> Iterator[Reader]:
    target, mapping = job.source.target, job.saved_mapping or {}
    tables = [
        table
        for name, saved in mapping.items()
        if name.lower() in target.keys(config)
        for table in option_tables(saved)
    ]
    mapped_keys = {path_key(table["column"]) for table in tables if "column" in table}
    mapped_keys |= set(map(path_key, config["key"] if not target.keys(config) else ()))
    is_key = (lambda path: path_key(path) in mapped_keys) if mapped_keys else target.is_key_name
    with _spooled(job, tracker) as file:
        tracker.enter("analysing")
        data = Input(file, config, limits_for(job.source), is_key, tracker.advance)
        yield target.adapt(open_reader(data, target.reads_news_feeds))

"""Two other importers on the same files. Neither keeps lists or history, and dlt validates nothing.

As a program: rivals.py (dlt | import_export) FILE DATABASE_URL. It prints its seconds, without start-up.
"""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchmarks.measuring import Subject

_ROWS_FOR_IMPORT_EXPORT = 20_000


def _columns(file: Path) -> list[str]:
    with file.open(encoding="utf-8") as stream:
        return next(csv.reader(stream))


def with_dlt(file: Path, url: str) -> float:
    """Tuned: Arrow batches of text, loaded as CSV, with the upsert strategy."""
    import dlt
    import pyarrow.csv

    started = time.perf_counter()
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(_columns(file), pyarrow.string()))
    batches = pyarrow.csv.open_csv(file, pyarrow.csv.ReadOptions(block_size=1 << 23), convert_options=as_text)
    disposition = {"disposition": "merge", "strategy": "upsert"}
    contacts = dlt.resource(iter(batches), name="contacts", primary_key="email", write_disposition=disposition)
    pipeline = dlt.pipeline(
        "contacts", "dlt", destination=dlt.destinations.postgres(url.replace("@", ":unused@")), dataset_name="shop"
    )
    pipeline.run(contacts, loader_file_format="csv")
    return time.perf_counter() - started


def with_import_export(file: Path, url: str) -> float:
    """With `use_bulk`, a cached instance loader and no diffs."""
    import django
    import environ
    from django.conf import settings

    settings.configure(DATABASES={"default": environ.Env.db_url_config(url)}, INSTALLED_APPS=["import_export"])
    django.setup()
    import tablib
    from django.db import connection, models
    from import_export.instance_loaders import CachedInstanceLoader
    from import_export.resources import modelresource_factory

    fields = {name: models.TextField(unique=name == "email") for name in _columns(file)}
    meta = type("Meta", (), {"app_label": "import_export"})
    contact = type("Contact", (models.Model,), {**fields, "Meta": meta, "__module__": __name__})
    if contact._meta.db_table not in connection.introspection.table_names():
        with connection.schema_editor() as editor:
            editor.create_model(contact)
    options = {"import_id_fields": ["email"], "fields": list(fields), "instance_loader_class": CachedInstanceLoader}
    options |= {"use_bulk": True, "batch_size": 1000, "skip_unchanged": True, "skip_html_diff": True}
    resource = modelresource_factory(contact, meta_options=options)()
    started = time.perf_counter()
    resource.import_data(tablib.Dataset().load(file.read_text(encoding="utf-8"), "csv"), raise_errors=True)
    return time.perf_counter() - started


def rivals(subject: "Subject", folder: Path, rows: int) -> None:
    # Not at the top, where they would count towards the rivals' memory.
    from benchmarks import inputs
    from benchmarks.imports import floor_of
    from benchmarks.measuring import Figure, follow, report

    environment = os.environ | {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(subject.folder)}
    # Compressing its intermediate files would take most of dlt's time.
    environment |= {"DATA_WRITER__DISABLE_COMPRESSION": "true", "RUNTIME__LOG_LEVEL": "ERROR"}
    for name, label, count in (
        ("dlt", "dlt", rows),
        ("import_export", f"django-import-export ({_ROWS_FOR_IMPORT_EXPORT:,} rows)", _ROWS_FOR_IMPORT_EXPORT),
    ):
        url, bare = subject.server.new_database(), floor_of(subject)
        for work, changed in (("first load", False), ("1% changed", True)):
            file = inputs.contacts(folder, count, changed=changed)
            command = [sys.executable, "-P", __file__, name, file, url]
            process = subprocess.Popen(command, cwd=subject.folder, env=environment, stdout=subprocess.PIPE)
            megabytes = follow(process).megabytes
            report(subject.database, f"{label}, {work}", Figure(float(process.stdout.read()), megabytes), bare(file))


if __name__ == "__main__":
    print({"dlt": with_dlt, "import_export": with_import_export}[sys.argv[1]](Path(sys.argv[2]), sys.argv[3]))

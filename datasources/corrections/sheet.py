"""The table in which people correct a run's rejected records: as a download, and as a form on the run's page."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from django.db.models import QuerySet

from core.downloads import csv_text
from datasources.corrections.records import KeptRecord
from datasources.formats.base import path_key
from datasources.models import Correction, Problem, Run

NUMBER_HEADING = "Rejected in run "


def original_of(run: Run) -> Run:
    """Return the run that first rejected the records. What a correction leaves wrong still belongs to that one."""
    return run.corrects or run


def number_heading(run: Run) -> str:
    """Return the name of the column that says which record a row corrects."""
    return f"{NUMBER_HEADING}{original_of(run).pk}"


def uncorrected(run: Run) -> QuerySet[Problem]:
    """Return one problem for each rejected record that has not been imported since."""
    original = original_of(run)
    corrected = Correction.objects.filter(run__corrects=original).values("position")
    return run.problems.filter(record__isnull=False).exclude(position__in=corrected)


def kept_record(stored: Any) -> KeptRecord:
    return msgspec.convert(stored, KeptRecord)


def columns_of(run: Run) -> list[str]:
    """Return the paths that the run read. If cells have shifted, it takes all columns, in order, to put them back."""
    shifted = run.problems.filter(record__columns__0__isnull=False).values_list("record", flat=True).first()
    paths = (*(kept_record(shifted).columns if shifted else ()), *original_of(run).paths)
    return list({path_key(path): path for path in paths}.values())


def cells_of(kept: KeptRecord, columns: Sequence[str]) -> list[str]:
    """Return the record's row. Surplus cells come last, so that it stays rejected until someone has looked at it."""
    return [*kept.cells(columns).values(), *kept.surplus]


def sheet_text(run: Run, rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[str]:
    """Return CSV text of rows that come with the positions of their records."""
    return csv_text([number_heading(run), *columns_of(run)], ((position, *cells) for position, cells in rows))


def rejected_records(run: Run) -> Iterator[str]:
    columns, stored = columns_of(run), uncorrected(run).values_list("position", "record")
    return sheet_text(run, ((position, cells_of(kept_record(one), columns)) for position, one in stored.iterator()))

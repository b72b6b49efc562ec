"""Reads a sheet of corrections as the original records with the edits made."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple

from datasources.corrections import sheet
from datasources.corrections.patches import Patch, PatchedBatch, Patches, patch_for
from datasources.corrections.records import KeptRecord, edits_of
from datasources.errors import RunError
from datasources.formats import open_reader
from datasources.formats.base import BATCH_RECORDS, Batch, Fault, Input, Reader, path_key
from datasources.formats.settings import InputSettings
from datasources.formats.whole_input import file_name_at
from datasources.mapping.derived import batch_of
from datasources.models import Run, Status
from datasources.values.text import as_written

# They are held in memory, by this run and by each later one.
MOST_CORRECTIONS = 20_000
_AT_ONCE = 500
_STILL_SHIFTED = "still has more cells than the header; put each value under its own column"


class _Row(NamedTuple):
    cells: dict[str, str]
    surplus: list[str]


def _open_sheet(data: Input) -> Reader:
    """The sheet is ours, so nothing that the source says about its own input holds for it."""
    return open_reader(
        replace(data, settings=InputSettings(), is_key=lambda path: path.startswith(sheet.NUMBER_HEADING))
    )


def _sheet_rows(data: Input, original: Run) -> Iterator[tuple[int, _Row]]:
    reader, heading = _open_sheet(data), sheet.number_heading(original)
    found = next((name for name in reader.header or () if name.startswith(sheet.NUMBER_HEADING)), None)
    if found != heading:
        what = f"has the column “{found}”" if found else f"lacks the column “{heading}”"
        raise RunError(
            f"The file {what}, which says which record each row corrects. Download the rejected records of "
            f"run {original.pk}, correct them in that file, and keep its first column."
        )
    columns, seen = {path_key(path): path for path in sheet.columns_of(original)}, set()
    for batch in reader.batches():
        for index, place in enumerate(batch.positions):
            cells = {name: as_written(value) for name, value in batch.record(index).items()}
            number = cells.pop(heading, "")
            if not (number.isdecimal() and len(number) < 18) or int(number) in seen:
                raise RunError(f"{reader.unit} {place:,}: “{number[:40]}” in {heading} is not one record's number.")
            seen.add(int(number))
            surplus = [text for name, text in cells.items() if text and path_key(name) not in columns]
            surplus += map(as_written, batch.faults[index].surplus if index in batch.faults else ())
            known = {columns[path_key(name)]: text for name, text in cells.items() if path_key(name) in columns}
            yield int(number), _Row(known, surplus)


def newer_run(original: Run) -> Run | None:
    """Return the source's last applied run of an input of its own, if that came after this one."""
    later = original.source.run_set.filter(pk__gt=original.pk, status=Status.SUCCEEDED, overrides={})
    return later.first()


class CorrectionReader(Reader):
    """Its records have the positions that they had in the original input. Rows that nobody changed are left out."""

    def __init__(self, data: Input, original: Run) -> None:
        super().__init__(data)
        self.unit, self.starts, self.feed = original.unit, original.starts, original.feed
        self._original, self.file_names = original, original.file_names
        self._kept: dict[int, KeptRecord] = {}
        self._surplus: dict[int, list[str]] = {}
        # By position.
        self.patches: dict[int, Patch] = {}
        rows = _sheet_rows(data, original)
        while some := dict(islice(rows, _AT_ONCE)):
            self._compare(some)
        if original.settings.get("dataset", original.source.config["dataset"]) == "full":
            self._drop_outdated()
        if not self.patches:
            raise RunError(" ".join(self.warnings) or "No row differs from the record that was rejected.")

    def _compare(self, rows: dict[int, _Row]) -> None:
        problems = self._original.problems.filter(position__in=rows, rejected=True)
        kept, faulty = {}, defaultdict(list)
        for position, path, record in problems.values_list("position", "path", "record"):
            faulty[position].append(path)
            if record:
                kept[position] = sheet.kept_record(record)
        for position, row in rows.items():
            if position in kept:
                self._add(position, kept[position], row, faulty[position])
            elif not self.warnings:
                self.warnings = ["Rows whose number is not that of a rejected record were left out."]

    def _add(self, position: int, kept: KeptRecord, row: _Row, faulty_paths: list[str]) -> None:
        edits = edits_of(kept, row.cells)
        if not edits and row.surplus == kept.surplus:
            return
        if kept.columns or kept.surplus:
            # Also where only a surplus cell went, the patch must have something to say.
            edits = kept.cells(row.cells) | edits
        self._kept[position] = kept
        self.patches[position] = patch_for(kept, self._original.paths, edits, faulty_paths)
        if row.surplus:
            self._surplus[position] = row.surplus
        if len(self.patches) > MOST_CORRECTIONS:
            raise RunError(f"At most {MOST_CORRECTIONS:,} records can be corrected at once. Mend the export itself.")

    def _drop_outdated(self) -> None:
        """Where a newer run has read the whole dataset, a record that it did not reject is mended or gone."""
        newer = newer_run(self._original)
        if newer is None or newer.changes_since:
            return
        patches = Patches(self.patches)
        stored = newer.problems.filter(record__isnull=False).values_list("position", "record").iterator()
        while some := {position: sheet.kept_record(one) for position, one in islice(stored, _AT_ONCE)}:
            patches.edits_in(self._batch_of(some))
        corrected_since = self._original.source.corrections.filter(run__corrects=self._original)
        current = patches.used | set(corrected_since.values_list("position", flat=True))
        if outdated := self.patches.keys() - current:
            self.patches = {position: patch for position, patch in self.patches.items() if position in current}
            self.warnings.append(
                f"Corrections that were left out, because the newer input of run {newer.pk} no longer has their "
                f"records as they were: {len(outdated):,}."
            )

    def batches(self) -> Iterator[Batch]:
        for file_name, positions in groupby(sorted(self.patches), partial(file_name_at, self)):
            while some := list(islice(positions, BATCH_RECORDS)):
                edits: dict[int, Any] = {index: self.patches[position].edits for index, position in enumerate(some)}
                batch = PatchedBatch(self._batch_of({position: self._kept[position] for position in some}), edits)
                batch.file_name = file_name
                batch.faults = {
                    index: Fault(_STILL_SHIFTED, self._surplus[position])
                    for index, position in enumerate(some)
                    if position in self._surplus
                }
                yield batch

    def _batch_of(self, kept: dict[int, KeptRecord]) -> Batch:
        batch = batch_of(self.unit, list(kept), [one.record() for one in kept.values()])
        batch.faults = {at: Fault(_STILL_SHIFTED, one.surplus) for at, one in enumerate(kept.values()) if one.surplus}
        return batch

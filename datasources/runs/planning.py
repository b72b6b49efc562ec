"""Decides how an input is mapped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from datasources.errors import RunError
from datasources.formats.base import Reader
from datasources.mapping.entries import Entry
from datasources.mapping.options import SavedMapping
from datasources.mapping.structure import Structure, analyse
from datasources.models import Run
from datasources.runs.paths import quoted
from datasources.setting import Config

_SAMPLE_BATCHES = 3


@dataclass
class Plan:
    mapping: SavedMapping
    entries: list[Entry]
    warnings: Sequence[str] = ()


def make_plan(run: Run, config: Config, reader: Reader, whole_structure: Callable[[], Structure]) -> Plan:
    source, target, mapping = run.source, run.source.target, run.saved_mapping
    fields = target.fields(source.workspace)
    if mapping:
        entries = target.entries(mapping, fields, config)
        if not reader.uniform and any(entry.field.is_new and entry.kind == "column" for entry in entries):
            entries = target.entries(mapping, fields, config, whole_structure().own_types)
        return Plan(mapping, entries)
    structure = analyse(reader, islice(reader.batches(), _SAMPLE_BATCHES)) if reader.uniform else whole_structure()
    if not target.can_suggest_from(structure):
        structure = whole_structure()
    if not structure.records and not structure.paths:
        return Plan({}, [])
    mapping = target.suggest(structure, fields, config)
    if lacking := target.lacking(set(mapping), config):
        raise RunError(
            f"No column holds the {lacking[1]}. The input has {quoted(path.path for path in structure.paths)}. "
            "Check the input, or choose the column on the mapping screen."
        )
    return Plan(
        mapping, target.entries(mapping, fields, config, structure.own_types), target.doubts(structure, mapping)
    )

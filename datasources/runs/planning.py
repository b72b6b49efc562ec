"""Decides how an input is mapped, and checks that it has the columns that the mapping relies on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from datasources.errors import RunError
from datasources.formats.base import Reader, path_key
from datasources.mapping.columns import Column
from datasources.mapping.entries import Entry, SavedMapping
from datasources.mapping.structure import Structure, analyse
from datasources.models import Source

_NAMED = 12


@dataclass
class Plan:
    mapping: SavedMapping
    entries: list[Entry]


def _quoted(names: Iterable[str]) -> str:
    shown = [f"“{name[:60]}”" for name in islice(names, _NAMED + 1)]
    return ", ".join(shown[:_NAMED]) + (" and more" if len(shown) > _NAMED else "")


def make_plan(source: Source, reader: Reader, whole_structure: Callable[[], Structure]) -> Plan | None:
    """None for an input that has neither records nor columns to go by."""
    target, mapping = source.target, source.mapping
    fields = target.fields(source.workspace)
    if mapping:
        entries = target.entries(mapping, fields)
        if not reader.uniform and any(entry.field.is_new for entry in entries):
            entries = target.entries(mapping, fields, whole_structure().own_types)
        return Plan(mapping, entries)
    structure = analyse(reader, islice(reader.batches(), 1)) if reader.uniform else whole_structure()
    if not target.can_suggest_from(structure):
        structure = whole_structure()
    if not structure.records and not structure.paths:
        return None
    mapping = target.suggest(structure, fields)
    if target.key not in mapping:
        raise RunError(
            f"No column holds the {target.key_label}. The input has {_quoted(path.path for path in structure.paths)}. "
            "Check the input, or choose the column on the mapping screen."
        )
    return Plan(mapping, target.entries(mapping, fields, structure.own_types))


def check_columns(
    source: Source, entries: Iterable[Entry], present: Callable[[Entry], bool], has: list[str]
) -> list[str]:
    """Fails without the key or a consent column, and returns a warning about other mapped columns that have gone."""
    gone = [entry for entry in entries if not present(entry)]
    for entry in gone:
        if entry.field.strict:
            holds = source.target.key_label if entry.field.name == source.target.key else "consent"
            raise RunError(
                f"The input has no column “{entry.column}”, which the mapping reads for {holds}. "
                f"It has {_quoted(has)}. Check the input, or change the mapping."
            )
    if not gone:
        return []
    return [f"The input lacks {_quoted(entry.column for entry in gone)}, so what is stored there was left alone."]


def check_header(source: Source, entries: list[Entry], header: list[str]) -> list[str]:
    keys = set(map(path_key, header))
    return check_columns(source, entries, lambda entry: path_key(entry.column) in keys, header)


def check_records(source: Source, columns: list[Column], paths: list[str]) -> list[str]:
    present = [column.entry for column in columns if column.is_present]
    return check_columns(source, [column.entry for column in columns], present.__contains__, paths)


def new_paths(source: Source, paths: list[str], mapped: list[str]) -> list[str]:
    """The paths that have appeared since the mapping was saved. An object that only groups others is no news."""
    if not source.mapping or not source.seen_paths:
        return []
    known = {*map(path_key, [*source.seen_paths, *mapped]), *(path_key(path).rpartition(".")[0] for path in paths)}
    inside_mapped = tuple(f"{path_key(path)}." for path in mapped)
    return [path for path in paths if path_key(path) not in known and not path_key(path).startswith(inside_mapped)]


def check_new_paths(source: Source, paths: list[str], mapped: list[str]) -> list[str]:
    added = new_paths(source, paths, mapped) if source.target.takes_new_fields else []
    return [f"New in the input, and not imported until you add it to the mapping: {_quoted(added)}."] if added else []

"""The suggested mapping. Above all, moving a list here must not resubscribe anybody."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from datasources.mapping.entries import SavedMapping, shortest
from datasources.mapping.fields import Fields, bare, check_field_name, looks_secret, snake_case, unused_name
from datasources.mapping.structure import PathSummary, Structure
from datasources.values.consent import STATUSES
from recipients.importing import synonyms
from recipients.standard_fields import RESERVED_NAMES

# Statuses that an order or an account could have too.
_GENERAL_STATUSES = {"active", "inactive", "pending", "confirmed", "enabled", "disabled"}
_CONSENT_FIELDS = ("status", "unsubscribed", "subscribed")


def _own_names(path: str) -> list[str]:
    """The path as one name, and its last step if what leads there only groups values."""
    *parents, last = map(bare, path.split("."))
    return [bare(path), last] if parents and synonyms.WRAPPERS.issuperset(parents) else [bare(path)]


def is_email_name(path: str) -> bool:
    return "." not in path and bool(synonyms.EMAIL.fullmatch(bare(path)))


def email_column(structure: Structure) -> PathSummary | None:
    def rank(summary: PathSummary) -> tuple[Any, ...]:
        name = bare(summary.path)
        is_named = any(map(synonyms.EMAIL.fullmatch, _own_names(summary.path)))
        has_addresses = summary.address_share >= 0.5 and not synonyms.SOMEONE_ELSE.search(name)
        if name != "email" and not is_named and not has_addresses:
            return ()
        return name == "email", is_named and has_addresses, has_addresses and "mail" in name, is_named, summary.filled

    best = max(structure.paths, key=rank, default=None)
    return best if best and rank(best) else None


def _consent_field(summary: PathSummary) -> str | None:
    names, words = _own_names(summary.path), set(summary.words)
    statuses = words & STATUSES.keys()
    only_statuses = bool(words) and words == statuses and not summary.has_more_words
    if any(map(synonyms.OPT_OUT.fullmatch, names)):
        return "status" if only_statuses and "subscribed" in words else "unsubscribed"
    if synonyms.OTHER_CHANNEL.search(names[0]) or summary.path.lower().startswith(("subscriptions#", "s_")):
        return None
    is_consent = any(map(synonyms.CONSENT.fullmatch, names))
    if is_consent or any(map(synonyms.STATUS.fullmatch, names)):
        if only_statuses or statuses - _GENERAL_STATUSES:
            return "status"
    elif statuses - _GENERAL_STATUSES and (only_statuses or "unsubscribed" in words) and not summary.has_more_words:
        return "status"
    is_boolean = summary.type == "boolean" or (bool(words) and words <= {"0", "1"})
    if (is_consent and summary.type != "date") or (is_boolean and any(map(synonyms.PERHAPS_CONSENT.fullmatch, names))):
        return "subscribed"
    return None


def may_hold_consent(summary: PathSummary) -> bool:
    """Whether later records could change what the column is taken for."""
    names = _own_names(summary.path)
    by_name = any(pattern.fullmatch(name) for pattern in (synonyms.STATUS, synonyms.PERHAPS_CONSENT) for name in names)
    return by_name or bool(STATUSES.keys() & set(summary.words))


def _custom_name(path: str) -> str:
    if path.startswith(("subscriptions#", "S_")):
        with suppress(ValueError):
            return check_field_name(path)
    name = snake_case(path)
    return f"imported_{name}" if name in RESERVED_NAMES and name in _CONSENT_FIELDS else name


def _fits(summary: PathSummary, field_type: str) -> bool:
    return summary.own_type not in ("json", "list") or field_type in ("json", "list")


def suggest_mapping(structure: Structure, fields: Fields) -> SavedMapping:
    key = email_column(structure)
    chosen: dict[str, str] = {key.path: "email"} if key else {}
    summaries = [summary for summary in structure.paths if summary is not key and not summary.is_nested]
    open_fields = {name: field for name, field in fields.items() if name not in ("email", *_CONSENT_FIELDS)}
    for summary in summaries:
        if consent := _consent_field(summary):
            chosen[summary.path] = consent

    by_bare_name = {bare(name): name for name in open_fields}
    # The closest match wins a field: the very name, then its other spellings, then synonyms.
    for match in (
        lambda path: path,
        lambda path: by_bare_name.get(bare(path)),
        lambda path: synonyms.SYNONYMS.get(bare(path)),
        lambda path: by_bare_name.get(_own_names(path)[-1]) or synonyms.SYNONYMS.get(_own_names(path)[-1]),
        # <top_brands><brand>
        lambda path: (name := by_bare_name.get(bare(path.rpartition(".")[0]))) and fields[name].type == "list" and name,
    ):
        for summary in summaries:
            name = match(summary.path)
            if summary.path not in chosen and name in open_fields and _fits(summary, open_fields[name].type):
                chosen[summary.path] = open_fields.pop(name).name
    _read_name_beside_first_name(chosen)

    taken = {name.casefold() for name in (*RESERVED_NAMES, *chosen.values())}
    for summary in summaries:
        if summary.path not in chosen and not looks_secret(summary.path) and not _is_unnamed_and_empty(summary):
            chosen[summary.path] = unused_name(_custom_name(summary.path), taken)
            taken.add(chosen[summary.path].casefold())

    columns = defaultdict(list)
    for summary in structure.paths:
        if summary.path in chosen:
            columns[chosen[summary.path]].append({"column": summary.path})
    return {name: shortest(tables) for name, tables in columns.items()}


def _read_name_beside_first_name(chosen: dict[str, str]) -> None:
    """Beside “Vorname”, “Name” is the surname. Without a surname column, “Jméno” and “Nom” are the whole name."""
    paths = {name: path for path, name in chosen.items()}
    if bare(paths.get("first_name", "")) == "vorname" and "last_name" not in paths and "full_name" in paths:
        chosen[paths["full_name"]] = "last_name"
    elif "full_name" not in paths and len(parts := {"first_name", "last_name"} & paths.keys()) == 1:
        path = paths[parts.pop()]
        if bare(path) in ("jmeno", "nom"):
            chosen[path] = "full_name"


def _is_unnamed_and_empty(summary: PathSummary) -> bool:
    return not summary.filled and summary.path.startswith("column_")

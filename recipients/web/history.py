"""A person's entries in the change log, as their page tells them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.paging import page_of
from datasources.mapping.fields import shown_name
from datasources.models import Run
from datasources.models.history import differences
from recipients.models import Doubt, Kind, LogEntry, OptOutKind, Recipient
from recipients.store.log import entries_about
from workspaces.actors import ActorKind
from workspaces.scoping import Request

_SHOWN = 25
_HEADLINES = {
    Kind.CREATED: "Created",
    Kind.CHANGED: "Changed",
    Kind.READDRESSED: "Address changed",
    Kind.ALIAS_RELEASED: "Earlier address {email} released",
    Kind.MERGED: "Merged with {email}",
    Kind.UNMERGED: "Merge with {email} undone",
    Kind.RESTORED: "Restored",
    Kind.JOINED: "Added to {list_name}",
    Kind.LEFT: "Removed from {list_name}",
    Kind.OPTED_OUT: "Opted out",
    Kind.OPT_OUT_LIFTED: "Opt-out lifted",
    Kind.HELD: "Put on hold",
    Kind.RELEASED: "Hold ended",
    Kind.ALLOWED_AGAIN: "Allowed again after an erasure",
    Kind.FIELD_DELETED: "Field {field} deleted",
    Kind.EVENT_CHANGED: "Event {name} changed",
    Kind.EVENT_REMOVED: "Event {name} removed",
    Kind.EVENT_ATTACHED: "Event added",
}


@dataclass(frozen=True)
class Step:
    headline: str
    time: datetime
    actor: str
    run: Run | None = None
    # The number of the run that the actor took back.
    undone: int | None = None
    remark: str = ""
    differences: Any = ()


def _differences(entry: LogEntry) -> list[tuple[str, str, str]]:
    if entry.kind == Kind.EVENT_CHANGED:
        was, now = (
            {"name": one["name"], "time": one["time"], **(one["properties"] or {})} for one in (entry.was, entry.now)
        )
        return [row for row in differences(was, now) if row[1] != row[2]]
    return differences(entry.was, entry.now) if entry.kind in (Kind.CHANGED, Kind.READDRESSED) else []


def _reason(entry: LogEntry) -> str:
    about = entry.now or {}
    if entry.kind == Kind.HELD:
        return f"{Doubt(about['doubt']).label}."
    if entry.kind == Kind.OPTED_OUT and about.get("kind", OptOutKind.UNSUBSCRIBED) != OptOutKind.UNSUBSCRIBED:
        return f"{OptOutKind(about['kind']).label}."
    return about.get("reason", "") if entry.kind == Kind.OPT_OUT_LIFTED else ""


def _step(entry: LogEntry, recipient: Recipient, runs: dict[int, Run], lists: dict[int, str]) -> Step:
    write, named = entry.write, {"name": "", **(entry.was or {}), **(entry.now or {})}
    if entry.kind in (Kind.JOINED, Kind.LEFT) and entry.subject_id in lists:
        named["list_name"] = lists[entry.subject_id or 0]
    if entry.kind == Kind.FIELD_DELETED:
        named["field"] = shown_name(named["field"])
    is_run = write.actor_kind == ActorKind.SOURCE
    other_address = f"For {entry.email}." if entry.email not in (None, recipient.email) else ""
    reason = _reason(entry)
    return Step(
        _HEADLINES[Kind(entry.kind)].format_map(named),
        write.time,
        f"the source “{write.actor_name}”"
        if is_run
        else "the person"
        if write.actor_kind == ActorKind.PERSON
        else write.actor_name,
        runs.get(write.run_id or 0) if is_run else None,
        write.run_id if write.actor_kind == ActorKind.UNDO else None,
        f"{other_address} {reason}".strip(),
        _differences(entry),
    )


def history_context(request: Request, recipient: Recipient) -> dict[str, Any]:
    entries = entries_about(recipient).filter(kind__in=_HEADLINES)
    page = page_of(request, entries.select_related("write").order_by("-pk"), _SHOWN, parameter="history")
    wanted = [recipient.created_by_run, *(entry.write.run_id for entry in page)]
    runs = Run.objects.select_related("source").in_bulk(list(filter(None, wanted)))
    lists = dict(request.workspace.lists.values_list("pk", "name"))
    steps = [_step(entry, recipient, runs, lists) for entry in page]
    if not page.has_next() and not entries.filter(kind=Kind.CREATED).exists():
        # That entry has expired, but the recipient knows their own beginning.
        steps.append(Step(_HEADLINES[Kind.CREATED], recipient.created_at, "", runs.get(recipient.created_by_run or 0)))
    return {"history": page, "steps": steps}

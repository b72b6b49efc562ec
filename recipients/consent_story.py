"""One address's consent as people read it: the record, and its result in a sentence."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.formats import date_format

from recipients.holds import open_holds
from recipients.lists import unlisted_among
from recipients.mailable import Objection, objections_to
from recipients.models import SUBSCRIBED, ConsentEntry, Doubt, OptOutKind, Said
from recipients.standing import verdict_on
from workspaces.actors import ActorKind
from workspaces.models import Workspace

_DEEDS = {
    Said.YES: "agreed",
    Said.NO: "said no",
    Said.WITHDREW: "withdrew consent",
    Said.NEVER: "never subscribed",
    Said.NOTHING: "gave no agreement",
    OptOutKind.UNSUBSCRIBED: "unsubscribed",
    OptOutKind.BOUNCED: "the address bounced",
    OptOutKind.COMPLAINED: "complained",
}
_DOUBTS = {
    Doubt.UNREADABLE: "their consent in {} cannot be read",
    Doubt.SHIFTED: "their row in {} has shifted",
    Doubt.NOT_APPLIED: "a run of {} that was not applied has their no",
}


def _told(deed: str, origin: str, name: str, time: datetime) -> str:
    kind = origin.partition(":")[0]
    by = {ActorKind.SOURCE.value: f"in {name}", ActorKind.PERSON.value: "by their own link"}
    day = timezone.localtime(time)
    when = date_format(day, "j F" if day.year == timezone.localdate().year else "j F Y")
    return f"{_DEEDS[deed]} {by.get(kind, f'(recorded by {name})')} on {when}"  # type: ignore[index]


def _named(workspace: Workspace, rows: list[Any]) -> list[Any]:
    """Give each source its present name."""
    names = {f"{ActorKind.SOURCE}:{pk}": name for pk, name in workspace.sources.values_list("pk", "name")}
    for row in rows:
        row.origin_name = names.get(row.origin, row.origin_name)
    return rows


class Story:
    def __init__(self, workspace: Workspace, email: str) -> None:
        self.objection = objections_to(workspace, [email]).get(email)
        self.is_unlisted = email in unlisted_among(workspace, [email])
        self.entries: list[ConsentEntry] = _named(
            workspace, list(workspace.consents.filter(email=email).order_by("time", "pk"))
        )
        self.opt_outs = _named(workspace, list(workspace.opt_outs.filter(email=email).order_by("time", "pk")))
        self.holds = list(open_holds(workspace).filter(email=email).order_by("pk"))

    @property
    def sentence(self) -> str:
        if self.objection:
            return f"Not mailed: {self._reason()}."
        return f"Can be mailed{' once on a list' if self.is_unlisted else ''}: {self._reason()}."

    def _reason(self) -> str:
        if self.objection in OptOutKind.values:
            stored = next((one for one in self.opt_outs if one.kind == self.objection), None)
            if stored is None:
                return f"{_DEEDS[OptOutKind(self.objection or '')]} a moment ago"
            return _told(stored.kind, stored.origin, stored.origin_name, stored.time)
        if self.objection == Objection.ON_HOLD:
            hold = next(one for one in self.holds if one.topic == SUBSCRIBED)
            return "on hold, since " + _DOUBTS[Doubt(hold.doubt)].format(hold.source_name)
        because: Any = verdict_on([entry for entry in self.entries if entry.topic == SUBSCRIBED]).because
        if because and (self.objection or because.said == Said.YES):
            return _told(because.said, because.origin, because.origin_name, _time_of(because))
        return "no yes is on record, and a setting asks for one" if self.objection else "nothing speaks against it"


def _time_of(entry: ConsentEntry) -> datetime:
    """Beside a withdrawal, a source's time is often still that of the yes."""
    return entry.time if entry.said == Said.WITHDREW else entry.stated_at or entry.time

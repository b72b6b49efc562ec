"""Opt-outs that people record and lift. No import comes through here, so none can lift one."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Q

from core.errors import UserError
from recipients.aliases import main_addresses
from recipients.erasures import Erasures
from recipients.models import SUBSCRIBED, OptOutKind, Said, Voice
from recipients.store import consent, holds, opt_outs
from recipients.store.writing import writing_people
from workspaces.actors import Actor
from workspaces.models import Activity, Workspace


def opt_out(
    workspace: Workspace,
    email: str,
    actor: Actor,
    kind: OptOutKind = OptOutKind.UNSUBSCRIBED,
    time: datetime | None = None,
) -> None:
    """This waits for the workspace's lock. `choices.record` does not."""
    with writing_people(workspace, actor) as writing:
        if email in (erasures := Erasures(workspace)):
            opt_outs.set_for_erased(writing, [erasures.digest(email)], is_out=True)
        else:
            opt_outs.record(writing, opt_outs.one(email, kind, time or writing.time))


def stored_kinds(workspace: Workspace, email: str) -> set[str]:
    """An earlier address has its person's too, except for a bounce."""
    theirs = Q(email__in=main_addresses(workspace, [email]).values()) & ~Q(kind=OptOutKind.BOUNCED)
    kinds = set(workspace.opt_outs.filter(Q(email=email) | theirs).values_list("kind", flat=True))
    is_erased_and_out = workspace.erasures.filter(digest=Erasures(workspace).digest(email), opted_out=True).exists()
    return kinds | ({OptOutKind.UNSUBSCRIBED.value} if is_erased_and_out else set())


def subscribe_again(workspace: Workspace, email: str, actor: Actor) -> None:
    """The person lifts their unsubscribes, and thereby says yes. A bounce or complaint stays."""
    with writing_people(workspace, actor) as writing:
        if email in (erasures := Erasures(workspace)):
            opt_outs.set_for_erased(writing, [erasures.digest(email)], is_out=False)
            return
        if opt_outs.lift_unsubscribes(writing, email, "They subscribed again."):
            text = f"Lifted the opt-out of {email}: They subscribed again."
            Activity.objects.create(workspace=workspace, actor=actor.name.lower(), text=text)
        consent.say(writing, consent.one(email, SUBSCRIBED, Said.YES, "Subscribe again"), Voice.FINAL)
        holds.release(writing, holds.of_address(email, SUBSCRIBED), is_decided=True)


def lift_opt_out(workspace: Workspace, email: str, reason: str, actor: Actor) -> None:
    if not reason.strip():
        raise UserError("Say why this opt-out may be lifted.")
    with writing_people(workspace, actor) as writing:
        opt_outs.set_for_erased(writing, [Erasures(workspace).digest(email)], is_out=False)
        if opt_outs.lift(writing, opt_outs.of_address(email), reason):
            text = f"Lifted the opt-out of {email}: {reason}"
            Activity.objects.create(workspace=workspace, actor=actor.name, text=text)


def with_origins(workspace: Workspace, rows: Iterable[Any]) -> list[dict[str, Any]]:
    """Add `origins` and `kinds` to rows that have an `email`."""
    found = {row["email"]: row | {"origins": [], "kinds": []} for row in rows}
    stored = workspace.opt_outs.filter(email__in=found).order_by("time", "pk")
    for email, origin, kind in stored.values_list("email", "origin_name", "kind"):
        for name, value in (("origins", origin), ("kinds", kind)):
            found[email][name] += [value] * (value not in found[email][name])
    return list(found.values())

"""Opting out and subscribing again, which go through the inbox so that they never wait for an import."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from core import inbox
from core.models import InboxEntry
from recipients import opt_outs
from recipients.aliases import main_addresses
from recipients.models import OptOutKind
from workspaces.actors import Actor
from workspaces.locking import fold_inbox
from workspaces.models import Workspace

KIND = "choice"


class Choice(msgspec.Struct):
    """What was said about mail to one person."""

    is_out: bool
    emails: list[str]
    # With this, an opt-out also covers the address that the person has by the time it is folded in.
    recipient_id: int | None
    actor: Actor
    kind: OptOutKind = OptOutKind.UNSUBSCRIBED
    # When it happened, if that was before it reached us.
    time: datetime | None = None


def record(workspace: Workspace, choice: Choice) -> None:
    """The choice counts for sending as soon as this returns."""
    inbox.append(workspace.pk, KIND, msgspec.to_builtins(choice))
    fold_inbox(workspace, wait=False)


def unsubscribe(workspace: Workspace, email: str, actor: Actor) -> None:
    record(workspace, Choice(True, [email], None, actor))


class Waiting(NamedTuple):
    """What the inbox's choices about one address come to."""

    # The weightiest opt-out among them that still stands, or "".
    kind: str = ""
    # Whether the last word is that the person subscribes again, which lifts the stored unsubscribes.
    is_back: bool = False


def _by_address(workspace: Workspace, entries: Iterable[InboxEntry]) -> Iterator[tuple[str, Choice]]:
    choices = [msgspec.convert(entry.content, Choice) for entry in entries]
    ids = {choice.recipient_id for choice in choices if choice.recipient_id}
    people: dict[Any, Any] = workspace.recipients.only("email", "workspace").in_bulk(ids) if ids else {}
    mains = main_addresses(workspace, {email for choice in choices for email in choice.emails})
    for choice in choices:
        present = [people[choice.recipient_id].email] if choice.recipient_id in people else []
        present += [mains[email] for email in choice.emails if email in mains]
        # A yes belongs to its mailbox alone, as a bounce does.
        emails = choice.emails + present if choice.is_out and choice.kind != OptOutKind.BOUNCED else choice.emails
        yield from ((email, choice) for email in dict.fromkeys(emails))


def fold(workspace: Workspace, entry: InboxEntry) -> None:
    for email, choice in _by_address(workspace, [entry]):
        if choice.is_out:
            opt_outs.opt_out(workspace, email, choice.actor, choice.kind, choice.time or entry.time)
        else:
            opt_outs.subscribe_again(workspace, email, choice.actor)


def waiting_choices(workspace: Workspace) -> dict[str, Waiting]:
    """Ask this before the stored opt-outs, so that a choice that is folded in between is not missed."""
    found: dict[str, Waiting] = {}
    for email, choice in _by_address(workspace, inbox.waiting(workspace.pk, KIND)):
        if found.get(email, Waiting()).kind in ("", OptOutKind.UNSUBSCRIBED):
            found[email] = Waiting(choice.kind.value) if choice.is_out else Waiting(is_back=True)
    return found


def opt_out_kinds(workspace: Workspace, email: str) -> set[str]:
    waiting = waiting_choices(workspace).get(email, Waiting())
    stored = opt_outs.stored_kinds(workspace, email) - ({OptOutKind.UNSUBSCRIBED.value} if waiting.is_back else set())
    return stored | ({waiting.kind} if waiting.kind else set())


def is_opted_out(workspace: Workspace, email: str) -> bool:
    return bool(opt_out_kinds(workspace, email))

"""Everything that is held about one person: handing it over, and erasing it."""

from typing import Any

from django.db import transaction
from django.db.models import F, Q

from core.errors import UserError
from datasources.runs.reports import problem_report
from recipients import traces
from recipients.erasures import Erasures
from recipients.holdings import HOLDINGS
from recipients.identifiers import Identifiers, holders_of
from recipients.lists import lists_of
from recipients.models import LogEntry, OwnValue, Recipient
from recipients.origins import origins_of
from recipients.scrubbing import empty_write_ahead_log
from recipients.store import erasing
from recipients.store.log import entries_about, undone_merges
from recipients.store.writing import writing_people
from workspaces.actors import Actor
from workspaces.models import Activity, Workspace

_OF_CONSENT = ("email", "topic", "said", "origin_name", "time", "stated_at", "proof")
_OF_HOLD = ("email", "topic", "doubt", "detail", "source_name", "time")


def _history(recipient: Recipient, person: Identifiers) -> list[Any]:
    named = {
        "time": F("write__time"),
        "action": F("kind"),
        "run_id": F("write__run_id"),
        "actor": F("write__actor_name"),
    }
    theirs = Q(pk__in=entries_about(recipient).values("pk")) | Q(recipient_id__in=person.ids[1:], last_id=None)
    # What a merge that was undone has written is about someone else.
    undone = [entry.write_id for pair in undone_merges([recipient.pk]) for entry in pair]
    return list(LogEntry.objects.filter(theirs).exclude(write__in=undone).order_by("pk").values("was", "now", **named))


def personal_data(recipient: Recipient) -> dict[str, Any]:
    person = Identifiers.of(recipient)
    workspace, addresses = recipient.workspace, person.addresses
    elsewhere = {name: value for one in HOLDINGS for name, value in one.hand_over(recipient, addresses).items()}
    return {
        "email": recipient.email,
        "earlier_addresses": addresses[1:],
        "client_ids": person.client_ids,
        "fields": recipient.fields,
        "set_by_the_person": OwnValue.of_each([recipient.pk])[recipient.pk],
        "created_at": recipient.created_at,
        "lists": [one.name for one in lists_of(recipient)],
        "sources": [source.name for source in workspace.sources.filter(supplies__recipient=recipient)],
        "opt_outs": list(workspace.opt_outs.filter(email__in=addresses).values("email", "kind", "origin_name", "time")),
        "consent": list(workspace.consents.filter(email__in=addresses).order_by("pk").values(*_OF_CONSENT)),
        "holds": list(workspace.holds.filter(email__in=addresses).values(*_OF_HOLD)),
        "other_values": {
            name: {source.name: text for source, text in origin.others}
            for name, origin in origins_of(recipient).items()
            if origin.others
        },
        "merged": [{"email": one.other_email, "fields": one.other_fields} for one in recipient.merges.order_by("pk")],
        "events": list(recipient.events.order_by("time").values("name", "time", "properties")),
        "history": _history(recipient, person),
        "problems": [problem_report(problem) | {"record": problem.record} for problem in person.own_problems()],
        **elsewhere,
    }


def erase(recipient: Recipient, actor: Actor) -> None:
    workspace = recipient.workspace
    uploads = traces.uploads_with(Identifiers.of(recipient).with_those_before_a_deletion())
    with writing_people(workspace, actor) as writing:
        current = workspace.recipients.filter(pk=recipient.pk).first()
        if current is None:
            raise UserError("The recipient has been deleted.")
        person = Identifiers.of(current).with_those_before_a_deletion()
        typos = traces.typos_of(person)
        traces.remove(person, uploads, set().union(*(one.erase(current, person.addresses) for one in HOLDINGS)))
        erasing.erase(writing, person.ids, person.addresses, person.client_ids, typos)
        Activity.objects.create(workspace=workspace, actor=actor.name, text="Erased a person.")
        transaction.on_commit(empty_write_ahead_log)


def erase_client_id(workspace: Workspace, client_id: str, actor: Actor) -> None:
    """Erase someone who is known by nothing else: all that waits for the ID, which imports then skip."""
    person = Identifiers(workspace, [], [], [client_id])
    uploads = traces.uploads_with(person)
    with writing_people(workspace, actor) as writing:
        if holders_of(workspace, client_id):
            raise UserError("Someone has this client ID. Erase them on their own page.")
        traces.remove(person, uploads, set())
        erasing.erase_client_id(writing, client_id)
        Activity.objects.create(workspace=workspace, actor=actor.name, text="Erased a person known by a client ID.")
        transaction.on_commit(empty_write_ahead_log)


def allow_client_id_again(workspace: Workspace, client_id: str, actor: Actor) -> None:
    """Imports stop skipping the ID. The addresses of whoever had it stay erased."""
    with writing_people(workspace, actor) as writing:
        if not Erasures(workspace).of_client_id(client_id):
            raise UserError("This client ID has not been erased.")
        erasing.allow_client_id_again(writing, client_id)
        Activity.objects.create(workspace=workspace, actor=actor.name, text="Allowed an erased client ID again.")


def allow_again(workspace: Workspace, email: str, actor: Actor) -> None:
    """Imports stop skipping the address, and its person's client IDs. If it had opted out, it still is."""
    with writing_people(workspace, actor) as writing:
        erasure = workspace.erasures.filter(digest=Erasures(workspace).digest(email)).first()
        if erasure is None:
            raise UserError("This address has not been erased.")
        erasing.allow_again(writing, erasure, email)
        Activity.objects.create(
            workspace=workspace, actor=actor.name, text=f"Allowed the erased address {email} again."
        )

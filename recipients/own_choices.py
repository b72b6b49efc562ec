"""What people say for themselves on the public pages: their subscriptions, and the values of some fields.

A page may be posted long after it was drawn, and is folded in later still. It therefore names a field by a key that
outlasts a renaming, and keeps a value as it was typed, to be read by the type that the field has in the end.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from core import inbox
from core.downloads import utc_text
from core.models import InboxEntry
from datasources.mapping.fields import Fields, FieldSpec
from datasources.staging.scratch import Query
from datasources.values.base import Invalid
from datasources.values.typed import typed_value
from recipients.aliases import person_at
from recipients.fields import stored_fields
from recipients.models import SUBSCRIBED, Recipient, RecipientList, Said, Standing, Voice
from recipients.standard_fields import STANDARD_FIELDS
from recipients.store import consent, holds, members, opt_outs, own_values, people
from recipients.store.writing import Writing, writing_people
from workspaces.actors import THE_PERSON
from workspaces.locking import fold_inbox
from workspaces.models import Workspace

KIND = "preferences"


class Answers(msgspec.Struct):
    """What one person has filled in, by the keys of the fields."""

    # An empty text empties the field.
    texts: dict[str, str] = {}
    subscriptions: dict[str, bool] = {}

    def only_noes(self) -> "Answers":
        return Answers(subscriptions={key: False for key, is_in in self.subscriptions.items() if not is_in})


class _Preferences(msgspec.Struct):
    recipient_id: int
    # By this they are found if they are merged into someone else meanwhile.
    email: str
    answers: Answers


def key_of(field_id: int) -> str:
    """Return a custom field's key. That of a standard field is its name."""
    return f"field-{field_id}"


def fields_by_key(workspace: Workspace) -> Fields:
    ids = dict(workspace.fields.exclude(name__in=STANDARD_FIELDS).values_list("name", "pk"))
    fields = stored_fields(workspace).items()
    return {key_of(ids[name]) if name in ids else name: field for name, field in fields}


def value_of(field: FieldSpec, text: str) -> Any:
    """Return the value to store, or None for an empty one, or raise Invalid."""
    value = typed_value(text, field.type)
    return None if value is None else field.check(value)


def _say(writing: Writing, email: str, topic: str, is_yes: bool, proof: str, time: datetime) -> None:
    """With a time of its own, a yes is recorded even if they said so before, since its wording may be another."""
    said = Said.YES if is_yes else Said.NO
    statement = Query.of_row(email=email, topic=topic, said=said.value, proof=proof, stated_at=utc_text(time))
    consent.say(writing, statement, Voice.FINAL)


def _decide(writing: Writing, email: str, topic: str, is_yes: bool, proof: str, time: datetime) -> None:
    """The person's own word also clears up any doubt."""
    _say(writing, email, topic, is_yes, proof, time)
    holds.release(writing, holds.of_address(email, topic), is_decided=True)


def _values_in(answers: Answers, fields: Fields) -> dict[str, Any]:
    values = {}
    for key, text in answers.texts.items():
        # The field may have been deleted, or have got another type or rule.
        with suppress(KeyError, Invalid):
            values[fields[key].name] = value_of(fields[key], text)
    return values


def _apply(writing: Writing, recipient: Recipient, answers: Answers, proof: str, time: datetime) -> None:
    fields = fields_by_key(writing.workspace)
    values = _values_in(answers, fields)
    people.set_fields(writing, recipient, values)
    own_values.confirm(recipient, values)
    for key, is_in in answers.subscriptions.items():
        if key in fields:
            _decide(writing, recipient.email, fields[key].name, is_in, proof, time)


def _has_withdrawn(workspace: Workspace, email: str, topic: str) -> bool:
    return workspace.consents.filter(email=email, topic=topic, standing=Standing.WITHDRAWN).exists()


def _is_out(recipient: Recipient) -> bool:
    workspace, email = recipient.workspace, recipient.email
    return workspace.opt_outs.filter(email=email).exists() or _has_withdrawn(workspace, email, SUBSCRIBED)


def _apply_from_an_alias(writing: Writing, recipient: Recipient, answers: Answers, proof: str, time: datetime) -> None:
    """That mailbox may be a stranger's, so it only fills gaps, and ends no withdrawal or hold."""
    fields, email = fields_by_key(writing.workspace), recipient.email
    decided = {*recipient.fields, *recipient.own_values.values_list("name", flat=True)}
    gaps = {name: value for name, value in _values_in(answers, fields).items() if name not in decided}
    people.set_fields(writing, recipient, gaps)
    chosen = [fields[key].name for key, is_in in answers.subscriptions.items() if is_in and key in fields]
    for topic in (*chosen, SUBSCRIBED):
        if not _has_withdrawn(writing.workspace, email, topic):
            _say(writing, email, topic, True, f"{proof} Given under an earlier address.", time)


def sign_up(recipient_list: RecipientList, email: str, answers: Answers, proof: str, time: datetime) -> None:
    """Add someone who has confirmed their address. That lifts its unsubscribes, but no bounce or complaint.

    An earlier address leads to its person. If they are out, no other mailbox can bring them back, so the address
    becomes a person of its own.
    """
    with writing_people(recipient_list.workspace, THE_PERSON) as writing:
        recipient = person_at(writing.workspace, email)
        if recipient is None or (recipient.email != email and _is_out(recipient)):
            recipient = people.create_one(writing, email)
        opt_outs.lift_unsubscribes(writing, email, "They signed up again.")
        alias = email if recipient.email != email else None
        if alias:
            _apply_from_an_alias(writing, recipient, answers, proof, time)
        else:
            _apply(writing, recipient, answers, proof, time)
            _decide(writing, email, SUBSCRIBED, True, proof, time)
            consent.show_in_fields(writing, Query.of_row(email=email))
        members.keep_by_hand(writing, recipient_list, recipient.pk, alias)


def record(recipient: Recipient, answers: Answers) -> None:
    """Take changes from the preference page. Leaving a subscription counts for sending as soon as this returns."""
    inbox.append(
        recipient.workspace_id, KIND, msgspec.to_builtins(_Preferences(recipient.pk, recipient.email, answers))
    )
    fold_inbox(recipient.workspace, wait=False)


def fold(workspace: Workspace, entry: InboxEntry) -> None:
    said = msgspec.convert(entry.content, _Preferences)
    with writing_people(workspace, THE_PERSON) as writing:
        if recipient := workspace.recipients.filter(pk=said.recipient_id).first() or person_at(workspace, said.email):
            _apply(writing, recipient, said.answers, "Preference page", entry.time)


def waiting_answers(workspace: Workspace) -> Mapping[int, Answers]:
    """Return by recipient what the inbox's entries come to. Ask this before reading what is stored."""
    found: dict[int, Answers] = {}
    for entry in inbox.waiting(workspace.pk, KIND):
        said = msgspec.convert(entry.content, _Preferences)
        answers = found.setdefault(said.recipient_id, Answers())
        answers.texts |= said.answers.texts
        answers.subscriptions |= said.answers.subscriptions
    return found


def waiting_leavers(workspace: Workspace, subscription: str) -> list[str]:
    """Return the addresses of those who have left the subscription, which the record does not have yet."""
    if not subscription or not (waiting := waiting_answers(workspace)):
        return []
    key = next((key for key, field in fields_by_key(workspace).items() if field.name == subscription), "")
    ids = [pk for pk, answers in waiting.items() if answers.subscriptions.get(key) is False]
    return list(workspace.recipients.filter(pk__in=ids).values_list("email", flat=True))

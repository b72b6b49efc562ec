"""What members and API tokens do to one person."""

from typing import Any

from core.errors import SettingsError, UserError
from datasources.staging.scratch import Query
from recipients.aliases import person_at
from recipients.claims import decided_by_the_person
from recipients.erasures import Erasures
from recipients.fields import stored_fields
from recipients.models import OwnValue, Recipient, RecipientList, Said, Standing, Voice
from recipients.standard_fields import is_topic
from recipients.store import addresses, arrivals, consent, members, people, removals
from recipients.store.writing import Writing, writing_people
from workspaces.actors import Actor, ActorKind
from workspaces.models import Activity


class AddressTaken(UserError):
    """Another recipient has the address, with whom the person could be merged."""

    def __init__(self, holder: Recipient, email: str) -> None:
        is_main = holder.email == email
        super().__init__("Another recipient has this address." if is_main else f"It is an earlier address of {holder}.")
        self.holder = holder


def voice_of(actor: Actor) -> Voice:
    return Voice.FINAL if actor.is_admin else Voice.HAND


def _set_fields(writing: Writing, recipient: Recipient, values: dict[str, Any], voice: Voice) -> None:
    """A field may have been deleted since the values were checked."""
    known = stored_fields(writing.workspace)
    if client_id := values.get("client_id"):
        Erasures(writing.workspace).refuse_client_id(client_id)
    values = {name: value for name, value in values.items() if name in known}
    # Only a member who edits the person, and so sees whose a value is, may correct what they have set themselves.
    is_correction = writing.actor.kind == ActorKind.MEMBER and voice != Voice.UPLOAD
    theirs = (
        () if is_correction else decided_by_the_person(OwnValue.of_each([recipient.pk])[recipient.pk], recipient.fields)
    )
    earlier_id = recipient.fields.get("client_id")
    plain = {name: value for name, value in values.items() if not is_topic(name) and name not in theirs}
    people.set_fields(writing, recipient, plain)
    if recipient.fields.get("client_id") != earlier_id:
        arrivals.apply_waiting(writing)
    for topic in filter(is_topic, values):
        _answer(writing, recipient, topic, values[topic], voice)


def _answer(writing: Writing, recipient: Recipient, topic: str, is_yes: bool | None, voice: Voice) -> None:
    if is_yes is None:
        if topic in recipient.fields:
            raise SettingsError({topic: "It shows what is on record, so it cannot be emptied. Set it to yes or no."})
        return
    consent.say(writing, consent.one(recipient.email, topic, Said.YES if is_yes else Said.NO), voice)
    withdrawal = writing.workspace.consents.filter(email=recipient.email, topic=topic, standing=Standing.WITHDRAWN)
    if is_yes and voice == Voice.HAND and withdrawal.exists():
        raise SettingsError({topic: "This person has withdrawn. Only they or an admin can set it to yes again."})


def add_member(recipient_list: RecipientList, email: str, values: dict[str, Any], actor: Actor) -> Recipient:
    workspace = recipient_list.workspace
    with writing_people(workspace, actor) as writing:
        if not RecipientList.objects.filter(pk=recipient_list.pk).exists():
            raise UserError("The list has been deleted.")
        Erasures(workspace).refuse(email)
        recipient = person_at(workspace, email) or people.create_one(writing, email)
        # Whoever adds a member has not seen what is on record, so their yes weighs like an upload's.
        given = {name: value for name, value in values.items() if value is not None}
        _set_fields(writing, recipient, given, Voice.UPLOAD)
        consent.show_in_fields(writing, Query.of_row(email=recipient.email))
        members.keep_by_hand(writing, recipient_list, recipient.pk)
    return recipient


def edit_recipient(recipient: Recipient, email: str | None, values: dict[str, Any], actor: Actor) -> None:
    """Without `email`, the address stays whatever it is by then. None among the values clears that field."""
    workspace = recipient.workspace
    with writing_people(workspace, actor) as writing:
        current = workspace.recipients.filter(pk=recipient.pk).first()
        if current is None:
            raise UserError("The recipient has been deleted.")
        if email and email != current.email:
            if (holder := person_at(workspace, email)) and holder != current:
                raise AddressTaken(holder, email)
            Erasures(workspace).refuse(email)
            addresses.readdress(writing, Query.of_row(recipient_id=current.pk, earlier=current.email, email=email))
            current.refresh_from_db()
        _set_fields(writing, current, values, voice_of(actor))


def remove_member(recipient_list: RecipientList, recipient: Recipient, actor: Actor) -> None:
    with writing_people(recipient.workspace, actor) as writing:
        if removals.remove(writing, recipient_list, Query.of_row(recipient_id=recipient.pk)):
            text = f"Removed recipient {recipient.pk} from the list “{recipient_list}”."
            Activity.objects.create(workspace=recipient.workspace, actor=actor.name, text=text)


def delete_recipient(recipient: Recipient, actor: Actor) -> None:
    """Their events go with them, and an opt-out stays."""
    with writing_people(recipient.workspace, actor) as writing:
        if Recipient.objects.filter(pk=recipient.pk).exists():
            people.delete(writing, Query.of_row(recipient_id=recipient.pk))
            # The log has only the id, since the address is among what was to be deleted.
            text = f"Deleted recipient {recipient.pk}."
            Activity.objects.create(workspace=recipient.workspace, actor=actor.name, text=text)

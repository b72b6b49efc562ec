"""Lists and their members."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.errors import UserError
from datasources.models import Source
from datasources.sources.saving import sources_writing
from recipients.models import FEW_MEMBERS, SUBSCRIBED, Membership, Recipient, RecipientList, Said, Voice
from recipients.store import members
from recipients.store.writing import writing_people
from workspaces import references
from workspaces.actors import Actor
from workspaces.locking import writing_to
from workspaces.models import Workspace, name_key
from workspaces.references import Thing

# The status of someone against whom nothing speaks, but whom campaigns leave out for being on no list.
UNLISTED = "unlisted"


def list_named(workspace: Workspace, name: str) -> RecipientList | None:
    return workspace.lists.filter(name_key=name_key(name)).first()


def sources_of(recipient_list: RecipientList) -> list[Source]:
    return sources_writing(recipient_list.workspace, "list", recipient_list.name)


def create_list(workspace: Workspace, name: str) -> RecipientList:
    with writing_to(workspace):
        if list_named(workspace, name):
            raise UserError("Another list has this name.")
        return RecipientList.objects.create(workspace=workspace, name=name)


def rename_list(recipient_list: RecipientList, name: str, actor: str) -> None:
    with writing_to(recipient_list.workspace):
        references.rename(recipient_list, "list", recipient_list.workspace.lists.all(), name, actor)


def delete_list(recipient_list: RecipientList, actor: Actor) -> None:
    """Delete the list. Its members stay recipients."""
    workspace = recipient_list.workspace
    with writing_people(workspace, actor, is_bulk=True) as writing:
        references.note_deletion(Thing(workspace, "list", recipient_list.name), actor.name)
        members.delete_list(writing, recipient_list)


def members_of(recipient_list: RecipientList, reads_all: bool = False) -> QuerySet[Recipient]:
    """SQLite cannot tell when sorting the members beats going through the workspace's recipients in order.

    It does if they are few, or if the caller `reads_all` of them, and not just a page.
    """
    memberships = Membership.objects.filter(list=recipient_list)
    if reads_all or recipient_list.size <= FEW_MEMBERS:
        return Recipient.objects.filter(pk__in=memberships.values("recipient"))
    return recipient_list.workspace.recipients.filter(Exists(memberships.filter(recipient=OuterRef("pk"))))


def is_listed_or_has_agreed(workspace: Workspace, subscription: str = "") -> Q:
    """Return a filter for the recipients whom marketing mail to a segment may reach, if they may be mailed at all.

    Without a list, nothing says that someone wants mail, and a yes that came with a list ends with it. One that came
    with an event, as at a checkout, needs none.
    """
    memberships = Membership.objects.filter(list__in=workspace.lists.values("pk"), recipient=OuterRef("pk"))
    yeses = workspace.consents.filter(said=Said.YES, voice=Voice.EVENT, is_origins_latest=True)
    theirs = yeses.filter(email=OuterRef("email"), topic__in=[SUBSCRIBED, subscription])
    return Q(Exists(memberships)) | Q(Exists(theirs))


def unlisted_among(workspace: Workspace, emails: Collection[str]) -> set[str]:
    """Return those of a few recipients' addresses that mail to a segment leaves out for being on no list."""
    people = workspace.recipients.filter(email__in=emails).exclude(is_listed_or_has_agreed(workspace))
    return set(people.values_list("email", flat=True))


def lists_of(recipient: Recipient) -> QuerySet[RecipientList]:
    return recipient.workspace.lists.filter(Exists(Membership.objects.filter(list=OuterRef("pk"), recipient=recipient)))

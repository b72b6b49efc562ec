"""Unsubscribe links. A link is encrypted as well as signed, so that no log on its way learns the address."""

import base64
import secrets
from dataclasses import dataclass

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.urls import reverse

from core.secrets import seal, unseal
from delivery.models import LinkKey
from recipients import choices
from recipients.aliases import person_at
from recipients.mailable import objections_to
from recipients.models import OptOutKind, Recipient
from workspaces.actors import THE_PERSON
from workspaces.models import Workspace


def _cipher(key: LinkKey) -> AESSIV:
    return AESSIV(bytes.fromhex(unseal(key.sealed)["key"]))


def _absolute(path: str) -> str:
    """Without a base URL nothing is really sent, and `serve`'s usual address will do."""
    return (settings.BASE_URL or "http://127.0.0.1:8000") + path


def sample_link() -> str:
    """Return the link for previews and tests, where a click must not unsubscribe the person whose data is shown."""
    return _absolute(reverse("unsubscribe_sample"))


def make_link_key(workspace: Workspace) -> LinkKey:
    """Return the workspace's key, which is made only once."""
    defaults = {"sealed": seal({"key": secrets.token_hex(32)})}
    return LinkKey.objects.get_or_create(workspace=workspace, defaults=defaults)[0]


class Links:
    """Makes a workspace's unsubscribe links."""

    def __init__(self, workspace: Workspace) -> None:
        self._cipher = _cipher(make_link_key(workspace))
        self._start = _absolute(reverse("unsubscribe_link", args=[workspace.pk, "-"])).removesuffix("-")

    def to(self, email: str, recipient_id: int | None) -> str:
        sealed = self._cipher.encrypt(f"{recipient_id or 0} {email}".encode(), None)
        return self._start + base64.urlsafe_b64encode(sealed).decode().rstrip("=")


@dataclass(frozen=True)
class Subscriber:
    """The person whom an unsubscribe link was made for."""

    workspace: Workspace
    email: str
    recipient_id: int

    def person(self) -> Recipient | None:
        """The link may be from before they were a recipient, or they may have been merged into someone else."""
        return self.workspace.recipients.filter(pk=self.recipient_id).first() or person_at(self.workspace, self.email)

    def _present_address(self) -> str:
        return person.email if (person := self.person()) else self.email

    def _addresses(self) -> set[str]:
        """The person may have moved to another address since the message was sent."""
        return {self.email, self._present_address()}

    @property
    def has_moved(self) -> bool:
        """The link's address may have been a typo, and so a stranger's. It can then stop mail, and do nothing else."""
        return self._present_address() != self.email

    @property
    def is_out(self) -> bool:
        return all(choices.is_opted_out(self.workspace, email) for email in self._addresses())

    @property
    def lacks_consent(self) -> bool:
        """Say whether the record keeps marketing mail from them, as after a no in the shop."""
        return bool(objections_to(self.workspace, [self._present_address()]))

    @property
    def can_come_back(self) -> bool:
        """A bounce or complaint is not theirs to lift."""
        return not self.has_moved and choices.opt_out_kinds(self.workspace, self.email) <= {OptOutKind.UNSUBSCRIBED}

    def opt_out(self) -> None:
        choices.record(self.workspace, choices.Choice(True, sorted(self._addresses()), self.recipient_id, THE_PERSON))

    def subscribe_again(self) -> None:
        choices.record(self.workspace, choices.Choice(False, [self.email], None, THE_PERSON))


def subscriber_of(workspace_id: int, token: str) -> Subscriber | None:
    try:
        key = Workspace.objects.get(pk=workspace_id).linkkey
        opened = _cipher(key).decrypt(base64.urlsafe_b64decode(token + "=="), None).decode()
    except (ObjectDoesNotExist, InvalidTag, ValueError):
        return None
    recipient_id, _, email = opened.partition(" ")
    return Subscriber(key.workspace, email, int(recipient_id))

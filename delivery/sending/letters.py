"""Turns a send's waiting messages into letters, or finds why they get none."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from core.errors import UserError
from core.outbound.failures import PassingError
from delivery.brand.footer import footer_words
from delivery.brand.languages import LANGUAGES
from delivery.campaigns.audience import Audience
from delivery.campaigns.renderer import Addressee, Content, Renderer, RenderError
from delivery.declarations import sender_of
from delivery.models import Message, Outcome, Send
from delivery.sending.accounts import Account
from delivery.sending.attachments import Download
from delivery.sending.mime import compose, for_smtp
from delivery.sending.queue import Waiting
from delivery.sending.references import reference_to
from delivery.sending.refusals import Verdict
from delivery.sending.smtp import Letter
from delivery.templating.markup import plain_text
from delivery.unsubscribing import Links
from delivery.unused_pictures import keep_pictures, pictures_in
from recipients.mailable import unmailable_among

_DOWNLOAD_WAIT_SECONDS = 0.02


class Prepared(NamedTuple):
    message: Waiting
    # It is None while the attachments are being fetched. The message then comes again.
    result: Letter | Verdict | None
    ran_away: bool = False


def outbox_copy(sender: str, addressee: Addressee, content: Content, attachments: list[str]) -> bytes:
    return Message.packed(content | {"from": sender, "name": addressee.name, "attachments": attachments})


def _is_empty(content: Content, link: str) -> bool:
    """Say whether a reader would see nothing but the footer."""

    def has_words(text: str) -> bool:
        for label in (footer_words(code)["unsubscribe"] for code in LANGUAGES):
            text = text.replace(f"{label} ({link})", "").replace(f"{label}: {link}", "")
        return bool(text.strip())

    html = content["html"]
    return not (has_words(content["text"]) or "<img" in html.lower() or has_words(plain_text(html)))


def _attachment_urls(message: Waiting) -> Sequence[str]:
    return message.addressee.item.get("attachments", ())


def _without_attachments_first(messages: Iterable[Waiting]) -> list[Waiting]:
    """Keep a slow server of attachments from delaying the other messages. Those to one address keep their order."""
    first, later, later_addresses = [], [], set()
    for message in messages:
        if _attachment_urls(message) or message.addressee.email in later_addresses:
            later.append(message)
            later_addresses.add(message.addressee.email)
        else:
            first.append(message)
    return first + later


class LetterWriter:
    def __init__(self, send: Send, renderer: Renderer, account: Account | None) -> None:
        self._send, self._renderer, self._account = send, renderer, account
        self._config, self._workspace = send.config, send.campaign.workspace
        self._links = Links(self._workspace)
        self._sender = for_smtp(sender_of(self._config["from"])[1])
        # A send that is held up overnight keeps those whose birthday it was, and the like.
        self._audience = (
            None if self._config["feed"] else Audience(send.campaign, send.config, few=True, as_of=send.prepared_at)
        )
        self._subscription = self._audience.subscription if self._audience else ""
        self._kept_pictures: set[str] = set()

    def objections(self, messages: Collection[Waiting]) -> dict[int, str]:
        """Return why each of those that must not go out now may not, by its id."""
        is_marketing, reasons = not self._config["transactional"], {}
        emails = [one.addressee.email for one in messages]
        unmailable = unmailable_among(self._workspace, emails, self._subscription) if is_marketing and emails else {}
        for message in messages:
            addressee = message.addressee
            if not addressee.item and addressee.recipient_id is None:
                reasons[message.pk] = "The recipient has been deleted."
            elif addressee.email in unmailable:
                reasons[message.pk] = unmailable[addressee.email]
            # A feed can withhold consent, but not give it over what is stored.
            elif is_marketing and addressee.item.get("recipient", {}).get("subscribed") is False:
                reasons[message.pk] = "The recipient has not consented."
        return reasons

    def _leavers(self, messages: Collection[Waiting]) -> dict[int, str]:
        if not self._audience:
            return {}
        ids = [one.addressee.recipient_id for one in messages]
        staying = set(self._audience.everyone.filter(pk__in=ids).values_list("pk", flat=True))
        reason = "The recipient has left the campaign's audience."
        return {one.pk: reason for one in messages if one.addressee.recipient_id not in staying}

    def write(self, messages: list[Waiting]) -> Iterator[Prepared]:
        reasons = self._leavers(messages) | self.objections(messages)
        wanted = _without_attachments_first(one for one in messages if one.pk not in reasons)
        yield from (
            Prepared(one, Verdict(Outcome.SUPPRESSED, reasons[one.pk])) for one in messages if one.pk in reasons
        )
        jobs = [(one.addressee, self._links.to(one.addressee.email, one.addressee.recipient_id)) for one in wanted]
        for message, (_, link), content in zip(wanted, jobs, self._renderer.render_each(jobs), strict=True):
            if isinstance(content, RenderError):
                yield Prepared(message, Verdict(Outcome.FAILED, str(content)), content.ran_away)
            elif "skipped" in content:
                yield Prepared(message, Verdict(Outcome.EMPTY, content["skipped"]))
            else:
                download = Download(_attachment_urls(message), self._config["transactional"])
                while not download.ends_within(_DOWNLOAD_WAIT_SECONDS):
                    yield Prepared(message, None)
                yield Prepared(message, self._letter(message, content, link, download))

    def _letter(self, message: Waiting, content: Content, link: str, download: Download) -> Letter | Verdict:
        addressee, sender, is_transactional = message.addressee, self._config["from"], self._config["transactional"]
        try:
            attachments = download.attachments()
        except UserError as error:
            return Verdict(Outcome.DEFERRED if isinstance(error, PassingError) else Outcome.FAILED, str(error))
        if not attachments and _is_empty(content, link):
            return Verdict(Outcome.EMPTY, "The template wrote nothing for this recipient.")
        # Saving the campaign has kept its own pictures, but not those whose addresses come from data.
        if pictures := pictures_in(*content.values()) - self._kept_pictures:
            keep_pictures(pictures)
            self._kept_pictures |= pictures
        if not self._account:
            kept = outbox_copy(sender, addressee, content, [one.name for one in attachments])
            return Verdict(Outcome.OUTBOX, kept=kept)
        to, reference = (addressee.name, addressee.email), reference_to(self._send, message.pk)
        headers = self._account.headers(reference)
        text = compose(sender, to, content, "" if is_transactional else link, attachments, reference, headers)
        return Letter(message.pk, self._sender, for_smtp(addressee.email), text)

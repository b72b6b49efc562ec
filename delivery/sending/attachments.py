"""Fetches a feed item's files, through the outbound guard."""

import io
import mimetypes
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

from django.conf import settings

from core.errors import UserError
from core.outbound.failures import PassingError
from datasources.connectors.base import Result, Spool
from datasources.connectors.http import HttpConnector
from datasources.connectors.http.settings import HttpSettings
from datasources.inputs import installation_limits
from datasources.limits import MB
from delivery.sending.mime import Attachment

_MOST_MB = 20
_MOST_SECONDS = 120


class _SingleAttempt(Spool):
    """A failure that may pass defers the message. Waiting here for another attempt would hold up all the others."""

    def retrying(self, work: Callable[[], Result]) -> Result:
        started = time.monotonic()
        try:
            return work()
        except UserError as error:
            if time.monotonic() - started >= settings.FETCH_TIMEOUT:
                raise PassingError(str(error)) from None
            raise


def _name(disposition: str, url: str) -> str:
    headers = EmailMessage()
    headers["Content-Disposition"] = " ".join(disposition.splitlines())
    name = headers.get_filename() or unquote(urlsplit(url).path.rpartition("/")[2])
    return "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1])).strip()[-150:] or "attachment"


def _fetch(url: str, room: int, deadline: float) -> Attachment:
    file = io.BytesIO()

    def watch(share: float) -> None:
        if file.tell() > room:
            raise UserError(f"A message's attachments can have at most {_MOST_MB} MB.")
        if time.monotonic() > deadline:
            raise PassingError(f"Fetching a message's attachments can take at most {_MOST_SECONDS} seconds.")

    spool = _SingleAttempt(file, installation_limits(), watch)
    HttpConnector().fetch(HttpSettings(url=url), spool)
    name = _name(spool.disposition, url)
    media_type, packing = mimetypes.guess_type(name)
    # The types message/… and multipart/… may not be sent as Base64.
    is_usable = media_type and not packing and not media_type.startswith(("message/", "multipart/"))
    return Attachment(name, media_type if media_type and is_usable else "application/octet-stream", file.getvalue())


def fetch_attachments(urls: Sequence[str], is_transactional: bool) -> list[Attachment]:
    """Raise PassingError if another attempt may succeed, and otherwise UserError."""
    if urls and not is_transactional:
        raise UserError("The item has an attachment, which only a transactional campaign may send.")
    attachments: list[Attachment] = []
    deadline = time.monotonic() + _MOST_SECONDS
    for number, url in enumerate(urls, 1):
        try:
            attachments.append(_fetch(url, _MOST_MB * MB - sum(len(one.data) for one in attachments), deadline))
        except UserError as error:
            kind = PassingError if isinstance(error, PassingError) else UserError
            raise kind(f"Attachment {number} could not be fetched. {error}") from None
    return attachments


class Download:
    """Fetches one message's attachments on a thread, so that its caller can see to other messages meanwhile."""

    def __init__(self, urls: Sequence[str], is_transactional: bool) -> None:
        self._result: Future[list[Attachment]] = Future()
        if urls:
            # One that nobody waits for any more ends within the time limit, and does not keep the process alive.
            threading.Thread(target=self._run, args=[urls, is_transactional], name="attachments", daemon=True).start()
        else:
            self._result.set_result([])

    def _run(self, urls: Sequence[str], is_transactional: bool) -> None:
        try:
            self._result.set_result(fetch_attachments(urls, is_transactional))
        except Exception as error:
            self._result.set_exception(error)

    def ends_within(self, seconds: float) -> bool:
        return self._result.done() or bool(wait([self._result], seconds).done)

    def attachments(self) -> list[Attachment]:
        """Return or raise what `fetch_attachments` did."""
        return self._result.result()

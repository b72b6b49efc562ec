"""Turns an answer into UTF-8 where only its Content-Type says how it is encoded."""

import codecs
import re
import shutil
from tempfile import TemporaryFile

import webencodings
from django.conf import settings

from datasources.connectors.base import Spool
from datasources.errors import RunError
from datasources.formats.archives import GZIP, ZIP
from datasources.formats.detection import OFFICE_FILE

_SAYS_IT_ITSELF = (GZIP, *ZIP, OFFICE_FILE, b"%PDF-", codecs.BOM_UTF8, codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)
_XML_DECLARATION = re.compile(rb"\s*<\?xml[^>]*encoding").match
# Many servers put one of these on whatever they send, so they say nothing about the text.
_SERVERS_DEFAULTS = ("iso-8859-1", "us-ascii")


def recode_page(spool: Spool, charset: str | None) -> None:
    """The page is rewritten, so that an input that is kept needs no note beside it."""
    if charset is None or charset.lower() in _SERVERS_DEFAULTS:
        return
    encoding = webencodings.lookup(charset)
    if encoding is None or encoding.name in ("utf-8", "replacement", "x-user-defined"):
        return
    head = next(spool.page_chunks(), b"")
    if head.startswith(_SAYS_IT_ITSELF) or _XML_DECLARATION(head):
        return
    with TemporaryFile(dir=settings.DATA_DIR / "spool") as recoded:
        try:
            for text in webencodings.iter_decode(spool.page_chunks(), encoding, errors="strict")[0]:
                recoded.write(text.encode())
        except UnicodeError:
            raise RunError(
                f"The answer is not valid {encoding.name} text, although its Content-Type says so. "
                "Set the source's `encoding` to the one that it has."
            ) from None
        recoded.seek(0)
        spool.begin()
        shutil.copyfileobj(recoded, spool)

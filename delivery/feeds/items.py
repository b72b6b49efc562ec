"""A feed's record as the item that a message is made from."""

import re
from collections.abc import Container, Mapping
from hashlib import blake2b
from typing import Any
from urllib.parse import urlsplit

from datasources.formats.base import path_key
from datasources.formats.lookup import value_at
from datasources.staging.rules import canonical
from datasources.values.text import as_written, single

_ELEMENTS = ("recipient", "subject", "message_data", "attachment", "content")
_MOST_ATTACHMENTS = 20
_SIGNATURE = re.compile(r"sig|signature|hmac|x-(amz|goog)-signature", re.IGNORECASE)
# What goes with a signature at S3, CloudFront, Google Cloud and Azure, and changes with it.
_TERMS_OF_A_SIGNATURE = re.compile(
    r"x-(amz|goog)-.*|exp|expires?|expiry|expires_at|awsaccesskeyid|googleaccessid|key-pair-id|policy"
    r"|s[etpvr]|spr|sk(oid|tid|[tesv])",
    re.IGNORECASE,
)


class Misshapen(Exception):
    def __init__(self, path: str, reason: str, value: str = "") -> None:
        self.path, self.reason, self.value = path, reason, value


def _children(value: Any, parent: str, known: Container[str], repeats: str = "") -> dict[str, Any]:
    if not isinstance(value, dict):
        if value:
            raise Misshapen(parent.rstrip("/"), "holds text where elements are expected")
        return {}
    children: dict[str, Any] = {}
    for name, child in value.items():
        key = path_key(name)
        if key.startswith("@"):
            continue
        if key not in known:
            raise Misshapen(parent + name, "is not a known element" + " or field" * (parent == "recipient/"))
        if key in children or (isinstance(child, list) and key != repeats and parent != "recipient/"):
            raise Misshapen(parent + name, "occurs more than once")
        children[key] = child
    return children


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any, path: str) -> str:
    if not isinstance(text := single(value), str):
        raise Misshapen(path, "holds elements where text is expected")
    return text


def _file_url(value: Any) -> str:
    url = _text(value, "attachment/file_url")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Misshapen("attachment/file_url", "is not an http(s) address")
    return url


def item_of(record: dict[str, Any], field_keys: Container[str]) -> dict[str, Any]:
    """Return the item without the recipient's values, which the mapper converts, or raise Misshapen."""
    # Imported here to spare the start-up of commands that meet no feed.
    from delivery.templating.markup import sanitised

    elements = _children(record, "", _ELEMENTS, repeats="attachment")
    _children(elements.get("recipient"), "recipient/", field_keys)
    attachments = (
        _children(one, "attachment/", ["file_url"], "file_url") for one in _listed(elements.get("attachment"))
    )
    urls = [_file_url(url) for one in attachments for url in _listed(one.get("file_url")) if url]
    if len(urls) > _MOST_ATTACHMENTS:
        raise Misshapen("attachment", f"occurs more than {_MOST_ATTACHMENTS} times")
    item = {
        "subject": _text(elements.get("subject", ""), "subject"),
        "message_data": sanitised(_text(elements.get("message_data", ""), "message_data")),
        "attachments": urls,
        "content": elements.get("content"),
    }
    return {name: value for name, value in item.items() if value}


def _digest(*values: Any) -> str:
    return blake2b(canonical(list(values)), digest_size=16).hexdigest()


def key_of(record: Mapping[str, Any], email: str, item_key: str) -> str | None:
    value = as_written(single(value_at(record, path_key(item_key.replace("/", ".")))))
    return _digest(email, value) if value else None


def _unsigned(url: str) -> str:
    """Take a signature and its terms out of an address. Any other parameter may say which file is meant."""
    start, _, query = url.partition("?")
    parameters = [(one.partition("=")[0], one) for one in query.split("&")]
    if not any(_SIGNATURE.fullmatch(name) for name, _ in parameters):
        return url
    kept = (
        one for name, one in parameters if not (_SIGNATURE.fullmatch(name) or _TERMS_OF_A_SIGNATURE.fullmatch(name))
    )
    return f"{start}?{'&'.join(kept)}"


def digest_without_signatures(item: Mapping[str, Any], email: str) -> str | None:
    """Return the digest of an item with a signed attachment, or None if it has none."""
    urls = item.get("attachments", [])
    if (unsigned := list(map(_unsigned, urls))) == urls:
        return None
    return _digest(email, unsigned, *map(item.get, ("subject", "message_data", "content")))


def digests_of(record: Mapping[str, Any], item: Mapping[str, Any], email: str, item_key: str) -> tuple[str, str | None]:
    """Return the item's digest and key. They cover what the feed says, so no setting makes an old item look new."""
    whole = {path_key(name): value for name, value in record.items() if not name.startswith("@")}
    whole["recipient"] = {path_key(name): value for name, value in whole["recipient"].items()} | {"email": email}
    key = key_of(record, email, item_key) if item_key else None
    if item_key and not key:
        raise Misshapen(item_key, "has no value, and the source tells items apart by it")
    return digest_without_signatures(item, email) or _digest(whole), key

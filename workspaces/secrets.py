"""Encryption at rest, with a key derived from the installation's secret key."""

import base64
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from workspaces.errors import UserError


class SecretsLostError(UserError):
    pass


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("headwater.secrets", "key", algorithm="sha256").digest()))


def seal(secrets: dict[str, Any]) -> str:
    return _cipher().encrypt(json.dumps(secrets).encode()).decode() if secrets else ""


def unseal(sealed: str) -> dict[str, Any]:
    try:
        return json.loads(_cipher().decrypt(sealed)) if sealed else {}
    except InvalidToken:
        raise SecretsLostError(
            "The saved secrets cannot be read, because HEADWATER_SECRET_KEY has changed. "
            "Restore the key, or enter the secrets again."
        ) from None

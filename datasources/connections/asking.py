"""Asks a platform one question while a person waits, as Test connection does."""

import json
import time
from tempfile import NamedTemporaryFile
from typing import Any

from django.conf import settings as installation

from core.setting import Config
from datasources.connections.grants import StoredGrants
from datasources.connections.kinds import ConnectionKind
from datasources.connectors.base import Needs, Spool
from datasources.connectors.http.settings import HttpSettings
from datasources.errors import RunError
from datasources.inputs import installation_limits
from datasources.limits import MB
from workspaces.models import Workspace

_PATIENCE_SECONDS = 20
_LARGEST_ANSWER = 5 * MB


def ask(workspace: Workspace, address: str, login: Config, path: str, body: str = "") -> Any:
    """Return the JSON at the path below the address. With a `body`, that is posted."""
    # Imported here to spare every command's start-up.
    from datasources.connectors.http.pages import paging

    deadline = time.monotonic() + _PATIENCE_SECONDS

    def watch(_: float) -> None:
        if time.monotonic() > deadline or spool.size > _LARGEST_ANSWER:
            raise RunError(f"No short answer came within {_PATIENCE_SECONDS} seconds. Check the address.")

    settings = HttpSettings.of(login, url=address + path, method="post" if body else "get", body=body)
    with NamedTemporaryFile(dir=installation.DATA_DIR / "spool") as file:
        spool = Spool(file, installation_limits(), watch, Needs(grants=StoredGrants(workspace)))
        spool.patience.attempts, spool.patience.deadline = 1, deadline
        with paging(settings, spool) as pager:
            pager.caller.login.advice = "Check the key, and that it may read"
            pager.page(pager.first)
        try:
            return json.loads(b"".join(spool.page_chunks()))
        except (ValueError, RecursionError):
            raise RunError("The address answers with a web page or a file, and not as an API. Check it.") from None


def try_connection(workspace: Workspace, kind: ConnectionKind[Any], config: Config) -> None:
    """Raise UserError unless the platform takes these settings, whose secrets are in the clear."""
    settings = kind.settings.of(config)
    ask(workspace, kind.address(settings), kind.login(settings), kind.test_path, kind.test_body)

"""Test connection: fetches the start of the input, and says what it is."""

import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.conf import settings

from datasources.connectors import CONNECTORS, connector_name
from datasources.connectors.base import Spool
from datasources.errors import RunError
from datasources.formats import FORMATS
from datasources.formats.base import Input
from datasources.formats.detection import detect_format
from datasources.inputs import installation_limits
from datasources.setting import Config

_ENOUGH_BYTES = 4096
_PATIENCE_SECONDS = 15


class _Enough(Exception):
    pass


def probe(config: Config) -> str:
    started = time.monotonic()

    def watch(_: float) -> None:
        if spool.size >= _ENOUGH_BYTES:
            raise _Enough
        if time.monotonic() - started > _PATIENCE_SECONDS:
            raise RunError(f"No data came within {_PATIENCE_SECONDS} seconds. An import waits longer, and may succeed.")

    with NamedTemporaryFile(dir=settings.DATA_DIR / "spool") as file:
        spool = Spool(file, installation_limits(), watch)
        spool.attempts = 1
        with suppress(_Enough):
            CONNECTORS[connector_name(config["url"])].fetch(config, spool)
        file.flush()
        found = detect_format(Input(Path(file.name), config, installation_limits(), lambda _: False))
    return f"Connected. The answer looks like {FORMATS[found].label}."

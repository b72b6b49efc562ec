import errno
import os
import socket
import time
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import connections

from core import serving
from core.errors import UserError
from headwater import environment
from headwater.demo import create_demo
from headwater.parts import PARTS, SCALABLE, load_shared_code
from headwater.supervisor import GRACE_SECONDS, supervise
from workspaces.accounts import DEFAULT_WORKSPACE, first_admin_path, workspace_named
from workspaces.commands import ProductCommand
from workspaces.models import Workspace

_EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


class Command(ProductCommand):
    help = "Run the web server, the workers and the scheduler. Ctrl-C stops them all."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add a sample workspace")
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone; can be repeated")

    def perform(self, options: dict[str, Any]) -> None:
        parts = list(dict.fromkeys(options["only"] or PARTS))
        for part in parts:
            if not (part in SCALABLE and settings.USES_REDIS):
                serving.claim_part(part)
        # The children of a `serve` that has just been killed keep its port until they have stopped.
        patience = GRACE_SECONDS + 1 if serving.is_running() else 0
        serving.mark_as_running()
        # Until this moment, `rotate_key` could change the key that the settings have read.
        settings.SECRET_KEY, *settings.OLD_SECRET_KEYS = environment.secret_keys(settings.DATA_DIR)
        self._address = (_EVERY_INTERFACE.get(options["host"], options["host"]), options["port"])
        self._greeting = ""
        if "web" in parts:
            self._wait_for_port(options["host"], options["port"], patience)
        landing = create_demo() if options["demo"] else Workspace.objects.first() or workspace_named(DEFAULT_WORKSPACE)
        if "web" in parts:
            self._greeting = self._greet(landing)
        if not settings.BASE_URL:
            settings.ALLOWED_HOSTS.append(_bracketed(self._address[0]))
        if os.geteuid() == 0:
            self.stderr.write("Headwater is running as root. Give it a user of its own in production.")
        load_shared_code()
        connections.close_all()
        address = f"{_bracketed(options['host'])}:{options['port']}"
        supervise([child for part in parts for child in PARTS[part](address)], self._greet_once_listening)

    def _wait_for_port(self, host: str, port: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
                return
            except (OSError, OverflowError) as error:
                if getattr(error, "errno", None) != errno.EADDRINUSE or time.monotonic() >= deadline:
                    raise UserError(
                        f"Cannot listen on {host}:{port} ({error}). Choose another with --host or --port."
                    ) from None
            time.sleep(0.1)

    def _greet(self, landing: Workspace) -> str:
        base = settings.BASE_URL or f"http://{_bracketed(self._address[0])}:{self._address[1]}"
        if path := first_admin_path(landing):
            return f"Headwater is running. Create the first admin with this one-time link:\n\n  {base}{path}\n\n"
        return f"Headwater is running at {base}/"

    def _greet_once_listening(self) -> None:
        if self._greeting:
            with suppress(OSError):
                socket.create_connection(self._address, timeout=1).close()
                self.stdout.write(self._greeting)
                self.stdout.flush()
                self._greeting = ""

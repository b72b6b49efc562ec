"""What commands do while another Headwater still runs on the data folder."""

import fcntl
import socket
from io import StringIO

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command

from core import serving
from headwater.management.commands import migrate, serve


@pytest.fixture
def running(shop):
    """The lock that `serve` and its children hold."""
    with (settings.DATA_DIR / "running.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def test_serve_waits_for_the_port_that_a_killed_servers_children_still_hold(running, monkeypatch):
    class Listening(Exception):
        pass

    def go_no_further(*_):
        raise Listening

    for name in ("claim_part", "mark_as_running"):
        monkeypatch.setattr(serving, name, lambda *_: None)
    monkeypatch.setattr(serve.Command, "_greet", go_no_further)
    with socket.create_server(("127.0.0.1", 0)) as old, pytest.raises(Listening):
        monkeypatch.setattr(serve.time, "sleep", lambda _: old.close())
        call_command("serve", port=old.getsockname()[1])


@pytest.mark.skipif(settings.ON_POSTGRESQL, reason="only the embedded database belongs to one data folder")
def test_migrate_does_not_upgrade_the_embedded_database_under_a_running_server(running, monkeypatch):
    monkeypatch.setattr(migrate, "needs_migrating", lambda: True)
    with pytest.raises(CommandError, match="Stop it so that its database can be upgraded"):
        call_command("migrate")
    call_command("migrate", plan=True, stdout=StringIO())

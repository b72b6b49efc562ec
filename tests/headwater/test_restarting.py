"""What commands do while another Headwater still runs on the data folder."""

import fcntl
import signal
import socket
import subprocess
import sys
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


class Listening(Exception):
    pass


@pytest.fixture
def serve_until_listening(monkeypatch, settings):
    """Let `serve` take no lock, and go no further than its greeting. The keys that it reads are put back afterwards."""

    def go_no_further(*_):
        raise Listening

    settings.SECRET_KEY, settings.OLD_SECRET_KEYS = settings.SECRET_KEY, settings.OLD_SECRET_KEYS
    for name in ("claim_part", "mark_as_running"):
        monkeypatch.setattr(serving, name, lambda *_: None)
    monkeypatch.setattr(serve.Command, "_greet", go_no_further)


def test_serve_takes_up_a_key_that_was_rotated_while_it_started(
    shop, serve_until_listening, monkeypatch, settings, tmp_path
):
    monkeypatch.delenv("HEADWATER_SECRET_KEY", raising=False)
    settings.DATA_DIR = tmp_path
    monkeypatch.setattr(serving, "mark_as_running", lambda: (tmp_path / "secret-key").write_text("new\nold\n"))
    with pytest.raises(Listening):
        call_command("serve", port=0)
    assert (settings.SECRET_KEY, settings.OLD_SECRET_KEYS) == ("new", ["old"])


def test_serve_waits_for_the_port_that_a_killed_servers_children_still_hold(
    running, serve_until_listening, monkeypatch
):
    with socket.create_server(("127.0.0.1", 0)) as old, pytest.raises(Listening):
        monkeypatch.setattr(serve.time, "sleep", lambda _: old.close())
        call_command("serve", port=old.getsockname()[1])


@pytest.mark.skipif(settings.ON_POSTGRESQL, reason="only the embedded database belongs to one data folder")
def test_migrate_does_not_upgrade_the_embedded_database_under_a_running_server(running, monkeypatch):
    monkeypatch.setattr(migrate, "needs_migrating", lambda: True)
    with pytest.raises(CommandError, match="Stop it so that its database can be upgraded"):
        call_command("migrate")
    call_command("migrate", plan=True, stdout=StringIO())


ORPHANING = """
import os, signal, sys, time
from headwater import supervisor

def work():
    serve, worker = os.getppid(), os.getpid()
    if not os.fork():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.kill(worker, signal.SIGKILL)
        os.kill(serve, signal.SIGKILL)
    time.sleep(30)
    print("A job has lived on.", file=sys.stderr)

supervisor.GRACE_SECONDS = 0
supervisor.supervise([supervisor.Child("worker", work)], lambda: None)
"""


def test_a_jobs_process_ends_though_its_worker_is_killed_together_with_serve():
    ended = subprocess.run([sys.executable, "-c", ORPHANING], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (-signal.SIGKILL, "")

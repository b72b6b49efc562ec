"""An open SFTP connection to the folder of a source."""

import errno
import logging
import socket
import stat
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Self
from urllib.parse import urlsplit

import paramiko

from core.outbound.failures import PassingError, silence
from core.outbound.guard import guarded_socket
from datasources.connectors.base import Result, Spool
from datasources.connectors.files import FileChanged, Folder, Location, RemoteFile, missing_file, seconds_until_settled
from datasources.connectors.sftp.login import changed_host_key, log_in
from datasources.connectors.sftp.settings import SftpSettings
from datasources.connectors.watchdog import Watchdog
from datasources.errors import RunError

# What is asked for at once. The library's own reading ahead has no bound, and would hold a whole file in memory.
_REQUEST, _WINDOW = 1 << 15, 1 << 22
_RSA_SIGNATURES = ("rsa-sha2-512", "rsa-sha2-256")

# The library logs a traceback for each failure that a run reports anyway.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


def _remote_file(name: str, attributes: paramiko.SFTPAttributes) -> RemoteFile:
    if attributes.st_size is None:
        raise RunError(f"The server does not tell the size of “{name}”, so it cannot be known to be whole.")
    size, seconds = attributes.st_size, attributes.st_mtime or 0
    return RemoteFile(name, size, datetime.fromtimestamp(seconds, UTC), f"{size} {seconds}")


def _is_file(attributes: paramiko.SFTPAttributes) -> bool:
    return stat.S_IFMT(attributes.st_mode or 0) in (stat.S_IFREG, 0)


def _quietly(work: Callable[..., None], *arguments: object) -> None:
    with suppress(paramiko.SSHException, EOFError, OSError):
        work(*arguments)


class SftpFolder(Folder):
    has_exact_stamps = False

    def __init__(self, settings: SftpSettings, spool: Spool) -> None:
        parts = urlsplit(settings.url)
        self._settings, self._spool, self._location = settings, spool, Location.of(settings.url)
        self._host, self._port = parts.hostname or "", parts.port or 22
        self._watchdog = Watchdog(spool, silence(self._host))
        folder = self._location.folder
        self._path = f".{folder.removeprefix('/~')}" if folder.startswith("/~/") else folder

    def __enter__(self) -> Self:
        self._dial([])
        self._watchdog.interrupt = self._hang_up
        try:
            self._call(self._connect, "SFTP")
        except BaseException:
            self._hang_up()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()

    def resume(self, spool: Spool) -> bool:
        spool.host_key = self._spool.host_key
        self._spool, self._watchdog = spool, Watchdog(spool, silence(self._host))
        self._watchdog.interrupt = self._hang_up
        return self._transport.is_active()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._transport.close()
        self._socket.close()

    def _dial(self, unwanted_key_types: list[str]) -> None:
        self._socket = guarded_socket(self._host, self._port)
        self._transport = paramiko.Transport(self._socket, disabled_algorithms={"keys": unwanted_key_types})

    def _shown_key(self) -> paramiko.PKey | None:
        """Return the key that the server proves to hold, or None if it has none of a wanted type."""
        try:
            self._transport.start_client()
        except paramiko.ssh_exception.IncompatiblePeer:
            return None
        except (paramiko.SSHException, EOFError, OSError):
            raise PassingError(f"{self._host} does not answer as an SFTP server on port {self._port}.") from None
        return self._transport.get_remote_server_key()

    def _check_identity(self) -> None:
        """A server shows one key on each connection, and a fingerprint does not say its type, so each is asked for."""
        if (key := self._shown_key()) is None:
            raise RunError(f"{self._host} offers only encryption or host keys that are no longer safe.")
        self._spool.host_key = key.fingerprint
        expected = self._settings.host_key or key.fingerprint
        tried: list[str] = []
        while key.fingerprint != expected:
            self._hang_up()
            self._watchdog.feed()
            if key.get_name() in tried:
                raise changed_host_key(self._host, self._spool.host_key)
            tried += [key.get_name(), *(_RSA_SIGNATURES if key.get_name() == "ssh-rsa" else ())]
            self._dial(tried)
            if (key := self._shown_key()) is None:
                raise changed_host_key(self._host, self._spool.host_key)
        self._spool.host_key = expected

    def _connect(self) -> None:
        self._check_identity()
        log_in(self._transport, self._host, self._settings)
        try:
            channel = self._transport.open_session(window_size=2 * _WINDOW)
            channel.invoke_subsystem("sftp")
            self._client = paramiko.SFTPClient(channel)
        except (paramiko.SSHException, paramiko.SFTPError):
            raise PassingError(f"{self._host} accepted the login, but does not offer SFTP to this user.") from None
        self._transport.set_keepalive(20)

    def _call(self, work: Callable[[], Result], subject: str) -> Result:
        try:
            return self._watchdog.run(work)
        except PermissionError:
            raise RunError(f"{self._host} does not let this user read {subject}.") from None
        except UnicodeDecodeError:
            raise RunError(f"A file in {self._location.folder} has a name that is not UTF-8. Rename it.") from None
        except (paramiko.SSHException, paramiko.SFTPError, EOFError, OSError) as error:
            if getattr(error, "errno", None) == errno.ENOSPC:
                raise
            if type(error) is OSError and error.errno is None and self._transport.is_active():
                raise PassingError(f"{self._host} could not read {subject}: {str(error)[:100].lower()}.") from None
            raise PassingError(f"The connection to {self._host} was lost after {self._spool.size:,} bytes.") from None

    def _look_at(self, name: str) -> RemoteFile | None:
        try:
            attributes = self._client.stat(self._path + name)
        except FileNotFoundError:
            return None
        return _remote_file(name, attributes) if _is_file(attributes) else None

    def files(self) -> list[RemoteFile]:
        return self._call(self._list, self._location.folder)

    def _list(self) -> list[RemoteFile]:
        found: list[RemoteFile | None] = []
        try:
            # The library's listdir_iter would take a lost connection for the end of the list.
            entries = self._client.listdir_attr(self._path)
        except FileNotFoundError:
            raise RunError(f"{self._host} has no folder {self._location.folder}. Check the address.") from None
        for entry in entries:
            if self._location.matches(entry.filename):
                self._watchdog.feed()
                if stat.S_ISLNK(entry.st_mode or 0):
                    found.append(self._look_at(entry.filename))
                elif _is_file(entry):
                    found.append(_remote_file(entry.filename, entry))
        return list(filter(None, found))

    def download(self, file: RemoteFile) -> None:
        self._call(lambda: self._copy(file), f"“{file.name}”")

    def _copy(self, file: RemoteFile) -> None:
        if self._look_at(file.name) != file:
            raise FileChanged(file.name)
        self._spool.begin(file.size)
        with suppress(FileNotFoundError, EOFError):
            stream = self._client.open(self._path + file.name)
            # The library asks ahead in a thread, which would print a lost connection that the reading reports anyway.
            stream._prefetch_thread = partial(_quietly, stream._prefetch_thread)
            for start in range(0, file.size, _WINDOW):
                end = min(start + _WINDOW, file.size)
                for chunk in stream.readv([(at, min(_REQUEST, end - at)) for at in range(start, end, _REQUEST)]):
                    self._watchdog.feed()
                    self._spool.write(chunk)
            stream.close()
        if self._look_at(file.name) != file or self._spool.size != file.size:
            raise FileChanged(file.name)

    def download_named(self) -> None:
        name = self._location.name
        file = self._call(lambda: self._look_at(name), f"“{name}”")
        if file is None:
            raise missing_file(self._host, self._location)
        self._spool.wait(seconds_until_settled(file, datetime.now(UTC), self._settings.settle))
        self.download(file)

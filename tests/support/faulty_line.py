"""A line to a server on loopback that breaks, or goes silent, part of the way through an answer."""

import socket
import threading
from contextlib import suppress


class FaultyLine:
    def __init__(self, port, after, faults=99, goes_silent=False):
        """The first `faults` connections pass only `after` bytes from the server."""
        self._target, self._after, self.faults, self._goes_silent = port, after, faults, goes_silent
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self._sockets = self._listener.getsockname()[1], [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._target))
                self._sockets += [client, server]
                threading.Thread(target=self._pass_on, args=[client, server, False], daemon=True).start()
                threading.Thread(target=self._pass_on, args=[server, client, True], daemon=True).start()

    def _pass_on(self, origin, target, is_answer):
        passed = 0
        with suppress(OSError):
            while data := origin.recv(4096):
                passed += len(data)
                if is_answer and self.faults and passed > self._after:
                    self.faults -= 1
                    if self._goes_silent:
                        return
                    break
                target.sendall(data)
        _end(origin, target)

    def close(self):
        _end(*self._sockets)
        for one in self._sockets:
            one.close()


def _end(*sockets):
    for one in sockets:
        with suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)

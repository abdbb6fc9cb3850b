"""The network between a client and a server, which a test can cut for no CPU time."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, port):
        self._target, self._sockets, self._is_cut = ("127.0.0.1", port), [], False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Drop every connection, now and until `mend`."""
        self._is_cut = True
        while self._sockets:
            _hang_up(self._sockets.pop())

    def mend(self):
        self._is_cut = False

    def close(self):
        self.cut()
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if self._is_cut:
                    _hang_up(client)
                    continue
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=_copy, args=ends, daemon=True).start()


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _hang_up(sink)


def _hang_up(end):
    with suppress(OSError), end:
        end.shutdown(socket.SHUT_RDWR)

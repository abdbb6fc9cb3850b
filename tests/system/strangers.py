"""What a user who lacks the secret gets from the servers that a test has started."""

import json
import re
import socket
import ssl
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

PAGES = ["/", "/docs", "/openapi.json", "/ui-settings", "/api/health"]
API = ["/api/ready", "/api/hello", "/api/admin/settings", "/api/docs", "/api/openapi.json"]
SOCKETS = ["events/in", "events/out", "logs/out", "task_runs/subscriptions/scheduled"]


def greets(port, keys=None):
    """Whether a Dask node begins its handshake with a TLS client that has these keys."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if keys:
        context.load_cert_chain(keys / "cert.pem", keys / "key.pem")
    with (
        suppress(ssl.SSLError, ConnectionError),
        context.wrap_socket(socket.create_connection(("127.0.0.1", port), 60)) as connection,
    ):
        return bool(connection.recv(1))
    return False


def printed_password(process):
    """The password in the file that `ui` or `schedule` has named, or None before it has."""
    named = re.search(r"password in (.+)\n", process.out())
    return named and Path(named[1]).read_text()


def listeners(shell):
    found = []
    for process in shell.processes():
        with suppress(psutil.NoSuchProcess):
            command = process.cmdline()
            found += [
                (command, connection.laddr)
                for connection in process.net_connections()
                if connection.status == psutil.CONN_LISTEN
            ]
    return found


def assert_closed(shell, with_ui=False):
    """Try each port of the shell's processes, and return what kind of server has each."""
    kinds = []
    for command, (host, port) in listeners(shell):
        assert host == "127.0.0.1"
        if "racecourse.services.server" in command:
            kinds.append("prefect")
            _assert_prefect_refuses(port, API if with_ui else API + PAGES)
        else:
            kinds.append("dask" if "racecourse.services.fork_server" in command else "other")
            assert not greets(port)
            assert not _answers_in_clear(port)
    return kinds


def _answers_in_clear(port):
    """Without TLS, a Dask node would greet at once, and an HTTP server answer."""
    with (
        suppress(ConnectionError),
        socket.create_connection(("127.0.0.1", port), 60) as connection,
    ):
        connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
        return bool(connection.recv(1))
    return False


def _assert_prefect_refuses(port, paths):
    for auth in (None, ("racecourse", "wrong")):
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", auth=auth, timeout=60) as client:
            assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(
                paths, 401
            )
            assert client.post("/api/flow_runs/filter").status_code == 401
    for path in SOCKETS:
        for subprotocols in (None, ["prefect"]):
            with pytest.raises(WebSocketException, match=r"HTTP 403|policy violation"):
                _log_in(f"ws://127.0.0.1:{port}/api/{path}", subprotocols)


def _log_in(url, subprotocols):
    with connect(url, subprotocols=subprotocols, proxy=None, open_timeout=60) as websocket:
        websocket.send(json.dumps({"type": "auth", "token": "racecourse:wrong"}))
        websocket.recv(60)


def assert_hidden(password, shell):
    """The password is in no command line, and in no file but those of its own private folder."""
    secret = password.split(":")[1]
    for process in shell.processes():
        with suppress(psutil.NoSuchProcess):
            assert secret not in " ".join(process.cmdline())
    home = Path(shell.env["RACECOURSE_HOME"])
    for path in {*shell.folder.rglob("*"), *home.glob("prefect/databases/*/*.db*")}:
        with suppress(FileNotFoundError):
            if path.is_file() and secret.encode() in path.read_bytes():
                assert path.name == "password"
                assert is_private(path.parent)


def is_private(path):
    return path.stat().st_mode & 0o077 == 0

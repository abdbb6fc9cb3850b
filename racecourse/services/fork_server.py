"""The process that imports everything once, and forks a new Dask cluster for each run.

No worker serves two runs, so none can hold an earlier run's code, work or memory.

`python -m racecourse.services.fork_server SOCKET` receives a run's own socket over SOCKET, and a
`Request` over that. The cluster answers with its process id, its address and the TLS key that it
asks of every connection, and lasts until the driver closes its end.
"""

import multiprocessing
import os
import pickle
import socket
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import TYPE_CHECKING

from racecourse.services.lifeline import end_group, private
from racecourse.services.preloading import preload
from racecourse.services.workers import host, load_tasks, run_cluster

if TYPE_CHECKING:
    from distributed.security import Security

#: Seconds that the clusters get to end their workers, once the driver is gone.
_LAST_SECONDS = 5


@dataclass(frozen=True)
class Request:
    #: The workers' environment.
    env: dict[str, str]
    #: What the run's fits will import.
    modules: tuple[str, ...]


def main(descriptor: int) -> None:
    # The scheduler unpickles each task, and so needs the same imports as the workers.
    load_tasks()
    from distributed.security import Security

    lifeline, security = os.dup(0), Security.temporary()  # type: ignore[no-untyped-call]
    with socket.socket(fileno=descriptor) as control, private(control):
        while lifeline not in wait([lifeline, control], timeout=None if _is_idle() else 1):
            if not wait([control], timeout=0):
                continue
            _, received, _, _ = socket.recv_fds(control, 1, 1)
            if not received:
                break
            with socket.socket(fileno=received[0]) as line:
                _serve(line, lifeline, security)
        for cluster in multiprocessing.active_children():
            cluster.join(_LAST_SECONDS)


def _is_idle() -> bool:
    """Whether no cluster is left. Asking clears away those that have ended."""
    return not multiprocessing.active_children()


def _serve(line: socket.socket, lifeline: int, security: Security) -> None:
    try:
        with line.makefile("rb") as stream:
            request: Request = pickle.load(stream)
    except EOFError, OSError, pickle.UnpicklingError:
        return  # The run was interrupted while it asked.
    preload(request.modules)
    fork = multiprocessing.get_context("fork")
    fork.Process(target=_cluster, args=(line, lifeline, security, request.env)).start()


def _cluster(line: socket.socket, lifeline: int, security: Security, env: dict[str, str]) -> None:
    from prefect.context import refresh_global_settings_context

    def announce(address: str) -> None:
        line.sendall(pickle.dumps((os.getpid(), address, security)))

    os.environ.update(env)
    refresh_global_settings_context()
    with private(line), suppress(ConnectionError), host():
        run_cluster(announce, [lifeline, line.fileno()], security)
    os._exit(0)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except Exception:
        traceback.print_exc()
    end_group()

"""The driver's side of the cluster that a run gets from this process's fork server."""

import os
import pickle
import site
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait

import psutil

from racecourse.budget.limits import allowed_cpus
from racecourse.errors import RunStopped
from racecourse.services.cluster import Cluster, connected
from racecourse.services.fork_server import Request
from racecourse.services.kept import Kept
from racecourse.services.lifeline import Child, child, private, wait_for_end
from racecourse.services.prefect_api import settings_for_child
from racecourse.services.preloading import ONE_THREAD

#: Variables that change by themselves between runs, and on which no import depends: scikit-learn
#: and threadpoolctl set the first two as they load.
_INCIDENTAL = ("KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK", "PYTEST_CURRENT_TEST")
#: Seconds that a cluster gets to end its workers.
_END_WITHIN = 10


@dataclass(frozen=True)
class _ForkServer:
    child: Child
    control: socket.socket


_kept = Kept[_ForkServer](works=lambda server: server.child.is_running())


@contextmanager
def own_cluster(modules: Sequence[str]) -> Iterator[Callable[[], Cluster]]:
    """Start a worker on each core. Yields at once, with a function that waits and connects."""
    with ExitStack() as stack:
        server = stack.enter_context(_kept.use(_start, _inherited()))
        # What fits print would pile up, and be taken for a later run's last words.
        stack.callback(server.child.clear_log)
        line, theirs = socket.socketpair()
        stack.enter_context(line)
        stack.enter_context(private(line))
        # If the server has just died, `connect` says so.
        with theirs, suppress(ConnectionError):
            socket.send_fds(server.control, [b"."], [theirs.fileno()])
        request = Request({**os.environ, **settings_for_child(), **ONE_THREAD}, tuple(modules))
        with suppress(ConnectionError):
            line.sendall(pickle.dumps(request))

        def failure() -> RunStopped:
            return server.child.failure("The run's Dask cluster")

        def check() -> None:
            if wait([line], timeout=0):
                raise failure()

        def connect() -> Cluster:
            try:
                with line.makefile("rb") as stream:
                    pid, address, security = pickle.load(stream)
            except EOFError, ConnectionError:
                raise failure() from None
            stack.callback(_end, line, pid)
            return stack.enter_context(connected(address, check, security))

        yield connect


def _inherited() -> object:
    """All that a process started now would inherit or find, and that its imports could read."""
    here, packages = os.stat(os.curdir), [*site.getsitepackages(), site.getusersitepackages()]
    return (
        {name: value for name, value in os.environ.items() if name not in _INCIDENTAL},
        (here.st_dev, here.st_ino),
        [os.stat(folder).st_mtime_ns for folder in packages if os.path.isdir(folder)],
        allowed_cpus(),
    )


@contextmanager
def _start() -> Iterator[_ForkServer]:
    control, theirs = socket.socketpair()
    with (
        control,
        theirs,
        child(
            "racecourse.services.fork_server",
            str(theirs.fileno()),
            env=ONE_THREAD,
            pass_fds=[theirs.fileno()],
        ) as process,
    ):
        theirs.close()
        yield _ForkServer(process, control)


def _end(line: socket.socket, pid: int) -> None:
    """Return once nothing of the cluster computes, or can write to the store."""
    family = []
    with suppress(psutil.Error):
        family = psutil.Process(pid).children(recursive=True)
    with suppress(OSError):
        line.shutdown(socket.SHUT_WR)
    wait([line], timeout=_END_WITHIN)
    wait_for_end(family)

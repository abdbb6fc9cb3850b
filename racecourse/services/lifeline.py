"""Child processes that cannot outlive their parent, however it ends.

A child's standard input is a pipe that only the parent holds open. The kernel closes it when the
parent dies, even by `kill -9`, and the child then ends its whole process group.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import IO, NoReturn

import psutil

from racecourse.errors import RunStopped

#: The descriptors whose closing ends a process, and which no fork may therefore hold open.
_private: set[int] = set()


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[bytes]
    log: IO[bytes]

    @property
    def lifeline(self) -> IO[bytes]:
        assert self.process.stdin is not None
        return self.process.stdin

    def is_running(self) -> bool:
        # A killed process cannot be waited for until the last of its threads has gone.
        return self.process.poll() is None and _lives(psutil.Process(self.process.pid))

    def clear_log(self) -> None:
        os.ftruncate(self.log.fileno(), 0)
        os.lseek(self.log.fileno(), 0, os.SEEK_SET)

    def failure(self, what: str) -> RunStopped:
        """The error for a child that has died, with its last words."""
        size = os.fstat(self.log.fileno()).st_size
        last = os.pread(self.log.fileno(), 2000, max(size - 2000, 0))
        lines = last.decode(errors="replace").strip().splitlines()
        lines = [line for line in lines if "| INFO " not in line]
        return RunStopped(f"{what} has stopped{f': {lines[-1]}' if lines else '.'}")


@contextmanager
def child(
    module: str, *arguments: str, env: Mapping[str, str] = {}, pass_fds: Sequence[int] = ()
) -> Iterator[Child]:
    """Run `python -m module` in a session of its own, where Ctrl-C reaches it only through us."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            # -P: a user's `random.py` or `flows.py` in the working folder must shadow nothing.
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={**os.environ, **env},
            pass_fds=pass_fds,
            start_new_session=True,
        )
        started, owner = Child(process, log), os.getpid()
        try:
            with private(started.lifeline):
                yield started
        finally:
            if os.getpid() == owner:
                _end(process)
            else:
                # A fork leaves the child to its owner, and is not to warn that it still runs.
                started.lifeline.close()
                process.returncode = 0


@contextmanager
def private(end: IO[bytes] | socket.socket | Connection) -> Iterator[None]:
    """Keep the processes that this one forks from holding a pipe or socket open."""
    _private.add(descriptor := end.fileno())
    try:
        yield
    finally:
        _private.discard(descriptor)


def _let_go() -> None:
    # Not closed, since the objects that own these numbers will close them.
    with open(os.devnull, "r+b") as nothing:
        while _private:
            os.dup2(nothing.fileno(), _private.pop(), inheritable=False)


os.register_at_fork(after_in_child=_let_go)


def _end(process: subprocess.Popen[bytes]) -> None:
    family = []
    if process.poll() is None:
        with suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=10)
    process.kill()
    process.wait()
    wait_for_end(family)


def wait_for_end(family: Sequence[psutil.Process]) -> None:
    """The supervisors of budgeted fits need a moment to clear up after their workers."""
    deadline = time.monotonic() + 5
    while any(map(_lives, family)) and time.monotonic() < deadline:
        time.sleep(0.01)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def wait_for_parent() -> bytes:
    """Block until the parent closes the lifeline or dies, and return what it wrote."""
    return b"".join(iter(lambda: os.read(0, 4096), b""))


def when(wait: Callable[[], object], act: Callable[[], object]) -> None:
    """In the background, `wait` and then `act`."""

    def watch() -> None:
        wait()
        act()

    threading.Thread(target=watch, daemon=True).start()


def end_with(pid: int) -> None:
    """End this process when another does, for a child that somebody else starts."""
    owner = psutil.Process(pid)

    def wait() -> None:
        while _lives(owner):
            time.sleep(0.5)

    when(wait, lambda: os._exit(1))


def clear_group(leader: int) -> None:
    """End what is left of a dead process's group.

    Python's resource trackers ignore SIGTERM, and then remove the others' semaphores and files.
    """
    deadline = time.monotonic() + 1
    with suppress(ProcessLookupError, PermissionError):
        while time.monotonic() < deadline:
            os.killpg(leader, signal.SIGTERM)
            time.sleep(0.02)
        os.killpg(leader, signal.SIGKILL)


def end_group() -> NoReturn:
    os.killpg(0, signal.SIGKILL)
    raise SystemExit


@contextmanager
def loading() -> Iterator[None]:
    """Import without garbage collection, which finds nothing and takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()

"""The process in which a worker's fits run.

A fit may crash, hang, or hold the interpreter's lock for an hour. Its worker goes on answering
the scheduler, can end it at any time, and sees how it ended. So a worker that falls silent or
dies says nothing about the strategy that it had.

A worker has threads, and cannot safely fork. Each fitter is forked from a spare process that has
none: `python -m racecourse.services.fitter SOCKET`, or a fork made before the worker started.
"""

import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import cast

import cloudpickle
import psutil

from racecourse.errors import InputError, RunStopped
from racecourse.plan import work
from racecourse.plan.units import Job
from racecourse.plan.versions import check_versions
from racecourse.services.lifeline import clear_group, end_group, private, when
from racecourse.services.preloading import ESTIMATORS, ONE_THREAD, load_work, preload

#: Seconds between a worker's looks at a fitter that says nothing.
_LOOK_EVERY = 0.25
#: Seconds after which a spare process counts as frozen. A new one first has its imports to do.
_SPARE_ANSWERS_WITHIN = 120
#: The signals by which a machine that shuts down, or a person, ends a process.
_FROM_OUTSIDE = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class Crashed(Exception):
    """A fitter died of what it was doing. The message says how."""


class Lost(Exception):
    """A fitter was ended or frozen from outside."""


class Fitter:
    """A worker's side of one fitter, which is replaced whenever it ends."""

    def __init__(
        self, control: socket.socket, spare: BaseProcess | subprocess.Popen[bytes]
    ) -> None:
        self._control, self._replies = control, Connection(os.dup(control.fileno()))
        self._spare = spare
        self._current: tuple[psutil.Process, Connection] | None = None

    def do(self, job: bytes, frozen_after: float) -> Generator[work.Event | None]:
        """Yield what a pickled job gives, and None while it gives nothing. Closing this ends it."""
        try:
            process, line = self._running()
            line.send_bytes(job)
        except (OSError, EOFError, psutil.Error) as error:
            self._end()
            raise Lost from error
        is_idle, awake = False, time.monotonic()
        try:
            while not is_idle:
                if not line.poll(_LOOK_EVERY):
                    if _status(process) != psutil.STATUS_STOPPED:
                        awake = time.monotonic()
                    elif time.monotonic() - awake > frozen_after:
                        raise Lost
                    yield None
                    continue
                try:
                    message = line.recv()
                except EOFError, OSError:
                    raise _cause(self._end(grace=1)) from None
                if is_idle := message is None or isinstance(message, Exception):
                    if message:
                        raise message
                else:
                    yield message
        finally:
            if not is_idle:
                self._end()

    @property
    def is_usable(self) -> bool:
        """Between jobs the spare process says nothing, unless it or the fitter has ended."""
        return not self._replies.poll()

    def close(self) -> None:
        self._replies.close()
        self._control.close()

    def _running(self) -> tuple[psutil.Process, Connection]:
        if self._current and _status(self._current[0]) == psutil.STATUS_STOPPED:
            self._end()
        if self._current is None:
            line, theirs = multiprocessing.Pipe()
            with theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            self._current = psutil.Process(self._reply()), line
        return self._current

    def _end(self, grace: float = 0) -> int | None:
        """Return the fitter's exit code once all its processes are gone, if that is known."""
        if self._current is None:
            return None
        (process, line), self._current = self._current, None
        with line, suppress(OSError, EOFError):
            if not self._replies.poll(grace):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            return self._reply()
        return None

    def _reply(self) -> int:
        if not self._replies.poll(_SPARE_ANSWERS_WITHIN):
            self._spare.kill()
        return cast(int, self._replies.recv())


_idle: deque[Fitter] = deque()


@contextmanager
def borrowed() -> Iterator[Fitter]:
    """A fitter for the calling thread."""
    try:
        while not (fitter := _idle.pop()).is_usable:
            fitter.close()
    except IndexError:
        fitter = _spawned()
    try:
        yield fitter
    finally:
        _idle.append(fitter)


def fork_spare() -> None:
    """Save the first task from importing everything again. Call it before any thread starts."""
    control, theirs = socket.socketpair()

    def main() -> None:
        control.close()
        os.setpgid(0, 0)
        _keep(theirs)
        os._exit(0)

    with theirs:
        spare = multiprocessing.get_context("fork").Process(target=main)
        spare.start()
    _idle.append(Fitter(control, spare))


def _spawned() -> Fitter:
    control, theirs = socket.socketpair()
    with theirs:
        spare = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            pass_fds=[theirs.fileno()],
            process_group=0,
        )
    return Fitter(control, spare)


def _status(process: psutil.Process) -> str | None:
    with suppress(psutil.Error):
        return process.status()
    return None


def _cause(code: int | None) -> Exception:
    if code is None or -code in _FROM_OUTSIDE:
        return Lost()
    if code == -signal.SIGKILL:
        return Crashed("it was killed, most often for lack of memory")
    return Crashed(f"it exited with code {code}" if code >= 0 else signal.strsignal(-code))


def _keep(control: socket.socket) -> None:
    """Fork a fitter for each socket that the worker sends, and answer with its id and its end."""
    replies = Connection(os.dup(control.fileno()))
    with private(control), private(replies), suppress(ConnectionError):
        while received := socket.recv_fds(control, 1, 1)[1]:
            with Connection(received[0]) as line:
                fitter = multiprocessing.get_context("fork").Process(target=_serve, args=(line,))
                fitter.start()
            try:
                replies.send(fitter.pid)
                # A process that a fit has forked may hold the sentinel open.
                while fitter.is_alive() and not wait([control, fitter.sentinel], timeout=1):
                    pass
            finally:
                fitter.kill()
                fitter.join()
                clear_group(cast(int, fitter.pid))
            replies.send(fitter.exitcode)


def _serve(line: Connection) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    os.setpgid(0, 0)
    when(parent.join, end_group)

    def send(message: work.Event | Exception | None) -> None:
        line.send_bytes(cloudpickle.dumps(message))

    with private(line), suppress(EOFError, ConnectionError):
        while content := line.recv_bytes():
            try:
                job: Job = pickle.loads(content)
                check_versions(job.versions)
                work.do(job, send)
            except (InputError, RunStopped) as error:
                send(error)
            except Exception:
                send(RuntimeError(traceback.format_exc()))
            else:
                send(None)
    end_group()


if __name__ == "__main__":
    load_work()
    preload(ESTIMATORS)
    _keep(socket.socket(fileno=int(sys.argv[1])))

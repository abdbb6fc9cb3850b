"""The process that holds one command, and all that it starts, to a budget.

It runs as a script, in a session of its own, so that signals to its parent's process group miss
it. It makes the fit's folder and prints a line; reads an order, runs it and prints the verdict,
each a line of JSON; and removes the folder once its input closes. Its input also closes when its
parent dies, however that happens, and this ends the fit at any stage.
"""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil

_LINUX = sys.platform == "linux"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_TICK = 0.04
#: A tool that has an answer on file is stopped this early, so that it ends inside its budget.
_ANSWER_MARGIN = 0.3
_LOG_HEAD, _LOG_TAIL = 8_000, 32_000


class Log:
    """The first and the last bytes of a stream of any length."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.dropped = 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        excess = max(0, len(self.kept) - _LOG_HEAD - _LOG_TAIL)
        del self.kept[_LOG_HEAD : _LOG_HEAD + excess]
        self.dropped += excess

    def __str__(self) -> str:
        gap = f"\n[{self.dropped:,} bytes left out]\n".encode() if self.dropped else b""
        return (self.kept[:_LOG_HEAD] + gap + self.kept[_LOG_HEAD:]).decode(errors="replace")


class Memory:
    """The peak of a process tree's proportional set size, in which a shared page counts once.

    Reading PSS walks page tables, whereas resident size is a counter, and never less. So PSS is
    read only when the counter allows a new peak, and for a tenth of the time at most, unless the
    limit may have been passed.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.peak = 0
        self._resident = 0
        self._next_reading = 0.0

    def watch(self, tree: list[psutil.Process]) -> None:
        resident = sum(_size(process, "rss") for process in tree)
        grew = resident > self._resident
        started = time.monotonic()
        if resident > self.peak and (
            started > self._next_reading or (grew and resident > self.limit)
        ):
            size = sum(_size(process, "pss") for process in tree) if _LINUX else resident
            self.peak, self._resident = max(self.peak, size), resident
            self._next_reading = started + min(1.0, max(0.1, 10 * (time.monotonic() - started)))


def _size(process: psutil.Process, kind: str) -> int:
    try:
        if kind == "pss":
            # A process that has made itself unreadable still counts, by its resident size.
            with contextlib.suppress(psutil.AccessDenied):
                return int(getattr(process.memory_full_info(), kind))
        return process.memory_info().rss
    except psutil.Error:
        return 0


def processes_of(folder: Path) -> list[psutil.Process]:
    """Find a fit's processes by the TMPDIR that they inherit, for when no subreaper holds them."""
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("TMPDIR") == str(folder / "tmp")
    ]


def _tree(folder: Path) -> list[psutil.Process]:
    descendants = psutil.Process().children(recursive=True)
    return descendants if _LINUX else list({*descendants, *processes_of(folder)})


def _kill_tree(folder: Path) -> None:
    # Once the rest are dead, Python's resource trackers remove their semaphores and shared memory.
    spare_trackers_until = time.monotonic() + 1
    killed = set()
    while tree := _tree(folder):
        for process in tree:
            with contextlib.suppress(psutil.Error):
                tracker = "resource_tracker" in " ".join(process.cmdline())
                if tracker and time.monotonic() < spare_trackers_until:
                    continue
            with contextlib.suppress(psutil.Error):
                process.kill()
                killed.add(process.pid)
        time.sleep(0.01)
        _reap()
    # joblib's tracker may still have been starting, but its semaphores name their process.
    for pid in killed:
        for semaphore in Path("/dev/shm").glob(f"sem.loky-{pid}-*"):
            semaphore.unlink(missing_ok=True)


def _reap() -> dict[int, int]:
    """Collect the exit codes of children that ended, adopted ones too."""
    codes = {}
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return codes


def _prctl(option: int, value: int) -> None:
    if _LINUX and ctypes.CDLL(None, use_errno=True).prctl(option, value, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl failed")


def _oom_kills() -> str:
    counters = Path("/proc/vmstat").read_text().splitlines() if _LINUX else []
    return next((line for line in counters if line.startswith("oom_kill ")), "")


def _confine(cpus: list[int]) -> None:
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.sched_setaffinity(0, cpus)
        # Should the host run out of memory first, the kernel takes the fit and not the worker.
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


class Supervisor:
    def __init__(self, folder: Path, parent: int) -> None:
        self.folder = folder
        self.parent = parent
        self.signalled = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "signalled", True))

    def abandoned(self) -> bool:
        # A fork of the parent may hold the pipe open after the parent has died.
        return self.signalled or os.getppid() != self.parent

    def read_line(self) -> str:
        while not self.abandoned():
            if select.select([sys.stdin], [], [], 0.2)[0]:
                return sys.stdin.readline()
        return ""

    def run(self, order: dict[str, Any]) -> dict[str, Any]:
        """Run the order's command until it exits or has to be stopped, and say which it was."""
        log, memory, oom_kills = Log(), Memory(order["memory"]), _oom_kills()
        output, child_output = os.pipe()
        os.set_blocking(output, False)
        started = time.monotonic()
        child = subprocess.Popen(
            order["command"],
            cwd=self.folder,
            env=order["environment"],
            stdin=subprocess.DEVNULL,
            stdout=child_output,
            stderr=child_output,
            process_group=0,
            preexec_fn=lambda: _confine(order["cpus"]),
        )
        tree: list[psutil.Process] = []
        next_look = next_census = 0.0
        ended, code = "", None
        while not ended:
            readable = select.select([sys.stdin.fileno(), output], [], [], _TICK)[0]
            if output in readable:
                log.add(os.read(output, 1 << 16))
            if (seconds := time.monotonic() - started) < next_look:
                continue
            next_look = seconds + _TICK / 2
            if seconds > next_census:  # listing every process of the host is the costly part
                tree, next_census = _tree(self.folder), seconds + 0.25
            memory.watch(tree)
            code = _reap().get(child.pid)
            margin = _ANSWER_MARGIN if (self.folder / order["answer"]).exists() else 0
            if memory.peak > memory.limit:
                ended = "memory"
            elif code is not None:
                starved = code == -signal.SIGKILL and _oom_kills() != oom_kills
                ended = "host memory" if starved else "exit"
            elif seconds >= order["seconds"] - margin:
                ended = "time"
            elif sys.stdin.fileno() in readable or self.abandoned():
                ended = "abandoned"
        _kill_tree(self.folder)
        with contextlib.suppress(BlockingIOError):
            log.add(os.read(output, 1 << 20))
        return {
            "ended": ended,
            "code": code,
            "seconds": seconds,
            "peak_memory": memory.peak,
            "log": str(log),
        }


def main(folder: Path, parent: int) -> None:
    supervisor = Supervisor(folder, parent)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    folder.mkdir(mode=0o700)
    try:
        with contextlib.suppress(BrokenPipeError):
            print(flush=True)
            if (order := supervisor.read_line()).endswith("\n"):
                print(json.dumps(supervisor.run(json.loads(order))), flush=True)
                supervisor.read_line()
    finally:
        _kill_tree(folder)
        remove(folder)


def remove(folder: Path) -> None:
    """Remove a fit's folder, even the parts that it made read-only."""
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            if not inner.is_symlink():
                with contextlib.suppress(OSError):
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))

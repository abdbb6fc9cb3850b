"""Cores and memory, booked across all of a user's processes on one host.

The ledger is a queue of tickets in one JSON file. A ticket counts while its owner holds a lock on
a file of the ticket's name, so the kernel gives back whatever a killed process had booked. A note
beside that file says whose it is.
"""

import json
import os
import random
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from racecourse.budget.limits import allowed_cpus, check_fits, this_machine
from racecourse.support.home import state_dir

_NOTE = ".holder"


@dataclass
class _Ticket:
    name: str
    cores: int
    memory: int
    #: Batch jobs confined to different CPUs have different allowances, and are no rivals.
    allowed: list[int]
    #: Empty while the ticket waits.
    cpus: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Holder:
    """Someone else who has a booking."""

    owner: str
    process: int
    #: Seconds since 1970.
    since: float


@contextmanager
def book(
    cores: int,
    memory: int,
    owner: str = "other work",
    waiting: Callable[[list[Holder]], None] = lambda _: None,
) -> Iterator[tuple[int, ...]]:
    """Wait for `cores` and `memory` bytes, first come first served, and yield the CPUs' numbers.

    `waiting` is called again and again during a wait, with the holders, the oldest first.
    """
    machine = this_machine()
    check_fits(cores, memory, *machine)
    # A cluster's hosts may share one home folder.
    folder = state_dir() / "bookings" / socket.gethostname()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ticket = _Ticket(uuid.uuid4().hex, cores, memory, allowed_cpus())
    try:
        with FileLock(folder / ticket.name):
            pause = 0.005
            while not (cpus := _claim(folder, ticket, *machine)):
                waiting(_holders(folder))
                time.sleep(pause)
                pause = min(pause * 1.2, 0.25)
            note = Holder(owner, os.getpid(), time.time())
            (folder / ticket.name).with_suffix(_NOTE).write_text(json.dumps(vars(note)))
            yield tuple(cpus)
    finally:
        _remove(folder / ticket.name)


def _holders(folder: Path) -> list[Holder]:
    holders = []
    for note in folder.glob(f"*{_NOTE}"):
        # It may be coming or going.
        with suppress(FileNotFoundError, json.JSONDecodeError):
            holders.append(Holder(**json.loads(note.read_bytes())))
    return sorted(holders, key=lambda holder: holder.since)


def _remove(lock: Path) -> None:
    lock.with_suffix(_NOTE).unlink(missing_ok=True)
    lock.unlink(missing_ok=True)


def _claim(folder: Path, ticket: _Ticket, machine_cores: int, machine_memory: int) -> list[int]:
    """Join the queue, and take CPUs if no rival waits ahead and enough is free."""
    ledger = folder / "ledger.json"
    with FileLock(folder / "ledger.lock").acquire(poll_interval=0.002):
        try:
            before = [_Ticket(**fields) for fields in json.loads(ledger.read_bytes())]
        except FileNotFoundError, json.JSONDecodeError:  # a power cut can leave it empty
            before = []
        queue = [other for other in before if other == ticket or _is_held(folder / other.name)]
        if ticket not in queue:
            queue.append(ticket)
        place = queue.index(ticket)
        ahead = [other for other in queue[:place] if set(other.allowed) & set(ticket.allowed)]
        running = [other for other in queue if set(other.cpus) & set(ticket.allowed)]
        free = sorted(set(ticket.allowed).difference(*(other.cpus for other in running)))
        if (
            all(other.cpus for other in ahead)
            and ticket.cores <= len(free)
            and ticket.cores + sum(other.cores for other in running) <= machine_cores
            and ticket.memory + sum(other.memory for other in running) <= machine_memory
        ):
            # At random, or containers with a CPU quota would all crowd onto the first CPUs.
            ticket.cpus = sorted(random.SystemRandom().sample(free, ticket.cores))
            queue[place] = ticket
        if queue != before:
            draft = folder / "ledger.draft"
            draft.write_text(json.dumps([vars(other) for other in queue]))
            draft.replace(ledger)
    return ticket.cpus


def _is_held(lock: Path) -> bool:
    if not lock.exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            pass
    except Timeout:
        return True
    _remove(lock)
    return False

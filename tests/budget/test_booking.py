import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from racecourse.budget.booking import book
from racecourse.budget.limits import this_machine
from racecourse.errors import InputError

CORES, MEMORY = this_machine()
needs_two_cores = pytest.mark.skipif(CORES < 2, reason="needs two cores")

BOOK_AT_RANDOM = """
import json, random, sys, time
from racecourse.budget.booking import book
from racecourse.budget.limits import this_machine
cores, memory = this_machine()
draw = random.Random(sys.argv[1])
print(flush=True)
input()
for _ in range(25):
    wanted = draw.choice([1, 1, cores]), memory * draw.choice([1, 4, 7]) // 10
    with book(*wanted) as cpus:
        start = time.monotonic()
        time.sleep(0.005)
        print(json.dumps([start, time.monotonic(), *wanted, cpus]))
"""
HOLD_EVERYTHING = """
from racecourse.budget.booking import book
from racecourse.budget.limits import this_machine
with book(*this_machine(), "run 7"):
    print(flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def own_ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("RACECOURSE_HOME", str(tmp_path))


def start(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process.stdout.readline()
    return process


def must_wait(cores, memory):
    """The holders that a booking would wait for."""

    def give_up(holders):
        raise TimeoutError(holders)

    try:
        with book(cores, memory, waiting=give_up):
            return []
    except TimeoutError as error:
        return error.args[0]


def test_processes_never_book_more_than_the_host_has():
    processes = [start(BOOK_AT_RANDOM, str(seed)) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        outputs = pool.map(lambda process: process.communicate("\n")[0], processes)
    bookings = [json.loads(line) for output in outputs for line in output.splitlines()]

    assert len(bookings) == 75
    for moment, *_ in bookings:
        held = [booking[2:] for booking in bookings if booking[0] <= moment <= booking[1]]
        cpus = [cpu for *_, cpus in held for cpu in cpus]
        assert len(set(cpus)) == sum(cores for cores, _, _ in held) <= CORES
        assert sum(memory for _, memory, _ in held) <= MEMORY


@needs_two_cores
def test_bookings_share_a_host_as_far_as_its_memory_goes():
    with book(1, MEMORY // 2):
        assert not must_wait(1, MEMORY // 2)
        assert must_wait(1, MEMORY // 2 + 2)
        assert must_wait(CORES, 0)


@needs_two_cores
def test_small_bookings_do_not_overtake_a_large_one_that_waits():
    waiting = threading.Event()

    def book_everything():
        with book(CORES, 0, waiting=lambda _: waiting.set()) as cpus:
            return len(cpus)

    with ThreadPoolExecutor(1) as pool:
        with book(1, 0):
            large = pool.submit(book_everything)
            assert waiting.wait(30)
            assert must_wait(1, 0)
        assert large.result() == CORES


def test_a_killed_process_gives_back_what_it_had_booked():
    with start(HOLD_EVERYTHING) as holder:
        (other,) = must_wait(1, 0)
        assert (other.owner, other.process) == ("run 7", holder.pid)
        holder.kill()
    assert not must_wait(CORES, MEMORY)


def test_a_booking_that_could_never_be_met_is_refused():
    with pytest.raises(InputError, match="Lower --cores"), book(CORES + 1, 0):
        pass

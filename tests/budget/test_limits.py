import os

import psutil
import pytest

from racecourse.budget.limits import GB, Budget, Limits, this_machine
from racecourse.errors import InputError


def test_the_default_is_half_an_hour_16_gb_and_the_whole_machine():
    assert Budget().resolve(8, 64 * GB) == Limits(seconds=1800, memory=16 * GB, cores=8)


def test_a_smaller_machine_gives_its_whole_gigabytes():
    assert Budget().resolve(2, 7_900_000_123).memory == 7 * GB


@pytest.mark.parametrize(
    ("time", "seconds"), [("60s", 60), ("1h 30m", 5400), ("1.5 min", 90), (45, 45), ("2H", 7200)]
)
def test_time_is_read_in_the_usual_spellings(time, seconds):
    assert Budget(time=time).seconds == seconds


@pytest.mark.parametrize(
    ("memory", "size"), [("8GB", 8 * GB), ("8g", 8 * GB), ("1.5 GiB", 3 * 2**29), ("500MB", GB / 2)]
)
def test_memory_is_read_in_the_usual_spellings(memory, size):
    assert Budget(memory=memory).resolve(1, 64 * GB).memory == size


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"time": "soon"}, "like 90s"),
        ({"time": "0s"}, "like 90s"),
        ({"time": "-5m"}, "like 90s"),
        ({"time": "500ms"}, "like 90s"),
        ({"memory": 16}, "like 500MB"),
        ({"memory": "lots"}, "like 500MB"),
        ({"cores": 0}, "cores"),
        ({"tiem": "1m"}, "Did you mean 'time'"),
    ],
)
def test_a_bad_budget_is_refused_with_the_remedy(given, words):
    with pytest.raises(InputError, match=words):
        Budget.parse(given)


@pytest.mark.parametrize(
    ("given", "words"), [({"cores": 3}, "3 cores.*has 2"), ({"memory": "9GB"}, "9 GB.*has 8 GB")]
)
def test_more_than_the_machine_has_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        Budget(**given).resolve(2, 8 * GB)


def test_limits_print_as_users_write_them():
    assert str(Limits(seconds=1800, memory=8 * GB, cores=1)) == "30 min, 8 GB, 1 core"


def test_this_machine_is_no_larger_than_the_hardware():
    cores, memory = this_machine()
    assert 1 <= cores <= os.cpu_count()
    assert 0 < memory <= psutil.virtual_memory().total

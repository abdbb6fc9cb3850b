"""The rules for trying again, played out against machines that fail and fits that crash."""

import random

import pytest

from racecourse.errors import RunStopped
from racecourse.plan.retries import Retries, Try
from racecourse.plan.units import Unit


def unit(strategy, trials):
    return Unit("houses", "0" * 32, "kfold:5", strategy, trials, 0.1, strategy)


def fits(units):
    return sorted((each.strategy, trial) for each in units for trial in each.trials)


def play(packs, crashes, is_lost):
    """Return the fits that were stored and that failed, and the number of tasks."""
    retries, stored, failed, tasks = Retries(), [], [], 0
    packs = list(packs)
    while retries.waiting or packs:
        tried = retries.waiting.popleft() if retries.waiting else Try(packs.pop())
        tasks, left = tasks + 1, list(tried.pack)
        while left and not (lost := is_lost()) and not any(map(crashes, fits(left[:1]))):
            stored.append(left.pop(0))
        if lost:
            retries.after_loss(tried, left)
        elif left and retries.after_crash(tried, left, left[0]):
            failed.append(left[0])
    return fits(stored), fits(failed), tasks


def packs_of(trials, size):
    starts = range(0, trials, size)
    return [[unit(name, range(start, start + size)) for name in "abc"] for start in starts]


@pytest.mark.parametrize("seed", range(30))
def test_only_the_fits_that_crash_fail_however_many_workers_are_lost(seed):
    draw = random.Random(seed)
    packs = packs_of(400, draw.choice([1, 4, 25]))
    every = fits(each for pack in packs for each in pack)
    bad = sorted(draw.sample(every, draw.randrange(6)))
    stored, failed, _ = play(packs, bad.__contains__, lambda: draw.random() < 1 / 3)
    assert failed == bad
    assert sorted(stored + failed) == every


def test_a_strategy_that_always_crashes_is_soon_given_up_and_costs_the_others_nothing():
    stored, failed, tasks = play(packs_of(10_000, 1000), lambda fit: fit[0] == "b", lambda: False)
    assert failed == [("b", trial) for trial in range(10_000)]
    assert len(stored) == 20_000
    assert tasks < 100


def test_a_fit_that_loses_every_worker_stops_the_run_and_is_named():
    with pytest.raises(RunStopped, match=r"20 workers were lost .* houses · a · kfold:5 · trial 0"):
        play([[unit("a", range(1))]], lambda _: False, lambda: True)

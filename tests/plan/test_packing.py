import heapq
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from racecourse.bounds.spec import BoundSpec
from racecourse.budget.limits import Limits
from racecourse.plan.packing import Queue
from racecourse.plan.units import Receipt, Unit

LIMITS = Limits(seconds=60, memory=10**9, cores=1)


def unit(dataset="a", strategy="ols", trials=100, cost=1e-3, limits=None, split="random:0.5"):
    return Unit(
        dataset, dataset, split, f"{dataset}{strategy}", range(trials), cost, strategy, limits
    )


def drain(queue, workers, pace=1.0):
    packs = []
    while queue:
        packs.append(queue.take(workers))
        queue.record(Receipt(u, "", pace * u.cost * len(u.trials)) for u in packs[-1])
    return packs


def fits(units):
    return Counter((u.dataset, u.strategy, trial) for u in units for trial in u.trials)


@settings(derandomize=True, deadline=None, max_examples=60)
@example({("a", "x"): (1, 0.0, None), ("a", "y"): (7, 19.102322157861224, None)}, "auto", 1, 1.0)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from("abc"), st.sampled_from("xyz")),
        st.tuples(st.sampled_from([1, 7, 60]), st.floats(0, 100), st.sampled_from([None, LIMITS])),
        min_size=1,
    ),
    st.sampled_from(["auto", "dataset", "strategy", "trial"]),
    st.integers(1, 64),
    st.floats(0.01, 100),
)
def test_every_fit_is_packed_once_and_a_budgeted_one_alone(cells, task_per, workers, pace):
    units = [unit(*place, *rest) for place, rest in cells.items()]
    packs = drain(Queue(units, task_per, 0), workers, pace)
    assert fits(u for pack in packs for u in pack) == fits(units)
    assert all(fits(pack).total() == 1 for pack in packs if any(u.limits for u in pack))


@pytest.mark.parametrize(("task_per", "tasks"), [("dataset", 2), ("strategy", 4), ("trial", 40)])
def test_task_per_forces_the_number_of_tasks(task_per, tasks):
    units = [unit(d, s, 5, split=split) for d in "ab" for s in "xy" for split in ("p", "q")]
    assert len(drain(Queue(units, task_per, 0), 2)) == tasks


def test_cheap_units_share_a_few_tasks():
    units = [unit(str(d), s, 1000, 3e-6) for d in range(200) for s in "abcdefg"]
    assert len(drain(Queue(units, "auto", 0), 2)) < 12


def test_an_estimate_that_is_far_too_low_is_corrected():
    packs = drain(Queue([unit(trials=400, cost=1e-3)], "auto", 0), 2, pace=1000)
    assert max(len(pack[0].trials) for pack in packs[1:]) <= 25
    assert len(packs[-1][0].trials) == 1


def test_a_slow_first_task_does_not_keep_the_rest_small():
    queue = Queue([unit(trials=1000, cost=1e-5)], "auto", 0)
    queue.record(Receipt(first, "", seconds=6.0) for first in queue.take(2))
    assert len(drain(queue, 2)) <= 2


def test_budgeted_fits_go_in_an_order_that_the_seed_decides():
    def order(seed):
        units = [unit(str(d), trials=1, limits=LIMITS) for d in range(20)]
        return [pack[0].dataset for pack in drain(Queue(units, "auto", seed), 2)]

    assert order(1) == order(1) != order(2)


def bound(cost, dataset="a"):
    return Unit(dataset, dataset, None, f"bound{cost}", range(1), cost, bound=BoundSpec())


def field(trials, seconds, others=()):
    """Three cheap strategies, a family of four that takes `seconds` a trial, and `others`."""
    cheap = [unit(strategy=name, trials=trials, cost=seconds / 500) for name in "xyz"]
    family = [replace(unit("a", name, trials, seconds / 4), family="blend") for name in "klmn"]
    return cheap + family + [unit("a", f"o{cost}", trials, cost) for cost in others]


def played(units, workers, pace=1.0):
    """Each task's start, end and pack, when every free worker takes one."""
    queue, tasks, running, now, order = Queue(units, "auto", 0), [], [], 0.0, count()
    while queue or running:
        while queue and len(running) < workers:
            pack = queue.take(workers)
            tasks.append((now, now + pace * work(pack), pack))
            heapq.heappush(running, (tasks[-1][1], next(order), pack))
        now, _, pack = heapq.heappop(running)
        queue.record([Receipt(u, "", pace * work([u])) for u in pack])
    return tasks


def work(units):
    return sum(u.cost * len(u.trials) for u in units)


def last_end(tasks):
    return max(end for _, end, _ in tasks)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from("ab"), st.sampled_from("uvwxyz")),
        st.tuples(
            st.integers(0, 6),
            st.integers(1, 15),
            st.sampled_from([0, 1e-4, 0.3, 2, 60, 500]),
            st.sampled_from([None, "f", "g"]),
        ),
        min_size=1,
    ),
    st.lists(st.floats(0, 100), max_size=2, unique=True),
    st.integers(1, 8),
    st.floats(0.01, 100),
)
def test_a_familys_trial_goes_to_one_task_in_its_planned_order(cells, bounds, workers, pace):
    units = [
        replace(unit(*place, cost=cost), trials=range(start, start + trials), family=family)
        for place, (start, trials, cost, family) in cells.items()
    ]
    packs = [pack for *_, pack in played(units + [bound(c) for c in bounds], workers, pace)]
    assert fits(u for pack in packs for u in pack) == fits(units + [bound(c) for c in bounds])
    assert not packs[0][0].bound
    assert all(len({bool(u.bound) for u in pack}) == 1 for pack in packs)
    places, names = defaultdict(set), defaultdict(list)
    for at, u in ((at, u) for at, pack in enumerate(packs) for u in pack if u.family):
        for trial in u.trials:
            places[u.dataset, u.family, trial].add((at, u.trials))
            names[u.dataset, u.family, trial].append((u.dataset, u.strategy))
    assert all(len(place) == 1 for place in places.values())
    assert all(found == sorted(found, key=list(cells).index) for found in names.values())


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.integers(1, 15),
    st.floats(1, 300),
    st.lists(st.floats(0.1, 1), max_size=3, unique=True),
    st.integers(1, 8),
    st.floats(0.5, 2),
)
def test_few_long_fits_keep_every_worker_busy_in_few_tasks(trials, seconds, others, workers, pace):
    units = field(trials, seconds, [share * seconds for share in others])
    tasks = played(units, workers, pace)
    # No worker is idle for longer than one trial of the family, or a task that is worth its cost.
    assert last_end(tasks) <= pace * work(units) / workers + max(1.1 * pace * seconds + 1, 4)
    assert len(tasks) <= 1 + (trials + 1) * (1 + len(others))


def test_one_trial_of_a_huge_table_is_spread_over_the_workers():
    tasks = played([*field(1, 200, [90, 60, 40]), bound(5)], 2)
    assert last_end(tasks) <= 201


def test_short_trials_share_tasks():
    assert len(played(field(15, 1), 2)) <= 10


def test_cheap_strategies_come_first_and_then_keep_step_with_the_others():
    units = field(15, 30)
    tasks = sorted(played(units, 2), key=lambda task: task[1])
    assert tasks[0][1] < 1
    assert {u.strategy for u in tasks[0][2]} == set("xyz")
    for _, end, _ in tasks:
        done = sum(u.fits for _, other, pack in tasks if other <= end for u in pack)
        assert done / fits(units).total() == pytest.approx(end / last_end(tasks), abs=0.12)


@pytest.mark.parametrize("workers", [2, 4])
@pytest.mark.parametrize("seconds", [0.5, 5, 20, 200])
def test_a_bound_neither_holds_up_the_fits_nor_runs_alone_at_the_end(seconds, workers):
    units = [bound(seconds), *field(15, 4)]
    tasks = played(units, workers)
    assert not tasks[0][2][0].bound
    assert last_end(tasks) <= max(seconds, work(units) / workers + 4)


def test_a_bound_ends_with_the_fits_on_a_machine_that_is_slower_than_expected():
    units = [bound(8), *field(30, 1)]
    assert last_end(played(units, 2, pace=4)) <= 4 * (work(units) / 2 + 1)


def test_many_bounds_keep_step_with_the_fits():
    names = [str(number) for number in range(100)]
    tasks = played([unit(d, trials=10, cost=0.1) for d in names] + [bound(1, d) for d in names], 2)
    early = [u for start, _, pack in tasks if start < last_end(tasks) / 2 for u in pack]
    assert 25 <= sum(bool(u.bound) for u in early) <= 75


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 15), st.floats(1, 300), st.floats(0, 300), st.integers(1, 8))
def test_the_time_left_is_close_to_what_the_packing_takes(trials, seconds, bounding, workers):
    units = [bound(bounding), *field(trials, seconds)]
    expected = Queue(units, "auto", 0).seconds_left(workers, 0)
    assert 0.6 * expected - 1 <= last_end(played(units, workers)) <= 1.5 * expected + 1


def test_the_time_left_follows_the_clock_and_the_measured_pace():
    queue = Queue([unit(trials=5, cost=30)], "auto", 0)
    first, second = queue.take(2), queue.take(2)
    assert queue.seconds_left(2, 0, [(first, 10), (second, 10)]) == pytest.approx(80, abs=1)
    assert queue.seconds_left(2, 0, [(first, 100), (second, 100)]) is None
    queue.record([Receipt(first[0], "", 120)])
    assert queue.seconds_left(2, 0, [(second, 120)]) == pytest.approx(240, abs=1)
    assert queue.seconds_left(0, 0) is None


def test_budgeted_fits_take_as_long_as_the_workers_that_can_book_them_need():
    queue = Queue([unit(trials=5, cost=60, limits=LIMITS)], "auto", 0)
    assert queue.seconds_left(8, 2) == pytest.approx(180, abs=1)
    assert queue.seconds_left(8, 0) is None


def test_with_one_worker_the_bound_comes_last():
    assert played([bound(50), *field(5, 1)], 1)[-1][2][0].bound


def test_a_users_model_gets_one_trial_until_its_time_is_known():
    queue = Queue([replace(unit(trials=1000), is_guess=True), unit(strategy="mean")], "auto", 0)
    first, second = queue.take(1), queue.take(1)
    assert [len(each.trials) for each in first + second] == [1, 1]
    queue.record(Receipt(each, "", 2.0) for each in first)
    assert len(queue.take(1)[0].trials) == 10


def test_a_large_cluster_gets_few_tasks_that_store_often_and_end_together():
    workers, queue = 128, Queue([unit(trials=128 * 96, cost=5.0)], "auto", 0)
    queue.record([Receipt(unit(trials=1, cost=5.0), "", 5.0)])
    running, packs = [(number / 100, number, 0.0, []) for number in range(workers)], []
    while queue:
        now, number, *_ = heapq.heappop(running)
        packs.append(queue.take(workers, [(pack, now - since) for *_, since, pack in running]))
        heapq.heappush(running, (now + 5 * fits(packs[-1]).total(), number, now, packs[-1]))
    assert len(packs) < 3 * 480
    assert max(len(each.trials) for pack in packs for each in pack) * 5 <= 25
    assert max(running)[0] <= 480 + 10

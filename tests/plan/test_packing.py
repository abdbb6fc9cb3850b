from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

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

"""Races in this process, with no server, for tests of planning and of the store."""

import numpy as np
import pandas as pd

from racecourse.flows.finish import Finish
from racecourse.plan import record, work
from racecourse.plan.planner import make_plan
from racecourse.plan.units import Receipt
from racecourse.store.predictions import predictions_of
from racecourse.store.results import Results
from racecourse.study.request import make_study

PLACE = ["dataset", "strategy", "split", "trial", "cohort"]


def houses(seed=0, rows=60):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.normal(100, 20, rows).round(1),
            "age": rng.integers(0, 50, rows),
            "town": rng.choice(["north", "south", "east"], rows),
        }
    )
    price = 3 * table["area"] - table["age"] + 20 * (table["town"] == "east")
    return table.assign(price=(price + rng.normal(0, 25, rows)).round(2))


def plan(store, source=None, task_per="auto", fresh=False, **options):
    source = {"houses": houses()} if source is None else source
    defaults = {"target": "price", "strategies": ["ols", "zig-qest"], "trials": 6}
    defaults |= {"bound": False, "curve": False}
    study = make_study(source, defaults | options)
    return make_plan(study, store, "racecourse run", task_per, fresh)


def compute(planned, workers=2):
    queue, receipts = planned.queue(), []
    while queue:
        job = planned.job(queue.take(workers), {})
        events = []
        work.do(job, events.append)
        done = [event for event in events if isinstance(event, Receipt)]
        queue.record(done)
        receipts += done
    return receipts


def race(store, source=None, workers=2, **options):
    with record.opened(plan(store, source, **options), print) as planned:
        finish = Finish.after(planned, compute(planned, workers))
        return Results(store, finish.close(compute(finish.curves, workers)))


def assert_same_scores(left, right):
    def tidy(scores):
        labels = dict.fromkeys(["dataset", "strategy", "split", "cohort", "status"], str)
        return scores.drop(columns="seconds").astype(labels).sort_values(PLACE, ignore_index=True)

    assert len(left) > 0
    pd.testing.assert_frame_equal(
        tidy(left), tidy(right), rtol=1e-10, atol=1e-12, check_dtype=False
    )


def predicted(results, split=None):
    """A run's exported predictions."""
    frame = pd.concat(predictions_of(results), ignore_index=True)
    return frame if split is None else frame[frame["split"] == split]


def customers(seed=0, rows=200, classes=("no", "yes")):
    """A table whose target, `churn`, is one of `classes`, and depends on two of the features."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "months": rng.integers(1, 70, rows),
            "bill": rng.normal(60, 20, rows).round(2),
            "contract": rng.choice(["monthly", "yearly", "two years"], rows),
        }
    )
    risk = 2 * (table["contract"] == "monthly") - table["months"] / 20 + rng.logistic(size=rows)
    ranks = (risk.rank(pct=True) ** 2 * len(classes)).clip(upper=len(classes) - 1).astype(int)
    return table.assign(churn=np.array(classes)[ranks])

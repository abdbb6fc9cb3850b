"""What a race says of the room for a better model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss

from racecourse.bounds.spec import BoundRecord
from racecourse.report import analyse
from racecourse.report.sections.room import BoundedErrors
from tests.racing import customers, plan, predicted, race
from tests.report.runs import table_of

RECORD = BoundRecord(bound=8, null=20, phi=0.6, phi0=0.1, signal=True, reference_error=9)


def said_of(analysis):
    return " ".join(map(str, analysis.verdicts[0].findings.values()))


@pytest.mark.parametrize(
    ("error", "reached", "change", "gain"),
    [
        (10, None, {}, (0, 0.2)),
        (9.5, 9, {}, (0, 1 - 8 / 9.5)),
        (18, 9, {}, (0.5, 1 - 8 / 18)),
        (18, None, {}, None),
        (10, 9, {"bound": 4}, None),
        (10, 9, {"signal": False}, None),
        (10, 9, {"phi0": 0.6}, None),
        (10, None, {"reference_error": 7}, None),
        (7, 9, {}, None),
        (10, None, {"bound": None, "skipped": "Too long."}, None),
    ],
)
def test_a_gain_is_a_range_or_nothing_where_the_bound_is_no_guide(error, reached, change, gain):
    room = BoundedErrors("d", RECORD.model_copy(update=change), {"ols": error}, reached)
    assert room.gain("ols") == pytest.approx(gain)


def test_two_classes_are_told_of_the_brier_score_whatever_the_metric(store):
    options = {"strategies": ["logistic"], "split": "kfold:3", "metric": "accuracy"}
    run = race(store, customers(rows=600), target="churn", bound=True, **options)
    rows = predicted(run, "kfold:3")
    brier = brier_score_loss(rows["actual"] == "yes", rows["p_yes"])
    analysis, bound = analyse(run), run.manifest.bounds[0].record.bound
    assert table_of(analysis, "bounds").frame["Best strategy"][0] == pytest.approx(brier)
    assert f"the Brier score by anything from nothing to {1 - bound / brier:.0%}" in said_of(
        analysis
    )


def test_noise_gets_no_word_on_room_in_the_verdict(store):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 2)), columns=["x", "price"])
    run = race(store, table, strategies=["ols"], split="kfold:3", bound=True)
    assert run.manifest.bounds[0].record.signal is False
    assert "bound" not in said_of(analyse(run))


def test_the_plan_counts_dummies_and_announces_no_bound_that_would_be_refused(store):
    def planned(levels):
        rng = np.random.default_rng(0)
        names = {name: [f"l{k}" for k in rng.permutation(600) % levels] for name in "abcd"}
        table = pd.DataFrame(names | {"price": rng.normal(size=600)})
        return plan(store, table, strategies=["ols"], split="kfold:3", bound=True)

    narrow, wide = (next(u for u in planned(k).stored.missing if u.bound).cost for k in (2, 100))
    assert wide > 5 * narrow
    crowded = planned(150)
    assert not crowded.manifest.bounds
    assert "596 features, counting a category as its dummies" in " ".join(crowded.manifest.notes)

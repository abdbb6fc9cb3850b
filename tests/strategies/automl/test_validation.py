import numpy as np
import pytest

from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.automl.validation import folds_for
from tests.strategies.conformance import as_dataset, trial_of

ROWS = np.arange(120)


def folds(y, params=None, metric="log-loss", **fields):
    task = Classification(tuple("abcd"[: max(y) + 1]))
    trial = trial_of(as_dataset(ROWS[:, None], y, task=task, **fields), metric=METRICS[metric])
    return folds_for(TOOLS["tpot"], trial, params or {})


def test_independent_rows_of_common_classes_are_left_to_the_tool():
    assert folds(ROWS % 3) == []


def test_a_tools_own_parameter_says_how_many_folds_keep_units_apart():
    found = folds(ROWS % 3, {"cv": 3}, units=ROWS // 6)
    assert len(found) == 3
    assert all(set(fit // 6).isdisjoint(held // 6) for fit, held in found)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("tie", ["units", "periods", None])
def test_every_fold_fits_every_class_and_validates_on_none_that_was_lent(seed, tie):
    rng, labels = np.random.default_rng(seed), ROWS // 4
    y = rng.integers(2, size=120)
    y[rng.choice(120, 3, replace=False)] = 2, 3, 3
    for fit, held in folds(y, **({tie: labels} if tie else {})):
        assert set(y[fit]) == {0, 1, 2, 3}
        assert set(fit).isdisjoint(held)
        teaching = fit[np.isin(y[fit], y[held])]
        if tie:
            assert set(labels[teaching]).isdisjoint(labels[held])
        if tie == "periods":
            assert teaching.max() < held.min()


def test_a_fold_on_which_the_metric_is_undefined_is_left_out():
    y = (ROWS < 3).astype(int)
    assert (len(folds(y)), len(folds(y, metric="roc-auc"))) == (5, 3)


def test_one_unit_is_refused_and_not_shuffled():
    with pytest.raises(InputError, match="too few units"):
        folds(ROWS % 2, units=np.zeros(120, int))

"""The awkward table that every strategy must cope with, and the check that it does.

`predict(dataset, train, test)` fits on the `train` rows and returns predictions for both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from racecourse.data.dataset import Dataset
from racecourse.trials.fitting import fit_trial
from racecourse.trials.trial import Trial


def as_dataset(X, y, **fields):
    """A dataset from an array or a frame, typed as the reader types it."""
    frame = pd.DataFrame(X).rename(columns=lambda c: c if isinstance(c, str) else f"x{c}")
    if fields.get("features") == "binary":
        frame = frame.astype(np.uint8)
    y = np.asarray(y, dtype=float)
    return Dataset("table", frame, y, "target", np.arange(len(y)), **fields)


def trial_of(dataset, train=None, test=(), seed=0, number=0, metric=None):
    """By default, all rows train."""
    train = np.arange(len(dataset.y)) if train is None else train
    metric = metric or dataset.task.usual[0]
    return Trial(dataset, train, np.asarray(test, np.int64), seed, number, metric)


def fitted(strategy, dataset, *rows, **options):
    return fit_trial(strategy, strategy.prototype(dataset), trial_of(dataset, *rows, **options))


def awkward_table(rows=160):
    """Returns the dataset, its training rows and its test rows."""
    rng = np.random.default_rng(0)
    train, test = np.arange(rows * 3 // 4), np.arange(rows * 3 // 4, rows)
    distance = rng.uniform(0, 100, rows)
    colour = rng.choice(["red", "green", "blue, dark"], rows).astype(object)
    y = np.round(3 * distance + 40 * (colour == "red") + rng.normal(0, 10, rows))
    colour[rng.random(rows) < 0.1] = None
    colour[test[::5]] = "never seen"
    missing_in_test = rng.normal(size=rows)
    missing_in_test[test[::3]] = np.nan
    frame = pd.DataFrame(
        {
            "distance, km": np.where(rng.random(rows) < 0.05, np.nan, distance),
            "empty": np.full(rows, np.nan),
            "colour [main]": pd.Categorical(colour),
            'größe "x" <1>': missing_in_test,
            "constant": np.full(rows, 0.1),
            "name": pd.Categorical([f"case {row}" for row in range(rows)]),
            "target, lag 1": np.where(rng.random(rows) < 0.1, np.nan, y + rng.normal(0, 30, rows)),
        }
    )
    lags = {"last_value": "target, lag 1", "target_lags": {4: "target, lag 1"}, "season": 4}
    return as_dataset(frame, y, **lags), train, test


def check_conformance(predict, skill=True):
    """One finite prediction a row; with `skill`, better on the test rows than the median."""
    dataset, train, test = awkward_table()
    before = dataset.X.copy(), dataset.y.copy()
    trained, predicted = (np.asarray(values) for values in predict(dataset, train, test))
    assert trained.shape == train.shape
    assert predicted.shape == test.shape
    assert np.isfinite(trained).all()
    assert np.isfinite(predicted).all()
    pd.testing.assert_frame_equal(dataset.X, before[0])
    np.testing.assert_array_equal(dataset.y, before[1])
    if skill:
        null = np.abs(dataset.y[test] - np.median(dataset.y[train])).mean()
        assert np.abs(dataset.y[test] - predicted).mean() < null


def with_other_targets(dataset, test):
    y = dataset.y.copy()
    y[test] = 1e12 - 7 * y[test]
    return replace(dataset, y=y)


def check_blind_to_test_targets(predict):
    """For strategies that give the same answer twice."""
    dataset, train, test = awkward_table()
    expected = predict(dataset, train, test)
    actual = predict(with_other_targets(dataset, test), train, test)
    for cohort in (0, 1):
        np.testing.assert_array_equal(actual[cohort], expected[cohort])

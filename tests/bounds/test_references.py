import numpy as np
import pytest
from sklearn import linear_model
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks.bound_oracle import standardised
from racecourse.bounds.jumps import JumpFinder
from racecourse.bounds.references import References, Ridge, predicts
from racecourse.bounds.trees import out_of_bag


@pytest.mark.parametrize("features", [3, 40])
def test_ridge_predicts_each_row_as_a_refit_without_it_would(features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15, features))
    y = X[:, 0] + rng.normal(size=15)
    refits = [
        cross_val_predict(linear_model.Ridge(penalty), X, y, cv=LeaveOneOut())
        for penalty in np.logspace(-5, 4, 19)
    ]
    best = min(refits, key=lambda predicted: np.abs(predicted - y).sum())
    np.testing.assert_allclose(Ridge.on(X).left_out(y), best, atol=1e-4)


def test_the_trees_predict_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = np.abs(X[:, 0]) + (X[:, 1] > 0) * X[:, 2] + 0.3 * rng.normal(size=600)
    theirs = cross_val_predict(ExtraTreesRegressor(16, min_samples_split=4, random_state=0), X, y)
    ours = out_of_bag(X, y, rng)
    assert np.abs(ours - y).mean() == pytest.approx(np.abs(theirs - y).mean(), rel=0.1)


def test_a_rows_own_target_does_not_reach_its_trees():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    before = out_of_bag(X, y, np.random.default_rng(1))
    y[7] = 1e6
    assert out_of_bag(X, y, np.random.default_rng(1))[7] == before[7]


@pytest.mark.parametrize("height", [0, 8])
def test_jumps_are_found_only_where_there_are_some(height):
    rng = np.random.default_rng(0)
    X = standardised(rng.normal(size=(400, 3)))
    truth = height * ((X[:, 0] > 1.5) - 1.0 * (X[:, 2] > -0.5))
    y = X.sum(axis=1) + truth + 0.3 * rng.normal(size=400)
    found = JumpFinder(X, Ridge.on(X).basis).find(y)
    assert np.ptp(found - truth) <= 0.05 * height


def test_the_references_find_a_curved_signal_and_none_in_its_shuffles():
    rng = np.random.default_rng(0)
    X = standardised(rng.normal(size=(120, 3)))
    y = X[:, 0] * X[:, 1] + 0.5 * rng.normal(size=120)
    references = References(X, seed=0)
    assert predicts(references.predict(y), y)
    shuffles = [rng.permutation(y) for _ in range(100)]
    assert not any(predicts(references.predict(shuffled), shuffled) for shuffled in shuffles)

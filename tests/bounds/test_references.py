import numpy as np
import pytest
from sklearn import linear_model
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks.bound_oracle import standardised
from racecourse.bounds.jumps import JumpFinder, across_plane
from racecourse.bounds.references import References, predicts
from racecourse.bounds.ridge import Ridge
from racecourse.bounds.screening import telling_sets
from racecourse.bounds.trees import tree_predictions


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
    np.testing.assert_allclose(Ridge.on(X).fit(y).left_out, best, atol=1e-4)


@pytest.mark.parametrize("unseen", [3, 12])
def test_ridge_predicts_without_a_fold_as_a_refit_would(unseen):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 5))
    y = X[:, 0] + rng.normal(size=30)
    refits = [
        linear_model.Ridge(penalty).fit(X[unseen:], y[unseen:]).predict(X)
        for penalty in np.logspace(-5, 4, 19)
    ]
    found = Ridge.on(X).fit(y).without(np.arange(unseen))
    assert np.abs(refits - found).max(axis=1).min() < 1e-9


def test_the_trees_predict_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 4))
    y = np.abs(X[:, 0]) + (X[:, 1] > 0) * X[:, 2] + 0.3 * rng.normal(size=900)
    theirs = ExtraTreesRegressor(16, min_samples_split=4, random_state=0).fit(X[:450], y[:450])
    ours = tree_predictions(X, y, np.arange(450), np.arange(450, 900), 16, 0).mean(axis=0)
    expected = np.abs(theirs.predict(X[450:]) - y[450:]).mean()
    assert np.abs(ours - y[450:]).mean() == pytest.approx(expected, rel=0.1)


def test_the_trees_see_no_unseen_target_and_no_rounding():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(200, 6)).astype(float), rng.normal(size=200)
    seen, unseen = np.arange(100), np.arange(100, 200)
    before = tree_predictions(X, y, seen, unseen, 8, 0)
    y[unseen], y[seen] = 1e6, y[seen] + 1e-14 * rng.normal(size=100)
    np.testing.assert_allclose(tree_predictions(X, y, seen, unseen, 8, 0), before, atol=1e-12)


def test_repeated_rows_do_not_give_their_targets_away():
    rng = np.random.default_rng(0)
    X, y = standardised(rng.integers(4, size=(300, 2))), rng.normal(size=300)
    predicted = References(X, seed=0).predict(y).out_of_sample
    assert np.abs(predicted - y).mean(axis=1).min() > 0.98 * np.abs(y).mean()


def test_features_that_only_act_together_are_found_and_noise_seldom_gives_any():
    rng = np.random.default_rng(0)
    X = standardised(rng.normal(size=(300, 8)))

    def found(y):
        return [list(each) for each in telling_sets(X, y, Ridge.on(X).fit(y).fitted)]

    y = 4 * (X[:, [1, 4, 6]].prod(axis=1) > 0) + rng.normal(size=300)
    assert [1, 4, 6] in found(y)
    assert sum(bool(found(rng.permutation(y))) for _ in range(40)) <= 2


def test_a_slanted_jump_is_found_beside_a_trend_that_runs_another_way():
    rng = np.random.default_rng(0)
    X = standardised(rng.normal(size=(500, 3)))
    across = X @ [1, -1, 0.5]
    y = 5 * (across > 0.5) + X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=500)
    assert abs(np.corrcoef(across_plane(X, y), across)[0, 1]) > 0.999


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
    assert predicts(references.predict(y).out_of_sample, y)
    shuffles = [rng.permutation(y) for _ in range(40)]
    assert not any(predicts(references.predict(each).out_of_sample, each) for each in shuffles)

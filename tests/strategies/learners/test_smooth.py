import numpy as np
import pytest
from sklearn import linear_model
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

from racecourse import strategies
from racecourse.strategies.learners.problem import held_out

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
Y, WEIGHTS = X[:, 0] - X[:, 1] + rng.normal(size=200), rng.lognormal(size=200)
FOLDS = list(KFold(4, shuffle=True, random_state=0).split(X))
IN_OTHER_UNITS = X * [1e9, 1e-6, 1] + 7


@pytest.mark.parametrize("columns", [3, 300])
def test_ridge_and_its_folds_are_scikit_learns_on_standardised_features(columns):
    wide = np.hstack([X, np.random.default_rng(1).normal(size=(200, columns - 3))])
    ours = strategies.Ridge(alpha=30, metric="mse").fit(wide * 1e6 + 7, Y, folds=FOLDS)
    theirs = linear_model.Ridge(alpha=30)
    expected = cross_val_predict(theirs, scale(wide), Y, cv=FOLDS)[held_out(FOLDS)]
    np.testing.assert_allclose(ours.out_of_fold_, expected, atol=1e-5)
    expected = theirs.fit(scale(wide), Y).predict(scale(wide))
    np.testing.assert_allclose(ours.predict(wide * 1e6 + 7), expected, atol=1e-5)


@pytest.mark.parametrize("cuts", [[0], [0, 1.5]])
def test_weighted_logistic_is_scikit_learns_in_any_unit(cuts):
    classes = np.digitize(Y, cuts)
    theirs = linear_model.LogisticRegression(alpha=2, tol=1e-10)
    expected = theirs.fit(scale(X), classes, WEIGHTS / WEIGHTS.mean()).predict_proba(scale(X))
    ours = strategies.Logistic(alpha=2).fit(IN_OTHER_UNITS, classes, WEIGHTS)
    np.testing.assert_allclose(ours.predict_proba(IN_OTHER_UNITS), expected, atol=1e-5)


def test_the_penalty_is_light_on_an_exact_line_and_heavy_on_noise():
    line = X @ [3, -2, 1]
    assert np.abs(strategies.Ridge().fit(X, line, folds=FOLDS).predict(X) - line).max() < 1e-3
    noise = np.random.default_rng(1).normal(size=(200, 100))
    ours = strategies.Ridge().fit(noise, Y, folds=FOLDS).predict(noise)
    assert ours.std() < linear_model.LinearRegression().fit(noise, Y).predict(noise).std() / 2


def test_additive_finds_curves_and_kernel_finds_what_features_do_together():
    X, later = np.random.default_rng(2).uniform(-2, 2, size=(2, 300, 3))

    def error(kind, truth):
        fit = kind(random_state=0).fit(X, truth(*X.T))
        return np.abs(fit.predict(later) - truth(*later.T)).mean()

    def curves(a, b, _):
        return np.sin(2 * a) + np.abs(b)

    def product(a, b, _):
        return a * b

    assert error(strategies.Additive, curves) < 0.1 < 0.5 < error(strategies.Ridge, curves)
    assert error(strategies.KernelRegressor, product) < 0.15
    assert error(strategies.Additive, product) > 0.8


def test_a_target_that_is_cut_off_is_fitted_as_such():
    cut = np.clip(X @ [3, -2, 1], -2, 3)
    assert np.abs(strategies.Ridge().fit(X, cut, folds=FOLDS).predict(X) - cut).mean() < 0.01

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, QuantileRegressor

from racecourse.strategies import LAD, OLS


def problem(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8, 20) if kind == "wide" else (60, 5))
    if kind == "collinear":
        X = np.column_stack([X, 3 * X[:, 0] - X[:, 1], X[:, 2], np.full(60, 0.1)])
    if kind in ("dummies", "ties"):
        X = np.column_stack([np.eye(4)[rng.integers(0, 4, 60)], np.round(X[:, 0])])
    y = X @ rng.normal(size=X.shape[1])
    if kind != "exact":
        y += rng.standard_t(2, len(y))
    if kind in ("ties", "constant"):
        y = np.round(y) * (kind == "ties")
    return X, y, rng.normal(size=(10, X.shape[1]))


KINDS = ["plain", "wide", "collinear", "dummies", "ties", "exact", "constant"]


@pytest.mark.parametrize("kind", KINDS)
def test_ols_is_the_minimum_norm_solution_of_scikit_learn(kind):
    for seed in range(5):
        X, y, new = problem(kind, seed)
        expected = LinearRegression().fit(X, y).predict(new)
        np.testing.assert_allclose(OLS().fit(X, y).predict(new), expected, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_lad_reaches_the_optimum_of_the_linear_program(kind):
    for seed in range(5):
        X, y, _ = problem(kind, seed)
        best = np.abs(QuantileRegressor(alpha=0).fit(X, y).predict(X) - y).mean()
        assert np.abs(LAD().fit(X, y).predict(X) - y).mean() == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize("model", [OLS, LAD])
@pytest.mark.parametrize("kind", ["plain", "collinear", "dummies"])
def test_the_units_of_features_and_an_offset_in_the_criterion_change_no_fit(model, kind):
    X, y, _ = problem(kind, 0)
    scaled = X * np.resize([1, 1e-6, 1, 1e3, 1e12], X.shape[1])
    fitted = model().fit(scaled, y + 1e9).predict(scaled) - 1e9
    np.testing.assert_allclose(fitted, model().fit(X, y).predict(X), atol=1e-3)


def test_lad_solves_28000_rows_with_wild_outliers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(28_000, 10))
    y = X @ np.arange(10) + rng.standard_cauchy(28_000)
    y[:3] = 1e9
    np.testing.assert_allclose(LAD().fit(X, y).coef_, np.arange(10), atol=0.04)

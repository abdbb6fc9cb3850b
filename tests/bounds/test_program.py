"""Both solvers against general ones on the full program."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import bound_oracle as oracle
from racecourse import error_bound
from racecourse.bounds import adaptive


def with_gaps(X, rng):
    return pd.DataFrame(X).mask(rng.random(X.shape) < 0.15)


def with_categories(X, rng):
    return pd.DataFrame({"x": X[:, 0], "kind": rng.choice(list("dacb"), len(X))})


def with_missing_categories(X, rng):
    return with_categories(X, rng).mask(rng.random((len(X), 2)) < 0.2)


#: Each makes (X, y, options) from 3 normal features and a noisy target.
CASES = {
    "plain": lambda X, y, rng: (X, y, {}),
    "one feature": lambda X, y, rng: (X[:, :1], y, {}),
    "all pairs": lambda X, y, rng: (X, y, {"delta": 100}),
    "given slope": lambda X, y, rng: (X, y, {"slope": 0.2}),
    "slope 0": lambda X, y, rng: (X, y, {"slope": 0, "delta": 0.9}),
    "duplicate rows": lambda X, y, rng: (X[rng.integers(len(X) // 3, size=len(X))], y, {}),
    "constant feature": lambda X, y, rng: (np.c_[X, np.full(len(X), 0.1)], y, {}),
    "only constant features": lambda X, y, rng: (np.ones_like(X), y, {}),
    "collinear features": lambda X, y, rng: (np.c_[X, X[:, 0], X[:, 1] - 2 * X[:, 2]], y, {}),
    "ties at delta": lambda X, y, rng: (0.1 * X.round(), y.round(), {}),
    "delta 0": lambda X, y, rng: (X.round(), y, {"delta": 0}),
    "categories": lambda X, y, rng: (with_categories(X, rng), y, {}),
    "missing values": lambda X, y, rng: (with_gaps(X, rng), y, {}),
    "missing categories": lambda X, y, rng: (with_missing_categories(X, rng), y, {}),
    "more features than rows": lambda X, y, rng: (rng.normal(size=(len(X), 90)), y, {}),
    "constant target": lambda X, y, rng: (X, np.full(len(X), 7.0), {}),
    "huge target": lambda X, y, rng: (X, 1e15 * y, {}),
    "target near 1e9": lambda X, y, rng: (X, 1e9 + y, {}),
    "tiny target": lambda X, y, rng: (X, 1e-15 * y, {}),
    "mostly zero target": lambda X, y, rng: (X, np.where(y > 1, np.exp(2 * y), 0), {}),
    "few rows": lambda X, y, rng: (X[:4], y[:4], {"slope": 0.1}),
}


@pytest.mark.parametrize("distance", ["l2", "l1"])
@pytest.mark.parametrize("loss", ["mae", "mse"])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_the_paper_link_matches_a_general_solver(case, loss, distance):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rng.integers(15, 70), 3))
        X, y, options = CASES[case](X, X[:, 0] + rng.normal(size=len(X)), rng)
        Z = oracle.standardised(X)
        first, second, distances, delta = oracle.linked_pairs(Z, distance, options.get("delta"))
        slope = options.get("slope", oracle.ols_slope(Z, y))
        expected = oracle.least_error(loss, y, first, second, slope * distances)

        found = error_bound(X, y, loss=loss, distance=distance, link="paper", **options)

        assert found.bound == pytest.approx(expected, rel=1e-6, abs=1e-9 * found.null or 1e-9)
        assert found.slope == pytest.approx(slope, rel=1e-6, abs=1e-9 * y.std())
        assert found.delta == pytest.approx(delta, rel=1e-9)
        assert found.pairs == len(first)


@pytest.mark.parametrize("loss", ["mae", "mse", "brier"])
def test_the_adaptive_link_is_the_program_on_what_its_baseline_leaves(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70, 2)).round()
    y = X[:, 0] ** 2 + rng.normal(size=70)
    y = 1.0 * (y > 1) if loss == "brier" else y
    X[::2] += rng.normal(size=(35, 2))
    # With no slope and one neighbourhood, the predictions are the baseline plus a constant.
    start = error_bound(X, y, loss=loss, link="adaptive", slope=0, delta=100).fitted["predicted"]

    found = error_bound(X, y, loss=loss)

    Z = oracle.standardised(X)
    first, second, distances, _ = oracle.linked_pairs(
        Z, delta=adaptive.REACH * oracle.linked_pairs(Z)[3]
    )
    rest, limits = y - start.to_numpy(), found.slope * distances
    expected = oracle.least_error(loss, rest, first, second, limits)
    assert (found.bound, found.pairs) == (pytest.approx(expected, rel=1e-6), len(first))
    assert found.fitted.groupby([*X.T])["predicted"].std().max() < 1e-9


@pytest.mark.parametrize("loss", ["mae", "mse"])
def test_a_huge_lone_outlier_costs_the_other_rows_no_precision(loss):
    rng = np.random.default_rng(0)
    X, y = np.r_[rng.normal(size=(50, 1)), [[30]]], rng.normal(size=51)
    usual = error_bound(X, y, loss=loss, slope=1)
    y[-1] = 1e13
    assert error_bound(X, y, loss=loss, slope=1).bound == pytest.approx(usual.bound, rel=1e-9)

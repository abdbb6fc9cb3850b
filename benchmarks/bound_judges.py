"""The cross-validated models that try to beat the bound in `benchmarks.bound_validity`."""

import numpy as np
from joblib import Memory
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.svm import SVR

from racecourse.support.home import cache_dir

#: SVR is quadratic in its training rows, so it sees at most this many.
SVR_ROWS = 4000

_OBJECTIVES = {"mae": "absolute_error", "mse": "squared_error"}
_memory = Memory(cache_dir() / "bound-judges", verbose=0)


def mean_loss(misses, loss):
    return np.mean(np.abs(misses) if loss == "mae" else misses**2)


@_memory.cache
def judge_errors(X, y, loss):
    """The error of each judge on standardised features: 10 folds, or 5 above 500 rows.

    The folds are the judges' own, and no reference model of the bound is a boosted ensemble.
    """
    folds = KFold(10 if len(y) <= 500 else 5, shuffle=True, random_state=20_240)
    sums = [_summed_errors(X, y, train, test, loss) for train, test in folds.split(X)]
    return {name: sum(fold[name] for fold in sums) / len(y) for name in sums[0]}


@_memory.cache
def holdout_error(X, y, train, test, loss):
    """The best judge's error on one split."""
    return min(_summed_errors(X, y, train, test, loss).values()) / len(test)


def _summed_errors(X, y, train, test, loss):
    target = (y - np.median(y)) / y.std()
    drawn = 3000 if len(y) > 4000 else None
    judges = {
        "ols": LinearRegression(),
        # The histogram variant's leaves of 20 rows would leave it nothing to learn on small data.
        "boosting": GradientBoostingRegressor(random_state=0)
        if len(y) <= 1000
        else HistGradientBoostingRegressor(loss=_OBJECTIVES[loss], random_state=0),
        "forest": RandomForestRegressor(max_samples=drawn, random_state=0),
        "svr": SVR(C=3.0, epsilon=0.05),
    }
    train, errors = np.random.default_rng(0).permutation(train), {}
    for name, judge in judges.items():
        seen = train[:SVR_ROWS] if name == "svr" else train
        predicted = judge.fit(X[seen], target[seen]).predict(X[test])
        errors[name] = mean_loss((predicted - target[test]) * y.std(), loss) * len(test)
    return errors

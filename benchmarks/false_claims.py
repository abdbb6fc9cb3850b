"""How often the tests claim a difference in simulated studies that have none.

A claim about any pair counts, so these shares are upper limits for the verdict, which reports
only the leader's pairs. Run as `python -m benchmarks.false_claims [STUDIES]`.
"""

import sys
from functools import partial

import numpy as np

from racecourse.stats.designs import Datasets, Periods, Rows, Trials
from racecourse.stats.pairs import Criteria, compare_pairs
from racecourse.stats.scores import Scores

STRATEGIES = 3


def over_datasets(rng, datasets, strategies=5, outliers=False):
    """Datasets differ in difficulty and in noise, and the strategies are exchangeable."""
    noise = rng.standard_t(2 if outliers else 30, (datasets, strategies))
    spread = rng.lognormal(-3, 0.5, (datasets, 1))
    return rng.uniform(size=(datasets, 1)) + spread * noise, Datasets()


def table(rng, rows, memory=0.0):
    """Each strategy gets one of the features, and all features are equally useful."""
    draws = rng.normal(size=(rows + 50, STRATEGIES + 1))
    for t in range(1, len(draws) if memory else 0):
        draws[t] += memory * draws[t - 1]
    return draws[50:, 1:], draws[50:].sum(axis=1)


def losses(X, y, train):
    """Absolute errors, as trials × rows × strategies, of a line fitted to each one's feature."""
    weights = train / train.sum(axis=1, keepdims=True)
    mean_x, mean_y = weights @ X, (weights @ y)[:, None]
    slope = (weights @ (X * y[:, None]) - mean_x * mean_y) / (weights @ X**2 - mean_x**2)
    return np.abs(y[:, None] - mean_y[:, None] - slope[:, None] * (X - mean_x[:, None]))


def over_trials(rng, rows=120, folds=None):
    X, y = table(rng, rows)
    if folds:
        test = np.arange(rows) % folds == np.arange(folds)[:, None]
    else:
        test = rng.random((100, rows)).argsort(axis=1) < rows // 4
    errors = (losses(X, y, ~test) * test[:, :, None]).sum(axis=1) / test.sum(axis=1)[:, None]
    return -errors, Trials(test.sum() / (~test).sum())


def over_rows(rng, rows=200):
    X, y = table(rng, rows)
    train = np.arange(rows) < 0.8 * rows
    return -losses(X, y, train[None])[0, ~train], Rows(np.arange((~train).sum()))


def over_periods(rng, rows=240, memory=0.5):
    X, y = table(rng, rows, memory)
    fold = np.arange(rows) // (rows // 6)
    errors = losses(X, y, fold < np.arange(1, 6)[:, None])
    tested = np.flatnonzero(fold > 0)
    return -errors[fold[tested] - 1, tested], Periods(np.arange(len(tested)))


STUDIES = {
    "50 datasets": partial(over_datasets, datasets=50),
    "50 datasets, heavy tails": partial(over_datasets, datasets=50, outliers=True),
    "3 datasets": partial(over_datasets, datasets=3),
    "1 dataset, random:0.75 × 100": over_trials,
    "1 dataset, kfold:10": partial(over_trials, folds=10),
    "1 dataset, holdout:0.8": over_rows,
    "1 series, rolling:5, autocorrelation 0.5": over_periods,
    "1 series, rolling:5, autocorrelation 0.8": partial(over_periods, memory=0.8),
}


def false_claims(study, repeats):
    """The share of seeded repeats in which some pair is shown to differ at α = 0.05."""
    rng, claims = np.random.default_rng(0), 0
    for _ in range(repeats):
        values, design = study(rng)
        n, k = values.shape
        scores = Scores([""] * n, list("abcdefgh"[:k]), values, np.zeros((n, k)))
        claims += any(pair.better for pair in compare_pairs(scores, design, Criteria()))
    return claims / repeats


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    print(f"{repeats:,} studies each; 5% would be met to ±{2 * (0.0475 / repeats) ** 0.5:.1%}")
    for name, study in STUDIES.items():
        print(f"{name:45}{false_claims(study, repeats):6.1%}")

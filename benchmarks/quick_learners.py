"""Compiled learners of four kinds, quick enough to be fitted millions of times.

Each takes features, a target and which rows train in each trial, as trials × rows, and predicts
every test row. All minimise squared error, so on a 0/1 target they give probabilities.
"""

from functools import partial

import numpy as np
from numba import njit
from scipy.spatial import KDTree

BINS = 32


def linear(X, y, train):
    """Least squares, with a penalty that only keeps it solvable."""
    X = np.column_stack([np.ones(len(X)), X])
    width = X.shape[1]
    grams = (train @ (X[:, :, None] * X[:, None]).reshape(len(X), -1)).reshape(-1, width, width)
    slopes = np.linalg.solve(grams + 1e-6 * np.eye(width), (train @ (X * y[:, None]))[..., None])
    return slopes[..., 0] @ X.T


def neighbours(X, y, train, k):
    nearest = KDTree(X).query(X, min(len(X), 2 * k + 12))[1]
    return _mean_of_nearest(nearest, y, train, k)


@njit(cache=True)
def _mean_of_nearest(nearest, y, train, k):
    predicted = np.zeros(train.shape)
    for trial in range(len(train)):
        for row in np.flatnonzero(train[trial] == 0):
            total, found = 0.0, 0
            for other in nearest[row]:
                if train[trial, other]:
                    total, found = total + y[other], found + 1
                    if found == k:
                        break
            predicted[trial, row] = total / max(found, 1)
    return predicted


def trees(X, y, train, depth, leaf, rounds=1, rate=1.0):
    """Boosted regression trees on binned features. One round at full rate is a plain tree."""
    bins = X.argsort(axis=0).argsort(axis=0) * BINS // len(X)
    return _boost(bins.astype(np.uint8), y, train, depth, leaf, rounds, rate)


@njit(cache=True)
def _boost(bins, y, train, depth, leaf, rounds, rate):
    predicted = np.empty(train.shape)
    rows, nodes = np.arange(len(y)), np.empty((depth + 2, 3), np.int64)
    sums, counts = np.empty((bins.shape[1], BINS)), np.empty((bins.shape[1], BINS))
    for trial in range(len(train)):
        weights, fitted = train[trial], predicted[trial]
        fitted[:] = (weights * y).sum() / weights.sum()
        for _ in range(rounds):
            nodes[0], waiting = (0, len(y), 0), 1
            while waiting:
                waiting -= 1
                start, stop, level = nodes[waiting]
                sums[:], counts[:], total, size = 0, 0, 0.0, 0.0
                for at in range(start, stop):
                    row = rows[at]
                    miss = weights[row] * (y[row] - fitted[row])
                    total, size = total + miss, size + weights[row]
                    for feature in range(bins.shape[1] if level < depth else 0):
                        sums[feature, bins[row, feature]] += miss
                        counts[feature, bins[row, feature]] += weights[row]
                feature, cut = -1, 0
                if level < depth and size >= 2 * leaf:
                    feature, cut = _best_cut(sums, counts, total, size, leaf)
                if feature < 0:
                    for at in range(start, stop):
                        fitted[rows[at]] += rate * total / size
                    continue
                middle = start
                for at in range(start, stop):
                    row = rows[at]
                    rows[at], rows[middle] = rows[middle], row
                    middle += bins[row, feature] <= cut
                nodes[waiting] = start, middle, level + 1
                nodes[waiting + 1] = middle, stop, level + 1
                waiting += 2
    return predicted


@njit(cache=True, inline="always")
def _best_cut(sums, counts, total, size, leaf):
    best, chosen = total**2 / size + 1e-12, (-1, 0)
    for feature in range(len(sums)):
        left, below = 0.0, 0.0
        for cut in range(BINS - 1):
            left, below = left + sums[feature, cut], below + counts[feature, cut]
            if counts[feature, cut] and leaf <= below <= size - leaf:
                gain = left**2 / below + (total - left) ** 2 / (size - below)
                if gain > best:
                    best, chosen = gain, (feature, cut)
    return chosen


LEARNERS = {
    "linear": linear,
    "tree": partial(trees, depth=8, leaf=3),
    "neighbours": partial(neighbours, k=3),
    "boosted": partial(trees, depth=2, leaf=3, rounds=10, rate=0.3),
}

"""Extremely randomised trees (Geurts, Ernst and Wehenkel).

A bound fits dozens of small forests. On a few hundred rows, scikit-learn's would cost
several times the rest of the bound, mostly in importing and in overhead for each tree.
"""

import numpy as np
from numba import njit

from racecourse.bounds.spanning_tree import Floats, Ints

_MOST_FEATURES = 32
_LEAST_SPLIT = 4
#: A split must beat the best so far by this factor, so that rounding never decides a tie.
_CLEARLY = 1 + 1e-9
#: A smaller gain is rounding, in a branch whose targets are equal. Targets have a spread near 1.
_NO_GAIN = 1e-18


@njit(cache=True, nogil=True)
def tree_predictions(
    X: Floats, y: Floats, seen: Ints, unseen: Ints, trees: int, seed: int
) -> Floats:
    """Shape (trees, unseen rows), from trees grown on the rows `seen`.

    The unseen rows go down a tree as it grows, so it is never stored, and a branch that none of
    them takes is not grown.
    """
    np.random.seed(seed)  # Numba's own generator, of this thread
    predicted, learning, asked = np.empty((trees, len(y))), seen.copy(), unseen.copy()
    tried = np.arange(min(X.shape[1], _MOST_FEATURES))
    scratch = np.empty((4, len(tried)))
    for tree in range(trees):
        # Each branch is a range of `learning` and a range of `asked`.
        branches = [(0, len(seen), 0, len(unseen))]
        while branches:
            start, stop, first, last = branches.pop()
            if first == last:
                continue
            mean = 0.0
            for at in range(start, stop):
                mean += y[learning[at]] / (stop - start)
            feature, threshold = -1, 0.0
            if stop - start >= _LEAST_SPLIT:
                feature, threshold = _best_split(X, y, mean, learning[start:stop], tried, scratch)
            if feature < 0:
                for at in range(first, last):
                    predicted[tree, asked[at]] = mean
            else:
                middle = _partition(learning, start, stop, X, feature, threshold)
                between = _partition(asked, first, last, X, feature, threshold)
                branches.append((start, middle, first, between))
                branches.append((middle, stop, between, last))
    return predicted[:, unseen]


@njit(cache=True)
def _best_split(
    X: Floats, y: Floats, mean: float, rows: Ints, tried: Ints, scratch: Floats
) -> tuple[int, float]:
    """Of one random threshold a feature, that which most lowers the squared error, or -1."""
    low, cut, lefts, sums = 0, 1, 2, 3
    for k in range(len(tried)):
        if X.shape[1] > len(tried):
            tried[k] = np.random.randint(X.shape[1])
        scratch[low, k] = scratch[cut, k] = X[rows[0], tried[k]]
        scratch[lefts, k] = scratch[sums, k] = 0.0
    for row in rows:
        for k in range(len(tried)):
            value = X[row, np.uint64(tried[k])]
            scratch[low, k] = min(scratch[low, k], value)
            scratch[cut, k] = max(scratch[cut, k], value)
    for k in range(len(tried)):
        scratch[cut, k] -= (scratch[cut, k] - scratch[low, k]) * np.random.random()
    for row in rows:
        centred = y[row] - mean
        for k in range(len(tried)):
            goes_left = np.float64(X[row, np.uint64(tried[k])] <= scratch[cut, k])
            scratch[lefts, k] += goes_left
            scratch[sums, k] += goes_left * centred
    best, best_feature, best_threshold = _NO_GAIN, -1, 0.0
    for k in range(len(tried)):
        sizes = scratch[lefts, k] * (len(rows) - scratch[lefts, k])
        gain = scratch[sums, k] ** 2 / sizes if sizes > 0 else 0.0
        if gain > best * _CLEARLY:
            best, best_feature, best_threshold = gain, tried[k], scratch[cut, k]
    return best_feature, best_threshold


@njit(cache=True, inline="always")
def _partition(rows: Ints, start: int, stop: int, X: Floats, feature: int, threshold: float) -> int:
    """Move a range's rows at or below the threshold to its front, and say where the rest begin."""
    middle = start
    for at in range(start, stop):
        row = rows[at]
        rows[at], rows[middle] = rows[middle], row
        middle += X[row, feature] <= threshold
    return middle

"""Out-of-bag predictions of extremely randomised trees (Geurts, Ernst and Wehenkel).

A bound with its shuffles fits a dozen forests. On a few hundred rows, scikit-learn's would cost
several times the rest of the bound, mostly in importing and in overhead for each tree.
"""

import numpy as np
from numba import njit

from racecourse.bounds.spanning_tree import Floats, Ints

_TREES = 64
#: Each row is out of the bag for one tree in this many.
_FOLDS = 4
_MOST_ROWS = 20_000
_MOST_FEATURES = 32
_LEAST_SPLIT = 4


def out_of_bag(X: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """For each row, the mean prediction of the trees that did not see it."""
    columns, total = np.ascontiguousarray(X.T), np.zeros(len(y))
    folds = min(_FOLDS, len(y))
    for _ in range(_TREES // _FOLDS):
        order = rng.permutation(len(y))
        fold_of = np.arange(len(y)) % folds
        for fold in range(folds):
            seen, unseen = order[fold_of != fold][:_MOST_ROWS], order[fold_of == fold]
            _add_tree(columns, y, seen, unseen, int(rng.integers(2**31)), total)
    return total / (_TREES // _FOLDS)


@njit(cache=True, nogil=True)
def _add_tree(
    columns: Floats, y: Floats, seen: Ints, unseen: Ints, seed: int, total: Floats
) -> None:
    """Grow a tree on `seen`, and add its predictions for `unseen` to `total`.

    The unseen rows go down the tree as it grows, so it is never stored, and a branch that none of
    them takes is not grown.
    """
    np.random.seed(seed)  # Numba's own generator, of this thread
    values = np.empty(len(seen))
    branches = [(seen, unseen)]
    while branches:
        seen, unseen = branches.pop()
        if not len(unseen):
            continue
        targets = y[seen]
        mean = targets.mean()
        feature, threshold = _best_split(columns, seen, targets - mean, values)
        if feature < 0:
            for row in unseen:
                total[row] += mean
        else:
            a = _partition(seen, columns[feature], threshold)
            b = _partition(unseen, columns[feature], threshold)
            branches.append((seen[:a], unseen[:b]))
            branches.append((seen[a:], unseen[b:]))


@njit(cache=True)
def _best_split(columns: Floats, rows: Ints, centred: Floats, values: Floats) -> tuple[int, float]:
    """Of one random threshold a feature, that which most lowers the squared error, or -1."""
    best, best_feature, best_threshold = 0.0, -1, 0.0
    if len(rows) < _LEAST_SPLIT:
        return best_feature, best_threshold
    count = len(columns)
    for tried in range(min(count, _MOST_FEATURES)):
        feature = tried if count <= _MOST_FEATURES else np.random.randint(count)
        least, most = np.inf, -np.inf
        for i, row in enumerate(rows):
            values[i] = columns[feature, row]
            least, most = min(least, values[i]), max(most, values[i])
        threshold = least + (most - least) * np.random.random()
        left, left_sum = 0, 0.0
        for i in range(len(rows)):
            left += values[i] <= threshold
            left_sum += centred[i] * (values[i] <= threshold)
        right = len(rows) - left
        gain = left_sum * left_sum / (left * right) if right else 0.0
        if gain > best:
            best, best_feature, best_threshold = gain, feature, threshold
    return best_feature, best_threshold


@njit(cache=True)
def _partition(rows: Ints, values: Floats, threshold: float) -> int:
    """Move the rows at or below the threshold to the front, and count them."""
    left = 0
    for i, row in enumerate(rows):
        if values[row] <= threshold:
            rows[i], rows[left] = rows[left], row
            left += 1
    return left

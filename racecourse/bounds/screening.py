"""The few features that clearly matter to a target, among others that would blur a model."""

from itertools import combinations

import numpy as np

from racecourse.bounds.spanning_tree import Floats, Ints

#: The most features of a set, as kernels and trees lose their way among more.
_FEW_FEATURES = 5
#: The squared z that a feature needs to join the set: lax, as one too many costs little.
_WORTH_A_LOOK = 3.0
#: How far the best squared z must pass chance's best, so that noise seldom gives a set.
_BEYOND_CHANCE = 6.0
#: Pairs and triples are sought among so many features, and on so many rows.
_MOST_SEARCHED, _MOST_ROWS = 12, 2_000
#: By the number of features: how many ranges each is cut into, for a grid of some 20 cells.
_RANGES = {2: 5, 3: 3}


def telling_sets(X: Floats, y: Floats, linear: Floats) -> list[Ints]:
    """Sets of features that `y` clearly depends on. `linear` is its linear fit."""
    centred, rest = y - y.mean(), y - linear
    alone = (centred @ X) ** 2 / np.maximum(centred**2 @ X**2, 1e-12)
    paired = (X.T * rest @ X) ** 2 / np.maximum((X**2).T * rest**2 @ X**2, 1e-12)
    # These are squared z values, and the largest of k such is about 2 log k by chance.
    chance = 2 * np.log(X.shape[1])
    scores = np.maximum(alone, paired.max(axis=1) - chance)
    order = np.argsort(-scores.round(6), kind="stable")
    few = np.sort(order[scores[order] > _WORTH_A_LOOK][:_FEW_FEATURES])
    sets = [few] if len(few) > 1 and scores.max() > chance + _BEYOND_CHANCE else []
    searched, step = np.sort(order[:_MOST_SEARCHED]), -(-len(y) // _MOST_ROWS)
    together = searched[_acting_together(X[::step, searched], rest[::step])]
    return sets + [together] * (len(together) > 0 and set(together) != set(few if sets else ()))


def _acting_together(X: Floats, rest: Floats) -> Ints:
    """The two or three features over whose grid `rest` varies most clearly, if there are any."""
    rest, best, found = (rest - rest.mean()) / (rest.std() or 1.0), _BEYOND_CHANCE, []
    for size, ranges in _RANGES.items():
        cuts = np.quantile(X, np.arange(1, ranges) / ranges, axis=0, method="lower")
        places = (cuts[:, :, None] < X.T).sum(axis=0)
        sets = [list(each) for each in combinations(range(X.shape[1]), size)]
        for features in sets:
            cells = ranges ** np.arange(size) @ places[features]
            counts = np.bincount(cells)
            spread = (np.bincount(cells, rest) ** 2 / np.maximum(counts, 1)).sum()
            # Fisher's normal approximation to chi-squared.
            z = max(0.0, (2 * spread) ** 0.5 - (2 * np.count_nonzero(counts)) ** 0.5)
            if (score := z**2 - 2 * np.log(len(sets))) > best * (1 + 1e-9):
                best, found = score, features
    return np.array(found, np.int64)

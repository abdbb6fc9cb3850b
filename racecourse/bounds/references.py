"""The reference models, whose errors the adaptive link starts from.

They predict rows that they did not see: a model that memorised the rows would leave no error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from racecourse.bounds.jumps import JumpFinder, across_plane
from racecourse.bounds.ridge import Ridge, RidgeFit, additive_design, kernel_design
from racecourse.bounds.screening import telling_sets
from racecourse.bounds.spanning_tree import Floats, Ints
from racecourse.bounds.trees import tree_predictions

#: Each round parts the rows into folds anew, and grows so many trees of each kind for each fold.
_ROUNDS, _FOLDS, _TREES = 2, 4, 8
_MOST_TREE_ROWS = 20_000
#: The most centres of a kernel. Time grows as their square.
_CENTRES = 256
#: A skewed target's logarithm starts at least this share of its range below its least value.
_LOG_MARGIN = 0.02
#: Strict, since a false signal sends users after an improvement that cannot be had.
_SIGNAL_Z = 4.5

#: A target on another scale, and the way back.
_Scale = tuple[Floats, Callable[[Floats], Floats]]


@dataclass(frozen=True, eq=False)
class ReferencePredictions:
    """The arrays have the shape (models, rows)."""

    #: Ridge regression of the target and of its logarithm: linear, and then with curves.
    linear: Floats
    curved: Floats
    #: Trees, and ridge regression of the target's ranks, which can follow a jump.
    sharp: Floats
    #: Their jumps or features are chosen with all rows in view, which flatters their errors.
    in_view: Floats
    #: The rows that the models had, and the numbers that a linear one must learn from them.
    learned_from: int
    coefficients: int

    @property
    def out_of_sample(self) -> Floats:
        return np.vstack([self.linear, self.curved, self.sharp])

    def take(self, rows: Ints) -> ReferencePredictions:
        groups = (each[:, rows] for each in (self.linear, self.curved, self.sharp, self.in_view))
        linear, curved, sharp, in_view = groups
        return replace(self, linear=linear, curved=curved, sharp=sharp, in_view=in_view)


class References:
    """The reference models of one feature matrix, ready for the target and its shuffles."""

    def __init__(self, X: Floats, seed: int, centres: int = _CENTRES) -> None:
        self._X, self._seed = X, seed
        self._linear = Ridge.on(X)
        self._kernel = Ridge.on(kernel_design(X, centres, np.random.default_rng(seed)))
        self._ridges = self._linear, self._kernel, Ridge.on(additive_design(X))
        self._jumps = JumpFinder(X, self._linear.basis)

    def predict(self, y: Floats, *, shuffled: bool = False) -> ReferencePredictions:
        """`y` should have a spread near 1. Trees would find nothing in a `shuffled` one."""
        fits = [ridge.fit(y) for ridge in self._ridges]
        plain = [fit.left_out for fit in fits]
        logged, ranked = (
            [back(ridge.fit(rescaled).left_out) for ridge in self._ridges]
            for rescaled, back in (_logarithm(y), _normal_scores(y))
        )
        sets = telling_sets(self._X, y, fits[0].fitted)
        groups = (
            [plain[0], logged[0]],
            [*plain[1:], *logged[1:]],
            [*ranked, *([] if shuffled else self._trees(y, fits, _ROUNDS))],
            [self._with_jumps(y), *(each for few in sets for each in self._closer_look(y, few))],
        )
        linear, curved, sharp, in_view = (np.clip(each, y.min(), y.max()) for each in groups)
        coefficients = self._linear.basis.shape[1] + 1
        return ReferencePredictions(linear, curved, sharp, in_view, len(y), coefficients)

    def _with_jumps(self, y: Floats) -> Floats:
        jumps = self._jumps.find(y)
        return jumps + self._kernel.fit(y - jumps).left_out

    def _closer_look(self, y: Floats, features: Ints) -> list[Floats]:
        """Models of a few features that clearly matter, which the others no longer blur."""
        X = self._X[:, features]
        few = References(np.column_stack([X, across_plane(X, y)]), self._seed, _CENTRES // 2)
        fits = [ridge.fit(y) for ridge in few._ridges]
        return [fits[1].left_out, few._with_jumps(y), *few._trees(y, fits, rounds=1)]

    def _trees(self, y: Floats, fits: list[RidgeFit], rounds: int) -> list[Floats]:
        """The means and medians of two forests: of the target, and of the best ridge's residuals.

        The trees may also split on the linear and the kernel fit. So one split can follow a
        slanted or curved boundary, which those fits find but blur.
        """
        rng, rows = np.random.default_rng(self._seed), len(y)
        best = min(range(len(fits)), key=lambda k: np.abs(fits[k].left_out - y).sum())
        X = np.hstack([np.zeros((rows, 2)), self._X])
        forests = np.empty((2, rounds, _TREES, rows))
        for round_ in range(rounds):
            order, fold_of = rng.permutation(rows), np.arange(rows) % _FOLDS
            for fold in range(min(_FOLDS, rows)):
                seen, unseen = order[fold_of != fold][:_MOST_TREE_ROWS], order[fold_of == fold]
                smooth = {k: fits[k].without(unseen) for k in {0, 1, best}}
                # Rounded, so that rows with equal fits stay equal on any processor.
                X[:, 0], X[:, 1] = smooth[0].round(6), smooth[1].round(6)
                for forest, start in zip(forests, (np.zeros(rows), smooth[best]), strict=True):
                    seed = int(rng.integers(2**31))
                    found = tree_predictions(X, y - start, seen, unseen, _TREES, seed)
                    forest[round_][:, unseen] = start[unseen] + found
        return [*forests.mean(axis=(1, 2)), *np.median(forests, axis=(1, 2))]


def _logarithm(y: Floats) -> _Scale:
    """The shifted logarithm that makes the target's two tails equally long, as far as one can."""
    low, middle, high = np.quantile(y, [0.05, 0.5, 0.95])
    skew = low + high - 2 * middle
    if abs(skew) <= 1e-6 * (high - low):
        return y, lambda values: values
    sign = np.sign(skew)
    even = sign * (low * high - middle**2) / skew
    origin = min(even, (sign * y).min() - _LOG_MARGIN * (high - low))
    logs = np.log(np.maximum(sign * y - origin, 1e-12))
    return logs, lambda values: sign * (np.exp(np.minimum(values, logs.max())) + origin)


def _normal_scores(y: Floats) -> _Scale:
    """A scale on which outliers, and a heap of zeros, do not pull a fit away from the median."""
    levels, level_of, counts = np.unique(y, return_inverse=True, return_counts=True)
    scores = ndtri((counts.cumsum() - (counts - 1) / 2) / (len(y) + 1))
    return scores[level_of], lambda values: np.interp(values, scores, levels)


def predicts(references: Floats, y: Floats) -> bool:
    """Whether some reference's ranks follow the target's, far beyond what chance could give.

    Each pair of rows enters an out-of-sample correlation twice, since each helps to predict the
    other. That doubles the usual variance of Fisher's z.
    """
    ranks = pd.DataFrame(np.vstack([y, references]).T).rank().to_numpy()
    centred = ranks - ranks.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    correlations = centred[:, 0] @ centred[:, 1:] / np.maximum(norms[0] * norms[1:], 1e-12)
    return len(y) > 3 and bool(correlations.max() > np.tanh(_SIGNAL_Z * (2 / (len(y) - 3)) ** 0.5))

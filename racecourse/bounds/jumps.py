"""Jumps of the target at a threshold of one feature, which smooth models blur."""

import numpy as np

from racecourse.bounds.spanning_tree import Floats

_MOST_JUMPS = 24


class JumpFinder:
    """Forward selection of step functions 1(xⱼ ≤ t) beside a linear model.

    `linear` is an orthonormal basis of the centred columns of `X`.
    """

    def __init__(self, X: Floats, linear: Floats) -> None:
        self._linear = linear
        self._orders = np.argsort(X.T, axis=1, kind="stable")
        ordered = np.take_along_axis(X.T, self._orders, axis=1)
        # The squared length of each step, once the mean and its own feature are taken out of it.
        rows = len(X)
        below = np.arange(1, rows)
        lengths = below * (rows - below) / rows - ordered.cumsum(axis=1)[:, :-1] ** 2 / (rows - 1)
        usable = (np.diff(ordered, axis=1) > 0) & (lengths > 1e-6)
        self._weights = np.where(usable, 1 / np.maximum(lengths, 1e-6), 0.0)
        # The best of k steps gains about 2 log k noise variances by chance.
        self._threshold = 2 * np.log(max(1, int(usable.sum()))) + 6

    def find(self, y: Floats) -> Floats:
        """The part of `y` that clear jumps account for; zeros if there are none."""
        target = self._beyond_linear(y)
        residuals, jumps = target, np.zeros(len(y))
        steps, reduced = np.empty((len(y), 0)), np.empty((len(y), 0))
        freedom = len(y) - 1 - self._linear.shape[1]
        for found in range(min(_MOST_JUMPS, freedom - 1)):
            gains = residuals[self._orders].cumsum(axis=1)[:, :-1] ** 2 * self._weights
            noise = max(residuals @ residuals / (freedom - found), 1e-18)
            if gains.max() < self._threshold * noise:
                break
            feature, place = np.unravel_index(gains.argmax(), gains.shape)
            step = np.zeros(len(y))
            step[self._orders[feature, : place + 1]] = 1
            steps = np.column_stack([steps, step])
            reduced = np.column_stack([reduced, self._beyond_linear(step)])
            heights = np.linalg.lstsq(reduced, target)[0]
            residuals, jumps = target - reduced @ heights, steps @ heights
        return jumps

    def _beyond_linear(self, values: Floats) -> Floats:
        centred = values - values.mean()
        return np.asarray(centred - self._linear @ (centred @ self._linear))

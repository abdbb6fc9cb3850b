"""Jumps of the target, which smooth models blur: at a feature's threshold, or across a plane."""

import numpy as np

from racecourse.bounds.spanning_tree import Floats

_MOST_JUMPS = 24
#: A plane is fitted to ever steeper ramps, per SD, since a step gives no gradient to follow.
_STEEPNESS = np.repeat([1.0, 2.0, 4.0, 8.0, 16.0], 3)


def across_plane(X: Floats, y: Floats) -> Floats:
    """Each row's place, in SDs, along the direction in which `y` jumps most beside its trend.

    Gauss–Newton steps fit a linear model plus a ramp, from the least-squares direction.
    """
    linear = np.column_stack([np.ones(len(y)), X])
    plane = np.linalg.lstsq(linear, y - y.mean())[0]
    for steepness in _STEEPNESS:
        plane /= (linear @ plane).std() or 1.0
        ramp = np.tanh(steepness * (linear @ plane))
        gradient = linear * (steepness * (1 - ramp**2))[:, None]
        height = np.linalg.lstsq(np.column_stack([ramp, linear]), y)[0][0]
        step = np.linalg.lstsq(np.hstack([gradient, linear]), y - height * ramp)[0][: len(plane)]
        # No step may move the plane by more than the ramp's width.
        plane += np.sign(height) * step / max(abs(height), steepness * np.linalg.norm(step), 1e-12)
    places = X @ plane[1:]
    return np.asarray(places / (places.std(ddof=1) or 1.0))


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

"""The columns on which the smooth learners are linear. Each class is learned from training rows."""

import numpy as np
import pandas as pd
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import cholesky, solve_triangular

from racecourse.data.encoding import Encoding
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.penalised import NO_WHITENING, principal_axes
from racecourse.strategies.learners.problem import Problem

#: A feature's curve is made of up to so many cosines of its rank, fewer in a wide table.
_MOST_WAVES, _WAVES_IN_ALL = 7, 400
_QUANTILES = np.linspace(0, 1, 33)
#: A feature that is more skewed to the right than this comes with its logarithm too.
_SKEWED = 1.0
#: A straight line is followed for this share of a feature's range beyond the training rows'.
_REACH = 0.5
#: The least relevance, as a share of the greatest, so that a feature can still act with others.
_LEAST_RELEVANCE = 0.1
#: Shares of the largest effect that shuffled residuals have. Where no feature has more, all come
#: out about equally relevant.
_NOISE_TAKEN_OFF, _NOISE_GIVEN_TO_ALL = 0.7, 0.2
#: The kernel's distances have this spread, and the additive columns this size beside it.
_SPREAD, _ADDITIVE_SIZE = 0.7, 0.2
#: The kernel is worked out from the distances to so many training rows (Nyström's method).
_LANDMARKS, _ROUGH_LANDMARKS = 700, 100


class Basis:
    #: The penalty is on the columns as they are once this has multiplied the first of them.
    whitening = NO_WHITENING

    def __call__(self, X: pd.DataFrame) -> Floats:
        raise NotImplementedError


class Standardised(Basis):
    """Encoded features. One with two values gets a range of 2, so no rare level is inflated."""

    def __init__(self, X: pd.DataFrame) -> None:
        self._encoding = Encoding.learn(X)
        matrix = self._encoding.apply(X)
        low, high = matrix.min(axis=0), matrix.max(axis=0)
        self.is_graded = ~((matrix == low) | (matrix == high)).all(axis=0)
        self.centres = matrix.mean(axis=0)
        spreads = np.where(self.is_graded, matrix.std(axis=0), (high - low) / 2)
        self.spreads = np.where(high > low, spreads, np.inf)
        #: Where 0 lies on the new scale, for the features that are never below it.
        self.zeros = np.where(low >= 0, -self.centres / self.spreads, np.nan)

    def __call__(self, X: pd.DataFrame) -> Floats:
        return np.asarray((self._encoding.apply(X) - self.centres) / self.spreads)


class Additive(Basis):
    """A line and a curve for each feature, penalised less the more the feature seems to matter."""

    def __init__(self, problem: Problem) -> None:
        self.standardised = Standardised(problem.X)
        values = self.standardised(problem.X)
        self.graded = np.flatnonzero(self.standardised.is_graded)
        self._low, self._high = values.min(axis=0), values.max(axis=0)
        self._knots = [_knots(values[:, column]) for column in self.graded]
        self._waves = np.arange(1, min(_MOST_WAVES, _WAVES_IN_ALL // max(len(self.graded), 1)) + 1)
        zeros = self.standardised.zeros
        is_skewed = self.standardised.is_graded & (np.mean(values**3, axis=0) > _SKEWED)
        self._logged = np.flatnonzero(is_skewed & np.isfinite(zeros))
        self._bends = np.array([_bend(values[:, j] - zeros[j]) for j in self._logged])
        self._log_spreads = np.ones(len(self._logged))
        self._log_spreads = self._logarithms(values).std(axis=0)
        #: The feature of each column.
        self._owners = np.concatenate(
            [np.arange(values.shape[1]), self._logged, np.repeat(self.graded, len(self._waves))]
        )
        self.relevance = np.ones(values.shape[1])
        self.relevance = self._relevance(problem, self.columns(values), values.std(axis=0))

    def __call__(self, X: pd.DataFrame) -> Floats:
        return self.columns(self.standardised(X))

    def columns(self, values: Floats) -> Floats:
        reach = _REACH * (self._high - self._low)
        lines = values.clip(self._low - reach, self._high + reach)
        cosines = chebvander(np.cos(np.pi * self.ranks(values)), len(self._waves))[..., 1:]
        waves = (cosines / self._waves**1.3).reshape(len(values), -1)
        columns = np.hstack([lines, self._logarithms(lines), waves])
        return np.asarray(columns * np.sqrt(self.relevance)[self._owners])

    def ranks(self, values: Floats) -> Floats:
        """Each graded feature's rank among the training rows, from 0 to 1."""
        pairs = zip(self.graded, self._knots, strict=True)
        ranks = [np.interp(values[:, column], *knots) for column, knots in pairs]
        return np.reshape(ranks, (len(ranks), len(values))).T

    def _logarithms(self, values: Floats) -> Floats:
        sizes = values[:, self._logged] - self.standardised.zeros[self._logged]
        return np.asarray(np.arcsinh(sizes / self._bends) / self._log_spreads)

    def _relevance(self, problem: Problem, columns: Floats, spreads: Floats) -> Floats:
        """How far each feature moves a well-penalised least-squares fit, beyond what noise would.

        It is learned from all rows, so a feature that stood out by chance would flatter every fold.
        """
        centred, target = columns - columns.mean(axis=0), problem.columns.clip(-5, 5)
        squares, axes = principal_axes(centred)
        damped = squares + 0.05 * len(centred) + 10
        owned = [np.flatnonzero(self._owners == feature) for feature in range(len(spreads))]
        grams = [centred[:, own].T @ centred[:, own] for own in owned]

        def fit(target: Floats) -> Floats:
            return np.asarray(axes @ (axes.T @ (centred.T @ target) / damped[:, None]))

        def effects(coefficients: Floats) -> Floats:
            parts = zip(grams, (coefficients[own] for own in owned), strict=True)
            sizes = np.array([np.vdot(part, gram @ part) for gram, part in parts])
            return np.asarray(sizes / spreads.clip(1e-9) ** 2)

        coefficients, rng = fit(target), np.random.default_rng(problem.seed)
        residuals = target - target.mean(axis=0) - centred @ coefficients
        residuals /= 1 - (squares / damped).sum() / len(centred)
        noise = np.median([effects(fit(rng.permutation(residuals))).max() for _ in range(5)])
        beyond = (effects(coefficients) - _NOISE_TAKEN_OFF * noise).clip(0)
        real = np.sqrt(beyond) + _NOISE_GIVEN_TO_ALL * np.sqrt(noise)
        return np.asarray(real / (real.max() or 1) + _LEAST_RELEVANCE)


class Kernel(Basis):
    """A Matérn kernel, in whose distance relevant features count more, and the additive columns."""

    def __init__(self, problem: Problem) -> None:
        self._additive = Additive(problem)
        self._stretch = self._additive.relevance**0.7
        points = self._points(self._additive.standardised(problem.X))
        unit = _SPREAD / (np.sqrt(points.var(axis=0).sum()) or 1)
        self._stretch = self._stretch * unit
        most = _ROUGH_LANDMARKS if problem.is_rough else _LANDMARKS
        drawn = np.random.default_rng(problem.seed).permutation(len(points))[:most]
        self._landmarks = np.unique(points[drawn] * unit, axis=0)
        size = len(self._landmarks)
        root = cholesky(self._closeness(self._landmarks) + 1e-4 * np.eye(size), lower=True)
        self.whitening = solve_triangular(root, np.eye(size), lower=True).T
        self._share = _ADDITIVE_SIZE * unit

    def __call__(self, X: pd.DataFrame) -> Floats:
        values = self._additive.standardised(X)
        near = self._closeness(self._points(values))
        return np.hstack([near, self._share * self._additive.columns(values)])

    def _points(self, values: Floats) -> Floats:
        """A graded feature is a mix of its value and its rank, so that no outlier rules."""
        points, graded = values / 2, self._additive.graded
        ranks = (self._additive.ranks(values) - 0.5) * 12**0.5
        points[:, graded] = (values[:, graded].clip(-3, 3) + ranks) / 2
        return np.asarray(points * self._stretch)

    def _closeness(self, points: Floats) -> Floats:
        landmarks = self._landmarks
        # In place, since the time goes to fetching memory.
        distances = points @ (-2 * landmarks.T)
        distances += (points**2).sum(axis=1)[:, None]
        distances += (landmarks**2).sum(axis=1)
        np.sqrt(distances.clip(0, out=distances), out=distances)
        closeness: Floats = np.exp(-distances)
        closeness *= np.add(distances, 1, out=distances)
        return closeness


def _knots(values: Floats) -> tuple[Floats, Floats]:
    """Distinct quantiles of a feature, and the mean rank of each."""
    knots, places = np.unique(np.quantile(values, _QUANTILES), return_inverse=True)
    return knots, np.bincount(places, _QUANTILES) / np.bincount(places)


def _bend(sizes: Floats) -> float:
    """Below this size a logarithm turns into a line, so that it can take 0."""
    above = sizes[sizes > 1e-9]
    return float(np.median(above)) * (0.02 if len(above) == len(sizes) else 0.3)

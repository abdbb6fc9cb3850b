"""A linear model with a ridge penalty, whose strength the inner folds choose.

The fit of each fold and the fit to all rows are one optimisation, so that a step of them all is
two matrix products. It runs on the columns' principal axes, where it needs few steps. Arrays of
scores have the shape (fits, outputs, rows), and two classes have one output.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.problem import Problem

#: Penalties fall by this ratio, until the held-out loss no longer falls by this share.
_RATIO, _LEAST_GAIN, _MOST_PENALTIES = 4.0, 3e-4, 12
#: Absolute error is rounded off within this share of the mean residual, so that it has a slope.
_ROUNDING = 0.7
#: A target with over this share of its rows at an extreme, such as 0, is taken to be cut off there.
_PILED = 0.02
NO_WHITENING = np.eye(0)


@dataclass(frozen=True)
class Link:
    """From scores to predictions."""

    classes: int
    #: Where a numeric target is cut off.
    limits: tuple[float, float]

    @classmethod
    def of(cls, problem: Problem) -> Self:
        y = problem.y

        def is_piled(rows: Indices) -> bool:
            # In a series, one stay at an extreme may be only a step of a trend.
            recurs = not problem.is_ordered or np.ptp(rows) > len(y) / 2
            return len(rows) > max(_PILED * len(y), 4) and bool(recurs)

        low, high = (is_piled(np.flatnonzero(y == end)) for end in (y.min(), y.max()))
        limits = float(y.min()) if low else -np.inf, float(y.max()) if high else np.inf
        return cls(problem.classes, limits)

    def __call__(self, scores: Floats) -> Floats:
        if self.classes == 2:
            return np.concatenate([expit(-scores), expit(scores)], axis=-2)
        return softmax(scores, axis=-2) if self.classes else scores.clip(*self.limits)


@dataclass(frozen=True, eq=False)
class Linear:
    #: With shape (columns, outputs).
    coefficients: Floats
    intercepts: Floats
    link: Link

    def __call__(self, columns: Floats) -> Floats:
        return self.link((columns @ self.coefficients + self.intercepts).T).T


def principal_axes(centred: Floats, whitening: Floats = NO_WHITENING) -> tuple[Floats, Floats]:
    """The sum of squares along each axis that has any, and the axes as columns.

    They are those of the columns after `whitening` has multiplied the first of them. On a long
    table that product would cost more than all the rest, so it is taken of small matrices instead.
    """
    size, is_wide = len(whitening), centred.shape[1] > len(centred)

    def whitened(matrix: Floats) -> Floats:
        return np.hstack([matrix[:, :size] @ whitening, matrix[:, size:]])

    if is_wide:
        rows = whitened(centred)
        squares, axes = np.linalg.eigh(rows @ rows.T)
    else:
        squares, axes = np.linalg.eigh(whitened(whitened(centred.T @ centred).T))
    kept = squares > max(1e-9 * squares[-1], 1e-12)
    squares, axes = squares[kept], axes[:, kept]
    axes = rows.T @ axes / np.sqrt(squares) if is_wide else axes
    return squares, np.vstack([whitening @ axes[:size], axes[size:]])


def fit(
    problem: Problem, columns: Floats, whitening: Floats, penalty: float | None
) -> tuple[Floats, Linear]:
    """The out-of-fold predictions, and the model of all rows. Give `penalty` to have no choice."""
    centres = problem.weights @ columns / problem.weights.sum()
    centred = columns - centres
    squares, axes = principal_axes(centred * np.sqrt(problem.weights)[:, None], whitening)
    fits = _Fits(problem, axes.T @ centred.T, squares)
    if penalty is None:
        out_of_fold, best = _along_the_path(fits, problem, squares.max(initial=1.0))
    else:
        for _ in range(_MOST_PENALTIES):
            fits.improve(penalty, tolerance=0)
        out_of_fold, best = fits.out_of_fold(), fits.coefficients[-1]
    coefficients = axes @ best[:, 1:].T
    return out_of_fold, Linear(coefficients, best[:, 0] - centres @ coefficients, fits.link)


def _along_the_path(fits: _Fits, problem: Problem, largest: float) -> tuple[Floats, Floats]:
    """Each fit starts from that of the stronger penalty before it."""
    # Log loss is curved at most a quarter as much as squared error.
    penalties = largest * (0.4 if problem.classes else 2) / _RATIO ** np.arange(_MOST_PENALTIES)
    least, misses, best = np.inf, 0, (fits.out_of_fold(), fits.coefficients[-1])
    for penalty in penalties:
        fits.improve(penalty)
        loss = problem.loss(out_of_fold := fits.out_of_fold())
        if loss < least * (1 - _LEAST_GAIN):
            least, misses, best = loss, 0, (out_of_fold, fits.coefficients[-1])
        elif (misses := misses + 1) == 2:
            break
    return best


class _Fits:
    """A fit for each fold, and last the fit to all rows."""

    def __init__(self, problem: Problem, rotated: Floats, squares: Floats) -> None:
        rows, outputs = len(problem.y), problem.classes if problem.classes > 2 else 1
        self._problem, self.link = problem, Link.of(problem)
        self._columns = np.vstack([np.ones(rows), rotated])
        self._squares = np.append(rows, squares)
        self._target = problem.columns.T[-outputs:].copy()
        self._weights = np.zeros((len(problem.folds) + 1, 1, rows))
        for place, fitted in enumerate([*(fitted for fitted, _ in problem.folds), np.arange(rows)]):
            self._weights[place, 0, fitted] = problem.weights[fitted]
        self.coefficients = np.zeros((len(self._weights), outputs, len(self._squares)))
        start = np.log(problem.average.clip(1e-9)) if problem.classes else problem.average
        self.coefficients[..., 0] = start[1] - start[0] if problem.classes == 2 else start

    def out_of_fold(self) -> Floats:
        scores = self._scores(self.coefficients)
        folds = enumerate(self._problem.folds)
        return np.concatenate([self.link(scores[place][:, held]).T for place, (_, held) in folds])

    def improve(self, penalty: float, tolerance: float = 2e-4) -> None:
        start, penalties = self.coefficients, np.full(len(self._squares), penalty)
        # All but free: it only has to stay finite for a class that a fold lacks.
        penalties[0] = 1e-6
        rounding, curvature = self._shape()
        steps = (curvature * self._squares + penalties) ** -0.5

        def objective(move: Floats) -> tuple[float, Floats]:
            coefficients = start + move.reshape(start.shape) * steps
            losses, slopes = self._losses(self._scores(coefficients), rounding)
            pulls = (slopes * self._weights).reshape(-1, slopes.shape[-1]) @ self._columns.T
            total = (losses * self._weights).sum()
            gradient = (pulls.reshape(start.shape) + penalties * coefficients) * steps
            return total + (penalties * coefficients**2).sum() / 2, gradient.ravel()

        options: Any = {"maxiter": 15, "ftol": tolerance, "gtol": 0, "maxcor": 6}
        found = minimize(
            objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
        )
        self.coefficients = start + found.x.reshape(start.shape) * steps

    def _scores(self, coefficients: Floats) -> Floats:
        flat = coefficients.reshape(-1, len(self._columns))
        return np.reshape(flat @ self._columns, (*coefficients.shape[:2], -1))

    def _shape(self) -> tuple[float, float]:
        """The rounding of absolute error, and the loss's mean curvature, at the present fit."""
        predicted, classes = self.link(self._scores(self.coefficients[-1:])), self.link.classes
        if classes:
            return 0.0, float(np.mean(predicted * (1 - predicted))) + 1e-4
        if not self._problem.is_absolute:
            return np.inf, 1.0
        sizes = np.abs(predicted - self._target)
        rounding = _ROUNDING * float(sizes.mean()) + 1e-6
        return rounding, float(np.mean((1 + (sizes / rounding) ** 2) ** -1.5))

    def _losses(self, scores: Floats, rounding: float) -> tuple[Floats, Floats]:
        """Each row's loss, and its slope in each score."""
        target = self._target
        if self.link.classes == 2:
            odds = np.exp(-np.abs(scores))
            losses = np.log1p(odds) + np.maximum(scores, 0) - scores * target
            return losses, np.where(scores > 0, 1, odds) / (1 + odds) - target
        if self.link.classes:
            scores = scores - scores.max(axis=1, keepdims=True)
            totals = (odds := np.exp(scores)).sum(axis=1, keepdims=True)
            losses = np.log(totals) - (scores * target).sum(axis=1, keepdims=True)
            return losses, odds / totals - target
        # A score past the limit at which a row sits is no error.
        low, high = (target == limit for limit in self.link.limits)
        errors = scores - target
        errors[(low & (errors < 0)) | (high & (errors > 0))] = 0
        stretch = np.sqrt(1 + (errors / rounding) ** 2)
        return errors**2 / (1 + stretch), errors / stretch

"""Weights for a blend's members, learned from their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from racecourse.metrics.metric import Floats, Metric, Predictions

#: Weights of numbers are found by so many greedy picks, and so are multiples of a twentieth.
_PICKS = 20
#: Weights of classes are held toward each other, and their sum toward 1, as by so many rows.
_EVENNESS, _TEMPER = 5.0, 1.0
#: No member can rule a class out by itself.
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class Mix:
    """A weighted mean of numbers, or of the logarithms of probabilities."""

    weights: Floats

    @classmethod
    def learn(
        cls, out_of_fold: Sequence[Floats], y: Floats, weights: Floats | None, metric: Metric
    ) -> Self:
        """`y` and `weights` are those of the held-out rows. Classes minimise log loss."""
        answers = np.array(out_of_fold)
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        if answers.ndim == 2:
            return cls(_picked(answers, y, weights, metric))
        return cls(_pooled(_logarithms(answers), y, weights))

    def __call__(self, predictions: Sequence[Floats]) -> Floats:
        answers = np.array(predictions)
        if answers.ndim == 2:
            return np.asarray(self.weights @ answers)
        return np.asarray(softmax(np.tensordot(self.weights, _logarithms(answers), 1), axis=1))


def _picked(answers: Floats, y: Floats, weights: Floats, metric: Metric) -> Floats:
    """Caruana's selection: add the member that helps most, again and again."""
    counts = np.zeros(len(answers))
    for picks in range(1, _PICKS + 1):
        tries = (counts @ answers + answers) / picks
        counts[np.argmin([metric.value(y, Predictions(each), weights) for each in tries])] += 1
    return counts / _PICKS


def _pooled(logarithms: Floats, y: Floats, weights: Floats) -> Floats:
    """The weights need not sum to 1, so that they also calibrate."""
    actual = np.eye(logarithms.shape[2])[y.astype(np.int64)]

    def objective(shares: Floats) -> tuple[float, Floats]:
        pooled = log_softmax(np.tensordot(shares, logarithms, 1), axis=1)
        spread, excess = shares - shares.mean(), shares.sum() - 1
        loss = -weights @ (pooled * actual).sum(axis=1)
        slopes = np.tensordot(logarithms, weights[:, None] * (np.exp(pooled) - actual), 2)
        return (
            float(loss + _EVENNESS * spread @ spread + _TEMPER * excess**2),
            slopes + 2 * (_EVENNESS * spread + _TEMPER * excess),
        )

    members = len(logarithms)
    start, bounds = np.full(members, 1 / members), [(0, None)] * members
    return np.asarray(minimize(objective, start, jac=True, bounds=bounds).x)


def _logarithms(probabilities: Floats) -> Floats:
    return np.log(probabilities.clip(_LEAST_PROBABILITY))

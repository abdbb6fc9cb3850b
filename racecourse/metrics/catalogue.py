"""The built-in metrics. Each is a formula and one entry at the end of this file."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .metric import Floats, Guess, Metric

if TYPE_CHECKING:
    from .metric import Weights

#: scikit-learn's floor on a probability, at which a sure and wrong answer has a log loss of 36.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_JUST_UNDER_AND_OVER = np.array([1 - 1e-12, 1 + 1e-12])


def weighted(losses: Floats, weights: Weights) -> Floats:
    """Terms for a weighted mean, in which a row moves the mean as far as its weight lets it."""
    if weights is None:
        return losses
    level = mean(losses, weights)
    return np.asarray(level + weights / weights.mean() * (losses - level))


def rooted(terms: Floats) -> Floats:
    """Terms for the square root of a mean, by the tangent at that mean."""
    root = mean(terms, None) ** 0.5
    return np.asarray((root + terms / root) / 2) if root else terms


def mean(values: Floats, weights: Weights) -> float:
    if weights is None:
        return float(values.sum()) / len(values)
    return float((values * weights).sum() / weights.sum())


def median(values: Floats, weights: Weights) -> float:
    """The value with half the weight on each side, or the midpoint of two that have."""
    if weights is None:
        ordered = np.sort(values)
        return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
    order = values.argsort()
    below = weights[order].cumsum()
    # Sums that differ only by rounding are equal.
    low, high = order[below.searchsorted(below[-1] / 2 * _JUST_UNDER_AND_OVER)]
    return float(values[low] + values[high]) / 2


def _absolute(actual: Floats, predicted: Floats, weights: Weights) -> Floats:
    return weighted(np.abs(actual - predicted), weights)


def _squared(actual: Floats, predicted: Floats, weights: Weights) -> Floats:
    return weighted((actual - predicted) ** 2, weights)


def _root_squared(actual: Floats, predicted: Floats, weights: Weights) -> Floats:
    return rooted(_squared(actual, predicted, weights))


def _relative(actual: Floats, predicted: Floats, weights: Weights) -> Floats:
    return weighted(np.abs((actual - predicted) / actual), weights)


def _root_squared_log(actual: Floats, predicted: Floats, weights: Weights) -> Floats:
    return _root_squared(np.log1p(actual), np.log1p(np.maximum(predicted, 0)), weights)


def _explained(actual: Floats, predicted: Floats, weights: Weights) -> float:
    centred = actual - actual[0]
    variance = mean((centred - mean(centred, weights)) ** 2, weights)
    if variance <= (1e-15 * actual[0]) ** 2:
        return np.nan  # no spread but rounding error
    return 1 - mean((actual - predicted) ** 2, weights) / variance


def _of_actual_class(actual: Floats, probabilities: Floats) -> Floats:
    return np.asarray(probabilities[np.arange(len(actual)), actual.astype(np.int64)])


def _log_loss(actual: Floats, probabilities: Floats, weights: Weights) -> Floats:
    given = _of_actual_class(actual, probabilities)
    return weighted(-np.log(given.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)), weights)


def _brier(actual: Floats, probabilities: Floats, weights: Weights) -> Floats:
    """Summed over the classes, but for two, of which one says all."""
    classes = probabilities.shape[1]
    squares = ((probabilities - (actual[:, None] == np.arange(classes))) ** 2).sum(axis=1)
    return weighted(squares / 2 if classes == 2 else squares, weights)


def _correct(actual: Floats, predicted: Floats, weights: Weights) -> Floats:
    return weighted((actual == predicted).astype(np.float64), weights)


def _balanced(actual: Floats, predicted: Floats, weights: Weights) -> Floats:
    """The mean recall of the classes that occur."""
    weights = np.ones(len(actual)) if weights is None else weights
    codes, hits = actual.astype(np.int64), actual == predicted
    totals = np.bincount(codes, weights)
    occur, totals = totals > 0, np.where(totals > 0, totals, 1)
    recalls = np.bincount(codes, weights * hits) / totals
    pulls = weights / totals[codes] * (hits - recalls[codes]) * len(actual) / occur.sum()
    return np.asarray(recalls[occur].mean() + pulls)


def _auc(actual: Floats, probabilities: Floats, weights: Weights) -> Floats:
    """The mean AUC of each class that occurs against the rest."""
    weights = np.ones(len(actual)) if weights is None else weights
    occur = np.flatnonzero(np.bincount(actual.astype(np.int64), weights))
    if len(occur) < 2:
        return np.full(len(actual), np.nan)
    scored = occur[1:] if probabilities.shape[1] == 2 else occur
    each = (_auc_of_class(actual == k, probabilities[:, k], weights) for k in scored)
    return np.asarray(sum(each) / len(scored))


def _auc_of_class(is_class: Floats, scores: Floats, weights: Floats) -> Floats:
    """A row's term says how much of the other side it is ranked rightly against (DeLong)."""
    levels = np.unique(scores, return_inverse=True)[1]
    shares = weights / np.where(is_class, weights @ is_class, weights @ (1 - is_class))
    inside, outside = (np.bincount(levels, shares * side) for side in (is_class, 1 - is_class))
    above_outsiders = np.cumsum(outside) - outside / 2
    below_insiders = 1 - np.cumsum(inside) + inside / 2
    right = np.where(is_class, above_outsiders[levels], below_insiders[levels])
    auc = inside @ above_outsiders
    return np.asarray(auc + shares * len(scores) * (right - auc))


MEAN = Guess("the mean", mean)
#: Exported beside the metrics. A verdict is never about it, since MSE says the same.
R_SQUARED = Metric("r2", "R²", "R²", "regression", _explained, "an R² of {}")

_METRICS = [
    Metric(
        "mae",
        "mean absolute error",
        "MAE",
        "regression",
        _absolute,
        "is off by {} on average",
        unit="target",
        guess=Guess("the median", median),
        bound="mae",
    ),
    Metric(
        "mse",
        "mean squared error",
        "MSE",
        "regression",
        _squared,
        "has a mean squared error of {}",
        unit="target squared",
        bound="mse",
    ),
    Metric(
        "rmse",
        "root mean squared error",
        "RMSE",
        "regression",
        _root_squared,
        "has a root mean squared error of {}",
        unit="target",
        bound="mse",
        root_of="mse",
    ),
    Metric(
        "mape",
        "mean absolute percentage error",
        "MAPE",
        "regression",
        _relative,
        "is off by {} on average",
        unit="percent",
        guess=Guess("the best constant", lambda y, w: median(y, (1 if w is None else w) / abs(y))),
        objection=lambda y: (
            None if y.all() else "it divides by the target, which is 0 in some rows"
        ),
    ),
    Metric(
        "rmsle",
        "root mean squared logarithmic error",
        "RMSLE",
        "regression",
        _root_squared_log,
        "has a root mean squared logarithmic error of {}",
        guess=Guess("the geometric mean", lambda y, w: float(np.expm1(mean(np.log1p(y), w)))),
        objection=lambda y: None if y.min() >= 0 else "the target is below 0 in some rows",
    ),
    Metric(
        "log-loss",
        "log loss",
        "Log loss",
        "classification",
        _log_loss,
        "has a log loss of {}",
        needs="probabilities",
    ),
    Metric(
        "roc-auc",
        "area under the ROC curve",
        "AUC",
        "classification",
        _auc,
        "has an area under the ROC curve (AUC) of {}",
        needs="probabilities",
        higher_is_better=True,
        best=1.0,
        by_class=True,
    ),
    Metric(
        "accuracy",
        "accuracy",
        "Accuracy",
        "classification",
        _correct,
        "is right in {} of rows",
        unit="percent",
        higher_is_better=True,
        best=1.0,
    ),
    Metric(
        "balanced-accuracy",
        "balanced accuracy",
        "Balanced accuracy",
        "classification",
        _balanced,
        "is right in {} of the average class's rows (balanced accuracy)",
        unit="percent",
        higher_is_better=True,
        best=1.0,
        by_class=True,
    ),
    Metric(
        "brier",
        "Brier score",
        "Brier score",
        "classification",
        _brier,
        "has a Brier score of {}",
        needs="probabilities",
    ),
]
METRICS = {metric.name: metric for metric in _METRICS}

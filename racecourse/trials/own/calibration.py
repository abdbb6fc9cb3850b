"""Probabilities for a classifier that gives none, from its decision values or its classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.metrics.task import PredictionError

#: Per standard deviation. Above 0, so that even a useless model's ranking is kept as it is.
_LEAST_SLOPE = 1e-3
#: Log odds grow only slowly past this, since at 37 a probability rounds to 1 and rows would tie.
_SURE = 15.0


def decisions(model: Any, X: Any, codes: Indices) -> Floats:
    """How strongly a model that was fitted to the classes `codes` leans to each, in each row."""
    if not hasattr(model, "decision_function"):
        return np.asarray(np.reshape(np.asarray(model.predict(X)), (-1, 1)) == codes, np.float64)
    values = np.asarray(model.decision_function(X), np.float64).reshape(np.shape(X)[0], -1)
    if values.shape[1] == 1:
        values = np.hstack([-values, values])
    if values.shape[1] != len(codes) or not np.isfinite(values).all():
        raise PredictionError(f"Expected a finite decision value for each of {len(codes)} classes.")
    return values[:, np.argsort(getattr(model, "classes_", codes))]


def widened(values: Floats, places: Indices, width: int) -> Floats:
    """Add a column for each class that the model never saw, as low as the row's lowest."""
    every = np.repeat(values.min(axis=1, keepdims=True), width, axis=1)
    every[:, places] = values
    return every


@dataclass(frozen=True, eq=False)
class Calibration:
    """Platt's scaling, for any number of classes: one slope, and an intercept for each class."""

    slope: float
    intercepts: Floats

    @classmethod
    def learn(cls, values: Floats, actual: Indices, weights: Floats | None) -> Self:
        """`actual` is the column of each row's class."""
        rows, width = values.shape
        centred = values - values.mean(axis=1, keepdims=True)
        centre = centred.mean(axis=0)
        spread = float((centred - centre).std()) or 1.0
        scaled = (centred - centre) / spread
        shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
        # Platt's targets: a class of few rows is never certain, however well they are told apart.
        doubt = 1 / (np.bincount(actual, minlength=width)[actual, None] + 2)
        targets = np.where(actual[:, None] == np.arange(width), 1 - doubt, doubt / (width - 1))

        def loss(point: Floats) -> tuple[float, Floats]:
            logs = log_softmax(point[0] * scaled + point[1:], axis=1)
            errors = shares[:, None] * (np.exp(logs) - targets)
            gradient = np.append((errors * scaled).sum(), errors.sum(axis=0))
            return -float(shares @ (targets * logs).sum(axis=1)), gradient

        start, bounds = np.append(1.0, np.zeros(width)), [(_LEAST_SLOPE, np.inf)]
        bounds += [(-np.inf, np.inf)] * width
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
        return cls(best[0] / spread, best[1:] - best[0] / spread * centre)

    def probabilities(self, values: Floats) -> Floats:
        logits = self.slope * values + self.intercepts
        gaps = logits.max(axis=1, keepdims=True) - logits
        eased = np.minimum(gaps, _SURE) + np.log1p(np.maximum(gaps - _SURE, 0))
        return np.asarray(softmax(-eased, axis=1))


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A fitted classifier of the classes 0, 1, …, whose own `predict` still gives the class."""

    model: Any
    calibration: Calibration

    def predict(self, X: Any) -> Any:
        return self.model.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        codes = np.arange(len(self.calibration.intercepts))
        return self.calibration.probabilities(decisions(self.model, X, codes))

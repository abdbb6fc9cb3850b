"""The study's metric and folds, in the forms that tools take. Runs on Python 3.9 too."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....metrics.catalogue import METRICS
from ....metrics.metric import Predictions
from .exchange import Fold


class Loss:
    """How far a built-in metric is from its best value. It pickles as the metric's name."""

    def __init__(self, metric: str) -> None:
        self.__name__ = metric

    def __call__(
        self, actual: ArrayLike, answer: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Judge numbers or probabilities. Of two classes, the second's probability is enough."""
        metric, given = METRICS[self.__name__], np.asarray(answer, np.float64)
        if not np.isfinite(given).all():
            return np.inf
        if metric.task == "regression":
            predictions = Predictions(given.ravel())
        else:
            shares = np.column_stack([1 - given, given]) if given.ndim == 1 else given
            predictions = Predictions(shares.argmax(axis=1).astype(np.float64), shares)
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        value = metric.value(np.asarray(actual, np.float64).ravel(), predictions, weights)
        return np.inf if np.isnan(value) else metric.sign * (value - metric.best)


@dataclass
class Splitter:
    """Given folds, as one of scikit-learn's cross-validators."""

    folds: list[Fold]

    def split(self, *_: Any, **__: Any) -> Iterator[Fold]:
        return iter(self.folds)

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return len(self.folds)

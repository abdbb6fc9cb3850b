"""Strategies that learn no relation between cues and criterion."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from racecourse.strategies.base import Regressor
from racecourse.strategies.kernels import Floats


class Mean(Regressor):
    """Always answer the training mean."""

    _allow_nan = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.answer_ = self._summarise(self._training(X, y)[1])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return np.full(len(self._queries(X)), self.answer_)

    def _summarise(self, y: Floats) -> float:
        return float(y.mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class Median(Mean):
    """Always answer the training median."""

    def _summarise(self, y: Floats) -> float:
        return float(np.median(y))


class LastValue(Mean):
    """Answer the criterion of the period before, or the training mean where that is missing.

    :param column: the name or the position of the column that holds it.
    """

    def __init__(self, column: int | str = 0) -> None:
        self.column = column

    def fit(self, X: Any, y: ArrayLike) -> Self:
        return super().fit(X[[self.column]] if isinstance(self.column, str) else X, y)

    def predict(self, X: Any) -> Floats:
        if isinstance(self.column, str):
            last = self._queries(X[[self.column]])[:, 0]
        else:
            last = self._queries(X)[:, self.column]
        return np.where(np.isnan(last), self.answer_, last)

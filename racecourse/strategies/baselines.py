"""Strategies that learn no relation between the features and the target."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from racecourse.metrics.catalogue import mean, median
from racecourse.strategies.base import Classifier, Regressor
from racecourse.strategies.kernels import Floats


class Mean(Regressor):
    """Always answer the training mean."""

    _allow_nan = True

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, target = self._training(X, y)
        self.answer_ = self._summarise(target, self._weights(sample_weight, features))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return np.full(len(self._queries(X)), self.answer_)

    def _summarise(self, y: Floats, weights: Floats | None) -> float:
        return mean(y, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class Median(Mean):
    """Always answer the training median."""

    def _summarise(self, y: Floats, weights: Floats | None) -> float:
        return median(y, weights)


class LastValue(Mean):
    """Answer the target of the period before, or the training mean where that is missing.

    :param column: the name or the position of the column that holds it.
    """

    def __init__(self, column: int | str = 0) -> None:
        self.column = column

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        column = self._column()
        return super().fit(X[[column]] if isinstance(column, str) else X, y, sample_weight)

    def predict(self, X: Any) -> Floats:
        if isinstance(column := self._column(), str):
            last = self._queries(X[[column]])[:, 0]
        else:
            last = self._queries(X)[:, column]
        return np.where(np.isnan(last), self.answer_, last)

    def _column(self) -> int | str:
        return self.column


class SeasonalNaive(LastValue):
    """Answer the target of one season before, or the training mean where that is missing.

    :param season: the number of periods in a season.
    :param lags: for each lag, the name or the position of the column that holds the target then.
        By default the columns are lags 1, 2, 3 and so on.
    """

    def __init__(self, season: int = 1, lags: Mapping[int, int | str] | None = None) -> None:
        self.season = season
        self.lags = lags

    def _column(self) -> int | str:
        return self.season - 1 if self.lags is None else self.lags[self.season]


class Prior(Classifier):
    """Always answer each class's share of the training rows."""

    _allow_nan = True

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, codes = self._training(X, y)
        totals = np.bincount(codes, self._weights(sample_weight, features))
        self.shares_ = totals / totals.sum()
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = len(self._queries(X))
        return np.tile(self.shares_, (rows, 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

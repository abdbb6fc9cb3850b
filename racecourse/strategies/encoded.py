"""Put the encoding in front of an estimator, so that it takes a dataset's columns as they are."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from racecourse.data.encoding import Encoding


class Encoded(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Learn an `Encoding` from the training frame, and fit a copy of `estimator` to its matrix.

    :param impute: whether missing numbers are filled in, or left for the estimator.
    """

    def __init__(self, estimator: Any, impute: bool = True) -> None:
        self.estimator = estimator
        self.impute = impute

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        self.encoding_ = Encoding.learn(X, impute=self.impute)
        self.estimator_ = deepcopy(self.estimator)
        self.estimator_.fit(self.encoding_.apply(X), np.array(y, np.float64))
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        check_is_fitted(self)
        return self.estimator_.predict(self.encoding_.apply(X))

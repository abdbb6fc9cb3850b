"""Logistic regression that no feature's unit can upset."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from racecourse.strategies.base import Classifier
from racecourse.strategies.kernels import Floats


class Logistic(Classifier):
    """Logistic regression on standardised features. `alpha` is as in `LogisticRegression`.

    A feature of 0s and 1s is only centred. Scaling a rare level up would free it from the penalty.
    """

    _parameter_constraints = LogisticRegression._parameter_constraints

    def __init__(self, alpha: float = 1.0, max_iter: int = 1000) -> None:
        self.alpha = alpha
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._validate_params()
        features, codes = self._training(X, y)
        weights = self._weights(sample_weight, features)
        self.scaler_ = StandardScaler().fit(features, sample_weight=weights)
        self.scaler_.scale_[((features == 0) | (features == 1)).all(axis=0)] = 1.0
        self.model_ = LogisticRegression(**self.get_params())
        self.model_.fit(self.scaler_.transform(features), codes, weights)
        self.n_iter_ = self.model_.n_iter_
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        features = self._queries(X)
        shares: Floats = self.model_.predict_proba(self.scaler_.transform(features))
        return shares

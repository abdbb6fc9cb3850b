"""Gradient boosting for classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import HistGradientBoostingClassifier

from racecourse.strategies.base import Classifier
from racecourse.strategies.kernels import Floats

#: scikit-learn stops early on more rows than this, by a stratified tenth of them.
_MANY_ROWS = 10_000


class GradientBoostingClassifier(Classifier):
    """`HistGradientBoostingClassifier`, with its parameters, but for a light `l2_regularization`.

    With none, a leaf of a rare class takes steps so long that the probabilities diverge.
    """

    _parameter_constraints = HistGradientBoostingClassifier._parameter_constraints

    def __init__(
        self,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 1.0,
        max_features: float = 1.0,
        early_stopping: bool | str = "auto",
        random_state: int | None = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.early_stopping = early_stopping
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._validate_params()
        features, codes = self._training(X, y)
        params: dict[str, Any] = self.get_params()
        if len(codes) > _MANY_ROWS and np.bincount(codes).min() < 2:
            params["early_stopping"] = False  # a class of one row cannot be stratified
        self.model_ = HistGradientBoostingClassifier(**params)
        self.model_.fit(features, codes, self._weights(sample_weight, features))
        self.n_iter_ = self.model_.n_iter_
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        features = self._queries(X)
        shares: Floats = self.model_.predict_proba(features)
        return shares

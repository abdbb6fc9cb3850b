"""A tree and a random forest, for numbers and for classes."""

from functools import partialmethod
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils._param_validation import Interval

from racecourse.strategies.base import Classifier, Regressor
from racecourse.strategies.kernels import TIE, Floats
from racecourse.strategies.kernels.profiles import is_binary, tally


class NearZero:
    """Moves features near 0 for libraries whose trees keep them in single precision.

    A large offset would drown the differences, and a tiny gap between values would pass for none.
    """

    def __init__(self, features: Floats) -> None:
        low = np.fmin.reduce(features)
        span = np.fmax.reduce(features) - low
        self.origin = np.where(np.abs(low) > 100 * span, low, 0.0)
        self.units = np.where((span < 1e-2) | (span > 1e30), _power_of_two(span), 1.0)

    def __call__(self, features: Floats) -> Any:
        moved = np.subtract(features, self.origin)
        moved /= self.units
        return moved.clip(-1e38, 1e38, out=moved).astype(np.float32)


def _power_of_two(size: Any) -> Any:
    """A scale near `size` that can be divided by without rounding."""
    return np.ldexp(1.0, np.frexp(size)[1])


class _RegressionTrees(Regressor):
    """Hands the trees a target near 0 and 1, since they take a tiny variance for none."""

    def _fit_with(self, model: Any, X: Floats, y: Floats, sample_weight: Any) -> Self:
        self.centre_, self.scale_ = float(np.median(y)), float(_power_of_two(np.ptp(y)))
        self.move_ = NearZero(X)
        scaled = (y - self.centre_) / self.scale_
        self.model_ = model.fit(self.move_(X), scaled, self._weights(sample_weight, X))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        features = self._queries(X)
        answers: Floats = self.model_.predict(self.move_(features)) * self.scale_ + self.centre_
        return answers


class _ClassTrees(Classifier):
    """Adds one vote, divided as the training rows are, to the trees' own.

    So no class has a probability of 0, at which one miss would decide the log loss.
    """

    def _fit_with(self, model: Any, X: Floats, codes: Any, sample_weight: Any) -> Self:
        weights, self.move_ = self._weights(sample_weight, X), NearZero(X)
        totals = np.bincount(codes, weights)
        self.shares_ = totals / totals.sum()
        self.model_ = model.fit(self.move_(X), codes, weights)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        features = self._queries(X)
        moved = self.move_(features)
        votes = self._votes(moved)
        shares: Floats = (self.model_.predict_proba(moved) * votes + self.shares_) / (votes + 1)
        return shares

    def _votes(self, features: Any) -> Any:
        raise NotImplementedError


class _OneTree:
    _parameter_constraints = DecisionTreeRegressor._parameter_constraints

    def __init__(
        self,
        min_samples_split: int = 5,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.random_state = random_state


class CART(_OneTree, _RegressionTrees):
    """An unpruned squared-error tree. Parameters are as in `DecisionTreeRegressor`.

    On 0/1 cues, with no weights and no limit on depth or leaves, tied splits go by column order.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._validate_params()
        cues, criterion = self._training(X, y)
        plain = self.max_depth is None and self.min_samples_leaf == 1 and sample_weight is None
        self.binary_ = plain and isinstance(self.min_samples_split, int) and is_binary(cues)
        if not self.binary_:
            tree = DecisionTreeRegressor(**self.get_params())
            return self._fit_with(tree, cues, criterion, sample_weight)
        self.centre_ = float(np.median(criterion))
        self.cues_, self.criterion_ = cues > 0.5, criterion - self.centre_
        return self

    def predict(self, X: ArrayLike) -> Floats:
        if not getattr(self, "binary_", False):
            return super().predict(X)
        from racecourse.strategies.kernels.tree import grow

        # The kernel keeps no tree: growing one with the new profiles in it takes microseconds.
        *tallied, index = tally(self.cues_, self.criterion_, self._queries(X) > 0.5)
        tie = TIE * self.criterion_.std(keepdims=True)
        profiles, counts, sums = tallied
        answers: Floats = grow(profiles, counts, sums, tie, self.min_samples_split)[index, 0]
        return answers + self.centre_


class CARTClassifier(_OneTree, _ClassTrees):
    """An unpruned Gini tree, in which each row of a leaf has a vote."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._validate_params()
        tree = DecisionTreeClassifier(**self.get_params())
        return self._fit_with(tree, *self._training(X, y), sample_weight)

    def _votes(self, features: Any) -> Any:
        return self.model_.tree_.weighted_n_node_samples[self.model_.apply(features), None]


class RandomForest(_RegressionTrees):
    """scikit-learn's random forest, in which no tree draws more than `max_rows` rows."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **ensemble.RandomForestRegressor._parameter_constraints,
        "max_rows": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_rows: int = 50_000,
        max_features: float | str | None = 1.0,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_rows = max_rows
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, target = self._training(X, y)
        forest = ensemble.RandomForestRegressor(**_forest_parameters(self, len(features)))
        return self._fit_with(forest, features, target, sample_weight)


class RandomForestClassifier(_ClassTrees):
    """The same for classes, in which each tree has a vote."""

    _parameter_constraints = RandomForest._parameter_constraints
    # The same parameters, but for a split's choice among the square root of the features.
    __init__ = partialmethod(RandomForest.__init__, max_features="sqrt")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, codes = self._training(X, y)
        forest = ensemble.RandomForestClassifier(**_forest_parameters(self, len(features)))
        return self._fit_with(forest, features, codes, sample_weight)

    def _votes(self, features: Any) -> Any:
        return self.n_estimators


def _forest_parameters(forest: Any, rows: int) -> dict[str, Any]:
    forest._validate_params()
    params: dict[str, Any] = forest.get_params()
    drawn = min(rows, params.pop("max_rows"))
    return params | {"max_samples": drawn}

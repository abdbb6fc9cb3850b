"""A regression tree and a random forest."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils._param_validation import Interval

from racecourse.strategies.base import Regressor
from racecourse.strategies.kernels import TIE, Floats
from racecourse.strategies.kernels.profiles import is_binary, tally


class _Trees(Regressor):
    """Hands scikit-learn's trees a criterion near 0 and 1, and features near 0.

    They square the criterion and keep features in single precision, so a large offset drowns the
    differences, and they take a tiny variance or a tiny gap between values for none.
    """

    def _fit_with(self, model: Any, cues: Floats, criterion: Floats) -> None:
        self.centre_ = float(np.median(criterion))
        self.scale_ = float(_power_of_two(np.ptp(criterion)))
        low, span = cues.min(axis=0), np.ptp(cues, axis=0)
        self.origin_ = np.where(np.abs(low) > 100 * span, low, 0.0)
        self.units_ = np.where((span < 1e-2) | (span > 1e30), _power_of_two(span), 1.0)
        self.model_ = model.fit(self._moved(cues), (criterion - self.centre_) / self.scale_)

    def _moved(self, cues: Floats) -> Any:
        moved = np.subtract(cues, self.origin_)
        moved /= self.units_
        return moved.clip(-1e38, 1e38, out=moved).astype(np.float32)

    def predict(self, X: ArrayLike) -> Floats:
        cues = self._moved(self._queries(X))
        answers: Floats = self.model_.predict(cues) * self.scale_ + self.centre_
        return answers


def _power_of_two(size: Any) -> Any:
    """A scale near `size` that can be divided by without rounding."""
    return np.ldexp(1.0, np.frexp(size)[1])


class CART(_Trees):
    """An unpruned squared-error tree. Parameters are as in `DecisionTreeRegressor`.

    On 0/1 cues, with no limit on depth or leaves, tied splits go by column order.
    """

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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        cues, criterion = self._training(X, y)
        unlimited = self.max_depth is None and self.min_samples_leaf == 1
        self.binary_ = unlimited and isinstance(self.min_samples_split, int) and is_binary(cues)
        if self.binary_:
            self.centre_ = float(np.median(criterion))
            self.cues_, self.criterion_ = cues > 0.5, criterion - self.centre_
        else:
            self._fit_with(DecisionTreeRegressor(**self.get_params()), cues, criterion)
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


class RandomForest(_Trees):
    """scikit-learn's random forest, in which no tree draws more than `max_rows` rows."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **RandomForestRegressor._parameter_constraints,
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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        cues, criterion = self._training(X, y)
        params = self.get_params()
        drawn = min(len(cues), params.pop("max_rows"))
        self._fit_with(RandomForestRegressor(max_samples=drawn, **params), cues, criterion)
        return self

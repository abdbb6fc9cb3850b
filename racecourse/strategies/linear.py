"""Linear regression by least squares and by least absolute deviations."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from racecourse.strategies.base import Regressor
from racecourse.strategies.kernels import Floats
from racecourse.strategies.kernels.linear import least_deviations, least_squares
from racecourse.strategies.kernels.profiles import is_binary, tally


class _Linear(Regressor):
    coef_: Floats
    intercept_: float

    def predict(self, X: ArrayLike) -> Floats:
        return self._queries(X) @ self.coef_ + self.intercept_


class OLS(_Linear):
    """Least squares with an intercept; of minimum norm on centred data when rank-deficient.

    Unlike `LinearRegression`, it keeps a feature whose scale is a millionth of another's.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        cues, criterion = self._training(X, y)
        weights = self._weights(sample_weight, cues)
        if weights is not None or not is_binary(cues):
            weights = np.ones(len(cues)) if weights is None else weights
            self.coef_, self.intercept_ = least_squares(cues, criterion, weights)
            return self
        from racecourse.strategies.kernels.gram import fit_ols

        centre = np.median(criterion)
        solution = fit_ols(*tally(cues, criterion - centre, cues[:0])[:3])[:, 0]
        self.coef_, self.intercept_ = solution[:-1], float(solution[-1] + centre)
        return self


class LAD(_Linear):
    """Median regression: the linear model of least absolute error, with no penalty."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, target = self._training(X, y)
        weights = self._weights(sample_weight, features)
        if weights is not None:
            features, target, weights = (each[weights > 0] for each in (features, target, weights))
        self.coef_, self.intercept_ = least_deviations(features, target, weights)
        return self

"""What racecourse's own regressors share: scikit-learn's checks on their input."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from racecourse.strategies.kernels import Floats


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    _allow_nan: ClassVar[bool] = False

    def _training(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        cues, criterion = validate_data(self, X, y, y_numeric=True, **self._checks())
        return cues, np.asarray(criterion, np.float64)

    def _queries(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        cues: Floats = validate_data(self, X, reset=False, **self._checks())
        return cues

    def _checks(self) -> dict[str, Any]:
        finite = "allow-nan" if self._allow_nan else True
        return {"dtype": np.float64, "order": "C", "ensure_all_finite": finite}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allow_nan
        return tags

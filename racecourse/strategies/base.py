"""What racecourse's own estimators share: scikit-learn's checks on their input."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from racecourse.strategies.kernels import Floats, Ints


class Checked(BaseEstimator):  # type: ignore[misc]
    _allow_nan: ClassVar[bool] = False

    def _queries(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        features: Floats = validate_data(self, X, reset=False, **self._checks())
        return features

    def _weights(self, sample_weight: ArrayLike | None, X: Floats) -> Floats | None:
        if sample_weight is None:
            return None
        weights: Floats = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        return weights

    def _checks(self) -> dict[str, Any]:
        finite = "allow-nan" if self._allow_nan else True
        return {"dtype": np.float64, "order": "C", "ensure_all_finite": finite}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allow_nan
        return tags


class Regressor(RegressorMixin, Checked):  # type: ignore[misc]
    def _training(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        features, target = validate_data(self, X, y, y_numeric=True, **self._checks())
        return features, np.asarray(target, np.float64)


class Classifier(ClassifierMixin, Checked):  # type: ignore[misc]
    """A subclass has `fit` and `predict_proba`."""

    #: Spares a race the call to `predict`.
    predicts_likeliest = True

    def _training(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints]:
        features, labels = validate_data(self, X, y, **self._checks())
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return features, codes

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

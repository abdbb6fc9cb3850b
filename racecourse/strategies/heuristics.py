"""The estimation heuristics of Woike, Hoffrage and Hertwig, as scikit-learn regressors."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from racecourse.strategies.base import Regressor
from racecourse.strategies.kernels import Floats
from racecourse.strategies.rules import RuleList


class _Heuristic(Regressor):
    _allow_nan = True
    _zigzag: ClassVar[bool] = False
    _rounded: ClassVar[bool] = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to cues of shape (cases, cues), each of which counts as 1 above its mean."""
        self.rules_ = RuleList.fit(
            *self._training(X, y), zigzag=self._zigzag, rounded=self._rounded
        )
        return self

    def predict(self, X: ArrayLike) -> Floats:
        cues = self._queries(X)
        return self.rules_.predict(cues)

    def rules(self, names: Sequence[str] | None = None) -> str:
        """The fitted rule list, with the cues called by `names` or by their columns' names."""
        check_is_fitted(self)
        numbered = [f"x{cue}" for cue in np.arange(self.n_features_in_)]
        known = getattr(self, "feature_names_in_", numbered)
        return self.rules_.text(list(known if names is None else names))

    def __str__(self) -> str:
        return self.rules() if hasattr(self, "rules_") else repr(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class QEst(_Heuristic):
    """Look up cues by ascending s⁻, the lesser of their two means. The first negative one answers.

    >>> import pandas as pd
    >>> cities = pd.DataFrame({"university": [0, 0, 1, 1, 1], "airport": [0, 0, 0, 1, 1]})
    >>> print(QEst().fit(cities, [20, 40, 90, 300, 500]))
    1. If university = 0, estimate 30.
    2. If airport = 0, estimate 50.
    3. Otherwise, estimate 400.
    """


class QuickEst(_Heuristic):
    """QEst, with each answer rounded to the nearest of {1, 1.5, 2, 3, 5, 7} × 10^i."""

    _rounded = True


class ZigQEst(_Heuristic):
    """Alternate between exits for the lowest cases and for the highest, the more extreme first.

    >>> import pandas as pd
    >>> cities = pd.DataFrame({"university": [0, 0, 1, 1, 1], "airport": [0, 0, 0, 1, 1]})
    >>> print(ZigQEst().fit(cities, [20, 40, 90, 300, 500]))
    1. If airport = 1, estimate 400.
    2. If university = 0, estimate 30.
    3. Otherwise, estimate 90.
    """

    _zigzag = True

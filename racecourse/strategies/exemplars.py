"""Strategies that answer from the training cases most like the new one."""

from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval, StrOptions

from racecourse.strategies.base import Regressor
from racecourse.strategies.kernels import Floats
from racecourse.strategies.kernels.neighbours import kernel_means
from racecourse.strategies.kernels.profiles import is_binary, profile_means, tally


class GRNN(Regressor):
    """Specht's general regression neural network: a mean with weights 2^(−d²/spread²).

    :param spread: the distance at which a case's weight halves, as in MATLAB's `newgrnn`.
    :param standardise: scale features by their training SD; "auto" does unless all are 0 or 1.

    >>> GRNN().fit([[0], [1]], [0, 3]).predict([[0], [1], [1000]])
    array([1., 2., 3.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "spread": [Interval(Real, 0, None, closed="neither")],
        "standardise": ["boolean", StrOptions({"auto"})],
    }

    def __init__(self, spread: float = 1.0, standardise: bool | Literal["auto"] = "auto") -> None:
        self.spread = spread
        self.standardise = standardise

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        cues, criterion = self._training(X, y)
        binary = is_binary(cues)
        standardise = not binary if self.standardise == "auto" else self.standardise
        self.origin_, self.centre_ = cues.mean(axis=0), np.median(criterion)
        varies = np.ptp(cues, axis=0) > 1e-14 * np.abs(self.origin_)
        self.scale_ = self.spread * np.where(varies & standardise, cues.std(axis=0), 1.0)
        counts, sums = np.ones(len(cues)), criterion - self.centre_
        if binary:
            cues, counts, sums, _ = tally(cues, sums, cues[:0])
        self.exemplars_, self.counts_, self.sums_ = (
            (cues - self.origin_) / self.scale_,
            counts,
            sums,
        )
        return self

    def predict(self, X: ArrayLike) -> Floats:
        queries = (self._queries(X) - self.origin_) / self.scale_
        means: Floats = kernel_means(queries, self.exemplars_, self.counts_, self.sums_)
        return means + float(self.centre_)


class EstimationTree(Regressor):
    """The mean of the training cases with the same cue profile, or of all if there are none.

    A cue counts as 1 above its training mean, and as 0 otherwise or when missing.
    """

    _allow_nan = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        from racecourse.strategies.kernels.exits import mean_thresholds

        cues, criterion = self._training(X, y)
        cues = np.require(cues, requirements="W")
        self.thresholds_ = mean_thresholds(cues, np.ones((len(cues), 1)))[:, 0]
        if is_binary(cues):
            # A cue that is always 1 is not above its mean, yet a 0 there is another profile.
            self.thresholds_[:] = 0.5
        self.centre_ = float(np.median(criterion))
        self.cues_, self.criterion_ = cues > self.thresholds_, criterion - self.centre_
        return self

    def predict(self, X: ArrayLike) -> Floats:
        queries = self._queries(X) > self.thresholds_
        _, counts, sums, index = tally(self.cues_, self.criterion_, queries)
        means: Floats = profile_means(counts, sums, self.criterion_.mean())[index, 0]
        return means + self.centre_

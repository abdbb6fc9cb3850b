"""The learners that are a penalised linear model of some columns made from the features."""

from functools import partial
from numbers import Real
from typing import Any, ClassVar

import pandas as pd
from sklearn.utils._param_validation import Interval

from racecourse.metrics.metric import Floats
from racecourse.strategies.learners import bases, penalised
from racecourse.strategies.learners.base import Learner, LearnerOfClasses, LearnerOfNumbers
from racecourse.strategies.learners.bases import Basis
from racecourse.strategies.learners.problem import Problem, Solution


class _Smooth(Learner):
    """`alpha` is the penalty, as in scikit-learn. By default, the inner folds choose it."""

    #: A longer table is sampled down to this many rows, or to this many cells of features.
    _most_rows: ClassVar[int]
    _most_cells: ClassVar[int]
    _parameter_constraints: ClassVar[dict[str, Any]] = Learner._parameter_constraints | {
        "alpha": [None, Interval(Real, 0, None, closed="neither")]
    }

    def __init__(
        self, alpha: float | None = None, metric: str = "mae", random_state: int | None = None
    ) -> None:
        super().__init__(metric, random_state)
        self.alpha = alpha

    def _basis(self, problem: Problem) -> Basis:
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Solution:
        problem = problem.thinned(min(self._most_rows, self._most_cells // problem.X.shape[1]))
        basis = self._basis(problem)
        out_of_fold, model = penalised.fit(problem, basis(problem.X), basis.whitening, self.alpha)
        return Solution(out_of_fold, partial(_predict, basis, model))


def _predict(basis: Basis, model: penalised.Linear, X: pd.DataFrame) -> Floats:
    return model(basis(X))


class _Linear(_Smooth):
    _most_rows, _most_cells = 200_000, 20_000_000

    def _basis(self, problem: Problem) -> Basis:
        return bases.Standardised(problem.X)


class _Additive(_Smooth):
    _most_rows, _most_cells = 100_000, 5_000_000

    def _basis(self, problem: Problem) -> Basis:
        return bases.Additive(problem)


class _Kernel(_Smooth):
    _has_rough_fit = True
    _most_rows, _most_cells = 30_000, 5_000_000

    def _basis(self, problem: Problem) -> Basis:
        return bases.Kernel(problem)


class Ridge(_Linear, LearnerOfNumbers):
    """Linear regression on standardised features, with a ridge penalty."""


class Logistic(_Linear, LearnerOfClasses):
    """Logistic regression on standardised features, with a ridge penalty."""


class Additive(_Additive, LearnerOfNumbers):
    """The sum of a smooth curve for each feature."""


class AdditiveClassifier(_Additive, LearnerOfClasses):
    """Log odds that are the sum of a smooth curve for each feature."""


class KernelRegressor(_Kernel, LearnerOfNumbers):
    """A smooth surface over all features at once."""


class KernelClassifier(_Kernel, LearnerOfClasses):
    """Log odds that are a smooth surface over all features at once."""

"""Several learners, weighted by how they predict the rows that the inner folds hold out."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Floats, TaskName
from racecourse.strategies.base import Classifier, Regressor
from racecourse.strategies.catalogue import BUILTINS
from racecourse.strategies.learners.base import Learner
from racecourse.strategies.learners.mixing import Mix
from racecourse.strategies.learners.problem import Problem


class _Blend(Learner):
    """`members` names built-in learners. `fit` makes `members_` of them, and their `mix_`."""

    _task: ClassVar[TaskName]
    _parameter_constraints: ClassVar[dict[str, Any]] = Learner._parameter_constraints | {
        "members": [list, tuple]
    }

    def __init__(
        self,
        members: Sequence[str] = BUILTINS["blend"].members,
        metric: str = "mae",
        random_state: int | None = None,
    ) -> None:
        super().__init__(metric, random_state)
        self.members = members

    def _fit(self, problem: Problem) -> None:
        paths = (BUILTINS[name].estimators.get(self._task) for name in self.members)
        kinds = map(resolve_name, filter(None, paths))
        self.members_ = [
            kind(metric=self.metric, random_state=self.random_state).fit(
                problem.X, problem.y, problem.weights, problem.folds
            )
            for kind in kinds
        ]
        out_of_fold, held = [member.out_of_fold_ for member in self.members_], problem.held
        goal = METRICS[self.metric]
        self.mix_ = Mix.learn(out_of_fold, problem.y[held], problem.weights[held], goal)
        self.out_of_fold_ = self.mix_(out_of_fold)

    def _mixed(self, method: str, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        used = np.flatnonzero(self.mix_.weights)
        if not used.size:  # which leaves each class an equal share
            used = np.arange(1)
        answers = [getattr(self.members_[place], method)(X) for place in used]
        return np.asarray(Mix(self.mix_.weights[used])(answers))


class Blend(_Blend, Regressor):
    _task = "regression"

    def predict(self, X: ArrayLike) -> Floats:
        return self._mixed("predict", X)


class BlendClassifier(_Blend, Classifier):
    _task = "classification"

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._mixed("predict_proba", X)

"""Extremely randomised trees, of which each inner fold grows its share."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils._param_validation import Interval

from racecourse.data.encoding import Encoding
from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.base import Learner, LearnerOfClasses, LearnerOfNumbers
from racecourse.strategies.learners.problem import Problem, Solution
from racecourse.strategies.trees import NearZero

#: No tree sees more rows, cells of features, or cells of the target than this. Its nodes hold a
#: number for each class.
_MOST_ROWS, _MOST_CELLS, _MOST_TARGET_CELLS = 30_000, 2_000_000, 300_000
#: Under absolute error, this share of the trees is ignored at each end, which nears their median.
_TRIM = 0.35
#: The shares of the constant guess that may be mixed into the trees' votes.
_SHRINKAGES = (0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0)


@dataclass(frozen=True, eq=False)
class _Forest:
    encoding: Encoding
    move: NearZero
    trees: list[Any]
    trim: float
    average: Floats
    shrinkage: float = 0.0

    def __call__(self, X: pd.DataFrame) -> Floats:
        matrix = self.move(self.encoding.apply(X))
        answers = (tree.value[tree.apply(matrix), :, 0] for tree in self.trees)
        if cut := int(self.trim * len(self.trees)):
            return np.asarray(np.sort(list(answers), axis=0)[cut:-cut].mean(axis=0))
        return self.shrunk(np.asarray(sum(answers)) / len(self.trees))

    def shrunk(self, votes: Floats) -> Floats:
        return votes + self.shrinkage * (self.average - votes)


class _ExtraTrees(Learner):
    """`max_features` and `min_samples_split` are as in scikit-learn's `ExtraTreeRegressor`."""

    _has_rough_fit = True
    _parameter_constraints: ClassVar[dict[str, Any]] = Learner._parameter_constraints | {
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "max_features": ExtraTreeRegressor._parameter_constraints["max_features"],
        "min_samples_split": ExtraTreeRegressor._parameter_constraints["min_samples_split"],
    }

    def __init__(
        self,
        n_estimators: int = 80,
        max_features: float | str | None = 0.7,
        min_samples_split: int = 3,
        metric: str = "mae",
        random_state: int | None = None,
    ) -> None:
        super().__init__(metric, random_state)
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split

    def _solve(self, problem: Problem) -> Solution:
        encoding, draws = Encoding.learn(problem.X), np.random.RandomState(problem.seed)
        move = NearZero(matrix := encoding.apply(problem.X))
        matrix = move(matrix)
        most = min(_MOST_ROWS, max(_MOST_CELLS // matrix.shape[1], 1000))
        most = min(most, _MOST_TARGET_CELLS // problem.columns.shape[1])
        options = {"max_features": self.max_features, "min_samples_split": self.min_samples_split}

        def tree(rows: Indices) -> Any:
            # Squared error on the classes' columns of 0s and 1s is Gini impurity.
            rows = draws.choice(rows, most, replace=False) if len(rows) > most else rows
            model = ExtraTreeRegressor(**options, random_state=draws)
            return model.fit(
                matrix[rows], problem.columns[rows], problem.weights[rows], False
            ).tree_

        count = self.n_estimators // (4 if problem.is_rough else 1)
        each = max(count // len(problem.folds), 1)
        with config_context(skip_parameter_validation=True):
            shares = [[tree(fitted) for _ in range(each)] for fitted, _ in problem.folds]
            trees = [tree for share in shares for tree in share]
            if problem.is_ordered and not problem.is_rough:
                trees = [tree(np.arange(len(matrix))) for _ in trees]
        trim = _TRIM * (problem.is_absolute and not problem.classes)
        forest = _Forest(encoding, move, trees, trim, problem.average)
        pairs = zip(shares, problem.folds, strict=True)
        votes = np.concatenate(
            [replace(forest, trees=share)(problem.X.take(held)) for share, (_, held) in pairs]
        )
        if problem.classes:
            forests = [replace(forest, shrinkage=shrinkage) for shrinkage in _SHRINKAGES]
            forest = min(forests, key=lambda each: problem.loss(each.shrunk(votes)))
        return Solution(forest.shrunk(votes), forest)


class ExtraTrees(_ExtraTrees, LearnerOfNumbers):
    """The average of trees that split at random points."""


class ExtraTreesClassifier(_ExtraTrees, LearnerOfClasses):
    """The votes of trees that split at random points, drawn toward each class's share."""

"""Classes from one feature alone, after Holte's 1R."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from racecourse.data.encoding import Codes, Encoding
from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.base import LearnerOfClasses
from racecourse.strategies.learners.problem import Problem, Solution

#: A number is cut at these quantiles.
_CUTS = (0.2, 0.4, 0.6, 0.8)
#: Each group also holds so many rows of the overall shares, so that a small one is never sure.
_PRIOR_ROWS = 3.0


class OneRule(LearnerOfClasses):
    """Each class's share among the rows with the same level, or fifth, of the best feature."""

    def _solve(self, problem: Problem) -> Solution:
        problem = problem.thinned(100_000)
        encoding = Encoding.learn(problem.X, impute=False, text_as=Codes)
        solutions = (
            _by(problem, encoding, feature, values)
            for feature, values in enumerate(encoding.apply(problem.X).T)
        )
        return min(solutions, key=lambda solution: problem.loss(solution.out_of_fold))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def _by(problem: Problem, encoding: Encoding, feature: int, values: Floats) -> Solution:
    known = values[~np.isnan(values)]
    cuts = np.unique(known)
    if feature < len(encoding.kept) and len(cuts) > len(_CUTS) + 1:
        cuts = np.unique(np.quantile(known, _CUTS, method="lower"))
    elif feature < len(encoding.kept):
        cuts = cuts[:-1]
    groups = _groups(cuts, values)

    def shares(rows: Indices) -> Floats:
        cells = groups[rows] * problem.classes + problem.y[rows].astype(np.int64)
        counts = np.bincount(cells, problem.weights[rows], (len(cuts) + 2) * problem.classes)
        padded = counts.reshape(-1, problem.classes) + _PRIOR_ROWS * problem.average
        return np.asarray(padded / padded.sum(axis=1, keepdims=True))

    out_of_fold = np.concatenate([shares(fitted)[groups[held]] for fitted, held in problem.folds])
    table = shares(np.arange(len(groups)))
    return Solution(out_of_fold, partial(_look_up, encoding, feature, cuts, table))


def _groups(cuts: Floats, values: Floats) -> Indices:
    """A group ends at each cut, and gaps come last."""
    return np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))


def _look_up(
    encoding: Encoding, feature: int, cuts: Floats, table: Floats, X: pd.DataFrame
) -> Floats:
    return table[_groups(cuts, encoding.apply(X)[:, feature])]

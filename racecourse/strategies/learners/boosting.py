"""What the boosting libraries share here: a model for each inner fold, all stopped at one round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils._param_validation import Interval

from racecourse.data.encoding import Codes, Encoding
from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.base import Learner
from racecourse.strategies.learners.problem import Problem, Solution
from racecourse.strategies.trees import NearZero

#: A fold stops once rounds whose learning rates sum to this have brought it nothing.
_PATIENCE = 2.5
#: A rough fit takes steps so many times as long.
_ROUGH = 3


@dataclass(frozen=True, eq=False)
class Course:
    """What a library is to boost on."""

    problem: Problem
    #: Numbers with their gaps, and then the `categories`' columns as codes.
    matrix: Floats
    categories: list[int]
    rate: float
    patience: int


class Boosted(NamedTuple):
    #: Takes a matrix and a number of rounds, and gives the library's predictions.
    predict: Callable[[Floats, int], Any]
    #: The held-out loss after each round.
    curve: Sequence[float]


#: Takes the rows to fit, the rows to stop on, if any, and the most rounds.
Boost = Callable[[Indices, Indices | None, int], Boosted]


class Booster(Learner):
    """`options` go to the library as its own parameters. A subclass has `_prepare`."""

    _has_rough_fit = True
    _parameter_constraints: ClassVar[dict[str, Any]] = Learner._parameter_constraints | {
        "learning_rate": [Interval(Real, 0, 1, closed="right")],
        "max_rounds": [Interval(Integral, 1, None, closed="left")],
        "options": [dict, None],
    }

    def __init__(
        self,
        learning_rate: float = 0.1,
        max_rounds: int = 600,
        options: dict[str, Any] | None = None,
        metric: str = "mae",
        random_state: int | None = None,
    ) -> None:
        super().__init__(metric, random_state)
        self.learning_rate = learning_rate
        self.max_rounds = max_rounds
        self.options = options

    def _prepare(self, course: Course) -> Boost:
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Solution:
        haste = _ROUGH if problem.is_rough else 1
        encoding = Encoding.learn(problem.X, impute=False, text_as=Codes)
        move = NearZero(matrix := encoding.apply(problem.X))
        matrix, rate = move(matrix), min(self.learning_rate * haste, 1)
        categories = [len(encoding.kept) + place for place in range(len(encoding.texts))]
        library = self._prepare(Course(problem, matrix, categories, rate, int(_PATIENCE / rate)))

        def boost(fitted: Indices, held: Indices | None, rounds: int) -> Boosted:
            if np.ptp(problem.y[fitted]) and any(_varies(matrix[fitted, j]) for j in columns):
                return library(fitted, held, rounds)
            guess = problem.average if problem.classes else problem.columns[fitted].mean(axis=0)
            return Boosted(partial(_constant, guess), [0.0])

        columns, most = range(matrix.shape[1]), -(-self.max_rounds // haste)
        models = [boost(fitted, held, most) for fitted, held in problem.folds]
        rounds = _best_round([model.curve for model in models])
        stopped = [partial(_predict, m, min(rounds, len(m.curve)), problem.classes) for m in models]
        pairs = zip(stopped, problem.folds, strict=True)
        out_of_fold = np.concatenate([model(matrix[held]) for model, (_, held) in pairs])
        if problem.is_ordered and not problem.is_rough:
            whole = boost(np.arange(len(matrix)), None, rounds)
            stopped = [partial(_predict, whole, rounds, problem.classes)]
        return Solution(out_of_fold, partial(_average, encoding, move, stopped))


def _varies(values: Floats) -> bool:
    return len(np.unique(values)) > 1


def _best_round(curves: Sequence[Sequence[float]]) -> int:
    """One round for all folds. Each fold's own best would flatter its held-out rows."""
    longest = max(map(len, curves))
    total = sum(np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves)
    return int(np.argmin(total)) + 1


def _constant(guess: Floats, matrix: Floats, rounds: int) -> Floats:
    return np.tile(guess, (len(matrix), 1))


def _predict(model: Boosted, rounds: int, classes: int, matrix: Floats) -> Floats:
    answer = np.asarray(model.predict(matrix, rounds), np.float64).reshape(len(matrix), -1)
    if not classes:
        return answer
    shares = np.hstack([1 - answer, answer]) if answer.shape[1] == 1 else answer
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _average(
    encoding: Encoding,
    move: NearZero,
    models: Sequence[Callable[[Floats], Floats]],
    X: pd.DataFrame,
) -> Floats:
    matrix = move(encoding.apply(X))
    return np.asarray(np.mean([model(matrix) for model in models], axis=0))

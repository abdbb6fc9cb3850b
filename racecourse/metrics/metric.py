"""What a metric declares, so that no other code need know one by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
TaskName = Literal["regression", "classification"]

if TYPE_CHECKING:
    Weights = Floats | None
    Formula = Callable[[Floats, Floats, Weights], Floats | float]


class Predictions(NamedTuple):
    """What a model says of some rows."""

    #: A number for each row, or the number of a class.
    values: Floats
    #: For classes, with shape (rows, classes).
    probabilities: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence[Predictions]) -> Predictions:
        fields: list[list[Any]] = [[part[field] for part in parts] for field in range(2)]
        return cls(*(np.concatenate(arrays) for arrays in fields if arrays[0] is not None))

    def take(self, rows: slice | NDArray[np.int64]) -> Predictions:
        shares = self.probabilities
        return Predictions(self.values[rows], None if shares is None else shares[rows])


@dataclass(frozen=True)
class Guess:
    """The constant that a metric of numbers holds strategies against."""

    #: As in "guessing the median".
    name: str
    #: Takes the training rows' target and weights.
    of: Callable[[Floats, Weights], float]


@dataclass(frozen=True, eq=False)
class Metric:
    """A way to judge predictions.

    Its `formula` takes the actual values, what it `needs` of the predictions, and the weights or
    None. It gives a term for each row, whose plain mean is the metric and whose spread is its
    uncertainty. A formula that has no such terms gives the metric itself, and can then be tested
    only over several trials.
    """

    name: str
    #: Spelled out, and as a column's heading.
    title: str
    heading: str
    task: TaskName
    formula: Formula
    #: How a verdict states a value, which takes the place of `{}`.
    reading: str
    needs: Literal["values", "probabilities"] = "values"
    unit: Literal["target", "target squared", "percent", "none"] = "none"
    higher_is_better: bool = False
    #: The value of perfect predictions.
    best: float = 0.0
    #: None for the task's own constant.
    guess: Guess | None = None
    #: Says what about a target leaves the metric undefined, if anything.
    objection: Callable[[Floats], str | None] = lambda _: None
    #: The loss in which the error bound speaks to this metric, if it does.
    bound: Literal["mae", "mse"] | None = None
    #: The metric whose square root this is.
    root_of: str | None = None
    #: Whether each class counts alike, so that the rarest one's rows limit what a test can show.
    by_class: bool = False
    #: A digest of the code, if it is the user's own.
    own_code: str | None = None

    @property
    def column(self) -> str:
        """Its name in stored and exported scores."""
        return self.name.replace("-", "_")

    def terms(self, actual: Floats, predictions: Predictions, weights: Weights) -> Floats | float:
        return self.formula(actual, getattr(predictions, self.needs), weights)

    def value(self, actual: Floats, predictions: Predictions, weights: Weights) -> float:
        """NaN where it is undefined, as AUC is on rows of one class."""
        if weights is not None and not weights.any():
            return np.nan
        terms = np.asarray(self.terms(actual, predictions, weights))
        return float(terms.sum() / terms.size)

    @property
    def sign(self) -> int:
        """What turns a value's difference from `best` into an error, of which less is better."""
        return -1 if self.higher_is_better else 1

"""Predicting numbers and predicting classes, behind one interface.

A dataset holds either target as float64: a class is its number in `Classification.classes`.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from racecourse.metrics.catalogue import MEAN, METRICS, R_SQUARED
from racecourse.metrics.metric import Floats, Metric, Predictions, TaskName

if TYPE_CHECKING:
    from racecourse.metrics.metric import Weights

#: How far from 1 a row's probabilities may sum, as those in single precision do.
_SUM_TOLERANCE = 1e-3


class PredictionError(ValueError):
    """A model's predictions cannot be scored."""


@dataclass(frozen=True)
class Regression:
    """The target is a number."""

    name: ClassVar[TaskName] = "regression"
    #: As in "predicts numbers".
    noun: ClassVar[str] = "numbers"
    classes: ClassVar[tuple[str, ...]] = ()
    #: The metrics that every report compares, the default first.
    usual: ClassVar[tuple[Metric, ...]] = (METRICS["mae"], METRICS["mse"])
    #: The columns of exported scores that follow `n`.
    exported: ClassVar[tuple[str, ...]] = ("mse", "mae", "r2", "accuracy", "seconds", "rmse")

    def stored_metrics(self, y: Floats) -> list[Metric]:
        """The metrics that are worked out as soon as a fit ends, for its training rows too."""
        return [*_defined(self.name, y), R_SQUARED]

    def strata(self, y: Floats) -> NDArray[np.int64] | None:
        """The sets of rows that each side of a split should have its share of."""
        return None

    def guess_name(self, metric: Metric) -> str:
        return (metric.guess or MEAN).name

    def null(self, metric: Metric, y: Floats, weights: Weights, rows: int) -> Predictions:
        """Predict `rows` rows with the constant that suits the metric on a training target."""
        return Predictions(np.full(rows, (metric.guess or MEAN).of(y, weights)))

    def perfect(self, y: Floats) -> Predictions:
        return Predictions(y)

    def is_trivial(self, y: Floats) -> bool:
        """Whether a training target leaves a model nothing that it could be fitted to."""
        return False

    def coded(self, y: Floats) -> NDArray[Any]:
        """A training target as models get it, in a new array."""
        return y.copy()

    def predict(self, model: Any, X: Any, y: Floats) -> Predictions:
        """Ask a model that was fitted to the target `y`."""
        return self.checked(model.predict(X), len(X), y)

    def checked(self, answer: Any, rows: int, y: Floats) -> Predictions:
        """A model's answer as one finite number for each row, or a `PredictionError`."""
        return Predictions(_numbers(answer, rows))

    def columns(self, actual: Floats, predictions: Predictions) -> dict[str, NDArray[Any]]:
        """Predictions as users get them."""
        return {"actual": actual, "predicted": predictions.values}


@dataclass(frozen=True)
class Classification:
    """The target is one of `classes`. Of two, the second is the positive one."""

    classes: tuple[str, ...]
    name: ClassVar[TaskName] = "classification"
    noun: ClassVar[str] = "classes"
    usual: ClassVar[tuple[Metric, ...]] = tuple(
        METRICS[name] for name in ("log-loss", "roc-auc", "accuracy")
    )
    exported: ClassVar[tuple[str, ...]] = ("log_loss", "roc_auc", "accuracy", "seconds")

    def stored_metrics(self, y: Floats) -> list[Metric]:
        return _defined(self.name, y)

    def strata(self, y: Floats) -> NDArray[np.int64] | None:
        return y.astype(np.int64)

    def guess_name(self, metric: Metric) -> str:
        return "each class's share" if metric.needs == "probabilities" else "the commonest class"

    def null(self, metric: Metric, y: Floats, weights: Weights, rows: int) -> Predictions:
        totals = np.bincount(self.coded(y), weights)
        shares, (likeliest,) = self._for_all_classes(totals[None] / totals.sum(), y)
        return Predictions(np.full(rows, likeliest), np.repeat(shares, rows, axis=0))

    def perfect(self, y: Floats) -> Predictions:
        return Predictions(y, (y[:, None] == np.arange(len(self.classes))).astype(np.float64))

    def is_trivial(self, y: Floats) -> bool:
        return bool(y.min() == y.max())

    def coded(self, y: Floats) -> NDArray[Any]:
        """The classes that occur, numbered from 0 with no gap, as some libraries require."""
        return np.asarray(np.searchsorted(self.seen(y), y))

    def seen(self, y: Floats) -> NDArray[np.int64]:
        """The numbers of the classes that occur in `y`."""
        return np.flatnonzero(np.bincount(y.astype(np.int64)))

    def predict(self, model: Any, X: Any, y: Floats) -> Predictions:
        """A model's class is not always its likeliest: it may have a threshold of its own."""
        owner = next((kind for kind in type(model).__mro__ if "predict" in vars(kind)), object)
        if vars(owner).get("predicts_likeliest"):
            return self.checked(model.predict_proba(X), len(X), y)
        seen, codes = self.seen(y), _numbers(model.predict(X.copy()), len(X))
        if not np.isin(codes, np.arange(len(seen))).all():
            raise PredictionError(f"Expected classes from 0 to {len(seen) - 1} as predictions.")
        answer, order = np.asarray(model.predict_proba(X)), getattr(model, "classes_", None)
        if len(seen) == 2 and answer.shape in [(len(X),), (len(X), 1)]:
            # The positive class's probability alone, as pyGAM and Keras give it.
            answer, order = np.column_stack([1 - answer, answer]), None
        shares = self.checked(answer, len(X), y, order)
        return shares._replace(values=seen[codes.astype(np.int64)].astype(np.float64))

    def checked(self, answer: Any, rows: int, y: Floats, order: Any = None) -> Predictions:
        """A probability for each row and each class of `y`, which come in `order` if given."""
        shares = _numbers(answer, rows, len(self.seen(y)))
        sums = shares.sum(axis=1, keepdims=True)
        if shares.min() < 0 or np.abs(sums - 1).max() > _SUM_TOLERANCE:
            raise PredictionError("Expected probabilities from 0 to 1 that sum to 1 in each row.")
        shares = shares if order is None else shares[:, np.argsort(order)]
        # Dividing by a sum that is 1 but for its last bit would part rows that are tied.
        shares = shares / np.where(np.abs(sums - 1) > 1e-12, sums, 1)
        shares, likeliest = self._for_all_classes(shares, y)
        return Predictions(likeliest, shares)

    def _for_all_classes(self, shares: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Add the classes that training lacks, and pick each row's likeliest class.

        Such a class counts as half a training row. At 0, one test row of it would outweigh all
        the others in every strategy's log loss.
        """
        seen = self.seen(y)
        if absent := len(self.classes) - len(seen):
            total = len(y) + absent / 2
            every = np.full((len(shares), len(self.classes)), 0.5 / total)
            every[:, seen] = shares * (len(y) / total)
        return every if absent else shares, seen[shares.argmax(axis=1)].astype(np.float64)

    def number_of(self, label: Any) -> int | None:
        """The number of the class that a user's code names, if it names one."""
        if str(label) in self.classes:
            return self.classes.index(str(label))
        values = [_value(name) for name in self.classes]
        return values.index(value) if (value := _value(str(label))) in values else None

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The classes as whole numbers if that is what they all are, and else as text."""
        whole = all(_is_whole(name) for name in self.classes)
        return np.array(self.classes, object).astype(np.int64 if whole else object)

    def columns(self, actual: Floats, predictions: Predictions) -> dict[str, NDArray[Any]]:
        assert predictions.probabilities is not None
        shares = zip(self.classes, predictions.probabilities.T, strict=True)
        return {
            "actual": self.labels[actual.astype(np.int64)],
            "predicted": self.labels[predictions.values.astype(np.int64)],
            **{f"p_{name}": column for name, column in shares},
        }


Task = Regression | Classification
TASKS: dict[TaskName, type[Task]] = {task.name: task for task in (Regression, Classification)}


def task_of(classes: tuple[str, ...]) -> Task:
    """The task of a stored dataset, which has classes or none."""
    return Classification(classes) if classes else Regression()


def _defined(task: TaskName, y: Floats) -> list[Metric]:
    metrics = (metric for metric in METRICS.values() if metric.task == task)
    return [metric for metric in metrics if not metric.root_of and not metric.objection(y)]


def _value(label: str) -> float | str:
    """A file may spell True as TRUE, and 1 as 1.0."""
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(label.lower(), label))
    return label


def _is_whole(name: str) -> bool:
    return name.removeprefix("-").isdecimal() and len(name) < 19 and str(int(name)) == name


def _numbers(answer: Any, rows: int, columns: int | None = None) -> Floats:
    values = np.asarray(answer)
    shapes = [(rows,), (rows, 1)] if columns is None else [(rows, columns)]
    if values.shape not in shapes:
        what = "predictions" if columns is None else f"rows of {columns} probabilities"
        raise PredictionError(f"Expected {rows} {what}, and got shape {values.shape}.")
    if values.dtype.kind not in "biufO":
        raise PredictionError(f"Expected real numbers as predictions, and got {values.dtype}.")
    numbers = np.asarray(values, np.float64).reshape(shapes[0])
    if bad := rows - np.count_nonzero(np.isfinite(numbers).reshape(rows, -1).all(axis=1)):
        raise PredictionError(f"{bad} of {rows} predictions are NaN or infinite.")
    return numbers

"""The `Metric` of a user's own function."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Floats, Metric, TaskName
from racecourse.metrics.task import Classification, Task

if TYPE_CHECKING:
    from racecourse.metrics.metric import Formula

#: The columns of scores that are no metric's.
_TAKEN = {"dataset", "strategy", "split", "trial", "cohort", "status", "n", "r2", "seconds"}


@dataclass(frozen=True)
class OwnFormula:
    """Calls the function as scikit-learn would. It travels to workers with its code."""

    name: str
    #: Unpickles the function.
    load: Callable[[], Any]
    #: The parameter that takes the weights, if one does.
    weight_parameter: str | None
    task: Task

    def __call__(self, actual: Floats, predicted: Floats, weights: Floats | None) -> float:
        extras = {} if weights is None else {str(self.weight_parameter): weights.copy()}
        try:
            with warnings.catch_warnings(action="ignore"):
                value = self._function(self._as_given(actual), self._as_given(predicted), **extras)
            return float(value)
        except Exception as error:
            absent = [name for at, name in enumerate(self.task.classes) if at not in actual]
            hint = f" The scored rows have none of the class {absent[0]!r}." if absent else ""
            raise InputError(f"The metric {self.name} failed with {error!r}.{hint}") from error

    def _as_given(self, values: Floats) -> Any:
        """Two classes are 0 and 1, the positive one. More are labels, with sorted columns."""
        if not isinstance(task := self.task, Classification):
            return values.copy()
        if values.ndim == 2:
            return (
                values[:, 1].copy() if len(task.classes) == 2 else values[:, task.labels.argsort()]
            )
        numbers = values.astype(np.int64)
        return numbers if len(task.classes) == 2 else task.labels[numbers]

    @cached_property
    def _function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = self.load()
        return function

    def __reduce__(self) -> tuple[Any, ...]:
        return OwnFormula, (self.name, self.load, self.weight_parameter, self.task)


def own_metric(
    function: str, task: TaskName, needs: Literal["values", "probabilities"], formula: Formula
) -> Metric:
    """Its column has the function's name, or `own_NAME` if another column has that."""
    taken = {*_TAKEN, "message", *(metric.column for metric in METRICS.values())}
    name = f"own_{function}" if function.removeprefix("null_") in taken else function
    reading = f"scores {{}} on {function}"
    return Metric(name, function, name, task, formula, reading, needs, own_code="")


def for_task(metric: Metric, task: Task) -> Metric:
    """A study's metric for one of its datasets, whose classes may be other than the first's."""
    if not isinstance(metric.formula, OwnFormula):
        return metric
    return replace(metric, formula=replace(metric.formula, task=task))

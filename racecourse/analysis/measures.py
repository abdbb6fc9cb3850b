"""The scores that are tested, each of the form 1 − (error − floor) / span."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.metrics.task import Task
from racecourse.stats.arrays import Floats
from racecourse.stats.fits import Means
from racecourse.stats.scores import skill
from racecourse.support.wording import number

if TYPE_CHECKING:
    from racecourse.store.manifest import DatasetRecord, Manifest

#: Scores of this form that are closer than this differ only by rounding.
RESOLUTION = 1e-10


@dataclass(frozen=True)
class Measure:
    """What a table's scores are, in words."""

    key: str
    name: str
    meaning: str
    decimals: int = 3

    def text(self, value: float) -> str:
        return number(value, self.decimals)

    @property
    def heading(self) -> str:
        return self.name[:1].upper() + self.name[1:]


@dataclass(frozen=True, kw_only=True)
class ErrorMeasure(Measure):
    """A measure that is computed from a run's errors."""

    metric: Metric
    floor_and_span: Callable[["DatasetRecord", Means], tuple[float | None, float | None]]
    #: Why a dataset has no such score, when it has none.
    undefined: str
    ceiling: float = 1.0

    def score(self, errors: Floats, dataset: "DatasetRecord", means: Means) -> Floats:
        """Turn errors on one dataset into scores, which are NaN where the measure is undefined."""
        floor, span = self.floor_and_span(dataset, means)
        # A span that is only the rounding error of a zero would give scores of any size.
        scales = {"target": math.sqrt(dataset.variance), "target squared": dataset.variance}
        scale = scales.get(self.metric.unit, 1.0)
        if floor is None or span is None or not span > 1e-14 * scale:
            return errors * math.nan
        return skill(errors - floor, span)


ACCURACY = ErrorMeasure(
    "accuracy",
    "accuracy",
    "Accuracy is 0 for the whole dataset's mean and 1 for the best fit that its cues allow.",
    metric=METRICS["mse"],
    floor_and_span=lambda dataset, _: (dataset.floor, dataset.accuracy_span),
    undefined="its cues explain none of the criterion's variance (Em = Et)",
    ceiling=math.inf,
)
R2 = ErrorMeasure(
    "r2",
    "R²",
    "Over several trials, R² is 1 − mean MSE / the whole dataset's variance, so even a constant "
    "can land a little above or below 0.",
    metric=METRICS["mse"],
    floor_and_span=lambda _, means: (0.0, means.variance),
    undefined="the scored rows have one value",
)


def skill_measure(metric: Metric, task: Task) -> ErrorMeasure:
    """The share of the constant guess's error that a strategy removes."""
    name, guess = f"{metric.heading} skill", f"guessing {task.guess_name(metric)}"
    return ErrorMeasure(
        metric.name,
        name,
        f"{name} is how far a strategy's {metric.title} gets from that of {guess}, which is 0, "
        "towards that of perfect predictions, which is 1.",
        metric=metric,
        floor_and_span=lambda _, means: (0.0, means.null[metric.name]),
        undefined=f"{guess} is perfect on the scored rows, or they have no {metric.title}",
    )


def measures_of(manifest: "Manifest") -> list[ErrorMeasure]:
    """A run's measures, starting with the one that its verdict is about."""
    measures = [skill_measure(metric, manifest.task) for metric in manifest.metrics]
    squared = next((at for at, m in enumerate(measures) if m.metric is R2.metric), None)
    if squared is None:
        return measures
    if any(dataset.floor is not None for dataset in manifest.datasets):
        measures.insert(squared, ACCURACY)
    return [*measures, R2]

"""The scores that are tested, each of the form 1 − (error − floor) / span."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from racecourse.stats.arrays import Floats
from racecourse.stats.fits import Loss, Means
from racecourse.stats.scores import skill
from racecourse.support.wording import number

if TYPE_CHECKING:
    from racecourse.store.manifest import DatasetRecord, Settings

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

    loss: Loss
    floor_and_span: Callable[["DatasetRecord", Means], tuple[float | None, float | None]]
    #: Why a dataset has no such score, when it has none.
    undefined: str
    ceiling: float = 1.0

    def score(self, errors: Floats, dataset: "DatasetRecord", means: Means) -> Floats:
        """Turn errors on one dataset into scores, which are NaN where the measure is undefined."""
        floor, span = self.floor_and_span(dataset, means)
        # A span that is only the rounding error of a zero would give scores of any size.
        scale = dataset.variance if self.loss == "mse" else math.sqrt(dataset.variance)
        if floor is None or span is None or not span > 1e-14 * scale:
            return errors * math.nan
        return skill(errors - floor, span)


ACCURACY = ErrorMeasure(
    "accuracy",
    "accuracy",
    "Accuracy is 0 for the whole dataset's mean and 1 for the best fit that its cues allow.",
    loss="mse",
    floor_and_span=lambda dataset, _: (dataset.floor, dataset.accuracy_span),
    undefined="its cues explain none of the criterion's variance (Em = Et)",
    ceiling=math.inf,
)
MAE_SKILL = ErrorMeasure(
    "mae",
    "MAE skill",
    "MAE skill is the share of the training median's absolute error that a strategy removes: "
    "0 is no better than that guess, and 1 is perfect.",
    loss="mae",
    floor_and_span=lambda _, means: (0.0, means.null["mae"]),
    undefined="the training median makes no error on the scored rows",
)
MSE_SKILL = ErrorMeasure(
    "mse",
    "MSE skill",
    "MSE skill is the share of the training mean's squared error that a strategy removes: "
    "0 is no better than that guess, and 1 is perfect.",
    loss="mse",
    floor_and_span=lambda _, means: (0.0, means.null["mse"]),
    undefined="the training mean makes no error on the scored rows",
)
R2 = ErrorMeasure(
    "r2",
    "R²",
    "Over several trials, R² is 1 − mean MSE / the whole dataset's variance, so even a constant "
    "can land a little above or below 0.",
    loss="mse",
    floor_and_span=lambda _, means: (0.0, means.variance),
    undefined="the scored rows have one value",
)


def measures_of(settings: "Settings") -> list[ErrorMeasure]:
    """A study's measures, starting with the one that its verdict is about."""
    squared = [ACCURACY, MSE_SKILL] if settings.features == "binary" else [MSE_SKILL]
    return [MAE_SKILL, *squared, R2] if settings.metric == "mae" else [*squared, MAE_SKILL, R2]

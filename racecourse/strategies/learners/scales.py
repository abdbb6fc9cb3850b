"""The scale on which a numeric target is fitted: as it is, as its root or logarithm, or fenced."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import boxcox, inv_boxcox

from racecourse.metrics.catalogue import mean
from racecourse.metrics.metric import Floats

#: A target that is less skewed to the right than this is fitted as it is.
_SKEWED = 0.5
#: On a curved scale, a prediction stays within this share of the range beyond the training rows'.
_REACH = 0.25
#: A value is wild if it lies so many times the range of the middle 80% from the median.
_WILD = 10
_UNLIMITED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Scale:
    """Box and Cox's transformation of the shifted target, standardised."""

    power: float
    shift: float
    #: A target beyond these is fitted as if it lay on them.
    fences: tuple[float, float] = _UNLIMITED
    centre: float = 0.0
    spread: float = 1.0
    limits: tuple[float, float] = _UNLIMITED
    #: Turns a prediction on a curved scale, which falls short of the mean, into one of the mean.
    factor: float = 1.0

    @classmethod
    def of(
        cls,
        y: Floats,
        power: float = 1.0,
        shift: float = 0.0,
        fences: tuple[float, float] = _UNLIMITED,
    ) -> Self:
        values = cls(power, shift, fences).forward(y)
        centre = float(np.median(values))
        spread = mean(np.abs(values - centre), None) or 1.0
        scale = cls(power, shift, fences, centre, spread)
        if power == 1:
            return scale
        low, high = (np.array([values.min(), values.max()]) - centre) / spread
        reach = _REACH * (high - low)
        return replace(scale, limits=(low - reach, high + reach))

    def forward(self, y: Floats) -> Floats:
        values = y.clip(*self.fences) if self.power == 1 else boxcox(y + self.shift, self.power)
        return np.asarray((values - self.centre) / self.spread)

    def back(self, fitted: Floats) -> Floats:
        values = fitted.clip(*self.limits) * self.spread + self.centre
        if self.power == 1:
            return np.asarray(values)
        # No number has a root below that of 0.
        values = np.maximum(values, -1 / self.power) if self.power else values
        return np.asarray(self.factor * np.maximum(inv_boxcox(values, self.power) - self.shift, 0))


def candidates(y: Floats, is_absolute: bool) -> list[Scale]:
    """The scales worth trying, the plain one first."""
    scales = [Scale.of(y)]
    deviations = (values := scales[0].forward(y)) - values.mean()
    if y.min() >= 0 and np.mean(deviations**3) > _SKEWED * np.mean(deviations**2) ** 1.5:
        scales.append(Scale.of(y, 0.0 if y.min() > 0 else 0.5))
    low, middle, high = np.quantile(y, [0.1, 0.5, 0.9])
    # How far off a wild value is does not move a median, but it would swamp the tests of progress.
    if is_absolute and 0 < (reach := _WILD * (high - low)) < np.abs(y - middle).max():
        scales.append(Scale.of(y, fences=(middle - reach, middle + reach)))
    return scales

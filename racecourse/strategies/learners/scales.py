"""The scale on which a numeric target is fitted: as it is, or as its root or logarithm."""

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


@dataclass(frozen=True)
class Scale:
    """Box and Cox's transformation of the shifted target, standardised."""

    power: float
    shift: float
    centre: float = 0.0
    spread: float = 1.0
    limits: tuple[float, float] = (-np.inf, np.inf)
    #: Turns a prediction on a curved scale, which falls short of the mean, into one of the mean.
    factor: float = 1.0

    @classmethod
    def of(cls, y: Floats, power: float = 1.0, shift: float = 0.0) -> Self:
        values = cls(power, shift).forward(y)
        centre = float(np.median(values))
        spread = mean(np.abs(values - centre), None) or 1.0
        scale = cls(power, shift, centre, spread)
        if power == 1:
            return scale
        low, high = (np.array([values.min(), values.max()]) - centre) / spread
        reach = _REACH * (high - low)
        return replace(scale, limits=(low - reach, high + reach))

    def forward(self, y: Floats) -> Floats:
        values = y if self.power == 1 else boxcox(y + self.shift, self.power)
        return np.asarray((values - self.centre) / self.spread)

    def back(self, fitted: Floats) -> Floats:
        values = fitted.clip(*self.limits) * self.spread + self.centre
        if self.power == 1:
            return np.asarray(values)
        # No number has a root below that of 0.
        values = np.maximum(values, -1 / self.power) if self.power else values
        return np.asarray(self.factor * np.maximum(inv_boxcox(values, self.power) - self.shift, 0))


def candidates(y: Floats) -> list[Scale]:
    """The scales worth trying, the plain one first."""
    plain = Scale.of(y)
    deviations = (values := plain.forward(y)) - values.mean()
    if y.min() < 0 or np.mean(deviations**3) <= _SKEWED * np.mean(deviations**2) ** 1.5:
        return [plain]
    return [plain, Scale.of(y, 0.0 if y.min() > 0 else 0.5)]

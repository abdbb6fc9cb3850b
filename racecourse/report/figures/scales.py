"""Map values to pixels, and choose the ticks of an axis."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scale:
    """A linear or logarithmic map from `low`…`high` to the pixels `start`…`end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    @classmethod
    def covering(
        cls, values: Iterable[float], start: float, end: float, log: bool = False
    ) -> Scale:
        """The scale that holds all finite values, with a little room at each end."""
        drawn = [v for v in values if math.isfinite(v) and (v > 0 or not log)] or [1.0]
        low, high = min(drawn), max(drawn)
        if log:
            factor = max((high / low) ** 0.06, 1.1 if high > 3 * low else 2.0)
            return cls(low / factor, high * factor, start, end, log)
        room = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 0.1
        return cls(low - room, high + room, start, end)

    def __call__(self, value: float) -> float:
        """The pixel of a value. One that is off the scale is held at its edge."""
        value = min(max(value, self.low), self.high)
        if self.log:
            share = math.log(value / self.low) / math.log(self.high / self.low)
        else:
            share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def ticks(
        self, spacing: float, label: Callable[[float], str] | None = None
    ) -> list[tuple[float, str]]:
        """Round values at least `spacing` pixels apart, each with its label."""
        most = max(3.0, abs(self.end - self.start) / spacing)
        values = self._log_ticks(most) if self.log else []
        if len(values) < 2:
            values = self._linear_ticks(most)
        return [(value, (label or _tick_label)(value)) for value in values]

    def _linear_ticks(self, most: float) -> list[float]:
        least = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(m * power for m in (1, 2, 5, 10) if m * power >= least)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [i * step for i in range(first, last + 1)]

    def _log_ticks(self, most: float) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for multiples in [(1, 2, 5), (1, 3), (1,)]:
            values = [v for p in powers for m in multiples if self.holds(v := m * 10.0**p)]
            if len(values) <= most:
                return values
        return values[:: math.ceil(len(values) / most)]


def without_extremes(values: Iterable[float]) -> list[float]:
    """Leave out scores so far from the rest that an axis with them would show nothing else."""
    finite = np.sort([value for value in values if math.isfinite(value)])
    if not len(finite):
        return []
    # Measured from the middle value that is nearer 0, since a blown-up score is a large one.
    middle = min(finite[(len(finite) - 1) // 2], finite[len(finite) // 2], key=abs)
    spread = np.sort(np.abs(finite - middle))[(len(finite) - 1) // 2]
    reach = 3 * max(2 * spread, abs(middle), 0.5)
    return [float(value) for value in finite if abs(value - middle) <= reach]


def _tick_label(value: float) -> str:
    return (f"{value:z,.7g}" if abs(value) < 1e7 else f"{value:.4g}").replace("-", "−")

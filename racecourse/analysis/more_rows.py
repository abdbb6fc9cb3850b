"""What the leader of a race on one table would gain from twice the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from racecourse.analysis.measures import RESOLUTION
from racecourse.analysis.race import Race
from racecourse.analysis.units import InUnits
from racecourse.stats.learning import Gain, doubling_gain
from racecourse.store.manifest import Curve
from racecourse.support.wording import Name, Phrase, percent, say


@dataclass(frozen=True)
class Forecast:
    """A learning curve, carried on to twice the rows.

    It gives ratios of errors, each the distance from perfect predictions. They are applied to the
    leaderboard's value, which may rest on more trials and test rows than the curve.
    """

    curve: Curve
    units: InUnits
    #: The training rows of the curve's two points, and the first's error over the second's.
    rows: tuple[float, float]
    earlier: float
    gain: Gain

    @property
    def strategy(self) -> Name:
        return Name(self.curve.cell.strategy)

    def value(self, gain: float) -> float:
        """The metric's value once this share of the leader's error has gone."""
        best = self.units.best
        return best + (self.units.tested.of[self.strategy] - best) * (1 - gain)

    @property
    def in_words(self) -> Phrase:
        tested, gain = self.units.tested, self.gain
        metric, write = tested.metric, tested.notation.text
        more = "Twice as long a history" if self.curve.is_timed else "Twice the rows"
        now, then = write(self.value(0)), write(self.value(gain.expected))
        if metric.higher_is_better or self.units.best != 0:
            ends = sorted([self.value(gain.low), self.value(gain.high)])
            change, likely = f"from {now} to about {then}", " to ".join(map(write, ends))
            template = "{} might take the {} of {} {} (likely range: {})."
        else:
            size = "under 1%" if gain.expected <= 0.005 else f"about {percent(gain.expected)}"
            change = f"by {size}" + f", from {now} to {then}" * (now != then)
            likely = f"{_less(gain.low)} to {_less(gain.high)}"
            template = "{} might cut the {} of {} {} (likely range: {})."
        if self.earlier <= 1:
            template = "{} might not help: the {} of {} is {} (likely range: {})."
            change = f"no worse with {percent(self.rows[0] / self.rows[1])} of the training rows"
        return say(template, more, metric.title, self.strategy, change, likely)

    def to_dict(self) -> dict[str, Any]:
        gain = self.gain
        low, high = sorted([self.value(gain.low), self.value(gain.high)])
        return {
            "gain": gain.expected,
            "gain_low": gain.low,
            "gain_high": gain.high,
            "error": self.value(gain.expected),
            "error_low": low,
            "error_high": high,
        }


def forecast(race: Race, curves: Sequence[Curve]) -> Forecast | None:
    """None if the race's leader has no curve, or no error left to lose."""
    place = race.split, race.order[0]
    curve = next((each for each in curves if (each.split, each.cell.strategy) == place), None)
    if curve is None or curve.points is None or race.units is None or not race.has_leader:
        return None
    few, many = curve.points
    before, after = fmean(few.errors), fmean(many.errors)
    if min(before, after) <= RESOLUTION * race.units.span:
        return None
    gain = doubling_gain(few.errors, many.errors, many.rows / few.rows, curve.test_rows)
    return Forecast(curve, race.units, (few.rows, many.rows), before / after, gain)


def _less(gain: float) -> str:
    if abs(gain) <= 0.005:
        return "no change"
    return f"{percent(abs(gain))} {'less' if gain > 0 else 'more'}"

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

#: The largest share that is written as 0%.
_ROUNDS_TO_0 = 0.005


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
    def ends(self) -> list[float]:
        """The range as values of the metric, the lower first."""
        return sorted([self.value(self.gain.low), self.value(self.gain.high)])

    @property
    def in_words(self) -> Phrase:
        metric, write = self.units.tested.metric, self.units.tested.notation.text
        gain, (few, many) = self.gain, self.rows
        more = "Twice as long a history" if self.curve.is_timed else "Twice the rows"
        subject = say("the {} of {}", metric.title, self.strategy)
        now, then = write(self.value(0)), write(self.value(gain.expected))
        # Only a value of which 0 is perfect falls by a percentage.
        is_loss = not metric.higher_is_better and self.units.best == 0
        if self.earlier <= 1:
            part = percent(few / many)
            claim = say("not help: {} is no worse with {} of the training rows", subject, part)
        elif is_loss:
            size = (
                "under 1%" if gain.expected <= _ROUNDS_TO_0 else f"about {percent(gain.expected)}"
            )
            values = f", from {now} to {then}" if now != then else ""
            claim = say("cut {} by {}{}", subject, size, values)
        elif now == then:
            claim = say("leave {} at about {}", subject, now)
        else:
            claim = say("take {} from {} to about {}", subject, now, then)
        ends = map(_less, (gain.low, gain.high)) if is_loss else map(write, self.ends)
        return say("{} might {} (likely range: {}).", more, claim, " to ".join(dict.fromkeys(ends)))

    def to_dict(self) -> dict[str, Any]:
        gain, (low, high) = self.gain, self.ends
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
    if abs(gain) <= _ROUNDS_TO_0:
        return "almost no change"
    return f"{percent(abs(gain))} {'less' if gain > 0 else 'more'}"

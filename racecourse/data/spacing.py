"""How a series' periods lie in the calendar: their dates, their seasons and the gaps among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from racecourse.data.clocks import Dating, dates_of, dating_of, times_of
from racecourse.support.schema import Record
from racecourse.tables.codes import RECURS
from racecourse.tables.dates import Moments
from racecourse.tables.names import words
from racecourse.tables.reading import Table

#: What tells two periods apart: a date's month, day or microsecond, or else a plain number.
Grain = Literal["M", "D", "us", "number"]

_DAY = 86_400_000_000
#: The cycles that a series may follow, in units of its grain. The first that it has is its season.
_CYCLES: dict[Grain, tuple[int, ...]] = {"M": (12,), "D": (7, 364), "us": (_DAY, 7 * _DAY)}
#: The cycle of a plain count under such a name.
_CYCLE_OF_COUNT = {"hour": 24, "day": 7, "week": 52, "month": 12, "quarter": 4}
#: A season's lag has to land one cycle back in this share of the periods. Holidays cost a fifth.
_ALIGNED = 2 / 3
#: A timetable, such as Monday to Friday, is one if this share of the periods keep to it.
_KEPT = 0.8
#: A time within this share of a step of where it is due is on time.
_ON_TIME = 0.25


class Spacing(Record):
    """How the time columns place a row among the periods."""

    dating: Dating | None = None
    grain: Grain = "number"
    #: Whether times of day come with a time zone, so that their order is that of UTC.
    is_zoned: bool = False

    @classmethod
    def of(cls, table: Table, time: tuple[str, ...], periods: NDArray[np.int64]) -> Self:
        """Choose the coarsest grain that parts the periods, given one row of each, in order."""
        if dating := dating_of(table, time):
            # Dates four weeks apart may well fall in different months, and yet are no months.
            for grain, least in (("M", np.timedelta64(29, "D")), ("D", None), ("us", None)):
                is_zoned = grain == "us" and time[0] in table.ahead
                spacing = cls(dating=dating, grain=grain, is_zoned=is_zoned)
                times, dates = spacing.locate(table, time)
                assert dates is not None
                is_coarse = least is None or np.median(np.diff(dates[periods])) >= least
                if is_coarse and (np.diff(times[periods]) > 0).all():
                    return spacing
        return cls()

    def locate(self, table: Table, time: tuple[str, ...]) -> tuple[NDArray[Any], Moments | None]:
        """Return each row's time in units of the grain, and its date by its own clock.

        Neither means anything for a row that lacks a value.
        """
        if self.dating is None:
            return times_of(table, time), None
        dates = dates_of(table, time, self.dating)
        instants = dates - table.ahead[time[0]] if self.is_zoned else dates
        return instants.astype(f"datetime64[{self.grain}]").view(np.int64), dates

    def spell(self, time: Any) -> str:
        if self.grain == "number":
            return f"{time:.10g}"
        moment = np.array(round(time)).astype(f"datetime64[{self.grain}]")
        text = str(moment.astype("datetime64[s]") if self.grain == "us" else moment)
        return text.replace("T", " ") + " UTC" * self.is_zoned

    def seasons(self, times: NDArray[Any], time: tuple[str, ...]) -> tuple[int, ...]:
        """The number of periods in each cycle that these ascending times go through."""
        named = _CYCLE_OF_COUNT.get(words(" ".join(time)))
        cycles = _CYCLES.get(self.grain, (named,) if named else ())
        found = [season for cycle in cycles if (season := _periods_in(cycle, times)) > 1]
        # Daily data have a year too, which the month describes at no cost in rows.
        return tuple(dict.fromkeys(found if self.grain == "us" else found[:1]))


def _periods_in(cycle: int, times: NDArray[Any]) -> int:
    """How many periods back the same point of the cycle before lies, or 0 if that varies."""
    slack = np.median(np.diff(times)) / 2
    later = np.flatnonzero(times - cycle >= times[0] - slack)
    earlier = np.searchsorted(times, times[later] - cycle - slack)
    is_found = np.abs(times[later] - times[earlier] - cycle) < slack
    counts = np.bincount((later - earlier)[is_found], minlength=1)
    return int(counts.argmax()) if counts.max() >= _ALIGNED * len(later) else 0


@dataclass(frozen=True, eq=False)
class Timetable:
    """When periods are due, to judge by those of the training table."""

    #: Their ascending times, in units of the grain.
    times: NDArray[Any]
    grain: Grain

    @cached_property
    def _cycle(self) -> int:
        return {"M": 12, "D": 7, "us": 7 * _DAY}.get(self.grain, 0)

    @cached_property
    def _slots(self) -> NDArray[Any] | None:
        """The points of the week or the year at which periods fall, if two cycles show some."""
        if not self._cycle or np.ptp(self.times) < 2 * self._cycle:
            return None
        slots = np.unique(self.times % self._cycle)
        due = np.ptp(self.times) / self._cycle * len(slots)
        return slots if len(self.times) >= _KEPT * due else None

    @cached_property
    def _step(self) -> float:
        return float(np.quantile(np.diff(self.times), 0.5, method="lower"))

    def steps(self, earlier: NDArray[Any], later: NDArray[Any]) -> NDArray[np.float64]:
        """How many periods each later time is after the earlier, or NaN if none is due then."""
        if (slots := self._slots) is not None:
            cycles = later // self._cycle - earlier // self._cycle
            start, end = (np.searchsorted(slots, t % self._cycle) for t in (earlier, later))
            is_due = np.isin(later % self._cycle, slots) & np.isin(earlier % self._cycle, slots)
            return np.where(is_due, cycles * len(slots) + end - start, np.nan)
        steps = (later - earlier) / self._step
        if self._on_time == 1:
            return np.where(_are_whole(steps), steps.round(), np.nan)
        return np.asarray(steps.round().clip(1))

    @cached_property
    def _on_time(self) -> float:
        """The share of the periods that come a whole number of steps after the one before."""
        return float(_are_whole(np.diff(self.times) / self._step).mean())

    @cached_property
    def usual_gap(self) -> int:
        """The most steps from one period to the next that recur, as across a holiday."""
        steps = np.sort(self.steps(self.times[:-1], self.times[1:]))
        if self._slots is None and self._on_time < _KEPT:
            # Where periods come when they please, only a wait unlike any before is unusual.
            return 2 * int(steps[-1])
        return int(steps[-RECURS]) if len(steps) >= RECURS else 1


def _are_whole(steps: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(np.abs(steps - steps.round().clip(1)) <= _ON_TIME)

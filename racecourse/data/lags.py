"""Which earlier periods give a series' features, and which parts of its calendar."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from racecourse.data.spacing import Spacing
from racecourse.support.schema import Record
from racecourse.tables.dates import Moments
from racecourse.tables.features import Cycle, cycle_codes

#: By default a series has so many of the latest lags, and at most one for every ten periods.
_LATEST, _PERIODS_PER_LAG = 4, 10
#: A season's lags cost its first periods, so the series has to hold it so many times.
_LEAST_SEASONS = 4
#: A cycle's length in days. It is a feature once the series has gone through it twice.
_DAYS_IN: dict[Cycle, int] = {"hour": 1, "weekday": 7, "month": 365, "quarter": 365}


class Lags(Record):
    """How far back features reach, and what tells which rows are a row's past."""

    #: The target's lags, ascending, and those of them that the other columns have.
    back: tuple[int, ...]
    of_others: tuple[int, ...]
    target: str
    #: With no time column, the rows are oldest first.
    time: tuple[str, ...] = ()
    spacing: Spacing = Spacing()
    #: The number of periods after which the series is expected to repeat itself.
    season: int | None = None
    unit: str | None = None
    #: Whether a step back is the unit's own earlier row, and not the table's earlier period.
    by_row: bool = False

    @property
    def reach(self) -> int:
        return self.back[-1]

    @property
    def memory(self) -> int:
        """How many periods of history a forecast may use."""
        return max(self.reach, self.season or 0)

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that give a row its place."""
        return (*self.time, *filter(None, [self.unit]))

    @property
    def counts_rows(self) -> bool:
        """Whether a unit's next row is its next period, however much later it comes."""
        return self.by_row or not self.time


def in_words(lags: Sequence[int]) -> str:
    """Such as "lag 1" or "lags 1 to 4, 12"."""
    runs = np.split(lags, np.flatnonzero(np.diff(lags) > 1) + 1)
    spans = (f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
    return f"lag{'s' * (len(lags) > 1)} {', '.join(spans)}"


def latest_lags(periods: int) -> tuple[int, ...]:
    """Those that every column has by default."""
    return tuple(range(1, min(_LATEST, max(1, periods // _PERIODS_PER_LAG)) + 1))


def seasonal_lags(periods: int, seasons: Sequence[int]) -> set[int]:
    """The target's further ones: for each season, the same period and the one before it.

    With lag 1, that one says how the latest period has changed since the season before.
    """
    return {lag for s in seasons if periods >= _LEAST_SEASONS * s for lag in (s, s + 1)}


def implied_season(back: Sequence[int]) -> int | None:
    """The first chosen lag that stands apart from the latest ones, as 7 does in 1, 2, 7."""
    return next((lag for before, lag in pairwise([0, *back]) if lag > before + 1), None)


def calendar_of(dates: Moments) -> tuple[Cycle, ...]:
    """The cycles that tell these ascending dates of periods apart, and that come round again."""
    days = (dates[-1] - dates[0]) / np.timedelta64(1, "D")
    step = float(np.median(np.diff(dates)) / np.timedelta64(1, "D"))
    # A weekday says nothing of a month, nor an hour of a day.
    suits: dict[Cycle, bool] = {
        "hour": step < 0.9,
        "weekday": step < 6,
        "month": step < 80,
        "quarter": 80 <= step < 300,
    }
    return tuple(
        cycle
        for cycle, length in _DAYS_IN.items()
        if suits[cycle] and days >= 2 * length and np.ptp(cycle_codes(dates, cycle))
    )

"""The time over which a table's target drifts or runs on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb, prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.clocks import Clock, is_evenly_spaced
from racecourse.data.dependence.ids import Naming
from racecourse.data.dependence.likeness import Likeness, Numbers, pairs_in, refined
from racecourse.data.dependence.subjects import Labels

#: The split `rolling:5` needs this many periods, and 2 rows in the first sixth of them.
_FEWEST_PERIODS = 6
#: A column that more than this share of the rows lack is not their time.
_MOST_UNDATED = 0.2
#: A correlation over time counts from this size, at this level.
_LEAST_CORRELATION, _LEVEL = 0.05, 0.002
#: A series may repeat this share of its periods, and a period this share of a panel's units.
_MOST_REPEATS, _MOST_REPEATED_UNITS = 0.05, 0.25
#: In a panel, a unit has a row in this share of the periods from its first to its last.
_LEAST_FILLED = 0.3
#: A panel's units share a period this many times less often than by chance, in about so many rows.
_BELOW_CHANCE, _SAMPLE = 4, 20_000
#: A panel's units are looked for in up to three of this many columns, as store and product.
_MOST_KEYS = 8

#: For each clock, every source row's period and the periods' times, as `periods_of` gives them.
Periods = Mapping[Clock, tuple[Numbers, NDArray[Any]]]


@dataclass(frozen=True, eq=False)
class Timeline:
    """A time that the target depends on."""

    clock: Clock
    #: The columns that tell the series of a panel apart.
    keys: tuple[Labels, ...]
    correlation: float


def find_time(
    clocks: Periods, rows: Numbers, labels: list[Labels], likeness: Likeness
) -> Timeline | None:
    """Return the time, among the surest `clocks`, over which the target of `rows` moves most."""
    found = []
    for clock, (every_period, times) in clocks.items():
        periods = every_period[rows]
        sizes = np.bincount(periods + 1)[1:]
        sizes = sizes[sizes > 0]
        if len(sizes) < _FEWEST_PERIODS or sizes.sum() < (1 - _MOST_UNDATED) * len(rows):
            continue
        if sizes[: len(sizes) // _FEWEST_PERIODS].sum() < 2:
            continue
        is_series = len(sizes) >= (1 - _MOST_REPEATS) * sizes.sum()
        others = [each for each in labels if each.name not in clock.columns]
        keys = () if is_series else next(_panel_keys(periods, others), ())
        # A log may have uneven steps, but is written in order.
        is_log = is_series and clock.counts == "periods" and (np.diff(periods) >= 0).all()
        is_regular = is_log or ((is_series or keys) and is_evenly_spaced(times))
        if not (clock.certain or is_regular or (keys and clock.counts == "years")):
            continue
        units = _units(keys) if keys else np.zeros(len(rows), np.int64)
        # Days since each subject's own start share no calendar, unless they outnumber the units.
        if keys and clock.counts == "periods" and len(times) <= units.max() + 1:
            continue
        shown = [each.size for each in likeness.over(periods, units) if each.p < _LEVEL]
        if (size := max(shown, default=0)) >= _LEAST_CORRELATION:
            found.append(Timeline(clock, keys, size))
    return max(found, key=lambda each: (each.clock.certain, each.correlation), default=None)


def short_panel_units(clocks: Periods, rows: Numbers, labels: list[Labels]) -> Iterator[Labels]:
    """Yield the units of each panel that has too few periods for a split by time."""
    for clock, (periods, times) in clocks.items():
        if 1 < len(times) < _FEWEST_PERIODS and (periods[rows] >= 0).any():
            others = [each for each in labels if each.name not in clock.columns]
            if len(keys := next(_panel_keys(periods[rows], others), ())) == 1:
                yield keys[0]


def _panel_keys(periods: Numbers, labels: list[Labels]) -> Iterator[tuple[Labels, ...]]:
    """Yield the sets of columns whose units have one row a period, more often than by chance."""
    dated = periods >= 0
    busiest = np.flatnonzero(periods == np.bincount(periods[dated]).argmax())
    used = np.unique(periods[dated])
    step = 1 + min(len(periods) // _SAMPLE, len(used) // _FEWEST_PERIODS)
    sample = np.flatnonzero(np.isin(periods, used[::step]))
    fewest = (1 - _MOST_REPEATED_UNITS) * len(busiest)
    labels = [each for each in labels if each.repeated >= 1 - _MOST_UNDATED]
    labels.sort(key=lambda each: (each.naming < Naming.NOUN, each.are_numbers))
    sets = [combinations(labels if size == 1 else labels[:_MOST_KEYS], size) for size in (1, 2, 3)]
    for keys in (keys for each in sets for keys in each):
        possible = prod(len(key.values) for key in keys)
        if not fewest <= possible <= len(periods) or _units(keys, busiest).max() + 1 < fewest:
            continue
        units, when = _units(keys, sample), periods[sample]
        by_chance = pairs_in(units) * pairs_in(when) / max(1, comb(len(when), 2))
        repeats = pairs_in(refined(units, when))
        if _BELOW_CHANCE * (repeats + 1) > by_chance:
            continue
        spans = pd.Series(periods[dated]).groupby(_units(keys)[dated]).agg(["min", "max"])
        if dated.sum() >= _LEAST_FILLED * (spans["max"] - spans["min"] + 1).sum():
            yield keys


def _units(keys: Sequence[Labels], rows: Numbers | slice = slice(None)) -> Numbers:
    units = np.zeros_like(keys[0].groups[rows])
    for key in keys:
        units = refined(units, key.groups[rows])
    return units

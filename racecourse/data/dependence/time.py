"""The time over which a table's target drifts or runs on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from racecourse.data.clocks import Clock, is_evenly_spaced, periods_of
from racecourse.data.dependence.likeness import Likeness, Numbers
from racecourse.data.dependence.subjects import Labels
from racecourse.data.reading import Table

#: The split `rolling:5` needs this many periods, and 2 rows in the first sixth of them.
_FEWEST_PERIODS = 6
#: A column that more than this share of the rows lack is not their time.
_MOST_UNDATED = 0.2
#: A correlation over time counts from this size, at this level.
_LEAST_CORRELATION, _LEVEL = 0.05, 0.002
#: A series, or a unit of a panel, may repeat this share of its periods.
_MOST_REPEATS = 0.05
#: A panel's units are looked for in up to three of this many columns, as store and product.
_MOST_KEYS = 8


@dataclass(frozen=True, eq=False)
class Timeline:
    """A time that the target depends on."""

    clock: Clock
    #: The columns that tell the series of a panel apart.
    keys: tuple[Labels, ...]
    correlation: float


def find_time(
    table: Table, rows: Numbers, clocks: Sequence[Clock], labels: list[Labels], likeness: Likeness
) -> Timeline | None:
    """Return the time, among the surest `clocks`, over which the target of `rows` moves most."""
    found = []
    for clock in clocks:
        periods, times = periods_of(table, clock.columns)
        periods = periods[rows]
        sizes = np.bincount(periods + 1)[1:]
        sizes = sizes[sizes > 0]
        if len(sizes) < _FEWEST_PERIODS or sizes.sum() < (1 - _MOST_UNDATED) * len(rows):
            continue
        if sizes[: len(sizes) // _FEWEST_PERIODS].sum() < 2:
            continue
        is_series = len(sizes) >= (1 - _MOST_REPEATS) * sizes.sum()
        others = [each for each in labels if each.name not in clock.columns]
        keys = () if is_series else next(_panel_keys(periods, others), ())
        is_regular = (is_series or keys) and is_evenly_spaced(times)
        if not (clock.certain or is_regular or (keys and clock.counts == "years")):
            continue
        # Days since each subject's own start share no calendar, unless they outnumber the units.
        if keys and clock.counts == "periods" and len(times) <= _units(keys).max() + 1:
            continue
        units = _units(keys) if keys else np.zeros(len(rows), np.int64)
        shown = [each.size for each in likeness.over(periods, units) if each.p < _LEVEL]
        if (size := max(shown, default=0)) >= _LEAST_CORRELATION:
            found.append(Timeline(clock, keys, size))
    return max(found, key=lambda each: (each.clock.certain, each.correlation), default=None)


def _panel_keys(periods: Numbers, labels: list[Labels]) -> Iterator[tuple[Labels, ...]]:
    """Yield the sets of columns whose units have one row a period, mostly in successive ones."""
    dated = periods >= 0
    busiest = np.flatnonzero(periods == np.bincount(periods[dated]).argmax())
    fewest = (1 - _MOST_REPEATS) * len(busiest)
    labels = [each for each in labels if each.repeated >= 1 - _MOST_UNDATED]
    labels.sort(key=lambda each: (not each.is_named, each.values.dtype == np.float64))
    sets = [combinations(labels if size == 1 else labels[:_MOST_KEYS], size) for size in (1, 2, 3)]
    for keys in (keys for each in sets for keys in each):
        possible = prod(len(key.values) for key in keys)
        if not fewest <= possible <= len(periods) or _units(keys, busiest).max() + 1 < fewest:
            continue
        span = 2 * (periods.max() + 1)
        cells = np.sort(_units(keys)[dated] * span + periods[dated])
        steps = np.diff(cells)[np.diff(cells // span) == 0]
        if (steps == 0).sum() <= _MOST_REPEATS * len(cells) < len(cells) / 2 < (steps == 1).sum():
            yield keys


def _units(keys: Sequence[Labels], rows: Numbers | slice = slice(None)) -> Numbers:
    units = np.zeros_like(keys[0].groups[rows])
    for key in keys:
        units = pd.factorize(units * len(key.groups) + key.groups[rows])[0]
    return units

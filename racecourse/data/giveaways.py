"""Columns that give a target's classes away. A class's number is a name, and no quantity."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp

from racecourse.data.target import Target
from racecourse.tables.cells import FEW_LEVELS

Numbers = NDArray[np.int64]

#: A column has to agree with the classes in a way that chance gives once in this many times. One
#: with a value for each class is suspect sooner, so that it shows in a small table too.
_LEAST_ODDS, _LEAST_ODDS_OF_COPY = 1e7, 1e4
#: A few corrected cells may leave this share of the errors that the commonest class makes.
_CORRECTED = 0.02
#: A value at a cut may be in both classes, as it was rounded afterwards, in this share of the rows.
_MOST_AT_CUTS = 0.1
#: Classes lie apart, and were not cut, if a gap has room for this many rows, going by the spacing
#: of this many on each side. A cut leaves such a gap about once in 1,000 times.
_ROOM_IN_GAP, _BESIDE_GAP = 8, 10
#: Where many rows share a value, the gap also has to be over this many usual steps between values.
_STEPS_IN_GAP = 3
#: So many rows, from all over the table, show that most columns of many values have no cuts.
_SAMPLE = 1000


def giveaways(columns: Mapping[str, pd.Series], target: Target) -> tuple[dict[str, str], list[str]]:
    """Say how each column restates the classes, and give notes on those that may be honest."""
    rows = np.flatnonzero(~np.isnan(target.values))
    y = target.values[rows].astype(np.int64)
    found, doubts, groupings = {}, {}, {}
    for name, column in columns.items():
        cells = column.array if len(rows) == len(column) else column.array[rows]
        known = ~np.asarray(pd.isna(cells))
        gaps = None if known.all() else _Crossing.of(known, y)
        values = _Crossing.unless_mixed(cells if gaps is None else cells[known], y[known])
        if gaps and gaps.gives_classes:
            found[name] = "missing in just one class of"
        elif values and values.cuts.size and not values.is_one_to_one:
            if values.lie_apart:
                doubts[name] = "alone sets the classes apart"
            else:
                found[name] = "cut into the classes of"
        elif values and values.gives_classes:
            found[name] = "a recoding of" if values.is_one_to_one else "a subdivision of"
        elif values and values.follows_from_classes:
            doubts[name], groupings[name] = "follows from the class", cells
        elif gaps and gaps.is_last_value_in_one_class:
            doubts[name] = f"is known only in the class {target.task.classes[y[known][0]]!r}"
    if len(groupings) > 1:
        together = pd.util.hash_pandas_object(pd.DataFrame(groupings), index=False)
        if _Crossing.of(together.to_numpy(), y).gives_classes:
            found |= dict.fromkeys(groupings, "a part of")
    return found, [
        f"{name!r} {doubt}. --drop it unless it is known before the target {target.name!r}."
        for name, doubt in doubts.items()
    ]


@dataclass(frozen=True, eq=False)
class _Crossing:
    """A column against the classes: each pair of a value and a class that occurs, and its rows."""

    #: The column's values, if they are numbers or dates.
    scale: NDArray[np.float64] | None
    #: For each pair, in ascending order, its value's place among the values.
    places: Numbers
    classes: Numbers
    rows: Numbers

    @classmethod
    def of(cls, cells: Any, y: Numbers) -> Self:
        codes, values = pd.factorize(pd.Series(cells), sort=True)
        pairs, rows = np.unique(codes * (y.max() + 1) + y, return_counts=True)
        scale = np.asarray(values).astype(np.float64) if cells.dtype.kind in "fM" else None
        return cls(scale, *np.divmod(pairs, y.max() + 1), rows)

    @classmethod
    def unless_mixed(cls, cells: Any, y: Numbers) -> Self | None:
        """Cross all rows, unless some of them show that the column gives nothing away."""
        if not len(y) or y.min() == y.max():
            return None
        if step := len(y) // _SAMPLE:
            some = cls.of(cells[::step], y[::step])
            is_close = some.errors <= _MOST_AT_CUTS * len(y) / step
            has_runs = some.is_category or some.changes.size <= y.max() + 1
            if not (is_close and has_runs) and not some.has_one_value_a_class:
                return None
        return cls.of(cells, y)

    @cached_property
    def value_sizes(self) -> Numbers:
        return np.bincount(self.places, self.rows).astype(np.int64)

    @cached_property
    def class_sizes(self) -> Numbers:
        return np.bincount(self.classes, self.rows).astype(np.int64)[np.unique(self.classes)]

    @property
    def errors(self) -> int:
        """The rows that are not in their value's commonest class."""
        starts = np.flatnonzero(np.diff(self.places, prepend=-1))
        return int(self.rows.sum() - np.maximum.reduceat(self.rows, starts).sum())

    @property
    def is_category(self) -> bool:
        return self.scale is None or len(self.scale) <= max(FEW_LEVELS, len(self.class_sizes))

    @property
    def is_one_to_one(self) -> bool:
        return len(self.value_sizes) == len(self.class_sizes)

    @property
    def has_one_value_a_class(self) -> bool:
        return len(self.classes) == len(self.class_sizes)

    @property
    def gives_classes(self) -> bool:
        """Whether each value is in one class."""
        corrected = _CORRECTED * (self.rows.sum() - self.class_sizes.max())
        is_few = len(self.value_sizes) <= FEW_LEVELS or self.is_one_to_one
        if not self.is_category or self.errors > corrected * is_few:
            return False
        odds = _LEAST_ODDS_OF_COPY if self.is_one_to_one else _LEAST_ODDS
        return _log_odds_of_pure(self.value_sizes, self.class_sizes) > log(odds)

    @property
    def follows_from_classes(self) -> bool:
        """Whether each class has one value, as with a dummy of the target."""
        if not self.has_one_value_a_class:
            return False
        return _log_odds_of_pure(self.class_sizes, self.value_sizes) > log(_LEAST_ODDS)

    @property
    def is_last_value_in_one_class(self) -> bool:
        """Whether the last value marks at least half of one class's rows, and no others."""
        last = self.places == self.places[-1]
        if last.sum() > 1 or not self.places[-1]:
            return False
        marked, size = self.rows[-1], self.rows[self.classes == self.classes[-1]].sum()
        log_odds = marked * np.log(self.rows.sum() / size)
        return bool(2 * marked >= size and log_odds > np.log(_LEAST_ODDS))

    @cached_property
    def pure(self) -> Numbers:
        """The pairs whose value is in no other class."""
        return np.flatnonzero(np.bincount(self.places)[self.places] == 1)

    @cached_property
    def changes(self) -> Numbers:
        """The places in `pure` after which the class changes."""
        return np.flatnonzero(np.diff(self.classes[self.pure]))

    @cached_property
    def cuts(self) -> Numbers:
        """The places of the values below and above each cut, if the classes are bands of these.

        One class may have two bands, as "abnormal" has.
        """
        none, sizes = np.empty((0, 2), np.int64), self.class_sizes
        if self.scale is None or not len(sizes) - 1 <= len(self.changes) <= len(sizes):
            return none
        places = self.places[self.pure]
        cuts = np.column_stack([places[self.changes], places[self.changes + 1]])
        shared = np.setdiff1d(self.places, places)
        are_at_cuts = np.isin(shared, cuts[:, 0] + 1).all()
        if not are_at_cuts or self.value_sizes[shared].sum() > _MOST_AT_CUTS * sizes.sum():
            return none
        kept = np.bincount(self.classes[self.pure], self.rows[self.pure])
        log_orders = gammaln(kept.sum() + 1) - gammaln(kept + 1).sum()
        return cuts if log_orders > np.log(_LEAST_ODDS) else none

    @property
    def lie_apart(self) -> bool:
        """Tell an honest, strong feature, which leaves gaps between the classes."""
        assert self.scale is not None
        if (np.bincount(self.classes)[self.classes[self.rows > _BESIDE_GAP]] == 1).any():
            return False  # One value stands for a class, as 0 hours do for "not employed".
        cells, step = np.repeat(self.scale, self.value_sizes), np.diff(self.scale).min()
        above = np.cumsum(self.value_sizes)[self.cuts[:, 0]]
        gaps = cells[above] - cells[above - 1]
        first, last = (above - _BESIDE_GAP).clip(0), (above + _BESIDE_GAP).clip(max=len(cells)) - 1
        spacing = (cells[last] - cells[first] - gaps + step) / (last - first)
        is_wide = np.median(gaps) > _STEPS_IN_GAP * np.median(np.diff(self.scale))
        return bool(is_wide and np.median((gaps - step) / spacing) > _ROOM_IN_GAP)


def _log_odds_of_pure(groups: Numbers, kinds: Numbers) -> float:
    """The log odds against chance giving each group, of these sizes, rows of one kind only."""
    sizes, times = np.unique(groups, return_counts=True)
    return float(-times @ logsumexp(np.outer(sizes, np.log(kinds / kinds.sum())), axis=1))

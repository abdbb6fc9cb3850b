"""Find a table's copies, subjects and time, and choose which of them its split respects."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from racecourse.data.clocks import clocks_of, periods_of
from racecourse.data.dataset import Dependence
from racecourse.data.dependence.copies import find_copies
from racecourse.data.dependence.ids import Naming, naming, plural_of
from racecourse.data.dependence.likeness import Likeness, Numbers
from racecourse.data.dependence.subjects import Labels, find_subjects, has_fractions
from racecourse.data.dependence.time import find_time, short_panel_units
from racecourse.data.screening import is_named_as_id
from racecourse.data.target import Target
from racecourse.tables.reading import Table

#: In a wide table of counts, many columns look like years.
_MOST_CLOCKS = 10


@dataclass(frozen=True)
class Found:
    """The dependences of one table."""

    copies: Dependence | None = None
    subjects: Dependence | None = None
    time: Dependence | None = None
    #: Whether a split that can respect only one of the last two should be by time.
    by_time: bool = False

    def units(self, rows: Numbers) -> Numbers | None:
        """Label `rows` so that those of one subject, and the copies of a row, share a label."""
        labels = [each.labels[rows] for each in (self.subjects, self.copies) if each]
        return _joined(*labels) if len(labels) > 1 else next(iter(labels), None)


def search(table: Table, target: Target, features: Sequence[str], others: Sequence[str]) -> Found:
    """Look at the rows that have a target. `others` are no features, but may be a time or an id."""
    y, are_classes = target.values, bool(target.task.classes)
    frame, rows = table.frame, np.flatnonzero(~np.isnan(y))

    def column(name: str) -> pd.Series:
        return frame[name] if len(rows) == len(y) else frame[name].iloc[rows]

    compared = [column(name) for name in features if not _may_be_id(name, frame[name])]
    copies = None
    if (groups := find_copies(compared, y[rows], are_classes)) is not None:
        labels = np.arange(len(y)) + len(y)
        labels[rows] = groups
        copies = Dependence("copies", (), "rows", labels)
        # A copy would pass for a subject's second row, or for a target that runs on.
        rows = rows[np.unique(groups, return_index=True)[1]]

    names = [name for name in (*features, *others) if name not in table.faults]
    columns = {name: column(name) for name in names}
    clocks = {
        clock: periods_of(table, clock.columns)
        for clock in islice(clocks_of(table, names), _MOST_CLOCKS)
    }
    in_clocks = {name for clock in clocks if clock.certain for name in clock.columns}
    described = {name: columns[name] for name in features if name in columns}
    numbers = [
        c for name, c in described.items() if c.dtype == np.float64 and name not in in_clocks
    ]
    likeness = Likeness(y[rows], [each.to_numpy() for each in numbers], are_classes)
    candidates = [each for name, c in columns.items() if (each := Labels.of(name, c))]
    timeline = find_time(clocks, rows, candidates, likeness)
    units = [] if timeline else list(short_panel_units(clocks, rows, candidates))
    subjects, alike = find_subjects(candidates, units, described, likeness) or (None, 0.0)
    time, by_time = None, False
    if timeline:
        clock, is_panel = timeline.clock, bool(timeline.keys)
        time = Dependence("time", clock.columns, clock.counts, clocks[clock][0])
        is_sample = subjects is not None and subjects.is_studied
        by_time = not is_sample and (is_panel or timeline.correlation >= alike)
        if not subjects and len(timeline.keys) == 1 and timeline.keys[0].naming > Naming.KIND:
            (subjects,) = timeline.keys
    by_subject = of_subjects(subjects.name, frame[subjects.name]) if subjects else None
    return Found(copies, by_subject, time, by_time)


def of_subjects(name: str, column: pd.Series, named: bool = False) -> Dependence:
    return Dependence("subjects", (name,), plural_of(name), Labels.number(column)[0], named)


def of_named_time(table: Table, columns: tuple[str, ...]) -> Dependence:
    """The time that the user named. With no columns, it is the order of the rows."""
    periods = periods_of(table, columns)[0] if columns else np.arange(len(table.frame))
    counts = next((c.counts for c in clocks_of(table, columns)), "periods")
    return Dependence("time", columns, counts, periods, named=True)


def _joined(units: Numbers, copies: Numbers) -> Numbers:
    """Merge the units that hold copies of one row, unless half the table would become one unit."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = 2 + units.max() + copies.max()
    links = coo_array((np.ones(len(units)), (units, 1 + units.max() + copies)), (size, size))
    merged: Numbers = connected_components(links, directed=False)[1][units].astype(np.int64)
    return merged if 2 * np.bincount(merged).max() <= len(units) else units


def _may_be_id(name: str, column: pd.Series) -> bool:
    """Tell a column in which a row and its copy may differ."""
    if is_named_as_id(name) or naming(name) >= Naming.NOUN:
        return True
    if column.dtype != np.float64 or has_fractions(column):
        return False
    return column[:1000].is_unique and column.is_unique

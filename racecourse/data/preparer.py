"""What one table taught about making features, to be replayed on any later rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf

from racecourse.data.binary import Cue, binarise
from racecourse.data.history import History, Timeline, join
from racecourse.data.lags import Lags
from racecourse.data.periods import lag_name, with_lags
from racecourse.data.timing import Timing
from racecourse.support.schema import Record
from racecourse.tables import limits
from racecourse.tables.categories import as_category, level_counts, with_levels
from racecourse.tables.features import Cycle, DatePart, cycle_feature, date_features, part_name
from racecourse.tables.notation import TableNotation
from racecourse.tables.reading import Table
from racecourse.tables.rereading import reread_table

Columns = Mapping[str, pd.Series] | pd.DataFrame


class Input(Record):
    """A column that gives features."""

    name: str
    #: The earlier periods whose values are its features. With none, those of the row's own are.
    lags: tuple[int, ...] = ()
    #: For a date, the parts that it gives.
    parts: tuple[DatePart, ...] | None = None
    #: For a target whose numbers stand for classes, each number's class.
    classes: dict[float, str] = {}

    @property
    def names(self) -> list[str]:
        """What it gives of one period."""
        return [self.name] if self.parts is None else [part_name(self.name, p) for p in self.parts]

    @property
    def features(self) -> list[str]:
        """The names of all the features that it can give."""
        return [lag_name(name, lag) for name in self.names for lag in self.lags] or self.names


class Preparer(Record):
    """Turns rows, as a user's file or frame has them, into a dataset's features.

    >>> from racecourse.data.sources import DatasetSpec, load
    >>> sales = pd.DataFrame({"size": ["1,250.5", "980", "40"], "y": [3.0, 2.5, 1.0]})
    >>> preparer = load(DatasetSpec(frame=sales, target="y")).preparer
    >>> preparer.transform(pd.DataFrame({"Size": ["1,234"]}))
         size
    0  1234.0
    """

    #: The columns that later rows must have, and how they are written.
    notation: TableNotation
    inputs: tuple[Input, ...]
    #: The text columns whose levels differ even by letter case or spaces.
    exact: tuple[str, ...] = ()
    lags: Lags | None = None
    #: What later rows continue. It is too large for JSON, so the store keeps it under this digest.
    history: InstanceOf[History] | None = Field(default=None, exclude=True, repr=False)
    history_digest: str | None = None
    #: The features that place a series' row in the calendar.
    calendar: dict[str, Cycle] = {}
    #: The raw features, in order.
    features: tuple[str, ...] = ()
    #: The levels of those that are categories. None after `without_levels`.
    levels: dict[str, tuple[str, ...]] | None = {}
    #: As `Dataset.dtypes`.
    dtypes: dict[str, str] = {}
    #: The binary features that replace the raw ones, if any do.
    cues: tuple[Cue, ...] = ()

    def transform(self, source: Any, **options: Any) -> pd.DataFrame:
        """Return the features of each row of a path, or of a pandas or polars frame, in its order.

        Columns are found by name. Lags come from the rows that are given and from the history, and
        are missing where neither has a value. A level that is new follows the known ones among the
        categories. `options` are those of `reread_table`.
        """
        return self.features_of(reread_table(source, self.notation, **options))

    def features_of(self, table: Table) -> pd.DataFrame:
        """Transform a table that `reread_table` has read."""
        if self.lags is None:
            return self.select(self.derive(self._typed(table), Timing(np.arange(len(table.frame)))))
        timeline = self.timeline(table)
        X = self.derive(timeline.frame, timeline.timing)
        return self.select(X.take(timeline.given))

    def timeline(self, table: Table) -> Timeline:
        """Set the rows of a series or a panel, as `reread_table` has read them, in its history."""
        lags, history = self.series
        typed = replace(table, frame=pd.DataFrame(self._typed(table), copy=False))
        return join(history, lags, typed, self.exact)

    @property
    def series(self) -> tuple[Lags, History]:
        if self.lags is None or self.history is None:
            raise RuntimeError("This preparer lacks a history. `datasets.preparer_of` restores it.")
        return self.lags, self.history

    def _typed(self, table: Table) -> dict[str, pd.Series]:
        columns = {
            name: as_category(table.frame[name], name in self.exact)[0]
            if known.kind == "text"
            else table.frame[name]
            for name, known in self.notation.columns.items()
        }
        for each in self.inputs:
            if each.classes:
                numbers = columns[each.name].astype("category").cat
                names = [each.classes.get(number, repr(number)) for number in numbers.categories]
                columns[each.name] = numbers.rename_categories(names)
        return columns

    def derive(self, columns: Columns, timing: Timing) -> pd.DataFrame:
        """Return every feature that the inputs give, for `timing.rows`."""
        own = self._gather(columns, timing, lagged=False)
        if self.lags is None or timing.steps is None:
            return own
        lags = {name: each.lags for each in self.inputs if each.lags for name in each.names}
        what, width = f"With {len(self.lags.back):,} lags, the table", sum(map(len, lags.values()))
        limits.check_size(len(own), width, what, "Take fewer --lags.")
        X = self._gather(columns, timing, lagged=True)
        if (dates := timing.dates) is not None:
            own = own.assign(**{name: cycle_feature(dates, c) for name, c in self.calendar.items()})
        return pd.concat([with_lags(X, lags, timing.steps, timing.units), own], axis=1)

    def _gather(self, columns: Columns, at: Timing, lagged: bool) -> pd.DataFrame:
        features: dict[str, pd.Series] = {}
        for each in self.inputs:
            if bool(each.lags) == lagged:
                name, column, parts = each.name, columns[each.name], each.parts
                features |= {name: column} if parts is None else date_features(name, column, parts)
        if not features:
            return pd.DataFrame(index=pd.RangeIndex(len(at.rows)))
        X = pd.DataFrame(features, copy=False)
        in_place = np.array_equal(at.rows, np.arange(len(X)))
        return X if in_place else X.iloc[at.rows].reset_index(drop=True)

    def select(self, derived: pd.DataFrame) -> pd.DataFrame:
        """Return the chosen features, with the known levels, or else their cues."""
        if self.levels is None:
            raise RuntimeError(
                "This preparer lacks its levels. Restore them with `with_levels_of`."
            )
        exact = {name for each in self.inputs if each.name in self.exact for name in each.features}
        columns = {name: column.array for name, column in derived.items()}
        features = {
            name: with_levels(columns[name], self.levels[name], name in exact)
            if name in self.levels
            else np.asarray(columns[name])
            for name in self.features
        }
        return binarise(features, self.cues) if self.cues else pd.DataFrame(features, copy=False)

    def keeping(self, features: Collection[str]) -> Self:
        """Give only these raw features, and so need only the columns that they come from."""
        kept = set(features)
        target, keys = (self.lags.target, self.lags.keys) if self.lags else (None, ())
        inputs = tuple(
            each for each in self.inputs if each.name == target or kept.intersection(each.features)
        )
        needed = {*keys, *(each.name for each in inputs if not each.lags)}
        lagged_only = {each.name for each in inputs} - needed
        if history := self.history:
            used = [name for name in history.frame if name in needed | lagged_only]
            history = replace(history, frame=history.frame[used])
        levels = self.levels and {name: self.levels[name] for name in self.levels if name in kept}
        return self.model_copy(
            update={
                "notation": self.notation.of(needed, optional=lagged_only),
                "history": history,
                "inputs": inputs,
                "features": tuple(features),
                "levels": levels,
            }
        )

    def without_levels(self) -> Self:
        """Leave out the levels, which may be very many, if the dataset's features hold them."""
        return self.model_copy(update={"levels": None}) if self.levels and not self.cues else self

    def with_levels_of(self, X: pd.DataFrame) -> Self:
        """Know the levels that occur in these raw features. Cues keep the ones that they have."""
        if self.cues:
            return self
        text = (name for name, dtype in X.dtypes.items() if isinstance(dtype, pd.CategoricalDtype))
        levels = {str(name): _occurring(X[name].array) for name in text}
        return self.model_copy(update={"levels": levels})


def _occurring(values: Any) -> tuple[str, ...]:
    counts = level_counts(values.codes, len(values.categories))
    return tuple(values.categories[counts > 0].tolist())

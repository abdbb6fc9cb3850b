"""From a user's table to a dataset: what each column is for, and which rows take part."""

import csv
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.dataset import Column, Dataset
from racecourse.data.dependence.search import Found, of_named_time, of_subjects, search
from racecourse.data.disguises import check_for_leaks
from racecourse.data.history import History
from racecourse.data.lags import calendar_of, in_words
from racecourse.data.periods import lag_name, numbered
from racecourse.data.preparer import Input, Preparer
from racecourse.data.screening import check_magnitude, hints, is_named_as_id, is_row_id
from racecourse.data.spec import DatasetSpec
from racecourse.data.target import Target, read_target, read_weights
from racecourse.data.timing import Timing, arrange
from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables import limits
from racecourse.tables.categories import as_category, merging_note
from racecourse.tables.features import Cycle, date_parts, part_name
from racecourse.tables.names import as_option, plain
from racecourse.tables.options import ReadOptions
from racecourse.tables.reading import Table, read_table

Rows = NDArray[np.int64]


def prepare_table(spec: DatasetSpec, fold_columns: Sequence[str], choose_split: bool) -> Dataset:
    """Read a file or a frame, and make a dataset of it with raw features."""
    options = {key: getattr(spec, key) for key in ReadOptions.model_fields}
    # As a number, a long id would lose the digits that tell units apart.
    options["categorical"] = [*spec.categorical, *filter(None, [spec.unit])]
    table = read_table(
        spec.frame if spec.path is None else spec.path, wanted=spec.target, **options
    )
    return _Preparation(table, spec, fold_columns).dataset(choose_split)


class _Preparation:
    """Decides each column's role and the rows that race, which gives a preparer and notes."""

    def __init__(self, table: Table, spec: DatasetSpec, fold_columns: Sequence[str]) -> None:
        self.table, self.spec = table, spec
        self.notes = list(table.notes)
        self.roles: dict[str, str] = {}
        self.target = self._assign(spec.target or "", "target")
        self.time = tuple(self._assign(name, "time") for name in _parts(spec.time, table))
        self.lags = spec.lags
        self.unit = self._assign(spec.unit, "unit") if spec.unit else None
        self.weight = self._assign(spec.weight, "weight") if spec.weight else None
        self.folds = {name: table.find(name) for name in fold_columns}
        self.kept = {self._assign(name, "feature") for name in spec.keep}
        self.known = [table.find(name) for name in spec.known]
        if self.target in self.known:
            raise InputError(
                f"The target {self.target!r} cannot be known in advance. Take it out of --known."
            )
        for name in self.known:
            if name not in (*self.time, self.unit):
                self._assign(name, "feature")
        self.exact = {table.find(name) for name in spec.categorical}
        # The time or the unit may give the folds too, or be dropped, and is then no feature.
        self.barred = {*self.folds.values(), *map(table.find, spec.drop)}
        for name in self.barred - {*self.time, self.unit}:
            self._assign(name, "folds" if name in self.folds.values() else "dropped")

    def _assign(self, given: str, role: str) -> str:
        name = self.table.find(given)
        if self.roles.setdefault(name, role) != role:
            raise InputError(
                f"Column {name!r} is named as both {self.roles[name]!r} and {role!r}. Choose one."
            )
        return name

    def dataset(self, choose_split: bool) -> Dataset:
        table = self.table
        target = read_target(table, self.target, self.spec)
        weights = read_weights(table, self.weight) if self.weight else None
        for name in table.read_as:
            if self.roles.get(name, "feature") == "feature":
                self.roles[name] = self._screen(name) or "feature"
        unit = self._typed(self.unit) if self.unit else None
        found = self._dependences(target, unit)
        if choose_split and not (self.time or self.unit or self.lags):
            self._respect(found)
        rows = np.arange(len(table.frame))
        for name in filter(None, [*self.time, self.unit]):
            rows = rows[self._having(name, rows)]
        timing = arrange(table, rows, self.target, self.time, unit, self.lags, bool(self.known))
        self.notes += timing.notes
        preparer, columns = self._inputs(timing, unit, target)
        X, rows = preparer.derive(columns, timing), timing.rows

        used = np.arange(len(rows))
        for name in (self.target, *self.folds.values()):
            used = used[self._having(name, rows[used])]
        if weights is not None:
            weightless = np.isnan(weights[rows[used]])
            self._leave_out(weightless, f"whose {self.weight!r} is 0 or missing", rows[used])
            used = used[~weightless]
        if timing.lags and timing.steps is not None:
            early = timing.steps[used] < timing.lags.reach
            self._leave_out(early, f"too early to have lag {timing.lags.reach:,}", rows[used])
            used = used[~early]
        rows = rows[used]
        raced = target.of_rows(rows, table.label)
        self.notes += raced.notes
        if names := [name for name in self._with_role("feature") if name not in self.kept]:
            periods = found.time.labels if found.time else None
            self.notes += check_for_leaks(table, target, names, periods)
        X = X if len(used) == len(X) else X.iloc[used]
        preparer = preparer.with_levels_of(X).keeping(self._with_values(X))
        X = preparer.select(X)
        dtypes = {str(name): dtype for name, x in X.items() if (dtype := self._dtype(name, x))}
        lagged = {k: lag_name(self.target, k) for k in (timing.lags.back if timing.lags else ())}
        target_lags = {lag: name for lag, name in lagged.items() if name in X}
        units = None if timing.units is None else timing.units[used]
        if choose_split and timing.periods is None:
            units = found.units(rows)
        return Dataset(
            name=self.spec.name or table.label,
            X=X,
            y=raced.values,
            task=raced.task,
            weights=None if weights is None else weights[rows],
            target=self.target,
            row_ids=rows,
            ordering=timing.ordering,
            periods=None if timing.periods is None else numbered(timing.periods[used]),
            units=None if units is None else numbered(units),
            folds={k: numbered(table.column(name).iloc[rows]) for k, name in self.folds.items()},
            last_value=target_lags.get(1),
            target_lags=target_lags,
            season=timing.lags.season if timing.lags else None,
            dtypes=dtypes,
            columns=tuple(map(self._describe, table.frame.columns)),
            dependences=tuple(filter(None, [found.time, found.subjects, found.copies])),
            notes=tuple(self.notes),
            preparer=preparer.model_copy(update={"dtypes": dtypes}),
        )

    def _with_role(self, *roles: str) -> list[str]:
        return [name for name in self.table.read_as if self.roles[name].startswith(roles)]

    def _dependences(self, target: Target, unit: pd.Series | None) -> Found:
        """Take the time and the unit that the user named, and look for the rest."""
        subjects = None
        if self.unit and unit is not None:
            subjects = of_subjects(self.unit, unit, named=True)
        if self.time or self.lags:
            return Found(time=of_named_time(self.table, self.time))
        others = self._with_role("dropped", "folds", "left out")
        found = search(self.table, target, self._with_role("feature"), others)
        if found.copies:
            # An id that was copied with its row is a row id all the same.
            originals = np.sort(np.unique(found.copies.labels, return_index=True)[1])
            for name in self._with_role("feature"):
                self.roles[name] = self._as_row_id(name, originals) or "feature"
        return replace(found, subjects=subjects or found.subjects)

    def _respect(self, found: Found) -> None:
        """Give the time or the subjects the role that `--time` or `--unit` would."""
        if found.time and found.by_time:
            self.time, self.lags = found.time.columns, 0
            self.barred |= {name for name in self.time if self.roles[name] != "feature"}
            self.roles |= dict.fromkeys(self.time, "time")
        elif found.subjects:
            (name,) = found.subjects.columns
            self.roles[name] = "feature, unit" if name in self.kept else "unit"

    def _having(self, name: str, rows: Rows) -> NDArray[np.bool_]:
        absent = self.table.column(name).isna().to_numpy()[rows]
        self._leave_out(absent, f"with no {name!r}", rows)
        return ~absent

    def _leave_out(self, lost: NDArray[np.bool_], reason: str, rows: Rows) -> None:
        if lost.all():
            raise InputError(f"{self.table.label} has only rows {reason}.")
        if lost.any():
            first = self.table.place(rows[lost][0])
            self.notes.append(f"Left out {count(int(lost.sum()), 'row')} {reason}, from {first}.")

    def _typed(self, name: str) -> pd.Series:
        """Return a column as numbers, dates or a category."""
        column = self.table.column(name)
        if column.dtype.kind in "fM":
            return column
        column, merged = as_category(column, name in self.exact)
        if merged:
            self.notes.append(merging_note(name, merged))
        return column

    def _inputs(
        self, timing: Timing, unit: pd.Series | None, target: Target
    ) -> tuple[Preparer, dict[str, pd.Series]]:
        """Choose the columns that give features. Return a preparer of those, and the columns."""
        table = self.table
        columns: dict[str, pd.Series] = {}
        for name in table.frame.columns:
            if self.roles[name].startswith("feature"):
                column = table.column(name)
                self.notes += hints(name, column, bool(self.time)) if name not in self.kept else ()
                if column.dtype == np.float64:
                    check_magnitude(table, name, limits.MAX_FEATURE)
                columns[name] = self._typed(name)
            elif name == self.target and timing.lags:
                columns[name] = target.feature
        lags: dict[str, tuple[int, ...]] = {}
        if timing.lags:
            lags = dict.fromkeys(columns, timing.lags.of_others) | {self.target: timing.lags.back}
        inputs = [self._input(name, columns[name], lags.get(name, ())) for name in columns]
        # A row's own time and unit are known before its period begins.
        own: dict[str, pd.Series] = {}
        if timing.ordering == "panel" or not timing.lags:
            own = {name: self._typed(name) for name in self.time}
        own |= {name: self._typed(name) for name in self.time if name in self.known}
        if self.unit and unit is not None and timing.ordering == "panel":
            own[self.unit] = unit
        own = {name: column for name, column in own.items() if name not in self.barred}
        self.roles |= {name: f"{self.roles[name]}, feature" for name in own}
        for name, back in lags.items():
            has_role = name == self.target or name in self.known
            self.roles[name] = f"{self.roles[name]}, " * has_role + in_words(back)
        own = {name: columns[name] for name in self.known if name in lags} | own
        inputs += [self._input(name, column, ()) for name, column in own.items()]
        columns |= own | ({} if unit is None else {str(self.unit): unit})
        preparer = Preparer(
            notation=table.notation,
            inputs=tuple(inputs),
            exact=tuple(sorted(self.exact)),
            lags=timing.lags,
            history=History.of(columns, timing) if timing.lags else None,
            calendar={} if own.keys() & self.time else self._calendar(timing),
        )
        return preparer, columns

    def _calendar(self, timing: Timing) -> dict[str, Cycle]:
        """Name the calendar features of a series whose time is no feature in itself."""
        if timing.dates is None or self.barred & {*self.time}:
            return {}
        cycles = calendar_of(np.unique(timing.dates))
        features = {part_name(", ".join(self.time), cycle): cycle for cycle in cycles}
        if taken := features.keys() & self.table.read_as:
            raise InputError(f"The time gives a feature {min(taken)!r}. Rename that column.")
        self.roles |= dict.fromkeys(self.time, ", ".join(["time", *cycles]))
        return features

    def _input(self, name: str, column: pd.Series, lags: tuple[int, ...]) -> Input:
        parts = date_parts(column) if column.dtype.kind == "M" else None
        for feature in (part_name(name, part) for part in parts or ()):
            if feature in self.table.frame:
                raise InputError(f"The date {name!r} gives a feature {feature!r}. Rename that.")
        classes = {}
        if isinstance(column.dtype, pd.CategoricalDtype) and self.table.frame[name].dtype == float:
            classes = dict(column.groupby(self.table.frame[name]).first())
        return Input(name=name, lags=lags, parts=parts, classes=classes)

    def _screen(self, name: str) -> str | None:
        """Return the role of a column that is to be no feature."""
        column = self.table.frame[name]
        if not _has_values(column):
            return "left out: empty"
        if name in self.kept or name in self.known:
            return None
        if name in self.table.index:
            return "left out: index"
        return self._as_row_id(name) or ("left out: constant" if _is_constant(column) else None)

    def _as_row_id(self, name: str, rows: Rows | None = None) -> str | None:
        # Dates in an unknown order are text too, and must not pass for ids.
        if name in self.kept or (name in self.table.faults and not is_named_as_id(name)):
            return None
        column = self.table.frame[name]
        if not is_row_id(name, column if rows is None else column.iloc[rows]):
            return None
        self.notes.append(
            f"Left out {name!r} as a row id. To use it, pass --keep {as_option(name)}."
        )
        return "left out: row id"

    def _with_values(self, X: pd.DataFrame) -> list[str]:
        """Name the features that have a value in the rows of the race."""
        features = dict.fromkeys(str(name) for name, column in X.items() if _has_values(column))
        self.roles |= {
            name: "left out: empty" for name in X if name in self.roles and name not in features
        }
        if not features:
            unused = [f"{name!r} ({role})" for name, role in self.roles.items() if role != "target"]
            raise InputError(
                f"{self.table.label} has no column to predict {self.target!r} from"
                + (f": {', '.join(unused[:8])}." if unused else ". For a series, pass --lags.")
            )
        return list(features)

    def _dtype(self, name: Hashable, feature: pd.Series) -> str | None:
        """Return the type that pandas gives a column, unless that is float or text."""
        read_as = self.table.read_as.get(str(name), "")
        if read_as == "category" or name in self.exact:
            return "category"
        whole = self.table.dtypes.get(str(name), "bool" if read_as == "true or false" else "int64")
        if feature.dtype != np.float64 or not read_as or whole == "float64":
            return None
        values = feature.to_numpy()
        if all((part == np.rint(part).clip(-1e15, 1e15)).all() for part in (values[:9], values)):
            return whole
        return None

    def _describe(self, name: str) -> Column:
        column, read_as = self.table.frame[name], self.table.read_as[name]
        if read_as == "text" and not self.roles[name].startswith(("left out", "dropped")):
            read_as = "category"
        missing = int(np.count_nonzero(column.array.isna()))
        return Column(name=name, read_as=read_as, role=self.roles[name], missing=missing)


def _parts(time: str | None, table: Table) -> list[str]:
    """Split a time at its commas, unless they are part of one column's name."""
    if not time:
        return []
    return [time] if plain(time) in map(plain, table.read_as) else next(csv.reader([time]))


def _has_values(column: pd.Series) -> bool:
    return bool(pd.notna(column.array[0]) or column.count())


def _is_constant(column: pd.Series) -> bool:
    """A column of one value and gaps, such as ticks, still tells rows apart."""
    return len(pd.unique(column.array[:100])) == 1 and column.nunique(dropna=False) == 1

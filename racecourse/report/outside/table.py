"""Someone else's results table, long or wide, as one score a row."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.data.features import as_category, merging_note
from racecourse.data.names import as_option, plain
from racecourse.data.reading import Table
from racecourse.data.screening import is_named_as_id
from racecourse.errors import InputError
from racecourse.report.outside.metrics import COHORTS, METRICS, metrics_of
from racecourse.report.outside.names import is_summary, shared_metric
from racecourse.report.wording import listed

#: Pairs grow with the square of the strategies, and a page has room for only so many.
MAX_STRATEGIES = 100
#: Columns of a wide table that hold neither datasets nor a strategy's scores.
_REPEATS = ("fold", "seed", "repeat", "rep", "run", "split")


@dataclass(frozen=True, eq=False)
class LongTable:
    """A results table with one score a row: columns dataset, strategy, score and maybe trial."""

    rows: pd.DataFrame
    score_name: str
    #: What the table calls its scores: that name, or those in its column of metrics.
    metrics: tuple[str, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def to_long(table: Table, given: Mapping[str, str | None], exact: Collection[str]) -> LongTable:
    """Find the column of each role: dataset, strategy, score and trial.

    A role that is not given goes to a column of its own name, if there is one. A table with
    neither a strategy nor a score column is wide. The `exact` columns keep their spellings.
    """
    named = {role: table.find(name) for role, name in given.items() if name}
    if len(set(named.values())) < len(named):
        raise InputError("--dataset, --strategy, --score and --trial must name different columns.")
    by_name = {plain(column): column for column in table.read_as if column not in named.values()}
    columns = {role: by_name[role] for role in given if role in by_name} | named
    if ("strategy" in columns) != ("score" in columns):
        lacking = "score" if "strategy" in columns else "strategy"
        raise _ask(table, f"Name the {lacking} column with --{lacking}.")
    long = _from_long(table, columns) if "score" in columns else _from_wide(table, columns)
    kept = set(map(table.find, exact))
    for role, name in columns.items():
        if role != "score" and name not in kept:
            long = _with_one_spelling(long, role, name)
    _check(long.rows, columns)
    return long


def _ask(table: Table, request: str) -> InputError:
    return InputError(f"{request} The columns are {listed(table.frame.columns, 15)}.")


def _from_long(table: Table, columns: dict[str, str]) -> LongTable:
    labels, score = _labels(table, columns), columns["score"]
    others = [name for name in table.read_as if name not in columns.values()]
    metrics = metrics_of(table, others, labels, score)
    rows = labels.assign(score=_numbers(table, score))
    if "dataset" not in columns and "trial" not in columns and rows["strategy"].duplicated().any():
        request = (
            "Name the dataset column with --dataset, or on one dataset, the trials' with --trial."
        )
        raise _ask(table, request)
    return LongTable(rows, score, metrics, table.notes)


def _find_labels(table: Table, columns: dict[str, str]) -> None:
    """Give the roles that are still open to a wide table's index and first columns of text."""
    leading = takewhile(
        lambda name: name in table.index or not is_numeric_dtype(table.frame[name]), table.read_as
    )
    taken = (*COHORTS, *METRICS)
    free = [name for name in leading if name not in columns.values() and plain(name) not in taken]
    # Folds overlap, so as datasets they would make any difference look surer than it is.
    for name in sorted(free, key=lambda name: plain(name) not in _REPEATS):
        if plain(name) in _REPEATS:
            columns.setdefault("trial", name)
        elif "trial" not in columns or not table.frame[name].is_unique:
            columns.setdefault("dataset", name)


def _from_wide(table: Table, columns: dict[str, str]) -> LongTable:
    _find_labels(table, columns)
    rest = [name for name in table.read_as if name not in (*columns.values(), *table.index)]
    counters = [name for name in rest if plain(name) in _REPEATS or is_named_as_id(name)]
    rest = [name for name in rest if name not in counters]
    # Asking for each column raises its fault, so a stray cell cannot drop a strategy unseen.
    numeric = [name for name in rest if columns and is_numeric_dtype(table.column(name))]
    if len(numeric) < 2:
        raise _ask(
            table,
            "Name the columns with --dataset, --strategy and --score, or for a table with a column "
            "for each strategy, with --dataset alone.",
        )
    others = [name for name in rest if name not in numeric]
    means = [name for name in numeric if is_summary(name) and _is_row_mean(table, name, numeric)]
    numeric = [name for name in numeric if name not in means]
    labels = _labels(table, columns)
    unused = [name for name in table.read_as if name not in (*columns.values(), *numeric)]
    metrics = metrics_of(table, unused, labels, "score")
    parts = [labels.assign(strategy=name, score=_numbers(table, name)) for name in numeric]
    note = f"The table is wide, so each numeric column is a strategy: {listed(numeric)}."
    left_out = {"not numeric": others, "labels of the rows": counters, "the others' mean": means}
    warnings = [f"Left out, as {why}: {listed(names)}." for why, names in left_out.items() if names]
    return LongTable(
        pd.concat(parts, ignore_index=True),
        "score",
        (shared_metric(numeric),) if metrics == ("score",) else metrics,
        (*table.notes, note),
        tuple(warnings),
    )


def _is_row_mean(table: Table, name: str, numeric: list[str]) -> bool:
    """A column named "mean" may also be the strategy of that name."""
    others = table.frame[numeric].drop(columns=name)
    gaps = (table.frame[name] - others.mean(axis=1)).abs()
    return len(numeric) > 2 and bool(gaps.mean() <= 0.05 * others.std(axis=1).mean())


def _labels(table: Table, columns: dict[str, str]) -> pd.DataFrame:
    labels = pd.DataFrame({"dataset": "the dataset"}, index=table.frame.index)
    for role, name in columns.items():
        if role == "score":
            continue
        values = table.frame[name]
        if values.isna().any():
            where = table.place(int(values.isna().argmax()))
            raise InputError(f"Column {name!r} is empty in {where}. Fill it in, or remove the row.")
        labels[role] = values.astype(str)
        if is_numeric_dtype(values):
            labels[role] = labels[role].str.removesuffix(".0")
    return labels


def _with_one_spelling(long: LongTable, role: str, name: str) -> LongTable:
    """Merge labels that differ only in how they are typed, whose cells would pass for missing."""
    labels, merged = as_category(long.rows[role])
    if not merged:
        return long
    rows = long.rows.assign(**{role: labels.astype(str)})
    places = list(rows.columns.drop("score"))
    if (clashes := rows.duplicated(places) & ~long.rows.duplicated(places)).any():
        rivals = long.rows[role][labels == labels[clashes].iloc[0]].unique()
        raise InputError(
            f"Column {name!r} holds {rivals[0]!r} and {rivals[1]!r}, each with scores of its own. "
            f"Spell them alike if they are one {role}, or pass --categorical {as_option(name)}."
        )
    return replace(long, rows=rows, notes=(*long.notes, merging_note(name, merged)))


def _numbers(table: Table, name: str) -> pd.Series:
    column = table.column(name)
    if not is_numeric_dtype(column) and column.notna().any():
        raise InputError(f"Column {name!r} must hold numbers, not {column.dropna().iloc[0]!r}.")
    numbers = column.astype(np.float64)
    return numbers.where(np.isfinite(numbers))


def _check(rows: pd.DataFrame, columns: dict[str, str]) -> None:
    if rows["score"].isna().all():
        raise InputError("The table has no scores.")
    datasets = rows["dataset"].unique()
    if len(datasets) > 1 and (summaries := list(filter(is_summary, datasets))):
        raise InputError(
            f"Column {columns['dataset']!r} holds {listed(summaries)}: a summary of other rows "
            "would count as one more dataset. Remove it, or rename it if it is a dataset."
        )
    strategies = rows["strategy"].nunique()
    if not 2 <= strategies <= MAX_STRATEGIES:
        raise InputError(
            f"A comparison takes 2 to {MAX_STRATEGIES} strategies, and the table has "
            f"{strategies:,}. Check which column holds them."
        )
    if "trial" in rows and len(twice := rows[rows.duplicated(["dataset", "strategy", "trial"])]):
        first = twice.iloc[0]
        raise InputError(
            f"{first['strategy']!r} has two scores on {first['dataset']!r} with {columns['trial']} "
            f"{first['trial']}. Keep one row for each, or name the dataset column with --dataset."
        )

"""Someone else's results table, long or wide, as scores with its gaps named."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from racecourse.data.names import find_column, plain
from racecourse.errors import InputError
from racecourse.report.wording import listed
from racecourse.stats.scores import Scores

#: Pairs grow with the square of the strategies, and a page has room for only so many.
MAX_STRATEGIES = 100


@dataclass(frozen=True)
class Gap:
    """A cell with fewer results than its dataset has trials."""

    dataset: str
    strategy: str
    found: int
    expected: int


@dataclass(frozen=True, eq=False)
class LongTable:
    """A results table with one score a row: columns dataset, strategy, score and maybe trial."""

    rows: pd.DataFrame
    score_name: str
    notes: tuple[str, ...] = ()


def to_long(
    frame: pd.DataFrame,
    dataset: str | None,
    strategy: str | None,
    score: str | None,
    trial: str | None,
) -> LongTable:
    """Find the columns. A table with neither a strategy nor a score column is wide."""
    given = {"dataset": dataset, "strategy": strategy, "score": score, "trial": trial}
    named = {role: find_column(name, frame.columns) for role, name in given.items() if name}
    if len(set(named.values())) < len(named):
        raise InputError("--dataset, --strategy, --score and --trial must name different columns.")
    by_name = {plain(column): column for column in frame.columns if column not in named.values()}
    columns = {role: by_name[role] for role in given if role in by_name} | named
    if ("strategy" in columns) != ("score" in columns):
        lacking = "score" if "strategy" in columns else "strategy"
        raise InputError(
            f"Name the {lacking} column with --{lacking}. The columns are {listed(frame.columns)}."
        )
    table = _from_long(frame, columns) if "score" in columns else _from_wide(frame, columns)
    _check(table.rows, columns)
    return table


def _from_long(frame: pd.DataFrame, columns: dict[str, str]) -> LongTable:
    for column in frame.columns.intersection(["cohort", "split"]).difference([*columns.values()]):
        # As in racecourse's own export, where averaging would mix fitting with prediction.
        if frame[column].nunique() > 1:
            raise InputError(
                f"Column {column!r} holds {listed(map(str, frame[column].unique()))}. "
                "Keep the rows of one, or name it with --trial if its values are repeats."
            )
    rows = _labels(frame, columns).assign(score=_numbers(frame[columns["score"]]))
    if "dataset" not in columns and "trial" not in columns and rows["strategy"].duplicated().any():
        raise InputError(
            "Name the dataset column with --dataset, or for repeats on one dataset, name the "
            f"trial column with --trial. The columns are {listed(frame.columns)}."
        )
    return LongTable(rows, columns["score"])


def _from_wide(frame: pd.DataFrame, columns: dict[str, str]) -> LongTable:
    numeric = [name for name in frame.select_dtypes("number") if name not in columns.values()]
    if not columns and len(frame.columns) and frame.columns[0] not in numeric:
        columns["dataset"] = frame.columns[0]
    others = [name for name in frame if name not in numeric and name not in columns.values()]
    if not columns or len(numeric) < 2:
        raise InputError(
            "Name the columns with --dataset, --strategy and --score, or for a table with a column "
            f"for each strategy, with --dataset alone. The columns are {listed(frame.columns)}."
        )
    labels = _labels(frame, columns)
    parts = [labels.assign(strategy=name, score=_numbers(frame[name])) for name in numeric]
    notes = [f"The table is wide, so each numeric column is a strategy: {listed(numeric)}."]
    notes += [f"Left out, as not numeric: {listed(others)}."] * bool(others)
    return LongTable(pd.concat(parts, ignore_index=True), "score", tuple(notes))


def _labels(frame: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    labels = pd.DataFrame({"dataset": "the dataset"}, index=frame.index)
    for role, column in columns.items():
        if role == "score":
            continue
        values = frame[column]
        if values.isna().any():
            raise InputError(
                f"Column {column!r} is empty in data row {values.isna().argmax() + 1}. "
                "Fill it in, or remove the row."
            )
        labels[role] = values.astype(str)
        if pd.api.types.is_float_dtype(values):
            labels[role] = labels[role].str.removesuffix(".0")
    return labels


def _numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(np.float64)
    if len(stray := column[numbers.isna() & column.notna()]):
        raise InputError(
            f"Column {column.name!r} must hold numbers, but has {stray.iloc[0]!r}. "
            "If that marks a failed run, list it in --missing."
        )
    return numbers.where(np.isfinite(numbers))


def _check(rows: pd.DataFrame, columns: dict[str, str]) -> None:
    if rows["score"].isna().all():
        raise InputError("The table has no scores.")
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


def tabulate(rows: pd.DataFrame, by: str, higher_is_better: bool) -> tuple[Scores, list[Gap]]:
    """Average the repeats in each `by` × strategy cell, and fill an empty one with its row's worst.

    Names keep the table's order. A row with no score at all is left out.
    """
    row_at, names = pd.factorize(rows[by])
    column_at, strategies = pd.factorize(rows["strategy"])
    cells = rows["score"].groupby([row_at, column_at])
    means = cells.mean().unstack().to_numpy()
    found = cells.count().unstack(fill_value=0).to_numpy()
    expected = cells.size().unstack(fill_value=0).to_numpy().max(axis=1)
    if "trial" in rows:
        expected = rows["trial"].groupby(row_at).nunique().to_numpy()
    gaps = [
        Gap(names[i], strategies[j], int(found[i, j]), int(expected[i]))
        for i, j in np.argwhere(found < expected[:, None])
    ]
    worst = (np.fmin if higher_is_better else np.fmax).reduce(means, axis=1, keepdims=True)
    values, failed = np.where(found == 0, worst, means), (found == 0).astype(np.float64)
    scores = Scores(list(names), list(strategies), values, failed, higher_is_better)
    return scores.take_rows(found.any(axis=1)).without_rounding_noise(0), gaps

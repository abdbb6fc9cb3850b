"""A results table with a row for each strategy and a column for each fold."""

from collections.abc import Mapping

import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.analysis.outside import folds
from racecourse.analysis.outside.metrics import metrics_of
from racecourse.analysis.outside.names import (
    is_named_for,
)
from racecourse.analysis.outside.rows import LongTable, ask, labels_of, scores_of
from racecourse.errors import InputError
from racecourse.support.wording import listed
from racecourse.tables.names import plain
from racecourse.tables.reading import Table


def fold_columns(table: Table, roles: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that each hold a fold, by measure, unless the user chose another layout."""
    if "trial" in roles or plain(roles.get("score", "")) in map(plain, table.read_as):
        return {}
    groups: dict[str, list[str]] = {}
    for name in table.read_as:
        if (measure := folds.without_trial(name)) is not None:
            groups.setdefault(measure or "score", []).append(name)
    return {measure: group for measure, group in groups.items() if len(group) > 1}


def from_fold_columns(
    table: Table, columns: dict[str, str], by_fold: dict[str, list[str]], measure: str | None
) -> LongTable:
    """Read the folds of one `measure`, as in a grid search's `cv_results_`."""
    tested = [name for name in by_fold if not name.startswith("train")]
    if measure is None and len(tested) == 1:
        measure = tested[0]
    if measure not in by_fold:
        raise InputError(f"The folds have {listed(by_fold)}. Choose one with --score.")
    columns.pop("score", None)
    texts = [name for name in table.read_as if not is_numeric_dtype(table.frame[name])]
    for role in ("dataset", "strategy"):
        for name in texts:
            if is_named_for(name, role) and name not in columns.values():
                columns.setdefault(role, name)
    if len(free := [name for name in texts if name not in columns.values()]) == 1:
        columns.setdefault("strategy", free[0])
    if "strategy" not in columns:
        raise ask(
            table,
            f"{listed(by_fold[measure], 3)} are named as folds or repeats. Name the strategies' "
            "column with --strategy, or pass --wide if those are the strategies.",
        )
    labels = labels_of(table, columns)
    others = [name for name in texts if name not in columns.values()]
    labels["metric"] = metrics_of(table, others, labels, measure)
    parts = [labels.assign(trial=name, score=scores_of(table, name)) for name in by_fold[measure]]
    note = f"Each row is a strategy, and these columns its trials: {listed(by_fold[measure], 3)}."
    return LongTable(pd.concat(parts, ignore_index=True), measure, (*table.notes, note))

"""The columns of a results table that say what its scores measure, and on which rows."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.analysis.outside.direction import ONE_WAY
from racecourse.analysis.outside.folds import numbers_trials
from racecourse.analysis.outside.names import is_generic, is_measure, is_metric, is_named_for
from racecourse.errors import InputError
from racecourse.support.wording import listed
from racecourse.tables.names import as_option, plain
from racecourse.tables.reading import Table

_DIRECTION_COLUMN = re.compile(r"(?:higher|greater|lower)(?:is)?better|(?:max|min)imi[sz]e")
_DIRECTION_CELL = re.compile(r"(?:max|min)imi[sz]e|(?:higher|lower)(?:isbetter)?")
#: A copy of a column may be rounded to other digits.
_ROUNDING = 1e-3


def metrics_of(table: Table, others: list[str], labels: pd.DataFrame, score: str) -> pd.Series:
    """Name each row's metric, and refuse scores that the `others` show not to belong together."""
    cells = labels.drop(columns="trial", errors="ignore")
    metrics = pd.Series(score, index=labels.index)
    for name in others:
        # As in racecourse's own export, where averaging would mix fitting with prediction.
        is_cohort = is_named_for(name, "cohort") and not numbers_trials(table, name)
        if is_cohort and (held := _mixed(table, name, cells)):
            raise InputError(
                f"Column {name!r} holds {held}. Keep the rows of one, or pass --trial "
                f"{as_option(name)} if its values are repeats."
            )
        values = table.frame[name]
        found = [] if is_numeric_dtype(values) else list(values.dropna().astype("str").unique())
        if _gives_directions(table, name, found):
            raise InputError(f"Column {name!r} says that scores count in both ways. {ONE_WAY}")
        if not is_named_for(name, "metric") and not _lists_measures(table, name, found, cells):
            continue
        # Beside a column named "rmse", a column of metrics says what each strategy optimised.
        names_scores = is_generic(score) and any(map(is_metric, found))
        if held := _mixed(table, name, cells[["dataset"]] if names_scores else cells):
            raise InputError(
                f"Column {name!r} holds {held}, whose scores cannot be averaged or compared. "
                "Keep the rows of one."
            )
        by_dataset = len(found) > 1 and not _mixed(table, name, cells[["dataset"]])
        if names_scores or (by_dataset and not is_metric(score)):
            metrics = values.astype("str").groupby(labels["dataset"]).transform("first")
    return metrics.fillna(score)


def copied_metrics(
    table: Table, others: list[str], datasets: pd.Series, scores: pd.Series
) -> pd.Series:
    """Name, for each dataset's rows, the column that their scores repeat, if there is one."""
    sources = pd.Series(None, index=scores.index, dtype="str")
    numeric = [name for name in others if is_numeric_dtype(table.frame[name])]
    by_dataset = pd.factorize(datasets)[0]
    varied = scores.groupby(by_dataset).transform("std") > 0
    for name in sorted(numeric, key=lambda name: not is_metric(name)):
        for sign, source in ((1, name), (-1, f"negative {name}")):
            same = scores.isna() | np.isclose(scores, sign * table.frame[name], _ROUNDING, 0)
            copied = same.groupby(by_dataset).transform("all") & varied
            if copied.any():
                sources = sources.mask(copied & sources.isna(), source)
    # A dataset whose scores are all alike shows no source, and favours no strategy either.
    return sources.mask(varied & sources.isna(), str(scores.name))


def _gives_directions(table: Table, name: str, found: list[str]) -> bool:
    if _DIRECTION_COLUMN.fullmatch(plain(name)):
        return table.frame[name].nunique() > 1
    cells = set(map(plain, found)) if plain(name) in ("direction", "better", "goal") else set()
    return len(cells) > 1 and all(map(_DIRECTION_CELL.fullmatch, cells))


def _lists_measures(table: Table, name: str, found: list[str], cells: pd.DataFrame) -> bool:
    """Whether a column of any name holds measures that are not just each strategy's own loss."""
    if len(found) < 2 or not all(map(is_measure, found)):
        return False
    return "strategy" not in cells or bool(_mixed(table, name, cells[["strategy"]]))


def _mixed(table: Table, name: str, labels: pd.DataFrame) -> str:
    """List a column's values if several occur under the same labels."""
    values = table.frame[name].astype("str").str.casefold()
    varies = values.groupby([labels[role] for role in labels]).nunique().max() > 1
    return str(listed(values.dropna().unique())) if varies else ""

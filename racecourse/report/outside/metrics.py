"""The columns of a results table that say what its scores measure, and on which rows."""

import pandas as pd

from racecourse.data.names import plain
from racecourse.data.reading import Table
from racecourse.errors import InputError
from racecourse.report.outside.names import is_generic, is_metric
from racecourse.report.wording import listed

COHORTS = ("cohort", "split", "set", "subset", "phase")
METRICS = ("metric", "measure")


def metrics_of(
    table: Table, others: list[str], labels: pd.DataFrame, score: str
) -> tuple[str, ...]:
    """Name the scores' metrics, and refuse scores that the `others` show not to belong together."""
    cells = labels.drop(columns="trial", errors="ignore")
    metrics: tuple[str, ...] = (score,)
    for name in others:
        # As in racecourse's own export, where averaging would mix fitting with prediction.
        if plain(name) in COHORTS and (held := _mixed(table, name, cells)):
            raise InputError(
                f"Column {name!r} holds {held}. Keep the rows of one, or name it with --trial if "
                "its values are repeats."
            )
        if plain(name) not in METRICS:
            continue
        found = tuple(table.frame[name].dropna().astype("str").unique())
        # Beside a column named "rmse", a column of metrics says what each strategy optimised.
        names_scores = is_generic(score) and any(map(is_metric, found))
        if held := _mixed(table, name, cells[["dataset"]] if names_scores else cells):
            raise InputError(
                f"Column {name!r} holds {held}, whose scores cannot be averaged or compared. "
                "Keep the rows of one."
            )
        metrics = found if names_scores else metrics
    return metrics


def _mixed(table: Table, name: str, labels: pd.DataFrame) -> str:
    """List a column's values if several occur under the same labels."""
    values = table.frame[name].astype("str").str.casefold()
    varies = values.groupby([labels[role] for role in labels]).nunique().max() > 1
    return str(listed(values.dropna().unique())) if varies else ""

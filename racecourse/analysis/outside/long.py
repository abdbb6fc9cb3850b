"""A results table with a score in each row."""

import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.analysis.outside import folds
from racecourse.analysis.outside.metrics import copied_metrics, metrics_of
from racecourse.analysis.outside.names import (
    direction,
    is_named_for,
)
from racecourse.analysis.outside.rows import (
    ROW_NUMBERS,
    Layout,
    LongTable,
    ask,
    labels_of,
    scores_of,
)
from racecourse.errors import InputError
from racecourse.tables.names import plain
from racecourse.tables.reading import Table

#: Fewer scores than this are too often in order by chance.
_MIN_SORTED = 5


def from_long(table: Table, columns: dict[str, str], layout: Layout) -> LongTable:
    labels, score = labels_of(table, columns), columns["score"]
    others = [name for name in table.read_as if name not in columns.values()]
    scores = scores_of(table, score)
    metrics = metrics_of(table, others, labels, score)
    if direction(score) == "unknown" and (metrics == score).all():
        copied = copied_metrics(table, others, labels["dataset"], scores)
        metrics = copied if copied.notna().any() else metrics
    paired, notes = folds.with_trials(table, others, labels), table.notes
    if "trial" not in columns and labels["dataset"].nunique() == 1 and labels.duplicated().any():
        in_order = bool(paired.duplicated().any())
        if "dataset" not in columns and (
            _may_have_datasets(table, others, labels, in_order)
            or (in_order and not layout.has_trials)
        ):
            raise ask(
                table,
                "Each strategy has several rows. If they are from different datasets, name that "
                "column with --dataset. If they are folds or repeats on one dataset, name their "
                f"column, if any, with --trial, and give {folds.TEST_FRACTION}.",
            )
        if in_order and layout.has_trials:
            _check_order(paired, scores)
            paired = folds.numbered_in_order(paired)
            notes += ("Each strategy's rows are paired with the others' in the table's order.",)
        elif in_order:
            paired = labels
    return LongTable(paired.assign(score=scores, metric=metrics), score, notes)


def _check_order(labels: pd.DataFrame, scores: pd.Series) -> None:
    """Refuse to pair rows by their order if one is absent, or if they were sorted by score."""
    each = scores.dropna().groupby(labels["strategy"])
    is_sorted = each.is_monotonic_increasing.all() or each.is_monotonic_decreasing.all()
    if labels.value_counts().nunique() > 1 or (is_sorted and each.size().min() >= _MIN_SORTED):
        raise InputError(
            "The strategies' rows differ in number or are sorted by score, so their order does "
            "not pair them. Number the folds in a column, and name it with --trial."
        )


def _may_have_datasets(
    table: Table, others: list[str], labels: pd.DataFrame, in_order: bool
) -> bool:
    """Whether a column has the same labels under every strategy, and is no fold or repeat.

    Whole numbers count as labels only if the rows would otherwise be paired `in_order`.
    """
    for name in others:
        values = table.frame[name]
        if plain(name) in ROW_NUMBERS or folds.numbers_trials(table, name):
            continue
        is_label = not is_numeric_dtype(values) or is_named_for(name, "dataset")
        if is_label or (in_order and folds.is_whole(values)):
            most = values.groupby(labels["strategy"]).nunique().max()
            if 1 < most == values.nunique():
                return True
    return False

"""A results table with a column for each strategy."""

from itertools import takewhile

import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.analysis.outside import folds
from racecourse.analysis.outside.measure_columns import refuse_measures
from racecourse.analysis.outside.metrics import metrics_of
from racecourse.analysis.outside.names import (
    is_named_for,
    is_summary,
    shared_metric,
)
from racecourse.analysis.outside.rows import (
    ROW_NUMBERS,
    Layout,
    LongTable,
    ask,
    labels_of,
    scores_of,
)
from racecourse.data.screening import is_named_as_id
from racecourse.support.wording import listed
from racecourse.tables.names import plain
from racecourse.tables.reading import Table


def from_wide(table: Table, columns: dict[str, str], layout: Layout) -> LongTable:
    given = set(columns.values())
    _find_dataset(table, columns, layout)
    labels = labels_of(table, columns)
    unused = [name for name in table.read_as if name not in columns.values()]
    trials = [name for name in unused if folds.numbers_trials(table, name)]
    rest = [name for name in unused if name not in table.index]
    counters = [
        name
        for name in rest
        if name in trials
        or is_named_as_id(name)
        or (labels["dataset"].nunique() == 1 and folds.counts_rows(table.frame[name]))
    ]
    rest = [name for name in rest if name not in counters]
    # Asking for each column raises its fault, so a stray cell cannot drop a strategy unseen.
    numeric = [name for name in rest if is_numeric_dtype(table.column(name))]
    if len(numeric) < 2:
        raise ask(table, "Name the columns of strategies and scores with --strategy and --score.")
    others = [name for name in rest if name not in numeric]
    means = [name for name in numeric if is_summary(name) and _is_row_mean(table, name, numeric)]
    numeric = [name for name in numeric if name not in means]
    metrics = metrics_of(table, [name for name in unused if name not in numeric], labels, "score")
    if not layout.wide:
        refuse_measures(table, columns, given, numeric)
    if not (columns or trials or layout.has_trials):
        raise ask(
            table,
            "Nothing says what the rows are. If they are folds or repeats on one dataset, give "
            f"{folds.TEST_FRACTION}. Only if each is another dataset, name them in a column and "
            "pass --dataset.",
        )
    labels = folds.with_trials(table, trials, labels)
    if "trial" not in columns and labels["dataset"].nunique() == 1 and labels.duplicated().any():
        labels = folds.numbered_in_order(labels)
    labels["metric"] = metrics.replace("score", shared_metric(numeric))
    parts = [labels.assign(strategy=name, score=scores_of(table, name)) for name in numeric]
    note = f"The table is wide, so each numeric column is a strategy: {listed(numeric)}."
    left_out = {"not numeric": others, "labels of the rows": counters, "the others' mean": means}
    warnings = [f"Left out, as {why}: {listed(names)}." for why, names in left_out.items() if names]
    rows = pd.concat(parts, ignore_index=True)
    return LongTable(rows, "score", (*table.notes, note), tuple(warnings))


def _find_dataset(table: Table, columns: dict[str, str], layout: Layout) -> None:
    """Give that role, if it is open, to a wide table's index or one of its first text columns."""
    frame = table.frame
    leading = takewhile(
        lambda name: name in table.index or not is_numeric_dtype(frame[name]), table.read_as
    )
    named = [name for name in table.read_as if is_named_for(name, "dataset")]
    has_folds = layout.has_trials or "trial" in columns
    has_folds |= any(is_named_for(name, "fold") and frame[name].is_unique for name in table.read_as)
    for name in [*named, *leading]:
        is_taken = name in columns.values() or is_named_for(name, "cohort", "metric")
        is_row_number = plain(name) in ROW_NUMBERS and folds.counts_rows(frame[name])
        names_folds = has_folds and frame[name].is_unique and name not in named
        if not (is_taken or is_row_number or names_folds or folds.numbers_trials(table, name)):
            columns.setdefault("dataset", name)


def _is_row_mean(table: Table, name: str, numeric: list[str]) -> bool:
    """A column named "mean" may also be the strategy of that name."""
    others = table.frame[numeric].drop(columns=name)
    gaps = (table.frame[name] - others.mean(axis=1)).abs()
    return len(numeric) > 2 and bool(gaps.mean() <= 0.05 * others.std(axis=1).mean())

"""Someone else's results table, in any layout, as one score a row."""

from dataclasses import replace

import pandas as pd

from racecourse.analysis.outside import folds
from racecourse.analysis.outside.by_fold import fold_columns, from_fold_columns
from racecourse.analysis.outside.checks import check, with_one_spelling
from racecourse.analysis.outside.long import from_long
from racecourse.analysis.outside.rows import Layout, LongTable, ask, filled
from racecourse.analysis.outside.wide import from_wide
from racecourse.errors import InputError
from racecourse.tables.names import plain
from racecourse.tables.reading import Table


def to_long(table: Table, layout: Layout) -> LongTable:
    """Find the column of each role: dataset, strategy, score and trial.

    A role that is not given goes to a column of its own name, if there is one. A table with
    neither a strategy nor a score column is wide, unless it has a column for each fold.
    """
    roles = {role: name for role, name in layout.roles.items() if name}
    if layout.wide and roles.keys() & {"strategy", "score"}:
        raise InputError("A wide table has no --strategy or --score. Drop those, or --wide.")
    by_fold = {} if layout.wide else fold_columns(table, roles)
    measure = roles.pop("score", None) if by_fold else None
    table = _with_one_trial_column(table, roles.get("trial", ""))
    named = {role: table.find(name) for role, name in roles.items()}
    if len(set(named.values())) < len(named):
        raise InputError("--dataset, --strategy, --score and --trial must name different columns.")
    by_name = {plain(column): column for column in table.read_as if column not in named.values()}
    open_roles = ("dataset", "trial") if layout.wide else layout.roles
    columns = {role: by_name[role] for role in open_roles if role in by_name} | named
    if by_fold:
        long = from_fold_columns(table, columns, by_fold, measure)
    elif ("strategy" in columns) != ("score" in columns):
        lacking = "score" if "strategy" in columns else "strategy"
        raise ask(table, f"Name the {lacking} column with --{lacking}.")
    elif "score" in columns:
        long = from_long(table, columns, layout)
    else:
        long = from_wide(table, columns, layout)
    kept = set(map(table.find, layout.exact))
    for role, name in columns.items():
        if role != "score" and name not in kept:
            long = with_one_spelling(long, role, name)
    if "dataset" in columns:
        folds.refuse_folds_as_datasets(table, columns["dataset"], layout.has_trials)
    check(long.rows, columns)
    return long


def _with_one_trial_column(table: Table, trial: str) -> Table:
    """Join the columns of a trial such as "repeat,fold" into one of that name."""
    if "," not in trial or trial in table.read_as:
        return table
    first, *rest = (filled(table, table.find(name)) for name in trial.split(","))
    frame = table.frame.assign(**{trial: first.str.cat(pd.concat(rest, axis=1), sep=", ")})
    parts = [part.name for part in (first, *rest)]
    read_as = {name: kind for name, kind in table.read_as.items() if name not in parts}
    return replace(table, frame=frame[[*read_as, trial]], read_as=read_as | {trial: "text"})

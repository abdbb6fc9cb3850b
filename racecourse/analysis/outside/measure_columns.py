"""Telling a table with a column for each strategy from one with a column for each measure."""

from collections.abc import Mapping
from itertools import permutations

import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.analysis.outside.folds import is_whole, numbers_trials
from racecourse.analysis.outside.names import (
    is_generic,
    is_measure,
    is_measure_of,
    is_metric,
    is_named_for,
    measure_in,
    shared_metric,
)
from racecourse.errors import InputError
from racecourse.stats.scaling import UNLIKE
from racecourse.support.wording import listed
from racecourse.tables.names import as_option
from racecourse.tables.reading import Table

#: Scores of unlike size are still of one kind if their ranks over the rows correlate this well.
_IN_STEP = 0.8
#: On fewer datasets, whole scores can look like the same few labels by chance.
_MIN_DATASETS = 3


def refuse_measures(
    table: Table, columns: Mapping[str, str], given: set[str], numeric: list[str]
) -> None:
    """Refuse a table that was taken for wide, if its `numeric` columns are not all strategies.

    `given` has the columns that the user named.
    """
    dataset = columns.get("dataset")
    strategy = _strategy_column(table, columns, given)
    scores = [name for name in numeric if name != strategy]
    sign = _named_apart(scores) or _sized_apart(table.frame[scores])
    if strategy is None and not sign:
        return
    if strategy is None:
        raise InputError(
            f"{sign}, so they are not raced. If a column names the strategies, pass --strategy "
            "and --score. If the strategies have a column each, keep only their columns of one "
            "measure, or pass --wide to race every numeric column."
        )
    if dataset == strategy:
        texts = (name for name in table.read_as if not is_numeric_dtype(table.frame[name]))
        others = (n for n in texts if n != strategy and not numbers_trials(table, n))
        dataset = next((n for n in others if 1 < table.frame[n].nunique() < len(table.frame)), None)
    elif dataset and not (
        dataset in given or is_named_for(dataset, "dataset") or is_named_for(strategy, "strategy")
    ):
        # Of two columns with no telling name, the one with more labels likely has the datasets.
        strategy, dataset = sorted([strategy, dataset], key=lambda n: table.frame[n].nunique())
    score = max(scores, key=lambda name: is_metric(name) or is_generic(name))
    example = {"dataset": dataset, "strategy": strategy, "score": score}
    options = " ".join(f"--{role} {name!r}" for role, name in example.items() if name)
    other = ""
    if not sign and dataset is None:
        other = " If the numeric columns are datasets, swap the rows and the columns."
    elif not sign:
        other = f" If it holds repeats instead, pass --trial {as_option(strategy)}."
    raise InputError(
        f"Column {strategy!r} seems to name the strategies, and {listed(scores, 5)} to measure "
        f"them. Choose the columns with --strategy and --score, as in: {options}.{other}"
    )


def _strategy_column(table: Table, columns: Mapping[str, str], given: set[str]) -> str | None:
    """Find a column that is named for strategies, or has the same labels on every dataset."""
    frame, dataset = table.frame, columns.get("dataset")
    datasets = frame[dataset] if dataset else pd.Series(0, index=frame.index)
    trials = [n for n in frame if n == columns.get("trial") or numbers_trials(table, str(n))]
    free = [name for name in table.read_as if name not in (*given, *trials)]

    def varies(name: str) -> bool:
        return bool(frame[name].groupby(datasets).nunique().median() > 1)

    texts = [name for name in free if not is_numeric_dtype(frame[name])]
    for name in texts:
        if is_named_for(name, "strategy") and (name == dataset or varies(name)):
            return name
    # A trial column with a value for each row, as a seed may have, explains no row.
    places = [datasets, *(frame[name] for name in trials if not frame[name].is_unique)]
    repeated = pd.concat(places, axis=1, ignore_index=True).duplicated().sum()
    if dataset is None or not repeated:
        return None
    for name in [*texts, *(name for name in free if is_whole(frame[name]))]:
        labels = frame[name].nunique()
        left = pd.concat([*places, frame[name]], axis=1, ignore_index=True).duplicated().sum()
        if name in texts:
            recurs = left < repeated and 2 * labels <= len(frame)
        else:
            enough = datasets.nunique() >= _MIN_DATASETS
            recurs = enough and not left and labels <= datasets.value_counts().max()
        if recurs and varies(name):
            return name
    return None


def _named_apart(names: list[str]) -> str:
    """Say which columns are named as measures, unless all are named for the same one."""
    measures = {name: measure_in(name) for name in names}
    if len(set(measures.values())) == 1:
        return ""
    odd = [name for name in names if measures[name]]
    if len({measures[name] for name in odd}) == 1:
        odd = [n for n in odd if is_measure(n) or any(is_measure_of(n, other) for other in names)]
    return f"Not all columns are named for the same measure ({listed(odd, 5)})" if odd else ""


def _sized_apart(scores: pd.DataFrame) -> str:
    """Say which column dwarfs another in every row, without rising and falling with it."""
    # Scores that end at 1 have no unit, however near 0 those of a weak strategy are.
    if scores.max().max() <= 1 or shared_metric(list(scores.columns)) != "score":
        return ""
    sizes = scores.abs()
    typical = sizes.median().to_dict()
    for large, small in permutations(scores, 2):
        if typical[large] > UNLIKE * typical[small] > 0:
            pair = sizes[[large, small]].dropna()
            apart = (pair[large] > UNLIKE * pair[small]).all()
            if apart and not pair.corr("spearman").to_numpy()[0, 1] > _IN_STEP:
                return (
                    f"{large!r} is over {UNLIKE} times {small!r} in every row, as if the columns "
                    "measured different things"
                )
    return ""

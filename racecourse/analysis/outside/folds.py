"""Folds and repeats. They share training rows, so they are trials and never datasets."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.analysis.outside.names import LABELS, is_named_for
from racecourse.errors import InputError
from racecourse.support.wording import listed
from racecourse.tables.names import as_option
from racecourse.tables.reading import Table

#: How every message asks for the figure that a test of trials needs.
TEST_FRACTION = "--test-fraction, the share of rows that each held out (0.1 for 10 folds)"


def _numbered(*labels: str) -> re.Pattern[str]:
    words = "|".join(LABELS[label].pattern for label in labels)
    return re.compile(rf"(?<![a-z])(?:{words})[\W_]*\d+", re.IGNORECASE)


_FOLD, _TRIAL = _numbered("fold"), _numbered("fold", "repeat")


def without_trial(label: str) -> str | None:
    """What a label says besides its trial, or None if it numbers no trial.

    >>> without_trial("split0_test_r2"), without_trial("Fold01.Rep2"), without_trial("iris")
    ('test_r2', '', None)
    """
    rest, found = _TRIAL.subn("", label)
    return rest.strip(" ._-/,:") if found else None


def numbers_trials(table: Table, name: str) -> bool:
    """Whether a column holds folds or repeats, by its name or by cells such as "Fold1"."""
    values = table.frame[name]
    is_named = is_named_for(name, "fold", "repeat")
    if is_numeric_dtype(values):
        return is_named and is_whole(values)
    if is_named and not is_named_for(name, "cohort"):
        return True
    labels = values.dropna().astype("str").unique()
    return len(labels) > 1 and all(without_trial(label) in ("", "test_score") for label in labels)


def is_whole(values: pd.Series) -> bool:
    return is_numeric_dtype(values) and bool((values.dropna() % 1 == 0).all())


def counts_rows(values: pd.Series) -> bool:
    """Whether a column runs like 1, 2, 3, or like 1, 1, 2, 2 or 1, 2, 1, 2, from 0 or 1."""
    if not is_whole(values) or values.iloc[0] not in (0, 1) or values.nunique() < 2:
        return False
    steps = values.to_numpy() - values.iloc[0]
    counter = np.arange(len(steps)) // np.argmax(steps != 0) % values.nunique()
    return bool((steps == counter).all())


def with_trials(table: Table, others: list[str], labels: pd.DataFrame) -> pd.DataFrame:
    """Add columns to the trial's label, as a repeat to a fold, until no two rows share theirs."""
    if "trial" not in labels and labels["dataset"].nunique() > 1:
        return labels  # Repeats are averaged, so they need no label.
    candidates = [table.frame[name] for name in others if numbers_trials(table, name)]
    for values in sorted(candidates, key=pd.Series.nunique):
        # A seed that differs between the strategies has more values than this, and pairs nothing.
        if 1 < values.nunique() <= labels.value_counts().max() and values.notna().all():
            labels = _add_to_trial(labels, values)
    return labels


def numbered_in_order(labels: pd.DataFrame) -> pd.DataFrame:
    return _add_to_trial(labels, labels.groupby(list(labels)).cumcount() + 1)


def _add_to_trial(labels: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    text = as_labels(values)
    return labels.assign(trial=labels["trial"] + ", " + text if "trial" in labels else text)


def as_labels(values: pd.Series) -> pd.Series:
    text = values.astype(str)
    return text.str.removesuffix(".0") if is_numeric_dtype(values) else text


def refuse_folds_as_datasets(table: Table, name: str, has_trials: bool) -> None:
    """Refuse a column of folds. Seeds may be simulated datasets, unless rows are held out."""
    labels = list(as_labels(table.frame[name].dropna()).unique())
    folds = [label for label in labels if _FOLD.search(label)]
    datasets = set(map(without_trial, folds))
    is_fold = [is_named_for(n, "fold") and numbers_trials(table, n) for n in table.read_as]
    is_repeat = (has_trials or any(is_fold)) and numbers_trials(table, name)
    if len(datasets) == len(folds) and not (is_repeat and len(labels) > 1):
        return
    remedy = f"Pass --trial {as_option(name)} and no --dataset, with {TEST_FRACTION}."
    if len(datasets) > 1:
        remedy = "Give the datasets and the folds a column each."
    raise InputError(
        f"Column {name!r} holds folds or repeats ({listed(folds or labels, 2)}). They share rows, "
        f"so as datasets they would make any difference look surer than it is. {remedy}"
    )

"""Which question a split of a user's table answers, and what it leaks."""

import shlex

import numpy as np

from racecourse.data.dataset import Dataset, Dependence
from racecourse.data.splits import Split
from racecourse.support.plurals import count
from racecourse.support.schema import Record
from racecourse.tables.names import as_option

#: Leaks are counted in this many of a split's first trials.
_TRIALS = 5
_AT_RANDOM = "--split kfold:5"


class Question(Record):
    """What the scores on one dataset and split are an answer to."""

    dataset: str
    split: str
    #: Such as "new patients" or "later dates".
    about: str
    #: How the split sees to that, and the options that ask something else. Empty for a plain table.
    reason: str = ""
    #: What the test rows have in common with the training rows, under a split that the user named.
    leak: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [f"The test is on {self.about}.", self.reason, self.leak]))


def question_of(dataset: Dataset, split: Split, seed: int, named: bool) -> Question:
    """Measure what `split` keeps apart. `named` is whether the user chose it."""
    shares = {each: _shared(each, dataset, split, seed) for each in dataset.dependences}
    apart = [each for each, share in shares.items() if not share and each.kind != "copies"]
    reasons, leaks = [], []
    for each, share in sorted(shares.items(), key=lambda item: item[1]):
        if not share:
            reasons.append(_kept_apart(each, named))
        elif named and (each.kind == "copies" or not apart):
            leaks.append(_leak(each, share))
        else:
            reasons.append(_not_asked(each, share))
    if apart and not apart[0].named and dataset.ordering == "time_series":
        reasons.append(f"To forecast from earlier values, pass {_option(apart[0], lags=True)}.")
    in_order = split.kind in ("ordered", "rolling")
    return Question(
        dataset=dataset.name,
        split=str(split),
        about=_about(apart[0]) if apart else "later rows of the table" if in_order else "new rows",
        reason=" ".join(filter(None, reasons)),
        leak=" ".join(leaks),
    )


def _shared(dependence: Dependence, dataset: Dataset, split: Split, seed: int) -> float:
    """The share of test rows that are tied to a training row."""
    labels, tied = dependence.labels[dataset.row_ids], []
    for trial in range(min(_TRIALS, split.count(dataset, _TRIALS))):
        train, test = (labels[rows] for rows in split.rows(dataset, seed, trial))
        if dependence.kind == "time":
            tied.append((test >= 0) & (test <= train.max()))
        else:
            tied.append(np.isin(test, train))
    return float(np.concatenate(tied).mean())


def _about(dependence: Dependence) -> str:
    return f"{'later' if dependence.kind == 'time' else 'new'} {dependence.noun}"


def _option(dependence: Dependence, lags: bool = False) -> str:
    first, *others = dependence.columns
    columns = as_option(first, *others) if others else shlex.quote(first)
    if dependence.kind == "time":
        return f"--time {columns}" + " --lags 0" * (not lags)
    return f"--unit {columns}"


def _kept_apart(dependence: Dependence, split_is_named: bool) -> str:
    noun, columns = dependence.noun, ", ".join(map(repr, dependence.columns))
    option = f"pass {_AT_RANDOM}"
    if dependence.named:
        given = "--time, --lags and --known" if dependence.kind == "time" else "--unit"
        option += f" in place of {given}"
    if dependence.kind == "subjects":
        return (
            f"Rows with the same {columns} stay on one side of the split. "
            f"For more rows of the same {noun}, {option}."
        )
    if dependence.kind == "time":
        order = f" in {columns}" if columns else ""
        why = "" if dependence.named else ", over which the target drifts or runs on"
        return (
            f"Test rows come after their training rows{order}{why}. "
            f"For rows among the known {noun}, {option}."
        )
    copies = len(dependence.labels) - len(np.unique(dependence.labels))
    said = (
        f"The table has {count(copies, 'copy', 'copies')} of other rows, and each stays on the "
        f"side of its original. If new rows may repeat known ones, {option}."
    )
    return "" if split_is_named else said


def _leak(dependence: Dependence, share: float) -> str:
    if dependence.kind == "copies":
        remedy = "Leave out --split to keep copies together."
    elif dependence.named:
        remedy = f"For {_about(dependence)}, leave out --split."
    else:
        remedy = f"For {_about(dependence)}, pass {_option(dependence)} in place of --split."
    return f"{_tie(dependence, share)}, which flatters a model that memorises. {remedy}"


def _not_asked(dependence: Dependence, share: float) -> str:
    if dependence.kind == "copies":
        return f"{_tie(dependence, share)}."
    return f"{_tie(dependence, share)}: for {_about(dependence)}, pass {_option(dependence)}."


def _tie(dependence: Dependence, share: float) -> str:
    some = "Under 1%" if share < 0.005 else f"{share:.0%}"
    columns = ", ".join(map(repr, dependence.columns)) or "time"
    tie = {
        "copies": "have a copy among the training rows",
        "subjects": f"share their {columns} with a training row",
        "time": f"are no later in {columns} than a training row",
    }
    return f"{some} of test rows {tie[dependence.kind]}"

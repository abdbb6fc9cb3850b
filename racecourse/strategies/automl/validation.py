"""The folds that a tool chooses its model on, where its own way to divide rows would not do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from racecourse.data.splits import Indices
from racecourse.errors import InputError
from racecourse.strategies.automl.catalogue import Tool

if TYPE_CHECKING:
    from racecourse.trials.trial import Trial

#: With fewer rows of a class, tools drop it, copy its rows to both sides of a split, or fail.
_RARE_BELOW = 20


def as_validated(trial: Trial, params: Mapping[str, Any]) -> Trial:
    """The trial, without its units and time if the parameters ask for shuffled validation."""
    if params.get("validation") != "shuffled":
        return trial
    dataset = replace(trial.dataset, units=None, periods=None, ordering="cross_section")
    return replace(trial, dataset=dataset)


def folds_for(tool: Tool, trial: Trial, params: Mapping[str, Any]) -> list[tuple[Indices, Indices]]:
    """Rows to fit and rows to validate on, or no folds if the tool may shuffle rows itself."""
    task, y = trial.dataset.task, trial.y
    classes = task.coded(y) if task.classes else np.zeros(len(y), np.int64)
    is_tied = trial.dataset.units is not None or trial.dataset.is_timed
    has_rare_class = task.classes and np.bincount(classes).min() < _RARE_BELOW
    if not tool.folds or not (is_tied or has_rare_class):
        return []
    metric, folds = tool.goal(trial.metric), []
    for fit, held in trial.inner_folds(params.get(tool.folds_parameter) or tool.folds):
        if len(fit) < 2 or task.is_trivial(y[fit]):
            continue
        fit, held = _with_every_class(classes, fit, held)
        if len(held) and not np.isnan(metric.value(y[held], task.perfect(y[held]), None)):
            folds.append((fit, held))
    if not folds:
        raise InputError(
            f"{tool.name} cannot set training rows aside to choose a model on: there are too few "
            "units, periods or rows of a class."
        )
    return folds


def _with_every_class(classes: Indices, fit: Indices, held: Indices) -> tuple[Indices, Indices]:
    """Lend a fold the first row of each class that it lacks, and validate on none of that class."""
    firsts = np.unique(classes, return_index=True)[1]
    lent = firsts[~np.isin(classes[firsts], classes[fit])]
    return np.union1d(fit, lent), held[~np.isin(classes[held], classes[lent])]

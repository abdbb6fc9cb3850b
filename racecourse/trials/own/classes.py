"""Restating what a classifier says about classes in the numbers that it is fitted to."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from racecourse.metrics.metric import Floats
from racecourse.metrics.task import Classification
from racecourse.strategies.own.nesting import grids, learners
from racecourse.strategies.seeding import parts


def set_classes(model: Any, task: Classification, y: Floats) -> None:
    for part in parts(model):
        if isinstance(weights := vars(part).get("class_weight"), dict):
            part.class_weight = _coded(weights, task, y)
        scorers = vars(part).get("scoring")
        scorers = scorers.values() if isinstance(scorers, dict) else [scorers]
        for options in (vars(part), *(getattr(scorer, "_kwargs", {}) for scorer in scorers)):
            if options.get("pos_label") is not None:
                options["pos_label"] = _code(options["pos_label"], task, y)
        if isinstance(part, DummyClassifier) and part.constant is not None:
            part.constant = _code(part.constant, task, y)
        for grid in grids(part):
            for name, tried in grid.items():
                if name.rpartition("__")[2] == "class_weight" and isinstance(tried, list | tuple):
                    grid[name] = [_coded(w, task, y) if isinstance(w, dict) else w for w in tried]
    for learner in [] if hasattr(model, "predict_proba") else learners(model):
        # Calibration needs a value for each class, not each pair. It changes no predicted class.
        if getattr(learner, "decision_function_shape", None) == "ovo":
            learner.decision_function_shape = "ovr"


class _Coded(dict[int, Any]):
    """Weights by code, which a grid that two searches share must not have coded twice."""


def _coded(weights: dict[Any, Any], task: Classification, y: Floats) -> dict[int, Any]:
    """Keys are the user's labels or, if they are not, the classes' numbers."""
    if isinstance(weights, _Coded):
        return weights
    numbers = [task.number_of(key) for key in weights]
    if None in numbers:
        if not all(key in range(len(task.classes)) for key in weights):
            raise ValueError(
                f"class_weight names {list(weights)[numbers.index(None)]!r}, and the classes are "
                f"{', '.join(map(repr, task.classes))}."
            )
        numbers = list(weights)
    by_number = dict(zip(numbers, weights.values(), strict=True))
    return _Coded({code: by_number.get(number, 1.0) for code, number in enumerate(task.seen(y))})


class _Code(int):
    """A label that is already coded."""


def _code(label: Any, task: Classification, y: Floats) -> Any:
    """What is no label is left as it is, and so stands for a class's number."""
    if isinstance(label, _Code) or (number := task.number_of(label)) is None:
        return label
    return _Code(np.searchsorted(task.seen(y), number))

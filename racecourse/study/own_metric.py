"""A user's own function, or scikit-learn scorer, as a `Metric`."""

import math
import re
import shlex
import uuid
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.errors import InputError
from racecourse.metrics.metric import Metric, Predictions
from racecourse.metrics.own import OwnFormula, own_metric
from racecourse.metrics.task import Classification, Task
from racecourse.strategies.own.loading import find, importing_from
from racecourse.strategies.own.reading import possible_reads
from racecourse.strategies.own.shipping import pack
from racecourse.strategies.own.tracing import Trace
from racecourse.strategies.strategy import unpack
from racecourse.support import signatures
from racecourse.support.fingerprint import digest

#: Names of a second parameter that asks for probabilities, such as y_proba and y_score.
_PROBABILITIES = re.compile(r"prob|score|^p$")
_WEIGHTS = ("sample_weight", "sample_weights", "weights", "weight", "w")
#: A function is tried on this many rows, spread over the dataset, before any fit.
_TRIED_ROWS = 2000


def resolve_own_metric(source: Any, dataset: Dataset, base: Path | None) -> Metric:
    """Load a "module:function" or take a function, and find out which way is better."""
    folders, named = [*filter(None, [base]), Path.cwd()], isinstance(source, str)
    with importing_from(folders, source) if named else nullcontext():
        function, wants_probabilities = _function(find(source, folders) if named else source)
        function = _with_coded_positive(function, dataset.task)
        name = re.sub(r"\W", "", _name(function)) or "metric"
        trace = Trace()
        try:
            code = digest([trace.describe(function), trace.code_digest()])
            pickled = pack(function, trace.modules, trace.imported)
        except Exception as error:
            raise InputError(f"The metric {name} cannot be sent to workers: {error}.") from error
    parameters = signatures.parameters(function)
    weight = next((key for key in _WEIGHTS if key in parameters), None)
    if dataset.weights is not None and weight is None:
        raise InputError(f"With --weight, the metric {name} needs a parameter sample_weight.")
    metric = own_metric(
        name,
        dataset.task.name,
        "probabilities" if wants_probabilities and dataset.task.classes else "values",
        OwnFormula(name, partial(unpack, pickled), weight, dataset.task),
    )
    # A search's stored fits must not outlive a change in what the function reads.
    code = uuid.uuid4().hex if next(possible_reads(trace), None) else code
    return replace(metric, own_code=code, higher_is_better=_rewards_perfection(metric, dataset))


def _function(found: Any) -> tuple[Callable[..., Any], bool]:
    """The function of actual and predicted values, and whether it wants probabilities."""
    if hasattr(found, "_score_func"):  # made by scikit-learn's make_scorer
        return partial(found._score_func, **found._kwargs), found._response_method != "predict"
    try:
        second = list(signatures.parameters(found))[1]
    except TypeError, ValueError, IndexError:
        raise InputError("A metric is a function of the actual and the predicted values.") from None
    return found, bool(_PROBABILITIES.search(second.lower()))


def _with_coded_positive(function: Callable[..., Any], task: Task) -> Callable[..., Any]:
    """The function gets the positive class as 1, so a `pos_label` must be that class."""
    label = function.keywords.get("pos_label") if isinstance(function, partial) else None
    if not isinstance(task, Classification) or len(task.classes) > 2 or label is None:
        return function
    if (number := task.number_of(label)) == 0:
        raise InputError(
            f"The metric's pos_label is {label!r}, and the positive class is {task.classes[1]!r}. "
            f"Pass --positive {shlex.quote(task.classes[0])}."
        )
    return function if number is None else partial(function, pos_label=1)


def _name(function: Any) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def _rewards_perfection(metric: Metric, dataset: Dataset) -> bool:
    """Whether perfect predictions get a higher value than the guess, and than shuffled ones."""
    rng, task = np.random.default_rng(0), dataset.task
    firsts = np.unique(dataset.y, return_index=True)[1][: len(task.classes)]
    rows = np.union1d(rng.permutation(len(dataset.y))[:_TRIED_ROWS], firsts)
    y, weights = dataset.y[rows], dataset.weights_of(rows)
    perfect, null = task.perfect(y), task.null(metric, y, weights, len(y))

    def gap(predictions: Predictions) -> float:
        """How far perfect predictions lie above these, beyond rounding."""
        best, other = (metric.value(y, each, weights) for each in (perfect, predictions))
        return 0.0 if abs(best - other) <= 1e-12 * abs(best) else best - other

    def refuse(why: str) -> InputError:
        return InputError(f"The metric {metric.title} cannot rank strategies: {why}")

    # A constant of exact ones has no spread at all, where a mean may have rounding error.
    if not math.isfinite(gap(null) + gap(task.perfect(np.ones(len(y))))):
        raise refuse(
            "it is undefined for perfect or for constant predictions, which all others are held "
            "against. A correlation, say, should give 0 for a constant."
        )
    gaps = [gap(null), *(gap(task.perfect(rng.permutation(y))) for _ in range(5))]
    if not gaps[0] or min(gaps) < 0 < max(gaps):
        given = " It gets two classes as 0 and 1, the positive one." * (len(task.classes) == 2)
        raise refuse(f"perfect predictions do no better on it than guessing does.{given}")
    if metric.needs == "probabilities":
        assert perfect.probabilities is not None
        assert null.probabilities is not None
        unsure = Predictions(y, 0.99 * perfect.probabilities + 0.01 * null.probabilities)
        if gap(unsure) == gaps[0]:
            raise refuse(
                "it gets probabilities, for the name of its second parameter, and seems to expect "
                "classes. Call that parameter y_pred."
            )
    return gaps[0] > 0

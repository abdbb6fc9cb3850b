"""A user's own function, or scikit-learn scorer, as a `Metric`."""

import inspect
import math
import re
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
from racecourse.strategies.own.loading import find, importing_from
from racecourse.strategies.own.reading import possible_reads
from racecourse.strategies.own.shipping import pack
from racecourse.strategies.own.tracing import Trace
from racecourse.strategies.strategy import unpack
from racecourse.support.fingerprint import digest

#: Names of a second parameter that asks for probabilities, such as y_proba and y_score.
_PROBABILITIES = re.compile(r"prob|score|^p$")
#: A function is tried on this many rows, spread over the dataset, before any fit.
_TRIED_ROWS = 2000


def resolve_own_metric(source: Any, dataset: Dataset, base: Path | None) -> Metric:
    """Load a "module:function" or take a function, and find out which way is better."""
    folders, named = [*filter(None, [base]), Path.cwd()], isinstance(source, str)
    with importing_from(folders, source) if named else nullcontext():
        function, wants_probabilities = _function(find(source, folders) if named else source)
        name = re.sub(r"\W", "", _name(function)) or "metric"
        trace = Trace()
        try:
            code = digest([trace.describe(function), trace.code_digest()])
            pickled = pack(function, trace.modules, trace.imported)
        except Exception as error:
            raise InputError(f"The metric {name} cannot be sent to workers: {error}.") from error
    parameters = inspect.signature(function).parameters
    weight = next((key for key in parameters if re.fullmatch("(sample_)?weights?|w", key)), None)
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
        second = list(inspect.signature(found).parameters)[1]
    except (TypeError, ValueError, IndexError):
        raise InputError("A metric is a function of the actual and the predicted values.") from None
    return found, bool(_PROBABILITIES.search(second.lower()))


def _name(function: Any) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def _rewards_perfection(metric: Metric, dataset: Dataset) -> bool:
    """Whether perfect predictions get a higher value than the same ones in another order."""
    rng, task = np.random.default_rng(0), dataset.task
    firsts = np.unique(dataset.y, return_index=True)[1][: len(task.classes)]
    rows = np.union1d(rng.permutation(len(dataset.y))[:_TRIED_ROWS], firsts)
    y, weights = dataset.y[rows], dataset.weights_of(rows)

    def value(predictions: Predictions) -> float:
        return metric.value(y, predictions, weights)

    best = value(task.perfect(y))
    gaps = [best - value(task.perfect(rng.permutation(y))) for _ in range(5)]
    gaps.append(best - value(task.null(metric, y, weights, len(y))))
    gaps = [gap for gap in gaps if math.isfinite(gap) and abs(gap) > 1e-12 * abs(best)]
    if not gaps or min(gaps) < 0 < max(gaps):
        given = " It gets two classes as 0 and 1, the positive one." * (len(task.classes) == 2)
        raise InputError(
            f"The metric {metric.title} gives perfect predictions {best:g}, which is neither the "
            f"highest nor the lowest value that it gives, so it cannot rank strategies.{given}"
        )
    return gaps[0] > 0

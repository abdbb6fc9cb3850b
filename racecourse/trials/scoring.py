"""From fits to the rows of scores that the store keeps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from racecourse.data.dataset import Dataset
from racecourse.metrics.metric import Floats, Metric
from racecourse.trials.trial import Attempt, HeldOut

_LABELS = {
    "trial": pa.int64(),
    "cohort": pa.string(),
    "status": pa.string(),
    "n": pa.int64(),
    "message": pa.string(),
}


@dataclass(frozen=True)
class Outcome:
    """One strategy's results in a range of trials."""

    #: A row for each trial and cohort: its labels, `seconds`, and for each stored metric its value
    #: and the constant guess's, as `null_NAME`.
    scores: pa.Table
    #: Of each trial that is `ok`, unless a compiled kernel can make them again.
    predictions: Sequence[HeldOut] = ()


def scored(dataset: Dataset, attempts: Iterable[Attempt]) -> Outcome:
    metrics = dataset.task.stored_metrics(dataset.y)
    columns: dict[str, list[Any]] = defaultdict(list)
    predictions = []
    for given in attempts:
        attempt, values = _with_scores(given, metrics)
        trial = attempt.trial
        for cohort, (rows, _) in trial.cohorts.items():
            labels = (trial.number, cohort, attempt.status, len(rows), _printable(attempt.message))
            for name, label in zip((*_LABELS, "seconds"), (*labels, attempt.seconds), strict=True):
                columns[name].append(label)
        for metric, value in zip(metrics, values, strict=True):
            columns[metric.column] += value.tolist()
            columns[f"null_{metric.column}"] += trial.null_scores(metric)
        if held_out := attempt.held_out:
            predictions.append(held_out)
    arrays = {
        name: pa.array(column, _LABELS.get(name, pa.float64()), from_pandas=True)
        for name, column in columns.items()
    }
    return Outcome(pa.table(arrays), predictions)


def _with_scores(attempt: Attempt, metrics: Sequence[Metric]) -> tuple[Attempt, Floats]:
    """Each metric in each cohort; and the attempt, as a failure if its errors overflow."""
    trial = attempt.trial
    if attempt.predictions is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.array([trial.scores(metric, attempt.predictions) for metric in metrics])
        if not np.isinf(values).any():
            return attempt, values
        message = "The errors are too large to square."
        attempt = replace(attempt, predictions=None, status="error", message=message)
    return attempt, np.full((len(metrics), len(trial.cohorts)), np.nan)


def _printable(message: str | None) -> str | None:
    """An exception can quote a file name with bytes that UTF-8, and so Arrow, cannot hold."""
    return message.encode(errors="replace").decode() if message else None

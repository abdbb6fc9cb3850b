"""Working out the study's metric from predictions, where the stored scores lack it.

They lack a user's own function, and under a compiled kernel all but the MSE and MAE. The values
are kept with the run, so that its report needs neither the user's code nor a fit.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.metrics.metric import Metric
from racecourse.metrics.own import for_task
from racecourse.store.manifest import Cell
from racecourse.store.results import Results
from racecourse.strategies.strategy import Strategy
from racecourse.trials.batch import Batch
from racecourse.trials.trial import HeldOut, Trial


def rescored(
    results: Results, strategies: Mapping[str, Strategy], metric: Metric
) -> pd.DataFrame | None:
    """A row for each fit and cohort of the cells that lack the metric, in the scores' order."""
    if (metric.root_of or metric.name) in (usual.name for usual in results.manifest.task.usual):
        return None
    frames = []
    for (name, split), cells in results.cells.items():
        if not (lacking := [cell for cell in cells if not results.holds(cell, metric)]):
            continue
        dataset, trials = results.dataset(name), range(cells[0].trials)
        batch = Batch(dataset, Split.parse(split), results.manifest.settings.seed, trials)
        suited = for_task(metric, dataset.task)
        levels = np.concatenate([_null_and_best(trial, suited) for trial in batch.trials()])
        for cell in lacking:
            values = np.concatenate(list(_values(results, cell, batch, strategies, suited)))
            labels = {"dataset": name, "split": split, "strategy": cell.strategy}
            columns = {"value": values, "null": levels[:, 0], "best": levels[:, 1]}
            frames.append(pd.DataFrame(labels | columns))
    return pd.concat(frames, ignore_index=True) if frames else None


def _null_and_best(trial: Trial, metric: Metric) -> np.ndarray:
    """For each cohort, the values of the constant guess and of perfect predictions."""
    best = trial.scores(metric, trial.dataset.task.perfect(trial.dataset.y[trial.rows]))
    levels = np.column_stack([trial.null_scores(metric), best])
    return np.where(np.isfinite(levels).all(axis=1, keepdims=True), levels, np.nan)


def _values(
    results: Results, cell: Cell, batch: Batch, strategies: Mapping[str, Strategy], metric: Metric
) -> Iterator[list[float]]:
    """Each trial's values by cohort. Training rows' predictions are not stored, and have none."""
    strategy = strategies[cell.strategy]
    if batch.kernel(strategy) and not strategy.budgeted:
        for attempt in batch.attempts(strategy):
            trial = attempt.trial
            if metric.own_code is None and attempt.predictions:
                yield trial.scores(metric, attempt.predictions)
            else:
                yield _of_held_out(trial, attempt.held_out, metric, cell)
    else:
        stored = results.held_out(cell)
        for trial in batch.trials():
            yield _of_held_out(trial, stored.get(trial.number), metric, cell)


def _of_held_out(trial: Trial, held_out: HeldOut | None, metric: Metric, cell: Cell) -> list[float]:
    dataset, values = trial.dataset, [np.nan] * len(trial.cohorts)
    if held_out is not None:
        rows = dataset.rows_with(held_out.row_ids)
        values[-1] = metric.value(dataset.y[rows], held_out.predictions, dataset.weights_of(rows))
        # Leaving the trial out for this strategy alone would flatter it.
        if not np.isfinite(values[-1]) and np.isfinite(trial.null_scores(metric)[-1]):
            raise InputError(
                f"The metric {metric.title} gave {values[-1]} for {cell.strategy} on "
                f"{cell.dataset}, in trial {trial.number}. The fits are kept for the next run."
            )
    return values

"""A run's held-out predictions, with the ids of their rows.

Most are stored with their scores. Those of compiled kernels are not, being quicker to make than to
read, nor in format 1 are those of any built-in strategy on a random split. They are made again
here, and must give the stored scores.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import groupby

import numpy as np
import pandas as pd

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.metrics.metric import Predictions
from racecourse.store.manifest import Cell, Manifest, Piece
from racecourse.store.results import Results
from racecourse.strategies.registry import resolve
from racecourse.trials.batch import Batch
from racecourse.trials.trial import HeldOut

MAX_ROWS = 100_000_000
#: Rows that are handed on at one go.
_CHUNK = 1_000_000


def predictions_of(results: Results, trials: Collection[int] = ()) -> Iterator[pd.DataFrame]:
    """Stream the predictions of each fit that finished, in these trials or else in all.

    Every frame has the same columns: with classes, a `p_LABEL` for each class of any dataset.
    """
    manifest = results.manifest
    _refuse_too_many(manifest, trials)
    raced = {cell.dataset for cell in manifest.cells}
    tasks = [dataset.task for dataset in manifest.datasets if dataset.name in raced]
    shares = list(dict.fromkeys(f"p_{name}" for task in tasks for name in task.classes))
    for block in results.blocks():
        scores, dataset = block.scores, results.dataset(block.dataset.name)
        scores = scores[(scores["cohort"] != "train") & (scores["status"] == "ok")]
        scores = scores[scores["trial"].isin(trials)] if trials else scores
        step = max(_CHUNK // len(dataset.y), 1)
        for cell in results.cells[dataset.name, block.split]:
            fits = _held_out(results, cell, dataset, scores[scores["strategy"] == cell.strategy])
            for _, some in groupby(fits, lambda fit: fit.trial // step):  # noqa: B023
                frame = _frame(cell, dataset, list(some))
                if shares and len(set(tasks)) > 1:
                    frame = frame.astype({"actual": str, "predicted": str})
                yield frame.reindex(columns=[*frame.columns[:7], *shares])


def first_held_out(
    results: Results, dataset: Dataset, split: str, trials: int
) -> dict[str, dict[int, HeldOut]]:
    """Each strategy's predictions in the first trials, as far as they are stored or can be made."""
    cells = results.cells[dataset.name, split]
    found = {cell.strategy: results.held_out(_first(cell, trials)) for cell in cells}
    if lacking := [cell for cell in cells if len(found[cell.strategy]) < trials]:
        blocks = results.only(strategies=[cell.strategy for cell in lacking]).blocks()
        scores = next(
            b.scores for b in blocks if (b.dataset.name, b.split) == (dataset.name, split)
        )
        scores = scores[(scores["cohort"] == "test") & (scores["status"] == "ok")]
        for cell in lacking:
            own = scores[scores["strategy"] == cell.strategy].set_index("trial")
            numbers = [
                t for t in own.index.tolist() if t < trials and t not in found[cell.strategy]
            ]
            with suppress(InputError):
                again = _again(results.manifest, cell, dataset, numbers, own) if numbers else ()
                found[cell.strategy] |= {fit.trial: fit for fit in again}
    return found


def _first(cell: Cell, trials: int) -> Cell:
    pieces = [
        Piece(object=piece.object, trials=spans)
        for piece in cell.pieces
        if (spans := tuple((low, min(high, trials)) for low, high in piece.trials if low < trials))
    ]
    return cell.model_copy(update={"pieces": tuple(pieces)})


def _frame(cell: Cell, dataset: Dataset, fits: list[HeldOut]) -> pd.DataFrame:
    row_ids = np.concatenate([fit.row_ids for fit in fits])
    predictions = Predictions.joined([fit.predictions for fit in fits])
    trial = np.repeat([fit.trial for fit in fits], [len(fit.row_ids) for fit in fits])
    return pd.DataFrame(
        {
            **cell.model_dump(include={"dataset", "strategy", "split"}),
            "trial": trial,
            "row_id": row_ids,
            **dataset.task.columns(dataset.y[dataset.rows_with(row_ids)], predictions),
        }
    )


def _held_out(
    results: Results, cell: Cell, dataset: Dataset, scores: pd.DataFrame
) -> Iterator[HeldOut]:
    stored, wanted = results.held_out(cell), scores["trial"].tolist()
    yield from (stored[trial] for trial in wanted if trial in stored)
    if others := [trial for trial in wanted if trial not in stored]:
        yield from _again(results.manifest, cell, dataset, others, scores.set_index("trial"))


def _again(
    manifest: Manifest, cell: Cell, dataset: Dataset, trials: Iterable[int], scores: pd.DataFrame
) -> Iterator[HeldOut]:
    (record,) = (record for record in manifest.strategies if record.name == cell.strategy)
    strategy = resolve({"name": record.name, "estimator": record.builtin})
    metric, split = dataset.task.usual[0], Split.from_label(cell.split)
    stored, noise = scores[metric.column].to_dict(), 1e-13 * np.abs(dataset.y).max()
    for _, adjacent in groupby(enumerate(trials), lambda at: at[1] - at[0]):
        numbers = [trial for _, trial in adjacent]
        batch = Batch(dataset, split, manifest.settings.seed, range(numbers[0], numbers[-1] + 1))
        for attempt in batch.attempts(strategy):
            fit, expected = attempt.held_out, stored[attempt.trial.number]
            *_, (rows, _) = attempt.trial.cohorts.values()
            found = metric.value(dataset.y[rows], fit.predictions, None) if fit else np.nan
            if fit is None or not abs(found - expected) <= 1e-9 * expected + noise:
                raise InputError(
                    f"{record.name} no longer gives the scores of run {manifest.id} on "
                    f"{dataset.name}. Export with the versions that the report names, or run the "
                    "study again."
                )
            yield fit


def _refuse_too_many(manifest: Manifest, trials: Collection[int]) -> None:
    rows = {dataset.name: dataset.rows for dataset in manifest.datasets}
    total = 0.0
    for cell in manifest.cells:
        split = Split.parse(cell.split)
        held_out = 1 - split.fraction if split.fraction < 1 else 1 / split.folds
        total += rows[cell.dataset] * held_out * min(cell.trials, len(trials) or cell.trials)
    if total > MAX_ROWS:
        raise InputError(
            f"That is about {total:,.0f} predictions, and the limit is {MAX_ROWS:,}. "
            "Choose some with --datasets, --strategies or --trials."
        )

"""A strategy's held-out predictions from several trials, as one test set."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.metrics.metric import Predictions
from racecourse.stats.arrays import Counts, Floats
from racecourse.store.manifest import Cell, Piece
from racecourse.store.predictions import first_held_out
from racecourse.store.results import Results
from racecourse.trials.trial import HeldOut

#: No further trial is pooled once there are this many numbers or probabilities.
MOST_NUMBERS = 2_000_000
#: Predictions that are not stored are made for this many trials. Drawn at random, a quarter of the
#: rows at a time, they miss 3 rows in 1,000.
_TRIALS_MADE_AGAIN = 20


@dataclass(frozen=True, eq=False)
class Pool:
    """A row that was predicted several times shares its weight among those predictions.

    The weights sum to the number of different rows.
    """

    fits: list[HeldOut]
    #: For each prediction, its row's position in the dataset.
    rows: Counts
    predictions: Predictions
    weights: Floats

    @property
    def trials(self) -> int:
        return len(self.fits)


def pool_fits(fits: Iterable[HeldOut], dataset: Dataset) -> Pool | None:
    """Pool the first fits, up to `MOST_NUMBERS`. None if there are none."""
    taken, size = [], 0
    for fit in fits:
        taken.append(fit)
        size += len(fit.row_ids) * max(len(dataset.task.classes), 1)
        if size >= MOST_NUMBERS:
            break
    if not taken:
        return None
    rows = dataset.rows_with(np.concatenate([fit.row_ids for fit in taken]))
    times = np.bincount(rows)
    weights = (1 if dataset.weights is None else dataset.weights[rows]) / times[rows]
    predictions = joined([fit.predictions for fit in taken])
    return Pool(taken, rows, predictions, weights * (np.count_nonzero(times) / weights.sum()))


def joined(parts: Iterable[Predictions]) -> Predictions:
    fields = zip(*parts, strict=True)
    return Predictions(*(np.concatenate(field) for field in fields if field[0] is not None))


def fits_at_hand(results: Results, cell: Cell, dataset: Dataset) -> Iterator[HeldOut]:
    """A cell's stored predictions, or else a compiled kernel's, which take no time to make."""
    is_stored = False
    # One object is read at a time, so that those of later trials need never be read.
    for trials, name in sorted((each, p.object) for p in cell.pieces for each in p.trials):
        part = cell.model_copy(update={"pieces": (Piece(object=name, trials=(trials,)),)})
        fits = results.held_out(part)
        if not fits and not is_stored and _is_compiled(results, cell, dataset):
            number = min(cell.trials, max(_TRIALS_MADE_AGAIN, Split.parse(cell.split).folds))
            own = results.only(strategies=[cell.strategy])
            made = first_held_out(own, dataset, cell.split, number)[cell.strategy]
            yield from (made[trial] for trial in sorted(made))
            return
        is_stored = is_stored or bool(fits)
        yield from fits.values()


def _is_compiled(results: Results, cell: Cell, dataset: Dataset) -> bool:
    (record,) = (each for each in results.manifest.strategies if each.name == cell.strategy)
    kernel = record.definition.kernel if record.definition else None
    if kernel is None or not dataset.suits_kernels:
        return False
    return kernel.takes_raw or dataset.features == "binary"

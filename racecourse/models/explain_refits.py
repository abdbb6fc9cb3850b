"""A few trials fitted again, and what each fit predicts for altered copies of its test rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np

from racecourse.analysis.errors import sample
from racecourse.data.dataset import Dataset
from racecourse.data.encoding import MAX_LEVELS
from racecourse.metrics.metric import Predictions
from racecourse.models.entrant import Entrant
from racecourse.models.predictor import Predictor
from racecourse.stats.arrays import Counts, Floats
from racecourse.trials.trial import HeldOut

#: No further trial is fitted once this many held-out rows are at hand, and no more are used.
ENOUGH_ROWS = 10_000
#: A rare class raises that until it has about this many rows, or there are that many in all.
_ENOUGH_OF_A_CLASS, _MOST_ROWS = 200, 100_000
#: A split's folds are all fitted, up to the second number. Random trials stop at the first.
_USUAL_TRIALS, _MOST_TRIALS = 5, 10
#: A call to `predict` gets about this many cells, which stay in the processor's cache. A tool
#: starts a process for each call, and gets 160 MB. A wide frame takes long to build, and gets rows
#: enough to be worth it.
_CELLS_IN_A_CALL, _CELLS_FOR_A_TOOL, _ROWS_IN_A_CALL = 400_000, 20_000_000, 3_000


class Swap(NamedTuple):
    """A copy of some rows, in which each has these features from another row of the dataset."""

    features: Sequence[str]
    donors: Counts


@dataclass(frozen=True, eq=False)
class Refit:
    dataset: Dataset
    predictor: Predictor
    #: What the same trial predicted in the race.
    stored: HeldOut
    #: The positions of test rows in the dataset.
    rows: Counts
    rows_in_a_call: int = _ROWS_IN_A_CALL

    @cached_property
    def unaltered(self) -> Predictions:
        return self.predictor.predict(self.dataset.X.take(self.rows).reset_index(drop=True))

    @property
    def repeats_the_race(self) -> bool:
        """Whether it predicts what was stored, to a millionth of the predictions' range."""
        order = np.argsort(self.stored.row_ids)
        at = order[self.stored.row_ids[order].searchsorted(self.dataset.row_ids[self.rows])]
        then = outputs(self.stored.predictions)[at]
        return bool(np.allclose(outputs(self.unaltered), then, rtol=1e-9, atol=1e-6 * np.ptp(then)))

    def with_at_most(self, rows: int) -> Refit:
        if rows >= len(self.rows):
            return self
        return replace(self, rows=self.rows[sample(len(self.rows), rows)])

    def predict(self, swaps: Iterable[Swap]) -> Iterator[Predictions]:
        """Predict each swap. Many go into one call, since a call costs more than a few rows do."""
        X, size = self.dataset.X, len(self.rows)
        # pandas is slow to look up names in its own string type.
        own = X.take(self.rows).set_axis(X.columns.astype(object), axis=1)
        for batch in batched(swaps, max(self.rows_in_a_call // size, 1), strict=False):
            stacked = own.take(np.tile(np.arange(size), len(batch))).reset_index(drop=True)
            for name in {name for swap in batch for name in swap.features}:
                sources = [swap.donors if name in swap.features else self.rows for swap in batch]
                stacked[name] = X[name].array.take(np.concatenate(sources))
            answers = self.predictor.predict(stacked)
            yield from (answers.take(slice(at, at + size)) for at in range(0, len(stacked), size))


def outputs(predictions: Predictions) -> Floats:
    """A column of numbers, or one for each class's probability."""
    values, probabilities = predictions
    return values[:, None] if probabilities is None else probabilities


def width_of(dataset: Dataset) -> int:
    """About how many numbers a row is to a model, with a dummy for each level."""
    levels = (len(getattr(kind, "categories", ())) for kind in dataset.X.dtypes)
    return sum(min(max(each, 1), MAX_LEVELS) for each in levels)


def with_at_most(refits: Sequence[Refit], rows: int) -> list[Refit]:
    """The same fits, with about so many rows between them."""
    share = rows / sum(len(refit.rows) for refit in refits)
    return [refit.with_at_most(max(round(share * len(refit.rows)), 2)) for refit in refits]


def refit_trials(entrant: Entrant, finished: Sequence[HeldOut]) -> list[Refit]:
    """Fit as few of the trials that `finished` as give enough test rows."""
    dataset, enough = entrant.dataset, ENOUGH_ROWS
    if (strata := dataset.task.strata(dataset.y)) is not None:
        rarest = np.unique(strata, return_counts=True)[1].min() / len(strata)
        enough = int(np.clip(_ENOUGH_OF_A_CLASS / rarest, enough, _MOST_ROWS))
    most = _USUAL_TRIALS if entrant.split.kind == "random" else _MOST_TRIALS
    if entrant.record.limits:
        most = 1
    elif entrant.split.kind == "kfold":
        most = min(entrant.split.folds, most)
    cells = _CELLS_FOR_A_TOOL if entrant.record.limits else _CELLS_IN_A_CALL
    in_a_call, refits = max(cells // width_of(dataset), _ROWS_IN_A_CALL), list[Refit]()
    # The last trial of a series has learned the most.
    for stored in (finished[::-1] if dataset.is_timed else finished)[:most]:
        trial = entrant.trial(stored.trial)
        refits.append(Refit(dataset, entrant.fit(trial), stored, trial.test, in_a_call))
        if sum(len(refit.rows) for refit in refits) >= enough:
            break
    return with_at_most(refits, enough)

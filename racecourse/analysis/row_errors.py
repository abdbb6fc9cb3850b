"""The error on each test row of one dataset's trials, worked out from their predictions."""

from functools import cached_property

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Indices, Split
from racecourse.metrics.metric import Metric, Predictions
from racecourse.stats.arrays import Floats
from racecourse.store.predictions import first_held_out
from racecourse.store.results import Results
from racecourse.trials.trial import HeldOut, Trial


class RowErrors:
    """Of the first `trials` trials of a dataset and split. A trial's mean is its error."""

    def __init__(self, results: Results, name: str, split: str, trials: int) -> None:
        self.results, self.name, self.split, self.trials = results, name, split, trials
        self._rows: dict[int, Indices] = {}

    @cached_property
    def dataset(self) -> Dataset:
        return self.results.dataset(self.name)

    def has_terms(self, metric: Metric) -> bool:
        y, task = self.dataset.y[:2], self.dataset.task
        return metric.own_code is None and bool(np.ndim(metric.terms(y, task.perfect(y), None)))

    def has(self, strategy: str, trial: int) -> bool:
        return trial in self._held_out.get(strategy, ())

    def rows(self, trial: int) -> Indices:
        """The test rows of a trial that some strategy `has`."""
        if trial not in self._rows:
            fit = next(fits[trial] for fits in self._held_out.values() if trial in fits)
            self._rows[trial] = self.dataset.rows_with(fit.row_ids)
        return self._rows[trial]

    def of(self, strategy: str, trial: int, metric: Metric) -> Floats:
        return self._errors(trial, self._held_out[strategy][trial].predictions, metric)

    def of_guess(self, trial: int, metric: Metric) -> Floats:
        seed, split = self.results.manifest.settings.seed, Split.parse(self.split)
        train, test = split.rows(self.dataset, seed, trial)
        null = Trial(self.dataset, train, test, seed, trial, metric).null(metric)
        return self._errors(trial, null.take(slice(len(train), None)), metric)

    def _errors(self, trial: int, predictions: Predictions, metric: Metric) -> Floats:
        rows = self.rows(trial)
        terms = metric.terms(self.dataset.y[rows], predictions, self.dataset.weights_of(rows))
        return np.asarray(metric.sign * (terms - metric.best))

    @cached_property
    def _held_out(self) -> dict[str, dict[int, HeldOut]]:
        return first_held_out(self.results, self.dataset, self.split, self.trials)

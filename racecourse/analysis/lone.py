"""The tests of a split that has one dataset: over its trials, or else over its test rows."""

from functools import cached_property

import numpy as np

from racecourse.analysis.measures import RESOLUTION, ErrorMeasure
from racecourse.analysis.tally import Tally
from racecourse.data.dataset import Dataset
from racecourse.data.splits import Indices, Split
from racecourse.metrics.metric import Metric, Predictions
from racecourse.stats import classes
from racecourse.stats.arrays import Floats
from racecourse.stats.comparison import Comparison, compare_scores, describe
from racecourse.stats.designs import Design, Periods, Rows, Trials
from racecourse.stats.scores import Scores
from racecourse.store.results import Results
from racecourse.trials.trial import HeldOut, Trial


class LoneDataset:
    def __init__(self, tally: Tally, results: Results, split: str) -> None:
        self.tally, self.results, self.split = tally, results, split
        self.name = next(dataset for dataset, other in results.cells if other == split)
        self.fits = tally.fits[split].get("test") or tally.fits[split]["full"]

    def compare(self, overall: Scores, measure: ErrorMeasure) -> Comparison:
        tally, fits, metric = self.tally, self.fits, measure.metric
        design: Design
        if self._is_by_trial(metric):
            errors, failed = fits.errors[metric.name], fits.failed
            design = self._design_of_trials(metric)
        elif reason := self._why_not_by_row(metric):
            return describe(overall, tally.criteria, reason)
        else:
            places = self._scored_trials(metric)
            errors = np.concatenate([self._row_errors(at, metric) for at in places])
            failed = np.repeat(fits.failed[places], fits.sizes[places].astype(np.int64), axis=0)
            design = self._design_of_rows(metric)
        values = self._scores(errors, measure)
        unnamed, shares = [""] * len(values), failed.astype(np.float64)
        scores = Scores(unnamed, tally.strategies, values, shares, ceiling=measure.ceiling)
        return compare_scores(scores.without_rounding_noise(RESOLUTION), design, tally.criteria)

    def null_scores(self, measure: ErrorMeasure) -> Floats:
        """The constant guess's score on each observation that `compare` tests."""
        metric = measure.metric
        places = self._scored_trials(metric)
        if self._is_by_trial(metric):
            return self._scores(self.fits.null[metric.name][places], measure)
        errors = [self._null_row_errors(at, metric) for at in places]
        return self._scores(np.concatenate(errors), measure)

    def _scores(self, errors: Floats, measure: ErrorMeasure) -> Floats:
        means = self.tally.means[self.split, "test"][self.name]
        return measure.score(errors, self.tally.datasets[self.name], means)

    def _is_by_trial(self, metric: Metric) -> bool:
        trials = range(len(self.fits.trials))
        if not Split.parse(self.split).is_tested_by_row(trials):
            return True
        return len(trials) > 1 and not self._has_terms(metric)

    def _has_terms(self, metric: Metric) -> bool:
        y, task = self.dataset.y[:2], self.dataset.task
        return metric.own_code is None and bool(np.ndim(metric.terms(y, task.perfect(y), None)))

    def _why_not_by_row(self, metric: Metric) -> str | None:
        if not self._has_terms(metric):
            return (
                f"{metric.title} has no value for each row, so one trial cannot be tested. "
                "Pass --split kfold:5x3."
            )
        finished = [self._finishers(at, metric) for at in self._scored_trials(metric)]
        is_whole = all(each and all(each.values()) for each in finished)
        if not is_whole:
            return "There are no predictions to test row by row."
        if self._design_of_rows(metric).most_df == 0:
            return (
                f"A test of the {metric.title} needs at least 2 independent test rows of each "
                "class. Pass --split kfold:5x3, or another --metric."
            )
        return None

    def _scored_trials(self, metric: Metric) -> list[int]:
        """The places of the trials on whose test rows the metric is defined."""
        places: list[int] = np.flatnonzero(~np.isnan(self.fits.null[metric.name])).tolist()
        return places

    def _finishers(self, at: int, metric: Metric) -> dict[int, HeldOut | None]:
        """The predictions of each strategy that finished a trial, by the strategy's place."""
        fits, names = self.fits, self.tally.strategies
        finished = np.flatnonzero(~fits.failed[at] & ~np.isnan(fits.errors[metric.name][at]))
        return {j: self._held_out[names[j]].get(int(fits.trials[at])) for j in finished.tolist()}

    def _rows(self, at: int) -> Indices:
        number = int(self.fits.trials[at])
        fit = next(fits[number] for fits in self._held_out.values() if number in fits)
        return self.dataset.rows_with(fit.row_ids)

    def _row_errors(self, at: int, metric: Metric) -> Floats:
        """Rows × strategies. Every row of a failed fit has that fit's penalty."""
        rows = self._rows(at)
        table = np.tile(self.fits.errors[metric.name][at], (len(rows), 1))
        for place, fit in self._finishers(at, metric).items():
            assert fit is not None
            table[:, place] = self._terms(rows, fit.predictions, metric)
        return np.asarray(table * self._weight(at, metric))

    def _null_row_errors(self, at: int, metric: Metric) -> Floats:
        seed, number = self.tally.manifest.settings.seed, int(self.fits.trials[at])
        train, test = Split.parse(self.split).rows(self.dataset, seed, number)
        null = Trial(self.dataset, train, test, seed, number, metric).null(metric)
        errors = self._terms(test, null.take(slice(len(train), None)), metric)
        return errors * self._weight(at, metric)

    def _terms(self, rows: Indices, predictions: Predictions, metric: Metric) -> Floats:
        terms = metric.terms(self.dataset.y[rows], predictions, self.dataset.weights_of(rows))
        return np.asarray(metric.sign * (terms - metric.best))

    def _weight(self, at: int, metric: Metric) -> float:
        """What makes the mean over all rows the mean of the trials' errors."""
        sizes = self.fits.sizes
        return float(sizes[self._scored_trials(metric)].mean() / sizes[at])

    def _design_of_trials(self, metric: Metric) -> Trials:
        if not self.tally.datasets[self.name].classes:
            return Trials(self._test_to_train)
        sizes = classes.class_sizes(self.dataset.y, self._clusters)
        return classes.over_trials(self._test_to_train, metric, sizes)

    def _design_of_rows(self, metric: Metric) -> Rows | Periods:
        dataset = self.dataset
        rows = np.concatenate([self._rows(at) for at in self._scored_trials(metric)])
        numbers = np.unique(self._clusters[rows], return_inverse=True)[1]
        design = Rows(numbers) if dataset.ordering == "cross_section" else Periods(numbers)
        if not dataset.task.classes:
            return design
        return classes.over_rows(design, self._test_to_train, metric, dataset.y[rows])

    @property
    def _test_to_train(self) -> float:
        return float(self.fits.sizes.sum() / self.tally.fits[self.split]["train"].sizes.sum())

    @cached_property
    def _clusters(self) -> Indices:
        """Each row's period, unit or own number."""
        dataset = self.dataset
        candidates = [dataset.periods, dataset.units, np.arange(len(dataset.y))]
        return next(each for each in candidates if each is not None)

    @cached_property
    def dataset(self) -> Dataset:
        return self.results.dataset(self.name)

    @cached_property
    def _held_out(self) -> dict[str, dict[int, HeldOut]]:
        cells = self.results.cells[self.name, self.split]
        return {cell.strategy: self.results.held_out(cell) for cell in cells}

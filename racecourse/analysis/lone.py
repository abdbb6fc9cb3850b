"""The tests of a split that has one dataset: over its trials, or else over its test rows."""

from dataclasses import replace

import numpy as np

from racecourse.analysis.measures import RESOLUTION, ErrorMeasure
from racecourse.analysis.row_errors import RowErrors
from racecourse.analysis.tally import Tally
from racecourse.data.splits import Split
from racecourse.metrics.metric import Metric
from racecourse.stats import classes, overlap
from racecourse.stats.arrays import Floats
from racecourse.stats.comparison import Comparison, compare_scores, describe
from racecourse.stats.designs import Design, Periods, Rows, Trials
from racecourse.stats.pairs import MIN_OBSERVATIONS
from racecourse.stats.pooled import GUESS
from racecourse.stats.scores import Scores
from racecourse.store.results import Results

#: Rows are pooled from the first trials, up to this many trials or rows. The variance of their mean
#: is a little above that of all trials' mean.
MOST_POOLED_TRIALS, _MOST_POOLED_ROWS = 100, 2_000_000


class LoneDataset:
    def __init__(self, tally: Tally, results: Results, split: str) -> None:
        self.tally, self.label, self.split = tally, split, Split.parse(split)
        self.name = next(dataset for dataset, other in results.cells if other == split)
        self.fits = tally.fits[split].get("test") or tally.fits[split]["full"]
        self._is_as_published = tally.manifest.settings.variance == "trials"
        self._errors = RowErrors(results, self.name, split, self._trials_to_read())

    def compare(self, overall: Scores, measure: ErrorMeasure) -> Comparison:
        tally, fits, metric = self.tally, self.fits, measure.metric
        design: Design
        if self._is_by_trial(metric):
            errors, failed = fits.errors[metric.name], fits.failed
            design = self._pooled(measure) or self._design_of_trials(metric)
        elif reason := self._why_not_by_row(metric):
            return describe(overall, tally.criteria, reason)
        else:
            trials = self._scored_trials(metric)
            errors = np.concatenate([self._row_errors(trial, metric) for trial in trials])
            failed = np.repeat(fits.failed[trials], fits.sizes[trials].astype(np.int64), axis=0)
            design = self._design_of_rows(metric)
        values = self._scores(errors, measure)
        unnamed, shares = [""] * len(values), failed.astype(np.float64)
        scores = Scores(unnamed, tally.strategies, values, shares, ceiling=measure.ceiling)
        return compare_scores(scores.without_rounding_noise(RESOLUTION), design, tally.criteria)

    def null_scores(self, measure: ErrorMeasure) -> Floats:
        """The constant guess's score on each observation that `compare` tests."""
        metric = measure.metric
        trials = self._scored_trials(metric)
        if self._is_by_trial(metric):
            return self._scores(self.fits.null[metric.name][trials], measure)
        errors = [self._errors.of_guess(t, metric) * self._weight(t, metric) for t in trials]
        return self._scores(np.concatenate(errors), measure)

    def _scores(self, errors: Floats, measure: ErrorMeasure) -> Floats:
        means = self.tally.means[self.label, "test"][self.name]
        return measure.score(errors, self.tally.datasets[self.name], means)

    def _trials_to_read(self) -> int:
        split, trials = self.split, len(self.fits.trials)
        if not split.is_shuffled:
            return trials
        most = min(MOST_POOLED_TRIALS, int(_MOST_POOLED_ROWS / self.fits.sizes.mean()))
        return min(trials, max(most - most % split.folds, split.folds, MIN_OBSERVATIONS))

    def _is_by_trial(self, metric: Metric) -> bool:
        if len(self.fits.trials) == 1:
            return False
        return self.split.kind != "rolling" or not self._errors.has_terms(metric)

    def _why_not_by_row(self, metric: Metric) -> str | None:
        if not self._errors.has_terms(metric):
            return (
                f"{metric.title} has no value for each row, so one trial cannot be tested. "
                "Pass --split kfold:5x3."
            )
        for trial in self._scored_trials(metric):
            names = self._finishers(trial, metric)
            if not names or not all(self._errors.has(name, trial) for name in names):
                return "There are no predictions to test row by row."
        if self._design_of_rows(metric).most_df == 0:
            return (
                f"A test of the {metric.title} needs at least 2 independent test rows of each "
                "class. Pass --split kfold:5x3, or another --metric."
            )
        return None

    def _scored_trials(self, metric: Metric) -> list[int]:
        """The trials on whose test rows the metric is defined."""
        trials: list[int] = np.flatnonzero(~np.isnan(self.fits.null[metric.name])).tolist()
        return trials

    def _finishers(self, trial: int, metric: Metric) -> list[str]:
        finished = ~self.fits.failed[trial] & ~np.isnan(self.fits.errors[metric.name][trial])
        return [self.tally.strategies[at] for at in np.flatnonzero(finished).tolist()]

    def _row_errors(self, trial: int, metric: Metric) -> Floats:
        """Rows × strategies. Every row of a failed fit has that fit's penalty."""
        table = np.tile(self.fits.errors[metric.name][trial], (len(self._errors.rows(trial)), 1))
        for name in self._finishers(trial, metric):
            table[:, self.tally.strategies.index(name)] = self._errors.of(name, trial, metric)
        return np.asarray(table * self._weight(trial, metric))

    def _weight(self, trial: int, metric: Metric) -> float:
        """What makes the mean over all rows the mean of the trials' errors."""
        sizes = self.fits.sizes
        return float(sizes[self._scored_trials(metric)].mean() / sizes[trial])

    def _pooled(self, measure: ErrorMeasure) -> Trials | None:
        """The design that pools the trials' rows, if the split and the metric allow one."""
        metric, errors = measure.metric, self._errors
        if self._is_as_published or not self.split.is_shuffled or not errors.has_terms(metric):
            return None
        trials = [trial for trial in self._scored_trials(metric) if trial < errors.trials]
        names = [
            name
            for name, failed in zip(self.tally.strategies, self.fits.failed.T, strict=True)
            if not failed.any() and all(errors.has(name, trial) for trial in trials)
        ]
        if not names or len(trials) < MIN_OBSERVATIONS:
            return None
        scores = {
            name: [self._scores(errors.of(name, trial, metric), measure) for trial in trials]
            for name in names
        }
        scores[GUESS] = [self._scores(errors.of_guess(trial, metric), measure) for trial in trials]
        tested = [errors.rows(trial) for trial in trials]
        return overlap.of_rows(errors.dataset, metric, self.split, tested, scores)

    def _design_of_trials(self, metric: Metric) -> Trials:
        if self._is_as_published and not self.tally.datasets[self.name].classes:
            return Trials(self._test_to_train)
        return overlap.of_trials(self._errors.dataset, metric, self._test_to_train)

    def _design_of_rows(self, metric: Metric) -> Rows | Periods:
        dataset, trials = self._errors.dataset, self._scored_trials(metric)
        rows = np.concatenate([self._errors.rows(trial) for trial in trials])
        clusters = np.unique(overlap.clusters_of(dataset)[rows], return_inverse=True)[1]
        is_table = dataset.ordering == "cross_section"
        design = (Rows if is_table else Periods)(clusters, tested=len(rows) / len(dataset.y))
        if dataset.task.classes or (is_table and not self._is_as_published):
            design = replace(design, overlap=self._test_to_train)
        if metric.by_class:
            sizes = classes.class_sizes(dataset.y[rows], clusters)
            design = replace(design, most_df=classes.balanced_df(sizes))
        return design

    @property
    def _test_to_train(self) -> float:
        return float(self.fits.sizes.sum() / self.tally.fits[self.label]["train"].sizes.sum())

"""Every comparison of a run: by split, cohort and measure, of strategies and of groups."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from racecourse.analysis.measures import R2, RESOLUTION, ErrorMeasure, measures_of
from racecourse.analysis.race import Contest, Guess, Race
from racecourse.analysis.tally import Tally
from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.stats import ttests
from racecourse.stats.arrays import Counts, Floats
from racecourse.stats.comparison import Comparison, compare_datasets, compare_scores, describe
from racecourse.stats.designs import Design, Periods, Rows, Trials
from racecourse.stats.fits import LOSSES, Fits, Loss, row_losses
from racecourse.stats.groups import best_of_groups, members_of
from racecourse.stats.pairs import Criteria
from racecourse.stats.scores import Scores
from racecourse.store.results import Results

_CONSTANTS = ("mean", "median")


def settings_of(tally: Tally) -> Criteria:
    study = tally.manifest.settings
    return Criteria(study.alpha, study.margin, study.reference, study.anova)


def hold_contests(tally: Tally, results: Results) -> list[Contest]:
    """Compare on everything. The first contest on a split's test or full cohort is a `Race`."""
    settings = settings_of(tally)
    members = members_of({s: g for s, g in tally.groups.items() if g}, tally.strategies)
    grouped = 1 < len(members) < sum(map(len, members.values()))
    contests: list[Contest] = []
    for split, cohort in tally.means:
        lone = _LoneDataset(tally, results, split) if split in tally.fits else None
        decided = cohort == "train"
        for measure in measures_of(tally.manifest.settings):
            scores = tally.scores(split, cohort, measure).without_empty()
            if not scores.rows:
                continue
            if lone and cohort == "test":
                comparison = lone.compare(scores, measure)
            elif lone:
                reason = "These are errors on the rows that were fitted, so nothing is tested."
                comparison = describe(scores, settings, reason)
            else:
                comparison = compare_datasets(scores, settings)
            contest = Contest(split, cohort, measure, comparison)
            if not decided:
                guess = _guess(contest, measure, lone, tally) if cohort == "test" else None
                contest = _as_race(contest, scores, guess, tally)
            contests.append(contest)
            decided = True
            if grouped and not lone:
                best = best_of_groups(tally.scores(split, cohort, measure), members)
                comparison = compare_datasets(best, replace(settings, reference=None))
                contests.append(Contest(split, cohort, measure, comparison, "groups"))
    return contests


def _guess(
    contest: Contest, measure: ErrorMeasure, lone: "_LoneDataset | None", tally: Tally
) -> Guess | None:
    """Set the best strategy that uses features beside the constant guess."""
    comparison, means = contest.comparison, tally.means[contest.split, "test"]
    constants = {s.name: s.builtin for s in tally.manifest.strategies if s.builtin in _CONSTANTS}
    best = next((s for s in comparison.ranked if s.strategy not in constants), None)
    if best is None or best.never_finished:
        return None
    scores = comparison.scores
    # Where a lone dataset has no predictions to test, its one observation is the dataset itself.
    if lone and scores.rows != [lone.name]:
        nulls = lone.null_scores(measure)
    else:
        errors = {name: np.array(means[name].null[measure.loss]) for name in scores.rows}
        nulls = np.array([measure.score(e, tally.datasets[d], means[d]) for d, e in errors.items()])
    name, null = "median" if measure.loss == "mae" else "mean", nulls
    for standing in comparison.ranked:
        own = scores.values[:, scores.strategies.index(standing.strategy)]
        if standing.strategy in constants and own.mean() > max(null.mean(), best.mean):
            name, null = str(constants[standing.strategy]), own
    gains = scores.values[:, scores.strategies.index(best.strategy)] - null
    gain, shown = float(gains.mean()), False
    if comparison.design is not None:
        alpha = comparison.settings.alpha
        shown = gain > 0 and ttests.paired(gains, comparison.design, alpha).p < alpha
    is_usual = name == "median" and all(tally.datasets[d].median_share > 0.5 for d in means)
    return Guess(name, best.strategy, gain if abs(gain) > RESOLUTION else 0.0, shown, is_usual)


def _as_race(contest: Contest, scores: Scores, guess: Guess | None, tally: Tally) -> Race:
    split, cohort, names = contest.split, contest.cohort, tally.strategies
    means = [tally.means[split, cohort][dataset] for dataset in scores.rows]
    times = pd.DataFrame(np.array([each.seconds for each in means]), columns=names)
    fits = sum(each.trials * ~np.isnan(each.errors["mse"]) for each in means)
    failed = sum(np.rint(each.trials * each.failed).astype(int) for each in means)
    errors = {}
    if len(means) == 1:
        errors = {loss.upper(): means[0].errors[loss] for loss in LOSSES}
        errors[R2.name] = R2.score(errors["MSE"], tally.datasets[scores.rows[0]], means[0])
    return Race(
        split,
        cohort,
        contest.measure,
        contest.comparison,
        by_dataset=scores,
        guess=guess,
        groups=tally.groups,
        seconds=dict(zip(names, times.mean().tolist(), strict=True)),
        fits=dict(zip(names, np.asarray(fits).tolist(), strict=True)),
        fits_failed=dict(zip(names, np.asarray(failed).tolist(), strict=True)),
        errors={key: dict(zip(names, row.tolist(), strict=True)) for key, row in errors.items()},
    )


class _LoneDataset:
    """The tests of a split that has one dataset: over its trials, or else over its test rows."""

    def __init__(self, tally: Tally, results: Results, split: str) -> None:
        self.tally, self.results, self.split = tally, results, split
        self.name = next(dataset for dataset, other in results.cells if other == split)

    def compare(self, overall: Scores, measure: ErrorMeasure) -> Comparison:
        tally, settings = self.tally, settings_of(self.tally)
        fits = tally.fits[self.split]["test"]
        design: Design
        if self.by_trial:
            errors, failed = fits.errors[measure.loss], fits.failed
            design = Trials(float(fits.sizes.sum() / tally.fits[self.split]["train"].sizes.sum()))
        elif rows := row_losses(fits, self.predictions, tally.strategies, measure.loss):
            row_ids, errors, failed = rows
            design = self._design_of(row_ids)
        else:
            return describe(overall, settings, "There are no predictions to test row by row.")
        means = tally.means[self.split, "test"][self.name]
        values = measure.score(errors, tally.datasets[self.name], means)
        unnamed, shares = [""] * len(values), failed.astype(np.float64)
        scores = Scores(unnamed, tally.strategies, values, shares, ceiling=measure.ceiling)
        return compare_scores(scores.without_rounding_noise(RESOLUTION), design, settings)

    def null_scores(self, measure: ErrorMeasure) -> Floats:
        """The constant guess's score on each trial, or else on each test row."""
        tally, loss = self.tally, measure.loss
        fits, means = tally.fits[self.split]["test"], tally.means[self.split, "test"][self.name]
        errors = fits.null[loss] if self.by_trial else self._null_losses(fits, loss)
        return measure.score(errors, tally.datasets[self.name], means)

    @property
    def by_trial(self) -> bool:
        trials = self.tally.fits[self.split]["test"].trials
        return len(trials) > 1 and not self.split.startswith("rolling")

    def _null_losses(self, fits: Fits, loss: Loss) -> Floats:
        """The constant guess's loss on each test row, weighted as `row_losses` weights them."""
        split, seed, losses = Split.parse(self.split), self.tally.manifest.settings.seed, []
        for trial in fits.trials.tolist():
            train, test = (self.dataset.y[rows] for rows in split.rows(self.dataset, seed, trial))
            misses = (
                np.abs(test - np.median(train)) if loss == "mae" else (test - train.mean()) ** 2
            )
            losses.append(misses * (fits.sizes.mean() / len(test)))
        return np.concatenate(losses)

    @cached_property
    def dataset(self) -> Dataset:
        return self.results.dataset(self.name)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.results.predictions(self.name, self.split)

    @cached_property
    def clusters(self) -> tuple[pd.Series, bool]:
        """Each row's period, unit or own number, by row id, and whether those are periods."""
        dataset = self.dataset
        candidates = [dataset.periods, dataset.units, np.arange(len(dataset.y))]
        clusters = next(each for each in candidates if each is not None)
        return pd.Series(clusters, index=dataset.row_ids), dataset.ordering != "cross_section"

    def _design_of(self, row_ids: Counts) -> Design:
        clusters, in_time = self.clusters
        numbers = np.unique(clusters.reindex(row_ids).to_numpy(np.int64), return_inverse=True)[1]
        return Periods(numbers) if in_time else Rows(numbers)

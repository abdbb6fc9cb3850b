"""Every comparison of a run: by split, cohort and measure, of strategies and of groups."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from racecourse.report.measures import R2, RESOLUTION, ErrorMeasure, measures_of
from racecourse.report.race import Contest, Race
from racecourse.report.tally import Tally
from racecourse.results import Results
from racecourse.stats.arrays import Counts
from racecourse.stats.comparison import Comparison, compare_datasets, compare_scores, describe
from racecourse.stats.designs import Design, Periods, Rows, Trials
from racecourse.stats.fits import LOSSES, row_losses
from racecourse.stats.groups import best_of_groups, members_of
from racecourse.stats.pairs import Settings
from racecourse.stats.scores import Scores


def settings_of(tally: Tally) -> Settings:
    study = tally.manifest.settings
    return Settings(study.alpha, study.margin, study.reference, study.anova)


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
            contests.append(contest if decided else _as_race(contest, scores, tally))
            decided = True
            if grouped and not lone:
                best = best_of_groups(tally.scores(split, cohort, measure), members)
                comparison = compare_datasets(best, replace(settings, reference=None))
                contests.append(Contest(split, cohort, measure, comparison, "groups"))
    return contests


def _as_race(contest: Contest, scores: Scores, tally: Tally) -> Race:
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
        if len(fits.trials) > 1 and not self.split.startswith("rolling"):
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

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.results.predictions(self.name, self.split)

    @cached_property
    def clusters(self) -> tuple[pd.Series, bool]:
        """Each row's period, unit or own number, by row id, and whether those are periods."""
        dataset = self.results.dataset(self.name)
        candidates = [dataset.periods, dataset.units, np.arange(len(dataset.y))]
        clusters = next(each for each in candidates if each is not None)
        return pd.Series(clusters, index=dataset.row_ids), dataset.kind != "regression"

    def _design_of(self, row_ids: Counts) -> Design:
        clusters, in_time = self.clusters
        numbers = np.unique(clusters.reindex(row_ids).to_numpy(np.int64), return_inverse=True)[1]
        return Periods(numbers) if in_time else Rows(numbers)

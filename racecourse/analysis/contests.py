"""Every comparison of a run: by split, cohort and measure, of strategies and of groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from racecourse.analysis.lone import LoneDataset
from racecourse.analysis.measures import R2, RESOLUTION, ErrorMeasure
from racecourse.analysis.race import Contest, Guess, Race
from racecourse.analysis.tally import Tally
from racecourse.stats import ttests
from racecourse.stats.comparison import compare_datasets, describe
from racecourse.stats.groups import best_of_groups, members_of
from racecourse.stats.scores import Scores
from racecourse.store.results import Results


def hold_contests(tally: Tally, results: Results) -> list[Contest]:
    """Compare on everything. The first contest on a split's test or full cohort is a `Race`."""
    settings = tally.criteria
    members = members_of({s: g for s, g in tally.groups.items() if g}, tally.strategies)
    grouped = 1 < len(members) < sum(map(len, members.values()))
    contests: list[Contest] = []
    for split, cohort in tally.means:
        lone = LoneDataset(tally, results, split) if split in tally.fits else None
        decided = cohort == "train"
        for measure in tally.measures:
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
    contest: Contest, measure: ErrorMeasure, lone: LoneDataset | None, tally: Tally
) -> Guess | None:
    """Set the best strategy that uses features beside the constant guess."""
    comparison, means = contest.comparison, tally.means[contest.split, "test"]
    constants = {
        s.name: s.definition.guesses
        for s in tally.manifest.strategies
        if s.definition and s.definition.guesses
    }
    best = next((s for s in comparison.ranked if s.strategy not in constants), None)
    if best is None or best.never_finished:
        return None
    scores = comparison.scores
    # Where a lone dataset has no predictions to test, its one observation is the dataset itself.
    if lone and scores.rows != [lone.name]:
        nulls = lone.null_scores(measure)
    else:
        errors = {name: np.array(means[name].null[measure.metric.name]) for name in scores.rows}
        nulls = np.array([measure.score(e, tally.datasets[d], means[d]) for d, e in errors.items()])
    name, null = tally.manifest.task.guess_name(measure.metric), nulls
    for standing in comparison.ranked:
        own = scores.values[:, scores.strategies.index(standing.strategy)]
        if standing.strategy in constants and own.mean() > max(null.mean(), best.mean):
            name, null = constants[standing.strategy], own
    gains = scores.values[:, scores.strategies.index(best.strategy)] - null
    gain, shown = float(gains.mean()), False
    if comparison.design is not None:
        alpha = comparison.settings.alpha
        shown = gain > 0 and ttests.paired(gains, comparison.design, alpha).p < alpha
    is_usual = name == "the median" and all(tally.datasets[d].median_share > 0.5 for d in means)
    return Guess(name, best.strategy, gain if abs(gain) > RESOLUTION else 0.0, shown, is_usual)


def _as_race(contest: Contest, scores: Scores, guess: Guess | None, tally: Tally) -> Race:
    split, cohort, names = contest.split, contest.cohort, tally.strategies
    means = [tally.means[split, cohort][dataset] for dataset in scores.rows]
    times = pd.DataFrame(np.array([each.seconds for each in means]), columns=names)
    fits = sum(each.trials * ~np.isnan(each.seconds) for each in means)
    failed = sum(np.rint(each.trials * each.failed).astype(int) for each in means)
    errors = {}
    if len(means) == 1:
        errors = {metric.heading: means[0].values(metric) for metric in tally.manifest.metrics}
        if R2 in tally.measures:
            squared, dataset = means[0].errors[R2.metric.name], tally.datasets[scores.rows[0]]
            errors[R2.name] = R2.score(squared, dataset, means[0])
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

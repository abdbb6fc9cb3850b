"""Every comparison of a run: by split, cohort and measure, of strategies and of groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from racecourse.analysis.lone import LoneDataset
from racecourse.analysis.measures import RESOLUTION, ErrorMeasure
from racecourse.analysis.race import Contest, Guess, Race
from racecourse.analysis.settling import more_trials
from racecourse.analysis.tally import Tally, tally_scores
from racecourse.analysis.units import InUnits, MetricValues
from racecourse.data.splits import Split
from racecourse.metrics.metric import Metric
from racecourse.stats import ttests
from racecourse.stats.comparison import compare_datasets, describe
from racecourse.stats.fits import Means
from racecourse.stats.groups import best_of_groups, members_of
from racecourse.stats.pooled import GUESS
from racecourse.stats.scores import Scores
from racecourse.store.manifest import DatasetRecord
from racecourse.store.results import Results
from racecourse.support.wording import Notation

#: Classes are imbalanced where the commonest has this many times the rarest's rows: 60 to 40.
_IMBALANCE = 1.5


def hold_contests(tally: Tally, results: Results) -> list[Contest]:
    """Compare on everything. The first contest on a split's test or full cohort is a `Race`."""
    return [each for place in tally.means for each in _contests_on(*place, tally, results)]


def clean_leaders(results: Results) -> dict[str, str]:
    """By split, the verdict's leader, if it beats guessing on the run's metric and never failed."""
    tally, leaders = tally_scores(results), {}
    for split in (split for split, cohort in tally.means if cohort == "test"):
        race = next(_contests_on(split, "test", tally, results), None)
        if isinstance(race, Race) and race.guess and race.has_leader:
            leader = race.order[0]
            if race.metric == results.manifest.metric.name and not race.fits_failed[leader]:
                leaders[split] = leader
    return leaders


def _contests_on(split: str, cohort: str, tally: Tally, results: Results) -> Iterator[Contest]:
    settings = tally.criteria
    members = members_of({s: g for s, g in tally.groups.items() if g}, tally.strategies)
    grouped = 1 < len(members) < sum(map(len, members.values()))
    lone = LoneDataset(tally, results, split) if split in tally.fits else None
    decided = cohort == "train"
    for measure in tally.measures:
        scores = tally.scores(split, cohort, measure).without_empty()
        if not scores.rows:
            continue
        if lone and cohort == "test":
            comparison = lone.compare(scores, measure)
        elif lone:
            reason = "Errors on the rows that were fitted are not tested."
            comparison = describe(scores, settings, reason)
        else:
            comparison = compare_datasets(scores, settings)
        contest = Contest(split, cohort, measure, comparison)
        if not decided:
            guess = _guess(contest, measure, lone, tally) if cohort == "test" else None
            contest = _as_race(contest, measure, scores, guess, tally)
        yield contest
        decided = True
        if grouped and not lone:
            best = best_of_groups(tally.scores(split, cohort, measure), members)
            comparison = compare_datasets(best, replace(settings, reference=None))
            yield Contest(split, cohort, measure, comparison, "groups")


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
    guesser = GUESS
    for standing in comparison.ranked:
        own = scores.values[:, scores.strategies.index(standing.strategy)]
        if standing.strategy in constants and own.mean() > max(null.mean(), best.mean):
            name, null, guesser = constants[standing.strategy], own, standing.strategy
    gains = scores.values[:, scores.strategies.index(best.strategy)] - null
    gain, shown = float(gains.mean()), False
    if comparison.design is not None:
        alpha, design = comparison.settings.alpha, comparison.design.of(best.strategy, guesser)
        shown = gain > 0 and ttests.paired(gains, design, alpha).p < alpha
    advice = _advice(name, measure.metric, [tally.datasets[dataset] for dataset in means])
    return Guess(name, best.strategy, gain if abs(gain) > RESOLUTION else 0.0, shown, advice)


def _advice(guess: str, metric: Metric, datasets: list[DatasetRecord]) -> str:
    """Name a better metric, if one value of the target is so common that it makes a good guess."""
    if guess == "the median" and all(dataset.median_share > 0.5 for dataset in datasets):
        return (
            "Most values of the target are the same, so the median is hard to beat on absolute "
            "error. To predict its average, pass --metric rmse."
        )
    sizes = [dataset.classes.values() for dataset in datasets]
    is_imbalanced = all(each and max(each) >= _IMBALANCE * min(each) for each in sizes)
    if is_imbalanced and metric.needs == "values" and not metric.by_class:
        return (
            f"One class is much commoner than another, so guessing it is hard to beat on "
            f"{metric.title}. To see how well the classes are told apart, pass --metric roc-auc."
        )
    return ""


def _as_race(
    contest: Contest, measure: ErrorMeasure, scores: Scores, guess: Guess | None, tally: Tally
) -> Race:
    split, cohort, names = contest.split, contest.cohort, tally.strategies
    means = [tally.means[split, cohort][dataset] for dataset in scores.rows]
    times = pd.DataFrame(np.array([each.seconds for each in means]), columns=names)
    fits = sum(each.trials * ~np.isnan(each.seconds) for each in means)
    failed = sum(np.rint(each.trials * each.failed).astype(int) for each in means)
    classes = tally.datasets[scores.rows[0]].classes if len(means) == 1 else {}
    option = None
    if split in tally.fits:
        option = more_trials(tally.manifest, scores.rows[0], Split.parse(split), means[0].trials)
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
        summaries={strategy.name: strategy.summary for strategy in tally.manifest.strategies},
        units=_in_units(contest, measure, scores.rows[0], tally) if len(means) == 1 else None,
        weighted=[dataset for dataset in scores.rows if tally.datasets[dataset].is_weighted],
        rarest=min(classes.items(), key=lambda item: (item[1] < 2, item[1]), default=None),
        trials=sum(each.trials for each in means),
        trials_left_out=sum(each.undefined[measure.metric.name] for each in means),
        more_trials=option,
    )


def _in_units(contest: Contest, measure: ErrorMeasure, name: str, tally: Tally) -> InUnits:
    place = contest.split, contest.cohort
    dataset, means, metric = tally.datasets[name], tally.means[place][name], measure.metric
    floor, span = measure.floor_and_span(dataset, means)
    assert floor is not None
    assert span is not None
    others = [other for other in tally.manifest.metrics if other.name != metric.name]
    return InUnits(
        dataset.target,
        dataset.task,
        _values(metric, means, tally),
        [_values(other, means, tally) for other in others],
        means.best[metric.name],
        floor,
        span,
        tally.r_squared.get(place, {}),
    )


def _values(metric: Metric, means: Means, tally: Tally) -> MetricValues:
    """Their notation suits the best of them, unless that is perfect but for rounding."""
    values, guess = means.values(metric), means.null_value(metric)
    best = abs(metric.sign * float(np.fmin.reduce(metric.sign * values)))
    size = best if best > RESOLUTION * abs(guess) else guess
    notation = Notation(size, metric.unit == "percent")
    by_strategy = dict(zip(tally.strategies, values.tolist(), strict=True))
    return MetricValues(metric, by_strategy, guess, notation)

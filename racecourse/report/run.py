"""Analyse a run, from its store alone."""

from collections.abc import Sequence
from dataclasses import replace

from racecourse.analysis.contests import hold_contests
from racecourse.analysis.more_rows import forecast
from racecourse.analysis.race import Race
from racecourse.analysis.tally import Tally, tally_scores
from racecourse.analysis.verdict import Verdict, judge
from racecourse.report.analysis import Analysis
from racecourse.report.sections import (
    automl,
    classes,
    costs,
    curve,
    datasets,
    differences,
    ecology,
    errors,
    fitting,
    leaderboard,
    record,
    room,
    simulations,
)
from racecourse.store.costs import costs_of
from racecourse.store.manifest import Manifest
from racecourse.store.results import Results
from racecourse.support.plurals import count
from racecourse.support.wording import listed, say

#: Each field of `Structure`, in the words of the heuristics' study and in plain ones.
_PROPERTIES = {
    "cases": ("Cases", "Rows"),
    "cues": ("Cues", "Features"),
    "cue_correlation": ("Cue–criterion correlation", "Feature–target correlation"),
    "skew": ("Criterion skew", "Target skew"),
    "redundancy": ("Cue redundancy", "Feature redundancy"),
}


def analyse(results: Results) -> Analysis:
    """Compute a run's statistics, its verdict and the sections of its report."""
    manifest = results.manifest
    tally = tally_scores(results)
    contests = hold_contests(tally, results) + automl.table_one_contests(tally)
    races, rooms = [], {}
    for at, contest in enumerate(contests):
        if isinstance(contest, Race):
            rooms[contest.split] = room.rooms_of(contest, tally)
            predictive = room.median_predictive_scores(contest, rooms[contest.split])
            races.append(replace(contest, predictive_scores=predictive))
            contests[at] = races[-1]
    # A fit to all rows shows nothing about prediction, so it is judged only for want of a test.
    races.sort(key=lambda race: race.cohort != "test")
    judged = [race for race in races if race.cohort == "test"] or races
    bounds = simulations.solved_bounds(manifest)
    forecasts = {race.split: forecast(race, manifest.curves) for race in judged}
    verdicts = [
        judge(
            race,
            [question for question in manifest.questions if question.split == race.split],
            room.room_left(race, rooms[race.split]),
            room.bound_figures(race, rooms[race.split]),
            forecasts[race.split],
        )
        for race in judged
    ]
    if not verdicts:
        nothing = {"Scores": say("No dataset has a score: see the failures and the data notes.")}
        verdicts = [Verdict("", "", say("There is nothing to compare"), nothing)]
        if bounds and not manifest.strategies:
            verdicts = [simulations.bounds_verdict(bounds)]
    shown = any(rooms.values()) and len(bounds) == len({bound.dataset for bound in bounds})
    sections = [
        leaderboard.leaderboard(races),
        classes.classes(races, results),
        errors.errors(races, results),
        automl.table_one(tally, contests),
        fitting.fitting(races, tally),
        differences.differences(races),
        differences.groups(races, contests),
        datasets.by_dataset(races),
        leaderboard.time(races),
        ecology.ecology(races, _properties(manifest)),
        datasets.dominating(races),
        curve.curve(races, manifest.curves, forecasts),
        room.room(races, rooms),
        simulations.looseness(bounds),
        simulations.all_bounds([] if shown else bounds),
        differences.other_measures(contests),
        record.rules(manifest),
        record.budgeted_fits(manifest, list(results.details())),
        costs.costs(manifest.costs or costs_of(results.store, manifest)),
        record.failures(tally),
        record.data_notes(tally),
        record.provenance(manifest),
    ]
    return Analysis(
        title=manifest.settings.name,
        subtitle=_subtitle(manifest),
        verdicts=verdicts,
        contests=sorted(contests, key=lambda contest: contest.cohort != "test"),
        sections=[section for section in sections if section.blocks],
        warnings=[*_warnings(manifest), *_other_metrics(judged, tally)],
        frames={"rules": record.rules_frame(manifest)},
    )


def _properties(manifest: Manifest) -> ecology.Properties:
    is_binary = manifest.settings.features == "binary"
    properties = {
        ecology.Property(name, name if is_binary else plain): {
            dataset.name: value
            for dataset in manifest.datasets
            if (value := getattr(dataset.structure, field)) is not None
        }
        for field, (name, plain) in _PROPERTIES.items()
    }
    # A dataset's own φ is the one on all its rows, where there is one.
    phi: dict[str, float] = {}
    for entry in sorted(manifest.bounds, key=lambda entry: entry.split is not None):
        if entry.record and entry.record.phi is not None:
            phi.setdefault(entry.dataset, entry.record.phi)
    return properties | {ecology.Property("φ", "φ"): phi}


def _subtitle(manifest: Manifest) -> str:
    fits = sum(cell.trials for cell in manifest.cells)
    parts = [count(len(manifest.datasets), "dataset")]
    if manifest.strategies:
        parts += [count(len(manifest.strategies), "strategy", "strategies"), count(fits, "fit")]
    return " · ".join([*parts, f"{manifest.started:%Y-%m-%d}"])


def _other_metrics(races: Sequence[Race], tally: Tally) -> list[str]:
    asked = tally.measures[0]
    return [
        f"Under {race.split}, the verdict is not about the {asked.metric.title}: {asked.undefined}."
        for race in races
        if race.metric != asked.metric.name
    ]


def _warnings(manifest: Manifest) -> list[str]:
    lost = list(dict.fromkeys(each.dataset for each in manifest.omissions if each.failed))
    if not lost:
        return []
    what = count(len(lost), "dataset")
    return [f"{what} could not be raced, in whole or in part: {listed(lost, 5)}."]

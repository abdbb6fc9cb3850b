"""The leaderboard, and accuracy against time."""

import math
from collections.abc import Sequence
from functools import partial

import pandas as pd

from racecourse.analysis.measures import R2
from racecourse.analysis.race import Contest, Race, marked
from racecourse.report.document import (
    Element,
    Figure,
    ReportTable,
    Section,
    TableCell,
    figure,
    whole,
    words,
)
from racecourse.report.figures.lines import Point, labelled_scatter
from racecourse.report.figures.rows import interval_chart
from racecourse.report.figures.scales import Scale, without_extremes
from racecourse.report.sections import by_split
from racecourse.stats.comparison import Standing
from racecourse.support.plurals import count
from racecourse.support.wording import FAILED, NOTHING, duration, number, percent, significant

SUMMARY = ["split", "place", "strategy", "group", "measure", "score", "low", "high", "median"]
SUMMARY += ["mean_rank", "win_rate", "datasets", "fits_failed", "seconds", "standing"]
SUMMARY += ["predictive_score"]


def leaderboard(races: Sequence[Race]) -> Section:
    def blocks(race: Race) -> list[Element]:
        return [leaderboard_table(race), interval_figure(race)]

    meanings = dict.fromkeys(race.measure.meaning for race in races)
    return Section("leaderboard", "Leaderboard", by_split(races, blocks), " ".join(meanings))


def summary_frame(races: Sequence[Race]) -> pd.DataFrame:
    """The leaderboards as one frame. Medians and ranks are over datasets: NaN if there is one."""
    rows = [
        [
            *(race.split, s.place, s.strategy, race.groups.get(s.strategy, ""), race.measure.key),
            *(s.mean, s.low, s.high),
            *([math.nan] * 3 if race.single else (s.median, s.mean_rank, s.win_rate)),
            1 if race.single else s.n,
            race.fits_failed.get(s.strategy, s.failures),
            race.seconds.get(s.strategy, math.nan),
            standing_in_words(race, s),
            race.predictive_scores.get(s.strategy, math.nan),
        ]
        for race in races
        for s in race.comparison.standings
    ]
    return pd.DataFrame(rows, columns=SUMMARY).astype({"place": "Int64"})


def _anchor_in_words(contest: Contest) -> str:
    if contest.comparison.anchor == contest.comparison.settings.reference:
        return "reference"
    return "leader" if contest.has_leader else "first"


def standing_in_words(contest: Contest, standing: Standing) -> str:
    """How a strategy stands against the leader, or against the reference if there is one."""
    comparison, anchor = contest.comparison, contest.comparison.anchor
    if standing.never_finished:
        return "failed"
    if standing.strategy == anchor:
        return _anchor_in_words(contest)
    pair = comparison.pairs_with(anchor).get(standing.strategy)
    if pair is None or not pair.tested:
        return "not tested"
    if pair.better is None and pair.better_by_ranks:
        return "worse by ranks" if pair.better_by_ranks == anchor else "better by ranks"
    return {None: "undecided", anchor: "worse"}.get(pair.better, "better")


def leaderboard_table(race: Race) -> ReportTable:
    standings = race.comparison.standings
    columns = standing_columns(race, "Strategy", over_datasets=not race.single)
    for name, errors in race.errors.items():
        show = number if name == R2.name else significant
        columns[name] = [figure(errors[s.strategy], show) for s in standings]
    if race.seconds:
        columns["Time a fit"] = [figure(race.seconds[s.strategy], duration) for s in standings]
    if any(s.failures for s in standings):
        header = "Failed fits" if race.fits else "Missing cells"
        columns[header] = [whole(race.fits_failed.get(s.strategy, s.failures)) for s in standings]
    where = race.by_dataset.rows[0] if race.single else count(standings[0].n, "dataset")
    caption = f"{race.measure.heading} on {where}{setting_of(race)}"
    return standings_table("leaderboard", caption, race, columns, summary_frame([race]))


def setting_of(contest: Contest) -> str:
    """Such as " (random:0.5, test rows)". Someone else's results have neither label."""
    rows = "all" if contest.cohort == "full" else contest.cohort
    return f" ({contest.split}, {rows} rows)" if contest.split else ""


def standing_columns(
    contest: Contest, noun: str, over_datasets: bool
) -> dict[str, list[TableCell]]:
    """The columns that every table of standings has."""
    comparison, measure = contest.comparison, contest.measure
    standings = comparison.standings
    columns = {
        "#": [whole(s.place) for s in standings],
        noun: [words(marked(s), "name") for s in standings],
        "Mean" if over_datasets else "Score": [
            figure(s.mean, measure.text, {1: "strong", None: ""}.get(s.place, "ranked"))
            for s in standings
        ],
    }
    if any(pair.tested for pair in comparison.pairs):
        against = _anchor_in_words(contest)
        verdicts = [standing_in_words(contest, s) for s in standings]
        columns[f"Against {against}"] = [words(v, f"tag {v.split()[0]}") for v in verdicts]
    if any(not math.isnan(s.low) for s in standings):
        ends = without_extremes(v for s in standings for v in (s.low, s.mean, s.high))
        scale = Scale.covering(ends, 0, 100)
        columns[f"{100 * (1 - comparison.settings.alpha):g}% interval"] = [
            TableCell(NOTHING)
            if math.isnan(s.low) or s.never_finished
            else TableCell(
                f"{measure.text(s.low)} to {measure.text(s.high)}",
                s.low,
                bar=(scale(s.low), scale(s.mean), scale(s.high)),
            )
            for s in standings
        ]
    if over_datasets:
        columns["Median"] = [figure(s.median, measure.text) for s in standings]
    if over_datasets and len(comparison.ranked) > 1:
        columns["Mean rank"] = [figure(s.mean_rank, partial(number, decimals=2)) for s in standings]
        columns["Win rate"] = [figure(s.win_rate, percent) for s in standings]
    if len(comparison.ranked) < len(standings):
        columns["Datasets"] = [whole(s.n) for s in standings]
    return columns


def standings_table(
    name: str,
    caption: str,
    contest: Contest,
    columns: dict[str, list[TableCell]],
    data: pd.DataFrame | None = None,
) -> ReportTable:
    comparison = contest.comparison
    notes = []
    if any(pair.tested for pair in comparison.pairs) and comparison.test != "unpaired t-test":
        notes.append("Intervals may overlap where a difference is shown: the tests are paired.")
    if any(standing.failures for standing in comparison.standings):
        notes.append(f"{FAILED} Includes failures, at their penalty score.")
    if len(comparison.ranked) < len(comparison.standings):
        notes.append("A mean with no place covers fewer datasets, and is not comparable.")
    if isinstance(contest, Race) and R2.name in columns and max(contest.fits.values()) > 1:
        notes.append(R2.meaning)
    rows = list(zip(*columns.values(), strict=True))
    return ReportTable(name, caption, list(columns), rows, " ".join(notes), "standings", data=data)


def interval_figure(race: Race) -> Figure:
    level = 100 * (1 - race.comparison.settings.alpha)
    rows = [(marked(s), s.mean, s.low, s.high) for s in race.comparison.ranked]
    interval = "" if math.isnan(rows[0][2]) else f" with its {level:g}% interval"
    label = f"{race.measure.heading}{interval}{setting_of(race)}"
    return Figure("leaderboard", label, partial(interval_chart, rows, label), on_page=False)


def time(races: Sequence[Race]) -> Section:
    introduction = (
        "The time is the mean for one fit and its predictions. Strategies that score many trials "
        "in one compiled call share its time among them."
    )
    return Section("time", "Accuracy against time", by_split(races, _time_blocks), introduction)


def _time_blocks(race: Race) -> list[Element]:
    timed = [
        (s, seconds)
        for s in race.comparison.ranked
        if not s.never_finished and (seconds := race.seconds.get(s.strategy, 0)) > 0
    ]
    if len(timed) < 2:
        return []
    points = [
        Point(marked(s), t, s.mean, any(u < t and other.mean >= s.mean for other, u in timed))
        for s, t in timed
    ]
    x_label = "Time for one fit (logarithmic)"
    caption = "A filled point is one that no faster strategy matches. Up and to the left is better."
    draw = partial(labelled_scatter, points, x_label, race.measure.heading, _time_tick)
    return [Figure("time", caption, draw)]


def _time_tick(seconds: float) -> str:
    """Ticks are round numbers of seconds, which minutes would hide."""
    return duration(seconds) if seconds < 60 else f"{seconds:,.0f} s"

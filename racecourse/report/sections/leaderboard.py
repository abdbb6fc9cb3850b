"""The leaderboard, and score against time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from racecourse.analysis.race import Contest, Race, marked
from racecourse.analysis.units import InUnits
from racecourse.metrics.catalogue import R_SQUARED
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
from racecourse.support.wording import FAILED, NOTHING, duration, number, percent

SUMMARY = ["split", "place", "strategy", "group", "measure", "score", "low", "high", "median"]
SUMMARY += ["mean_rank", "win_rate", "datasets", "fits_failed", "seconds", "standing"]
SUMMARY += ["predictive_score", "error", "metric"]

Columns = dict[str, list[TableCell]]


def leaderboard(races: Sequence[Race]) -> Section:
    def blocks(race: Race) -> list[Element]:
        return [leaderboard_table(race), interval_figure(race)]

    meanings = dict.fromkeys(race.measure.meaning for race in races if not race.units)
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
            *(race.error(s), race.metric),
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
    standings, units = race.comparison.standings, race.units
    columns = {
        "#": [whole(s.place) for s in standings],
        "Strategy": [
            words(marked(s), "name")._replace(aside=race.summaries.get(s.strategy, ""))
            for s in standings
        ],
    }
    if units:
        show = units.tested.notation.text
        columns[units.tested.metric.heading] = _means(race, race.error, show)
        columns |= _intervals(race, [_in_units(units, race, s) for s in standings], show)
        optional = _other_metrics(units, race.order)
    else:
        heading = "Score" if race.single else race.measure.column
        columns[heading] = _means(race, lambda s: s.mean, race.measure.text)
        columns |= _intervals(race, [(s.mean, s.low, s.high) for s in standings], race.measure.text)
        optional = {} if race.single else _over_datasets(race)
    columns |= _against_anchor(race) | optional | _coverage(race)
    if race.seconds:
        columns["Fit time"] = [figure(race.seconds[s.strategy], duration) for s in standings]
    if any(s.failures for s in standings):
        header = "Failed fits" if race.fits else "Missing cells"
        columns[header] = [whole(race.fits_failed.get(s.strategy, s.failures)) for s in standings]
    where = race.by_dataset.rows[0] if race.single else count(standings[0].n, "dataset")
    caption = f"{_heading(race)} on {where}{setting_of(race)}"
    table = standings_table("leaderboard", caption, race, columns, summary_frame([race]))
    return replace(table, optional=list(optional))


def _heading(race: Race) -> str:
    if not race.units:
        return race.measure.heading
    metric = race.units.tested.metric
    title = (
        metric.title if metric.own_code is not None else metric.title[0].upper() + metric.title[1:]
    )
    return f"{title} for {race.units.target}"


def _in_units(units: InUnits, race: Race, standing: Standing) -> tuple[float, float, float]:
    return race.error(standing), *units.interval(standing.low, standing.high)


def _other_metrics(units: InUnits, order: list[str]) -> Columns:
    """Those that have values, and do not set exponents beside numbers that are written out."""
    columns = {R_SQUARED.heading: [figure(units.r_squared.get(name)) for name in order]}
    for values in units.others:
        if values.notation.has_exponent == units.tested.notation.has_exponent:
            cells = [figure(values.of[name], values.notation.text) for name in order]
            columns[values.metric.heading] = cells
    return {key: cells for key, cells in columns.items() if any(c.text != NOTHING for c in cells)}


def setting_of(contest: Contest) -> str:
    """Such as " (random:0.5, test rows)". Someone else's results have neither label."""
    rows = "all" if contest.cohort == "full" else contest.cohort
    return f" ({contest.split}, {rows} rows)" if contest.split else ""


def standing_columns(contest: Contest, noun: str, over_datasets: bool) -> Columns:
    """The columns of a table of standings other than the leaderboard."""
    standings, show = contest.comparison.standings, contest.measure.text
    return {
        "#": [whole(s.place) for s in standings],
        noun: [words(marked(s), "name") for s in standings],
        "Mean" if over_datasets else "Score": _means(contest, lambda s: s.mean, show),
        **_against_anchor(contest),
        **_intervals(contest, [(s.mean, s.low, s.high) for s in standings], show),
        **(_over_datasets(contest) if over_datasets else {}),
        **_coverage(contest),
    }


def _means(
    contest: Contest, value: Callable[[Standing], float], show: Callable[[float], str]
) -> list[TableCell]:
    styles = {1: "strong", None: ""}
    return [
        figure(value(s), show, styles.get(s.place, "ranked")) for s in contest.comparison.standings
    ]


def _against_anchor(contest: Contest) -> Columns:
    if not any(pair.tested for pair in contest.comparison.pairs):
        return {}
    said = [standing_in_words(contest, s) for s in contest.comparison.standings]
    return {f"Against {_anchor_in_words(contest)}": [words(v, f"tag {v.split()[0]}") for v in said]}


def _intervals(
    contest: Contest, ranges: list[tuple[float, float, float]], show: Callable[[float], str]
) -> Columns:
    """`ranges` has each standing's mean, and the low and high end of its interval."""
    if all(math.isnan(low) for _, low, _ in ranges):
        return {}
    scale = Scale.covering(without_extremes(v for each in ranges for v in each), 0, 100)
    cells = [
        TableCell(NOTHING)
        if math.isnan(low) or s.never_finished
        else TableCell(
            f"{show(low)} to {show(high)}", low, bar=(scale(low), scale(mean), scale(high))
        )
        for s, (mean, low, high) in zip(contest.comparison.standings, ranges, strict=True)
    ]
    return {f"{contest.level_in_words} interval": cells}


def _over_datasets(contest: Contest) -> Columns:
    standings = contest.comparison.standings
    columns = {"Median": [figure(s.median, contest.measure.text) for s in standings]}
    if len(contest.comparison.ranked) > 1:
        columns["Mean rank"] = [figure(s.mean_rank, partial(number, decimals=2)) for s in standings]
        columns["Win rate"] = [figure(s.win_rate, percent) for s in standings]
    return columns


def _coverage(contest: Contest) -> Columns:
    standings = contest.comparison.standings
    is_even = len(contest.comparison.ranked) == len(standings)
    return {} if is_even else {"Datasets": [whole(s.n) for s in standings]}


def standings_table(
    name: str,
    caption: str,
    contest: Contest,
    columns: Columns,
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
    rows = list(zip(*columns.values(), strict=True))
    return ReportTable(name, caption, list(columns), rows, " ".join(notes), "standings", data=data)


def interval_figure(race: Race) -> Figure:
    rows = [
        (marked(s), *(_in_units(race.units, race, s) if race.units else (s.mean, s.low, s.high)))
        for s in race.comparison.ranked
    ]
    interval = "" if math.isnan(rows[0][2]) else f", with its {race.level_in_words} interval"
    label = f"{_heading(race)}{interval}{setting_of(race)}"
    return Figure("leaderboard", label, partial(interval_chart, rows, label), on_page=False)


def time(races: Sequence[Race]) -> Section:
    introduction = (
        "The time is the mean for one fit and its predictions. Strategies that score many trials "
        "in one compiled call share its time among them."
    )
    return Section("time", "Score against time", by_split(races, _time_blocks), introduction)


def _time_blocks(race: Race) -> list[Element]:
    timed = [
        (s, seconds)
        for s in race.comparison.ranked
        if not s.never_finished and (seconds := race.seconds.get(s.strategy, 0)) > 0
    ]
    if len(timed) < 2:
        return []
    points = [
        Point(
            marked(s),
            t,
            race.error(s) if race.units else s.mean,
            any(u < t and other.mean >= s.mean for other, u in timed),
        )
        for s, t in timed
    ]
    x_label = "Time for one fit (logarithmic)"
    way = "Down" if race.units and not race.units.tested.metric.higher_is_better else "Up"
    caption = f"A filled point is one that no faster strategy matches. {way} and left is better."
    draw = partial(labelled_scatter, points, x_label, _heading(race), _time_tick)
    return [Figure("time", caption, draw)]


def _time_tick(seconds: float) -> str:
    """Ticks are round numbers of seconds, which minutes would hide."""
    return duration(seconds) if seconds < 60 else f"{seconds:,.0f} s"

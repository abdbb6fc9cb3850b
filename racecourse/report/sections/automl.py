"""Lazebnik et al.'s Table 1, its tests, and how often AutoML tools beat simple models."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import pandas as pd

from racecourse.analysis.measures import R2, RESOLUTION, Measure
from racecourse.analysis.race import Contest, marked
from racecourse.analysis.tally import Tally
from racecourse.report.document import (
    Element,
    ReportTable,
    Section,
    TableCell,
    figure,
    fold,
    probability,
    words,
)
from racecourse.stats.comparison import Standing, compare_datasets
from racecourse.stats.groups import best_of_groups, members_of, win_share, worst_relative
from racecourse.stats.influence import dominant_datasets
from racecourse.stats.scores import Scores
from racecourse.support.wording import FAILED, NOTHING, listed, number, percent

GROUPS = ("traditional", "biologically inspired", "other AutoML")
#: Models that minimise MAE, as the tools do and the traditional pair does not.
MAE_BASELINES = ("median", "lad")
COHORTS = {"full": "Fitting", "train": "Training", "test": "Testing"}
RELATIVE: dict[str, Measure] = {
    loss: Measure(f"r_{loss}", f"R-{loss.upper()}", "") for loss in ("mse", "mae")
}


def table_one_contests(tally: Tally) -> list[Contest]:
    """The comparisons of the three groups, if the study has them all."""
    members = _members(tally)
    settings = replace(tally.criteria, reference=None)
    return [
        Contest(
            split,
            cohort,
            measure,
            compare_datasets(best_of_groups(s, members), settings),
            "table 1",
        )
        for split, cohort in _cohorts(tally)
        for measure, s in _scores(tally, split, cohort).items()
    ]


def _members(tally: Tally) -> dict[str, list[str]]:
    members = members_of(tally.groups, tally.strategies)
    is_the_papers = set(GROUPS) <= set(members) and R2 in tally.measures
    return {group: members[group] for group in GROUPS} if is_the_papers else {}


def _cohorts(tally: Tally) -> list[tuple[str, str]]:
    keys = tally.means if _members(tally) else {}
    return sorted(keys, key=lambda key: list(COHORTS).index(key[1]))


def _scores(tally: Tally, split: str, cohort: str) -> dict[Measure, Scores]:
    names = [name for group in _members(tally).values() for name in group]
    scores: dict[Measure, Scores] = {}
    for loss, measure in RELATIVE.items():
        relative = worst_relative(tally.errors(split, cohort, loss).take_strategies(names))
        scores[measure] = relative.without_rounding_noise(RESOLUTION)
    return scores | {R2: tally.scores(split, cohort, R2).take_strategies(names)}


def table_one(tally: Tally, contests: Sequence[Contest]) -> Section:
    contests = [contest for contest in contests if contest.level == "table 1"]
    blocks: list[Element] = []
    if contests:
        settings = tally.criteria
        singles = [
            Contest(split, cohort, measure, compare_datasets(scores, settings))
            for split, cohort in _cohorts(tally)
            for measure, scores in _scores(tally, split, cohort).items()
        ]
        caption = "Mean ± SD over datasets"
        blocks = [
            _means("table-1", f"Table 1. {caption} of each group's best", "Group", contests),
            *_win_shares(tally),
            *(fold("The tests between the groups", table) for table in _tests(contests)),
            fold("Single strategies", _means("table-1-strategies", caption, "Strategy", singles)),
        ]
    introduction = (
        "R-MAE is 1 − MAE / the worst MAE among these groups' strategies on the dataset, and "
        "R-MSE likewise. A group's best is picked on the scored rows, which flatters it: nobody "
        "could have made that choice beforehand. Single strategies are shown too."
    )
    return Section("automl", "AutoML against traditional models", blocks, introduction)


def _cohort_name(contest: Contest, contests: Sequence[Contest]) -> str:
    shared = len({other.split for other in contests if other.cohort == contest.cohort}) > 1
    return COHORTS[contest.cohort] + f", {contest.split}" * shared


def _means(name: str, caption: str, noun: str, contests: Sequence[Contest]) -> ReportTable:
    measures = list(dict.fromkeys(contest.measure.name for contest in contests))
    cells: dict[tuple[str, str], dict[str, TableCell]] = {}
    records = []
    for contest in contests:
        standings = {standing.strategy: standing for standing in contest.comparison.standings}
        for who in contest.comparison.scores.strategies:
            s = standings[who]
            row = cells.setdefault((_cohort_name(contest, contests), who), {})
            row[contest.measure.name] = _mean_and_sd(s)
            figures = {"mean": s.mean, "sd": s.sd, "median": s.median, "datasets": s.n}
            records.append(contest.labels | {noun.lower(): who, **figures, "failed": s.failures})
    rows = [
        [words(cohort), words(who, "name"), *(row.get(m, TableCell(NOTHING)) for m in measures)]
        for (cohort, who), row in cells.items()
    ]
    for above, row_cells in reversed(list(pairwise(rows))):
        if row_cells[0] == above[0]:
            row_cells[0] = words("")
    note = "The best of each cohort and measure is bold."
    if any(record["failed"] for record in records):
        note += f" {FAILED} Some fits failed, and have their penalty score."
    note += "".join(_dominated(contest, contests) for contest in contests)
    headers = ["Cohort", noun, *measures]
    return ReportTable(
        name, caption, headers, rows, note, sortable=False, data=pd.DataFrame(records)
    )


def _dominated(contest: Contest, contests: Sequence[Contest]) -> str:
    """Give the medians too where a mean hangs on one dataset, since they may reverse the order."""
    comparison = contest.comparison
    datasets = dict.fromkeys(pull.dataset for pull in dominant_datasets(comparison.scores))
    if not datasets:
        return ""
    medians = ", ".join(f"{s.strategy} {number(s.median, 2)}" for s in comparison.standings)
    what = f"{_cohort_name(contest, contests)} {contest.measure.name}"
    return f" {what} hangs on {listed(datasets, 3)}: the medians are {medians}."


def _mean_and_sd(s: Standing) -> TableCell:
    text = f"{number(s.mean, 2)} ± {number(s.sd, 2)}" if s.n > 1 else number(s.mean, 2)
    return TableCell(
        text + f" {FAILED}" * bool(s.failures), s.mean, "strong" if s.place == 1 else ""
    )


def _tests(contests: Sequence[Contest]) -> list[ReportTable]:
    rows = []
    for contest in contests:
        comparison = contest.comparison
        if comparison.anova is None:
            continue
        names = {standing.strategy: marked(standing) for standing in comparison.standings}
        shown = [
            f"{names[pair.better]} beats {names[pair.other(pair.better)]}"
            for pair in comparison.pairs
            if pair.better
        ]
        rows.append(
            [
                *(words(_cohort_name(contest, contests)), words(contest.measure.name)),
                *(figure(comparison.anova.f), probability(comparison.anova.p)),
                words("; ".join(shown) or "all undecided", "long"),
            ]
        )
    correction = contests[0].comparison.correction if contests else ""
    headers = ["Cohort", "Measure", "F", "ANOVA p", f"Shown by the t-tests ({correction})"]
    caption = "Tests between the groups of Table 1"
    return [ReportTable("table-1-tests", caption, headers, rows, sortable=False)] if rows else []


def _win_shares(tally: Tally) -> list[ReportTable]:
    members = _members(tally)
    traditional, tools = members[GROUPS[0]], members[GROUPS[1]] + members[GROUPS[2]]
    baselines = [name for name in MAE_BASELINES if name in tally.strategies]
    rivals = [traditional, baselines, traditional + baselines] if baselines else [traditional]
    rows, records = [], []
    for split in (split for split, cohort in tally.means if cohort == "test"):
        for loss in reversed(RELATIVE):
            errors = tally.errors(split, "test", loss).without_rounding_noise(0)
            for names in rivals:
                share = win_share(errors, tools, names)
                if not share.datasets:
                    continue
                labels = {"split": split, "error": loss.upper(), "against": ", ".join(names)}
                records.append(labels | vars(share))
                wins = [
                    TableCell(f"{percent(n / share.datasets)} ({n} of {share.datasets})", n)
                    for n in (share.at_least_one, share.every)
                ]
                rows.append([*map(words, labels.values()), *wins])
    table = ReportTable(
        "win-shares",
        "Datasets on which AutoML tools have a lower test error than all of the models named",
        ["Split", "Error", "Against", "At least one tool", "Every tool"],
        rows,
        "The tools minimise MAE and the traditional models squared error, which alone wins many "
        "datasets on MAE. A failed fit never wins.",
        sortable=False,
        data=pd.DataFrame(records),
    )
    return [table] if rows else []

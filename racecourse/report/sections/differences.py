"""Which differences are real: the overall tests, the rank diagram and the pairs."""

from collections.abc import Sequence
from functools import partial

from racecourse.analysis.race import Contest, Race, marked
from racecourse.report.document import (
    Element,
    Figure,
    ReportTable,
    Section,
    TableCell,
    figure,
    fold,
    probability,
    prose,
    whole,
    words,
)
from racecourse.report.figures.rows import rank_diagram
from racecourse.report.sections import by_split
from racecourse.report.sections.leaderboard import setting_of, standing_columns, standings_table
from racecourse.stats.comparison import Comparison
from racecourse.stats.designs import Datasets
from racecourse.stats.pairs import Pair
from racecourse.support.wording import NOTHING, listed, number, p_equals, p_value

_two_decimals = partial(number, decimals=2)


def differences(races: Sequence[Race]) -> Section:
    return Section("differences", "Which differences are real", by_split(races, _differences))


def _differences(race: Race) -> list[Element]:
    comparison = race.comparison
    if not any(pair.tested for pair in comparison.pairs):
        return []
    blocks: list[Element] = []
    if comparison.anova:
        blocks += [prose(overall_tests(comparison)), _rank_figure(race)]
    blocks += [_matrix(race), fold("Every test in full", pair_table("pairs", race))]
    if isinstance(comparison.design, Datasets):
        blocks.append(fold("Bootstrap intervals", _bootstrap_table(race)))
    if race.complete_case and race.complete_case.standings:
        contest = Contest(race.split, race.cohort, race.measure, race.complete_case)
        columns = standing_columns(contest, "Strategy", over_datasets=not race.single)
        caption = f"{race.measure.heading}, where nothing failed{setting_of(race)}"
        table = standings_table("complete-cases", caption, contest, columns)
        blocks.append(fold("The result without failures", table))
    return blocks


def overall_tests(comparison: Comparison) -> str:
    """The ANOVA and Friedman's test, as a paper would report them."""
    anova, friedman = comparison.anova, comparison.friedman
    if anova is None or friedman is None:
        return comparison.untested or ""
    f = f"F({anova.df1}, {anova.df2:,}) = {_two_decimals(anova.f)}"
    by_means = f"One-way ANOVA: {f}, {p_equals(anova.p)}, η² = {anova.eta_squared:.2f}."
    if comparison.settings.anova == "repeated":
        by_means = (
            f"Repeated-measures ANOVA: {f}, Greenhouse–Geisser ε = {anova.epsilon:.2f}, corrected "
            f"{p_equals(anova.p)}, partial η² = {anova.eta_squared:.2f}."
        )
    by_ranks = f"χ²({friedman.df}) = {_two_decimals(friedman.chi_squared)}, {p_equals(friedman.p)}"
    said = f"{by_means} Friedman's test on ranks: {by_ranks}."
    if anova.p >= comparison.settings.alpha and any(pair.better for pair in comparison.pairs):
        said += " The ANOVA pools all variation, so it can miss a difference that a pair shows."
    return said


def _rank_figure(race: Race) -> Figure:
    ranked = sorted(race.comparison.ranked, key=lambda standing: standing.mean_rank)
    runs = race.comparison.undecided_runs([standing.strategy for standing in ranked])
    caption = (
        "A black bar joins strategies among which neither the t-tests nor the rank tests show any "
        "difference. Two that no bar joins may still be undecided: see the matrix."
    )
    ranks = {marked(standing): standing.mean_rank for standing in ranked}
    return Figure("ranks", caption, partial(rank_diagram, ranks, runs))


def _matrix(race: Race) -> ReportTable:
    comparison = race.comparison
    against = race.order
    if comparison.anchor == comparison.settings.reference:
        against = [comparison.anchor]
    rows = []
    for name in race.order:
        pairs = comparison.pairs_with(name)
        cells = [_matrix_cell(race, name, pairs.get(rival)) for rival in against]
        rows.append([words(race.marked[name], "name"), *cells])
    note = "▲ The row is shown to be better, ▼ worse. A plain cell is undecided."
    caption = f"{race.measure.heading}: the row's minus the column's"
    if race.units:
        caption = f"How much better the row's {race.units.tested.metric.title} is than the column's"
        note += f" The CSV file has the differences in {race.measure.name}."
    return ReportTable(
        "pairwise",
        caption + setting_of(race),
        ["Strategy", *(race.marked[name] for name in against)],
        rows,
        note,
        "matrix",
        sortable=False,
    )


def _matrix_cell(race: Race, name: str, pair: Pair | None) -> TableCell:
    if pair is None or not pair.tested:
        return TableCell("")
    difference = pair.difference if pair.a == name else -pair.difference
    sign, style = {None: ("", ""), name: (" ▲", "better")}.get(pair.better, (" ▼", "worse"))
    text = race.units.gap(difference) if race.units else race.measure.text(difference)
    return TableCell(text + sign, difference, style)


def pair_table(name: str, contest: Contest) -> ReportTable:
    comparison, show = contest.comparison, contest.measure.text
    pairs = [pair for pair in comparison.pairs if pair.tested]
    names = {standing.strategy: marked(standing) for standing in comparison.standings}
    columns = {
        "A": [words(names[pair.a], "name") for pair in pairs],
        "B": [words(names[pair.b], "name") for pair in pairs],
        "A − B": [figure(pair.difference, show) for pair in pairs],
        "From": [figure(pair.low, show) for pair in pairs],
        "To": [figure(pair.high, show) for pair in pairs],
        "t": [figure(pair.t, _two_decimals) for pair in pairs],
        "df": [whole(int(pair.df)) for pair in pairs],
        f"p ({comparison.correction})": [probability(pair.p_adjusted) for pair in pairs],
        "Cohen's d": [figure(pair.effect_size, _two_decimals) for pair in pairs],
        "A wins": [whole(pair.wins) for pair in pairs],
        "B wins": [whole(pair.losses) for pair in pairs],
    }
    if isinstance(comparison.design, Datasets):
        columns["Wilcoxon p (Holm)"] = [probability(pair.p_holm) for pair in pairs]
    test = comparison.test
    caption = f"{test[:1].upper()}{test[1:]}s on {contest.measure.name}{setting_of(contest)}"
    note = f"From and To bound the difference, at {contest.level_in_words} for all pairs together."
    if comparison.correction != "Bonferroni":
        note += " An end is 0 where only the step-down of the p-values shows the difference."
    return ReportTable(
        name, caption, list(columns), list(zip(*columns.values(), strict=True)), note
    )


def _bootstrap_table(race: Race) -> ReportTable:
    rows = [
        [
            words(marked(s), "name"),
            *(figure(v, race.measure.text) for v in (s.mean, s.bootstrap_low, s.bootstrap_high)),
            figure(s.sd, race.measure.text),
        ]
        for s in race.comparison.standings
    ]
    caption = f"{race.level_in_words} percentile intervals from resampling the datasets"
    caption += setting_of(race)
    return ReportTable("bootstrap", caption, ["Strategy", "Mean", "From", "To", "SD"], rows)


def groups(races: Sequence[Race], contests: Sequence[Contest]) -> Section:
    def blocks(race: Race) -> list[Element]:
        key = race.labels | {"between": "groups"}
        contest = next((each for each in contests if each.labels == key), None)
        if contest is None:
            return []
        columns = standing_columns(contest, "Group", over_datasets=True)
        columns["Strategies"] = [
            words(", ".join(s for s in race.order if race.groups[s] == group.strategy), "long")
            for group in contest.comparison.standings
        ]
        caption = f"{race.measure.heading}, for each group's best{setting_of(race)}"
        made: list[Element] = [standings_table("groups", caption, contest, columns)]
        if contest.comparison.anova:
            tests = prose(overall_tests(contest.comparison)), pair_table("group-pairs", contest)
            made.append(fold("The tests between groups", *tests))
        return made

    introduction = (
        "A group scores what its best member scores on each dataset. That member is picked on the "
        "scored rows, which flatters a group, and a large group most."
    )
    return Section("groups", "Groups", by_split(races, blocks), introduction)


def other_measures(contests: Sequence[Contest]) -> Section:
    """Show whether the result depends on the measure or the cohort."""

    def table(name: str, level: str) -> list[ReportTable]:
        rows = [_measure_row(c) for c in contests if c.level == level and len(c.comparison.pairs)]
        headers = ["Split", "Rows", "Measure", "Leader", "Mean", "ANOVA p", "Undecided"]
        note = (
            "Undecided: not shown to differ from the leader, or from the reference if one is set."
        )
        caption = f"The leader among {level}"
        return (
            [ReportTable(name, caption, headers, rows, note).without_blank_columns()]
            if rows
            else []
        )

    blocks: list[Element] = [*table("measures", "strategies")]
    blocks += [fold("The same for groups", t) for t in table("group-measures", "groups")]
    introduction = (
        "The same tests on every measure and cohort. A skill is 0% for guessing and 100% for "
        "perfect predictions. Each line is corrected on its own, so pick the measure before "
        "looking. tables/tests.csv has every pair."
    )
    return Section("measures", "Other measures", blocks, introduction)


def _measure_row(contest: Contest) -> list[TableCell]:
    comparison = contest.comparison
    leader = comparison.standings[0]
    undecided = "not tested" if comparison.untested else str(listed(comparison.outcomes()[2], 4))
    anova = comparison.anova
    return [
        words(contest.split),
        words(contest.cohort),
        words(contest.measure.name),
        words(marked(leader), "name"),
        figure(leader.mean, contest.measure.text),
        TableCell(p_value(anova.p), anova.p) if anova else TableCell(NOTHING),
        words(undecided, "long"),
    ]

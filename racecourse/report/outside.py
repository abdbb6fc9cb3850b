"""`racecourse.compare`: the tests and the report, for results from anywhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from racecourse.analysis.measures import Measure
from racecourse.analysis.outside.direction import lower_is_better
from racecourse.analysis.outside.folds import TEST_FRACTION
from racecourse.analysis.outside.names import kind_of_class_score
from racecourse.analysis.outside.rows import Layout, LongTable
from racecourse.analysis.outside.table import to_long
from racecourse.analysis.race import Race
from racecourse.analysis.verdict import judge
from racecourse.errors import unknown
from racecourse.report.analysis import Analysis
from racecourse.report.document import Facts, Listing, Section, prose
from racecourse.report.folder import write_folder
from racecourse.report.gaps import Gap, gap_table, gaps_in_words, tabulate
from racecourse.report.sections import datasets, differences, ecology, leaderboard
from racecourse.stats import overlap
from racecourse.stats.anova import Anova
from racecourse.stats.comparison import Comparison, compare_datasets, compare_scores, describe
from racecourse.stats.designs import Trials
from racecourse.stats.pairs import Criteria, Pair
from racecourse.stats.scaling import UNLIKE, Scale, choose_scale, rescale, size_ratio
from racecourse.stats.scores import Scores
from racecourse.support.plurals import count
from racecourse.support.schema import Spec
from racecourse.support.wording import Phrase, listed, say, sentences
from racecourse.tables.locations import redact
from racecourse.tables.options import ReadOptions
from racecourse.tables.reading import read_table


class _Options(Spec):
    lower_is_better: bool | None
    test_fraction: float | None = Field(gt=0, lt=1)
    scale: Scale | None
    reference: str | None
    alpha: float = Field(gt=0, lt=1)
    anova: Literal["repeated", "one-way"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Compared(Analysis):
    """What `compare` found. It has the `verdict`, `summary` and `tests` of any analysis."""

    comparison: Comparison
    #: The scale on which the scores were tested.
    scale: Scale
    missing: Sequence[Gap]
    partly_missing: Sequence[Gap]
    #: How the table was read, with any rows that were skipped.
    notes: Sequence[str]

    @property
    def anova(self) -> Anova | None:
        """None with too few datasets, and then `comparison.untested` may give the reason."""
        return self.comparison.anova

    @property
    def pairs(self) -> list[Pair]:
        """The tests of `a` − `b`, with strategies in the table's order."""
        return [pair for pair in self.comparison.pairs if pair.tested]

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with None for one that is undefined or infinite."""
        comparison = self.comparison
        return {
            "verdict": " ".join(self.verdict),
            "datasets": int(self.summary["datasets"].max()),
            "scale": self.scale,
            "higher_is_better": comparison.scores.higher_is_better,
            "untested": comparison.untested,
            "anova": self.anova and _json(self.anova),
            "friedman": comparison.friedman and _json(comparison.friedman),
            "pairs": [_json(pair) for pair in self.pairs],
            "standings": [_json(standing) for standing in comparison.standings],
            "missing": [_json(gap) for gap in self.missing],
            "partly_missing": [_json(gap) for gap in self.partly_missing],
            "notes": list(self.notes),
        }

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write report.html, tables/ and figures/ into a folder, and give the page's path."""
        from racecourse.report.files import render

        return write_folder(render(self), Path(folder))


def _json(record: object) -> dict[str, Any]:
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in vars(record).items()
    }


def compare(
    table: Any,
    *,
    dataset: str | None = None,
    strategy: str | None = None,
    score: str | None = None,
    trial: str | None = None,
    wide: bool = False,
    lower_is_better: bool | None = None,
    test_fraction: float | None = None,
    scale: Scale | None = None,
    reference: str | None = None,
    alpha: float = 0.05,
    anova: Literal["repeated", "one-way"] = "repeated",
    command: str = "",
    **reading: Any,
) -> Compared:
    """Test which strategy is best in a table of results.

    `table` is a frame, a path or a URL. A long table has a `dataset`, a `strategy` and a `score`
    column; a wide one has a numeric column for each strategy, and is refused if those look like
    different measures, unless `wide` is true. Folds and repeats are averaged. On a single dataset
    they are tested instead, which takes the `test_fraction` of rows that each held out. With no
    `scale`, scores are rescaled only if their size differs much between datasets. `command` is
    shown in the report's provenance, and other keywords go to the table reader.

    >>> table = pd.DataFrame({"task": list("abcd"), "x": [5, 6, 7, 8], "y": [3, 5, 4, 6]})
    >>> round(compare(table, dataset="task").pairs[0].t, 3)
    4.899
    """
    options = _Options.parse(
        {
            "lower_is_better": lower_is_better,
            "test_fraction": test_fraction,
            "scale": scale,
            "reference": reference,
            "alpha": alpha,
            "anova": anova,
        }
    )
    exact = ReadOptions.parse({"categorical": reading.pop("categorical", None) or ()}).categorical
    labels = [*exact, *filter(None, (dataset, strategy))]
    read = read_table(table, wanted=score, categorical=labels, **reading)
    roles = {"dataset": dataset, "strategy": strategy, "score": score, "trial": trial}
    source = redact(str(table)) if isinstance(table, str | PathLike) else "A table of results"
    layout = Layout(roles, exact, wide, has_trials=test_fraction is not None)
    return _analyse(to_long(read, layout), options, source, command)


def _analyse(long: LongTable, options: _Options, source: str, command: str) -> Compared:
    lower = lower_is_better(long.rows, long.score_name, options.lower_is_better)
    given, gaps = tabulate(long.rows, "dataset", not lower)
    if options.reference is not None and options.reference not in given.strategies:
        raise unknown("reference", options.reference, given.strategies)
    scale = options.scale or choose_scale(given)
    scores = rescale(given, scale)
    settings = Criteria(
        options.alpha,
        reference=options.reference,
        anova=options.anova,
        confirm_by_ranks=scale == "rank",
    )
    if len(given.rows) > 1:
        comparison = compare_datasets(scores, settings)
    else:
        scale, scores = "none", given
        comparison = _compare_trials(long, given, options, settings)
    measure = _measure(long.score_name, scale, scores)
    races = [Race("", "", measure, comparison, by_dataset=scores)]
    missing, partly = [gap for gap in gaps if not gap.found], [gap for gap in gaps if gap.found]
    verdict = judge(races[0])
    said = {"Scale": _scale_in_words(long.score_name, given, scale)}
    said |= {"Missing": gaps_in_words(missing, partly)} if gaps else {}
    warnings = list(long.warnings)
    if empty := dict.fromkeys(gap.dataset for gap in missing if gap.dataset not in given.rows):
        warnings.append(f"Left out, as no strategy has a score there: {listed(empty)}.")
    if options.test_fraction and len(given.rows) > 1:
        warnings.append(
            f"--test-fraction is not used, as the table has {len(given.rows):,} datasets. If those "
            "are folds or repeats on one dataset, name their column with --trial, not --dataset."
        )
    facts = {"Table": source, "Scale": scale, "racecourse": version("racecourse")}
    notes = [*long.notes, *_repeats(long)]
    sections = [
        leaderboard.leaderboard(races),
        differences.differences(races),
        datasets.by_dataset(races),
        ecology.ecology(races, {}),
        datasets.dominating(races),
        Section("missing", "Missing results", gap_table(gaps)),
        Section("data", "Data notes", [prose(note) for note in notes]),
        Section(
            "provenance",
            "Provenance",
            [*([Listing("To run it again", command)] if command else []), Facts(facts)],
        ),
    ]
    sizes = count(len(given.rows), "dataset"), f"{len(given.strategies)} strategies"
    return Compared(
        title=Path(source).name,
        subtitle=" · ".join([*sizes, count(int(long.rows["score"].count()), "score")]),
        verdicts=[replace(verdict, findings=verdict.findings | said)],
        contests=races,
        sections=[section for section in sections if section.blocks],
        warnings=warnings,
        comparison=comparison,
        scale=scale,
        missing=missing,
        partly_missing=partly,
        notes=notes,
    )


def _compare_trials(
    long: LongTable, means: Scores, options: _Options, settings: Criteria
) -> Comparison:
    rows = long.rows
    if "trial" not in rows or options.test_fraction is None:
        reason = f"Trials on one dataset share rows, so a test needs {TEST_FRACTION}."
        if "trial" not in rows:
            reason = (
                "On one dataset, a test needs several trials of each strategy, with their column "
                f"(--trial) and {TEST_FRACTION}."
            )
        return describe(means, settings, reason)
    trials, _ = tabulate(rows[rows["dataset"] == means.rows[0]], "trial", means.higher_is_better)
    kind = kind_of_class_score(long.score_name)
    wider = overlap.widening(is_loss=kind == "loss") if kind else 1
    design = Trials(wider * options.test_fraction / (1 - options.test_fraction))
    return compare_scores(trials, design, settings)


def _measure(name: str, scale: Scale, scores: Scores) -> Measure:
    if scale == "rank":
        return Measure(name, f"rank by {name}", "Within each dataset, rank 1 is best.", 2)
    if scale == "relative":
        return Measure(
            name, f"relative {name}", "Each dataset's best counts as 1, and less is worse."
        )
    size = float(np.median(np.abs(scores.values))) or 1.0
    decimals = min(12, max(1, 2 - math.floor(math.log10(size)), 3 if size < 10 else 0))
    better = "Higher" if scores.higher_is_better else "Lower"
    return Measure(name, name, f"{better} is better.", decimals)


def _scale_in_words(name: str, given: Scores, scale: Scale) -> Phrase:
    direction = say(
        "{} {} counts as better.", "Higher" if given.higher_is_better else "Lower", name
    )
    ratio = size_ratio(given)
    times = f"{ratio:,.0f}" if ratio < 1e6 else "over a million"
    sizes = f"It is {times} times larger on one dataset than on another" if ratio > UNLIKE else ""
    if scale == "none":
        advice = f"{sizes}: if it has each dataset's own unit, use --scale relative."
        risky = sizes and choose_scale(given) != "none"
        return sentences(direction, "Scores are tested as given.", advice if risky else None)
    how = "replaced by its rank on its dataset, and a difference must pass the rank test too"
    if scale == "relative":
        how = "taken as a ratio to the best on its dataset, where the best is 1 and less is worse"
    return sentences(
        direction, f"{sizes}, so each score is {how}." if sizes else f"Each score is {how}."
    )


def _repeats(long: LongTable) -> list[str]:
    most = long.rows.groupby(["dataset", "strategy"]).size().max()
    averaged = most > 1 and long.rows["dataset"].nunique() > 1
    note = f"A cell's scores (up to {most:,}) are averaged: datasets are the unit of every test."
    return [note] if averaged else []

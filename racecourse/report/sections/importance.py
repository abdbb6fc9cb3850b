"""The parts of an explanation that rest on refits: importance, and the shapes of effects."""

import math
from collections.abc import Mapping
from functools import partial

import pandas as pd

from racecourse.analysis.grouping import MISSING, value_text
from racecourse.models.effects import LEVELS, Effect
from racecourse.models.explain import Findings
from racecourse.models.importance import Importance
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
from racecourse.report.figures import line_chart
from racecourse.report.figures.canvas import COLOURS
from racecourse.report.figures.rows import interval_chart
from racecourse.report.sections.errors import notation_of
from racecourse.support.wording import NOTHING, PERCENT, Notation, listed

#: The figure of importances has at most this many columns.
_MOST_DRAWN = 20


def _notation(findings: Findings, each: Importance) -> Notation:
    """That of the metric, unless the importance is larger than the metric itself."""
    return notation_of(findings.entrant.metric, max(abs(findings.unshuffled), abs(each.value)))


def worth(findings: Findings, each: Importance) -> str:
    """Such as "1.50 (1.24 to 1.76)"."""
    return f"{_notation(findings, each).gap(each.value)} ({_interval(findings, each)})"


def level_of(findings: Findings) -> str:
    return f"{100 * (1 - findings.entrant.results.manifest.settings.alpha):g}%"


def change_in(findings: Findings) -> str:
    metric = findings.entrant.metric
    name = metric.title if metric.title.lower() == metric.heading.lower() else metric.heading
    return f"{'Fall' if metric.higher_is_better else 'Rise'} in {name}"


def _interval(findings: Findings, each: Importance) -> str:
    if math.isnan(each.low):
        return NOTHING
    notation = _notation(findings, each)
    return f"{notation.gap(each.low).removesuffix(' points')} to {notation.gap(each.high)}"


def _measures(each: Importance | None) -> list[float]:
    if each is None:
        return [math.nan] * 4
    return [each.value if each.matters else math.nan, each.low, each.high, each.p]


def importance_frame(findings: Findings) -> pd.DataFrame:
    """A row for each of the user's columns. One not shown to matter has no rank or importance."""
    ranks = {column: rank for rank, column in enumerate(findings.ranked, 1)}
    sets = {column: at for at, members in enumerate(findings.related, 1) for column in members}
    columns = dict.fromkeys([*ranks, *findings.importances, *findings.errors.columns.features])
    rows = [
        [c, ranks.get(c), *_measures(findings.importances.get(c)), sets.get(c)] for c in columns
    ]
    names = ["column", "rank", "importance", "low", "high", "p_adjusted", "related_set"]
    return pd.DataFrame(rows, columns=names).astype({"rank": "Int64", "related_set": "Int64"})


def related_frame(findings: Findings) -> pd.DataFrame:
    rows = [
        [at, ", ".join(members), *_measures(each)]
        for at, (members, each) in enumerate(findings.related.items(), 1)
    ]
    names = ["related_set", "columns", "importance", "low", "high", "p_adjusted"]
    return pd.DataFrame(rows, columns=names)


def importance(findings: Findings) -> Section:
    ranked = findings.ranked
    headers = [change_in(findings), f"{level_of(findings)} interval", "Adjusted p"]

    def cells(each: Importance) -> list[TableCell]:
        value = figure(
            each.value if each.matters else None, _notation(findings, each).gap, "strong"
        )
        return [value, TableCell(_interval(findings, each), each.low), probability(each.p)]

    blocks: list[Element] = []
    if ranked:
        rows = [
            [whole(rank), words(column, "name"), *cells(findings.importances[column])]
            for rank, column in enumerate(ranked, 1)
        ]
        note = "Where two intervals overlap, the order of those columns may be chance."
        caption, frame = "The columns that are shown to matter", importance_frame(findings)
        blocks += [
            _importance_figure(findings),
            ReportTable("importance", caption, ["#", "Column", *headers], rows, note, data=frame),
        ]
    else:
        blocks.append(prose("No column is shown to matter on its own, so none has a rank."))
    if others := [
        [words(column, "name"), *cells(each)[1:]]
        for column, each in findings.importances.items()
        if not each.matters
    ]:
        note = (
            "An interval stands for its own column. The p-value allows for all that were tried, so "
            "a column can have an interval above 0 and still get no rank."
        )
        caption = "What each could be worth"
        rest = ReportTable("", caption, ["Column", *headers[1:]], others, note)
        blocks.append(fold("The columns that are not shown to matter", rest))
    if findings.related:
        rows = [
            [words(str(listed(members)), "long"), *cells(each)]
            for members, each in findings.related.items()
        ]
        note = (
            "A model can take the same information from any of these, so alone each may get a "
            "share of the credit, or none. Shuffling one alone also makes unrealistic rows, "
            "which can inflate it. Trust the figure for the set."
        )
        caption, frame = "Strongly related columns, shuffled together", related_frame(findings)
        blocks.append(
            ReportTable("related", caption, ["Columns", *headers], rows, note, data=frame)
        )
    introduction = (
        "A column matters if predictions of held-out rows get worse when its values are shuffled "
        "among them. This is what the model relies on, and not what causes the target."
    )
    return Section("importance", "Which columns matter", blocks, introduction)


def _importance_figure(findings: Findings) -> Figure:
    is_percent = findings.entrant.metric.unit == "percent"
    scale, measured = 100 if is_percent else 1, findings.importances
    rows = [
        (column, scale * each.value, scale * each.low, scale * each.high)
        for column in findings.ranked[:_MOST_DRAWN]
        for each in [measured[column]]
    ]
    label = f"{change_in(findings)} when shuffled" + ", in points" * is_percent
    caption = f"Each line is a {level_of(findings)} interval."
    return Figure("importance", caption, lambda w: interval_chart(rows, label, w, from_zero=True))


def _outputs(findings: Findings, effect: Effect) -> dict[str, list[float]]:
    """The changes under what they are of: the target, the positive class or each class."""
    dataset = findings.entrant.dataset
    names = dataset.task.classes or (dataset.target,)
    every = dict(zip(names, effect.changes.T.tolist(), strict=True))
    return {names[1]: every[names[1]]} if len(names) == 2 else every


def effects_frame(findings: Findings) -> pd.DataFrame:
    rows = [
        (column, effect.feature, value, of, change)
        for column, effects in findings.effects.items()
        for effect in effects
        for of, changes in _outputs(findings, effect).items()
        for value, change in zip(effect.values.tolist(), changes, strict=True)
    ]
    return pd.DataFrame(rows, columns=["column", "feature", "value", "of", "effect"])


def effects(findings: Findings) -> Section:
    blocks = [_effect(findings, each) for effects in findings.effects.values() for each in effects]
    introduction = (
        "How the prediction moves with one feature, against the average prediction. An effect that "
        "depends on another column is averaged over it, and may look flat. Each figure "
        "has its own scale."
    )
    return Section("effects", "How they move the prediction", blocks, introduction)


def _effect(findings: Findings, effect: Effect) -> Element:
    dataset, changes, feature = findings.entrant.dataset, _outputs(findings, effect), effect.feature
    what = f"the predicted {dataset.target}"
    if dataset.task.classes:
        what = f"the probability of {next(iter(changes)) if len(changes) == 1 else 'each class'}"
    name, title, label = f"effect-{feature}", f"Effect of {feature}", f"Change in {what}"
    present = effect.values.notna().tolist()
    if pd.api.types.is_numeric_dtype(effect.values) and sum(present) > 2:
        return _curves(name, title, label, effect, changes)
    levels = [value_text(value) or MISSING for value in effect.values.tolist()]
    caption = "The mean change if rows had this value."
    if sum(present) == LEVELS:
        caption += f" These are the {LEVELS} commonest."
    if len(changes) > 1:
        rows = [
            [words(level, "name"), *(figure(change, PERCENT.gap) for change in row)]
            for level, *row in zip(levels, *changes.values(), strict=True)
        ]
        return ReportTable(name, f"{title} on {what}", [feature, *changes], rows, caption)
    (values,) = changes.values()
    marks = [(level, v, math.nan, math.nan) for level, v in zip(levels, values, strict=True)]
    return Figure(name, caption, partial(interval_chart, marks, label, from_zero=True), title=title)


def _curves(
    name: str, title: str, label: str, effect: Effect, changes: Mapping[str, list[float]]
) -> Figure:
    """Of many classes, those whose probability moves most are drawn."""
    values, is_lone = effect.values.tolist(), len(changes) == 1
    moved = sorted(changes, key=lambda of: min(changes[of]) - max(changes[of]))[: len(COLOURS)]
    drawn = {"" if is_lone else of: each for of, each in changes.items() if of in moved}
    lines = {of: list(zip(values, each, strict=True)) for of, each in drawn.items()}
    levels = {"If missing": drawn[""][-1]} if is_lone and math.isnan(values[-1]) else {}
    caption = "Accumulated local effects. Where the marks are far apart, there are few rows."

    def draw(width: int) -> str:
        return line_chart(lines, x_label=effect.feature, y_label=label, levels=levels, width=width)

    return Figure(name, caption, draw, title=title)

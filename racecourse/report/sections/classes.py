"""How well classes are told apart: ROC curves, calibration and the confusion matrix."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from racecourse.analysis.classes import GROUPS, Points, Pooled, Roc, pool, recall_and_precision
from racecourse.analysis.race import Race
from racecourse.data.dataset import Dataset
from racecourse.report.document import (
    Element,
    Figure,
    ReportTable,
    Section,
    figure,
    fold,
    prose,
    words,
)
from racecourse.report.figures import line_chart
from racecourse.report.figures.canvas import COLOURS
from racecourse.report.sections import by_split
from racecourse.report.sections.datasets import NEUTRAL, STEPS
from racecourse.stats.arrays import Floats
from racecourse.store.results import Results
from racecourse.support.plurals import count
from racecourse.support.wording import PERCENT, Name, Phrase, number, say, sentences

#: A race on more datasets than this is about their mean, and has no such section.
MAX_DATASETS = 5

_rows = partial(number, decimals=0)


def classes(races: Sequence[Race], results: Results) -> Section:
    def blocks(race: Race) -> list[Element]:
        names = race.by_dataset.rows
        if race.cohort != "test" or not results.manifest.task.classes or len(names) > MAX_DATASETS:
            return []
        each = {name: _of_dataset(race, results, results.dataset(name)) for name in names}
        folds: list[Element] = [fold(name, *made) for name, made in each.items() if made]
        return each[names[0]] if race.single else folds

    return Section("classes", "Telling the classes apart", by_split(races, blocks))


def _of_dataset(race: Race, results: Results, dataset: Dataset) -> list[Element]:
    """One strategy's predictions are in memory at a time."""
    cells = {cell.strategy: cell for cell in results.cells[dataset.name, race.split]}
    labels, suffix = dataset.task.classes, "" if race.single else f" {dataset.name}"
    # A constant guess that comes first would make a confusion matrix of one column.
    best = race.guess.rival if race.guess else race.order[0]
    curves: dict[str, Roc | None] = {}
    calibration: dict[str, Points] = {}
    about: list[Element] = []
    tables: list[Element] = []
    title = f"ROC curves for {labels[-1]}"
    for strategy in sorted(race.order, key=lambda name: name != best):
        if strategy not in cells or (pooled := pool(results, cells[strategy], dataset)) is None:
            continue
        name, is_first = race.marked[strategy], not calibration
        calibration[name] = pooled.calibration()
        if len(labels) == 2:
            curves[name] = pooled.roc(1)
        if not is_first:
            continue
        confusion, rocs = pooled.confusion(), [pooled.roc(k) for k in range(len(labels))]
        about = [prose(_pooling(pooled, cells[strategy].trials, name, dataset))]
        tables = [
            _confusion_table(f"confusion{suffix}", name, labels, confusion),
            _class_table(f"by-class{suffix}", name, labels, confusion, rocs),
        ]
        if len(labels) > 2:
            commonest = np.argsort(-confusion.sum(axis=1), kind="stable")[: len(COLOURS)]
            curves = {labels[k]: rocs[k] for k in sorted(commonest)}
            which = "each class" if len(curves) == len(labels) else f"the {len(curves)} commonest"
            title = f"ROC curves of {name}, for {which} against the rest"
    if not calibration:
        return []
    figures = _roc_figure(f"roc{suffix}", title, curves)
    figures.append(_calibration_figure(f"calibration{suffix}", labels, calibration))
    return [*about, *figures, *tables]


def rests_on(strategy: str, rows: int, pooled: int, trials: int) -> Phrase:
    which = count(pooled, "trial") + f" of {trials:,}" * (pooled < trials)
    return say(
        "For {}, this rests on {} that {} held out.", Name(strategy), count(rows, "row"), which
    )


def _pooling(pooled: Pooled, trials: int, strategy: str, dataset: Dataset) -> Phrase:
    rows = round(pooled.weights.sum())
    repeated = (
        "A row that was predicted several times counts once, shared among its predictions, so "
        "counts are rounded."
    )
    pooling = (
        "Pooling ranks one fit's rows against another's, so an AUC can differ from the "
        "leaderboard's mean over trials, most of all where trials are small."
    )
    weighted = "Rows count by their weights, scaled to a mean of 1."
    return sentences(
        rests_on(strategy, rows, pooled.trials, trials),
        repeated if len(pooled.actual) > rows else None,
        pooling if pooled.trials > 1 else None,
        weighted if dataset.weights is not None else None,
    )


def _roc_figure(name: str, title: str, curves: Mapping[str, Roc | None]) -> list[Element]:
    lines = {f"{key} (AUC {number(roc.area)})": roc.points for key, roc in curves.items() if roc}
    caption = (
        "Each curve shows what is caught, and at what cost in false alarms, as the threshold on "
        "the probability falls. The diagonal is guessing; up and left is better."
    )
    x_label = "Share of the other rows wrongly flagged (false positive rate)"
    y_label = "Share of the class found (true positive rate)"

    def draw(width: int) -> str:
        return line_chart(
            lines, x_label=x_label, y_label=y_label, diagonal=True, one_marker=True, width=width
        )

    return [Figure(name, caption, draw, title=title)] if lines else []


def _calibration_figure(name: str, labels: Sequence[str], lines: Mapping[str, Points]) -> Figure:
    which = labels[1] if len(labels) == 2 else "the likeliest class"
    caption = (
        f"Rows are sorted by their probability into up to {GROUPS} groups. On the diagonal, a "
        "probability can be taken at its word; below it, it is too high."
    )
    x_label, y_label = "Predicted probability", "Share of rows in which it came true"

    def draw(width: int) -> str:
        return line_chart(lines, x_label=x_label, y_label=y_label, diagonal=True, width=width)

    return Figure(name, caption, draw, title=f"Calibration of the probability of {which}")


def _confusion_table(
    name: str, strategy: str, labels: Sequence[str], confusion: Floats
) -> ReportTable:
    totals = confusion.sum(axis=1, keepdims=True)
    shades = np.digitize(confusion / np.where(totals > 0, totals, 1), STEPS[NEUTRAL:]) + NEUTRAL
    rows = [
        [
            words(label, "name"),
            *(figure(n, _rows, f"s{shade}") for n, shade in zip(counts, row, strict=True)),
        ]
        for label, counts, row in zip(labels, confusion.tolist(), shades.tolist(), strict=True)
    ]
    return ReportTable(
        name,
        f"Confusion matrix of {strategy}",
        ["Actual class", *(f"Predicted {label}" for label in labels)],
        rows,
        "The darker a cell, the larger its share of the actual class.",
        "heat",
        sortable=False,
    )


def _class_table(
    name: str, strategy: str, labels: Sequence[str], confusion: Floats, rocs: Sequence[Roc | None]
) -> ReportTable:
    columns = zip(
        labels, confusion.sum(axis=1), *recall_and_precision(confusion), rocs, strict=True
    )
    rows = [
        [
            *(words(label, "name"), figure(float(size), _rows)),
            *(figure(float(share), PERCENT.text) for share in (recall, precision)),
            figure(roc.area if roc else None),
        ]
        for label, size, recall, precision, roc in columns
    ]
    note = (
        "Recall is the share of a class's rows that are found. Precision is the share of the "
        "predictions of a class that are right."
    )
    headers = ["Class", "Rows", "Recall", "Precision", "AUC"]
    return ReportTable(name, f"How {strategy} does on each class", headers, rows, note)

"""Where the leader errs, from its stored predictions."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from racecourse.analysis.classes import GROUPS, group_means
from racecourse.analysis.columns import UserColumns
from racecourse.analysis.errors import FEW_LEVELS, Errors, sample
from racecourse.analysis.grouping import value_text
from racecourse.analysis.pooling import fits_at_hand, pool_fits
from racecourse.analysis.race import Race
from racecourse.metrics.metric import Metric
from racecourse.report.document import (
    Element,
    Figure,
    ReportTable,
    Section,
    TableCell,
    figure,
    prose,
    whole,
    words,
)
from racecourse.report.figures import line_chart
from racecourse.report.sections import by_split
from racecourse.report.sections.classes import rests_on
from racecourse.store.results import Results
from racecourse.support.wording import PERCENT, Notation, listed, say, sentences

#: The page shows this many dots, this many of the worst rows' features, and error by this many.
MOST_DOTS, MOST_FEATURES, MOST_UNEVEN = 1_000, 12, 3
#: A mean of fewer rows than this is mostly noise, and would look like a bend in the line.
_FEWEST_IN_A_GROUP = 10
#: In percent of its room, so that the dot at its end is not cut.
_LONGEST_BAR = 96

_HEADERS = {
    "row_id": "Row",
    "actual": "Actual",
    "predicted": "Predicted",
    "error": "Predicted − actual",
    "probability_of_actual": "Probability of the actual class",
    "weight": "Weight",
}


def errors(races: Sequence[Race], results: Results) -> Section:
    @cache
    def columns_of(name: str) -> UserColumns:
        (record,) = (each for each in results.manifest.datasets if each.name == name)
        return UserColumns(results.dataset(name), record)

    def blocks(race: Race) -> list[Element]:
        if race.cohort != "test" or not race.single:
            return []
        name, strategy = race.by_dataset.rows[0], race.guess.rival if race.guess else race.order[0]
        (cell,) = (cell for cell in results.cells[name, race.split] if cell.strategy == strategy)
        columns = columns_of(name)
        pool = pool_fits(fits_at_hand(results, cell, columns.dataset), columns.dataset)
        if pool is None:
            return []
        found = Errors(pool, columns, results.manifest.metric)
        said = sentences(
            rests_on(strategy, len(found.rows), pool.trials, cell.trials),
            None
            if strategy == race.order[0]
            else "It is the best strategy that uses the features.",
            how_pooled(found),
        )
        return [prose(said), *of_rows(found), *of_uneven_columns(found)]

    return Section("errors", "Where the leader errs", by_split(races, blocks))


def how_pooled(found: Errors) -> str:
    repeated = "A row that was predicted several times counts once, and shows its mean prediction."
    return str(
        sentences(
            repeated if len(found.pool.rows) > len(found.rows) else None,
            None if found.dataset.weights is None else "Means over rows are weighted.",
        )
    )


def of_rows(found: Errors) -> list[Element]:
    """Predicted against actual, and the worst rows."""
    if found.are_nil:
        return [prose("Every one of these rows is predicted exactly.")]
    scatter = [] if found.dataset.task.classes else [_predicted_against_actual(found)]
    return [*scatter, _worst_rows(found)]


def of_uneven_columns(found: Errors, already_shown: Collection[str] = ()) -> list[Element]:
    if not found.uneven:
        none = "No column is shown to set rows with larger errors apart from the others."
        return [] if found.are_nil else [prose(none)]
    columns = [found.values(feature) for feature in found.uneven[:MOST_UNEVEN]]
    said = say("The error differs most by {}.", listed(str(column.name) for column in columns))
    new = (column for column in columns if column.name not in already_shown)
    return [prose(said), *(error_table(found, column, FEW_LEVELS) for column in new)]


def _predicted_against_actual(found: Errors) -> Figure:
    predicted, actual, target = found.predicted.values, found.actual, found.dataset.target
    drawn = sample(len(actual), MOST_DOTS)
    dots = list(zip(predicted[drawn].tolist(), actual[drawn].tolist(), strict=True))
    caption = "Each dot is a held-out row"
    if len(drawn) < len(actual):
        caption += f", of {len(drawn):,} drawn at random"
    caption += ". Above the diagonal, the prediction was too low."
    lines = {}
    if (groups := min(GROUPS, len(actual) // _FEWEST_IN_A_GROUP)) > 1:
        lines[""] = group_means(predicted, actual, found.weights, groups)
        caption += f" The line joins the means of up to {groups} groups of like predictions."

    def draw(width: int) -> str:
        x_label, y_label = f"Predicted {target}", f"Actual {target}"
        return line_chart(
            lines, x_label=x_label, y_label=y_label, dots=dots, diagonal=True, width=width
        )

    return Figure("predicted-against-actual", caption, draw, title="Predicted against actual")


def worst_frame(outcome: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """Side by side, where a feature may have the name of one of the outcome's columns."""
    return pd.concat(
        [outcome, features.rename(columns={name: f"{name} (feature)" for name in outcome})], axis=1
    )


def _worst_rows(found: Errors) -> ReportTable:
    outcome, features = found.worst()
    note = "Rows are counted from 0 among your table's data rows, as row_id is in exports."
    shown = features
    if features.shape[1] > MOST_FEATURES:
        first = [found.columns.dates.get(feature, feature) for feature in found.uneven]
        shown = features[list(dict.fromkeys([*first, *features.columns]))[:MOST_FEATURES]]
        note += f" The CSV file has all {features.shape[1]:,} features."
    ends: dict[Any, list[TableCell]] = {name: _cells(column) for name, column in outcome.items()}
    if found.dataset.task.classes:
        ends["probability_of_actual"] = [
            figure(p, PERCENT.text) for p in outcome["probability_of_actual"]
        ]
    else:
        # Rounded where the smallest of these errors has its third digit.
        errors = outcome["error"].abs()
        notation = Notation(errors[errors > 0].min() if errors.any() else 1.0)
        for name in ("actual", "predicted", "error"):
            ends[name] = [figure(value, notation.text) for value in outcome[name]]
    cells = [*ends.values(), *(_cells(column) for _, column in shown.items())]
    return ReportTable(
        "worst-rows",
        "The worst rows"
        if found.dataset.task.classes
        else f"The worst rows, by {found.metric.heading}",
        [*(_HEADERS[name] for name in outcome.columns), *shown.columns],
        list(zip(*cells, strict=True)),
        note,
        data=worst_frame(outcome, features),
    )


def _cells(column: pd.Series) -> list[TableCell]:
    if pd.api.types.is_numeric_dtype(column):
        return [figure(value, value_text) for value in column.tolist()]
    return [words(value_text(value), "value") for value in column.tolist()]


def notation_of(metric: Metric, size: float) -> Notation:
    return Notation(size, metric.unit == "percent")


def error_table(found: Errors, column: pd.Series, most_levels: int) -> ReportTable:
    """The metric in each group of a column that has a value for each of the held-out rows."""
    frame, metric = found.by(column, most_levels), found.metric
    notation, values = notation_of(metric, found.overall), frame[metric.column]
    lengths = (_LONGEST_BAR * values / (values.max() or 1)).round(1)
    means = frame.filter(["mean_actual", "mean_predicted"])
    # The gap between two means must show, however large the means themselves are.
    of_means = Notation(float(np.abs(found.predicted.values - found.actual).mean()))
    rows = [
        [
            *(words(group, "name"), whole(size)),
            figure(value, notation.text)._replace(bar=(0, length, length)),
            *(figure(mean, of_means.text) for mean in pair),
        ]
        for group, size, value, length, pair in zip(
            frame["group"], frame["rows"], values, lengths, means.to_numpy().tolist(), strict=True
        )
    ]
    headers = [str(column.name), "Rows", metric.heading]
    return ReportTable(
        f"error-by-{column.name}",
        f"{metric.heading} by {column.name}",
        headers + [name.replace("_", " ").capitalize() for name in means.columns],
        rows,
        f"Over all of these rows it is {notation.text(found.overall)}.",
        data=frame,
    )

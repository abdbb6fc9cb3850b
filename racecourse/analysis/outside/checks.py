"""What must hold for the labels of a results table, whatever its layout."""

from dataclasses import replace

import pandas as pd

from racecourse.analysis.outside.names import (
    direction,
    is_measure,
    is_summary,
)
from racecourse.analysis.outside.rows import LongTable
from racecourse.errors import InputError
from racecourse.support.wording import listed
from racecourse.tables.categories import as_category, merging_note
from racecourse.tables.names import as_option

#: Pairs grow with the square of the strategies, and a page has room for only so many.
MAX_STRATEGIES = 100


def with_one_spelling(long: LongTable, role: str, name: str) -> LongTable:
    """Merge labels that differ only in how they are typed, whose cells would pass for missing."""
    labels, merged = as_category(long.rows[role])
    if not merged:
        return long
    rows = long.rows.assign(**{role: labels.astype(str)})
    places = list(rows.columns.drop(["score", "metric"]))
    if (clashes := rows.duplicated(places) & ~long.rows.duplicated(places)).any():
        rivals = long.rows[role][labels == labels[clashes].iloc[0]].unique()
        raise InputError(
            f"Column {name!r} holds {rivals[0]!r} and {rivals[1]!r}, each with scores of its own. "
            f"If they are one {role}, spell them alike and keep one score for each trial. If not, "
            f"pass --categorical {as_option(name)}."
        )
    return replace(long, rows=rows, notes=(*long.notes, merging_note(name, merged)))


def check(rows: pd.DataFrame, columns: dict[str, str]) -> None:
    if rows["score"].isna().all():
        raise InputError("The table has no scores.")
    for role in sorted({"dataset", "trial"} & set(rows)):
        labels = rows[role].unique()
        if len(labels) > 1 and (summaries := list(filter(is_summary, labels))):
            raise InputError(
                f"The {role}s include {listed(summaries)}: a summary of other rows would count "
                f"as one more {role}. Remove it, or rename it if it is a {role}."
            )
    strategies = rows["strategy"].unique()
    if not 2 <= len(strategies) <= MAX_STRATEGIES:
        raise InputError(
            f"A comparison takes 2 to {MAX_STRATEGIES} strategies, and the table has "
            f"{len(strategies):,}. Check which column holds them."
        )
    for role in sorted({"dataset", "strategy"} & set(columns)):
        _refuse_measures_as_labels(list(rows[role].unique()), role, columns[role])
    if "trial" in rows and len(twice := rows[rows.duplicated(["dataset", "strategy", "trial"])]):
        first = twice.iloc[0]
        raise InputError(
            f"{first['strategy']!r} has two scores on {first['dataset']!r} in trial "
            f"{first['trial']}. Keep one row for each. If they are repeats, name every column that "
            "tells them apart, as in --trial repeat,fold. If they are from different datasets, "
            "name that column with --dataset."
        )


def _refuse_measures_as_labels(labels: list[str], role: str, name: str) -> None:
    measures = [label for label in labels if is_measure(label)]
    # Strategies may be named for the losses that they minimise, but not for a gain as well.
    is_mixed = role == "dataset" or {"lower", "higher"} <= set(map(direction, measures))
    if is_mixed and len(measures) > max(1, len(labels) / 2):
        raise InputError(
            f"Column {name!r} holds {listed(measures, 5)}, which are measures, so it cannot name "
            f"the {role} of a score. Keep the rows of one measure, and name the column that does, "
            f"if any, with --{role}."
        )

"""Where each strategy does well, and where one beats another."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from racecourse.analysis.race import Race
from racecourse.report.document import (
    Element,
    Figure,
    Group,
    ReportTable,
    Section,
    TableCell,
    figure,
    words,
)
from racecourse.report.figures.datasets import pair_chart
from racecourse.report.sections import by_split
from racecourse.report.sections.leaderboard import setting_of
from racecourse.stats.ecology import MIN_DATASETS, Correlation, correlate
from racecourse.support.wording import NOTHING, number, p_value


class Property(NamedTuple):
    """A property of datasets, as the CSV file names it and as the page does."""

    name: str
    label: str


#: Each property's value on each dataset that has it.
Properties = Mapping[Property, Mapping[str, float]]

_two_decimals = partial(number, decimals=2)


def ecology(races: Sequence[Race], properties: Properties) -> Section:
    blocks = by_split(races, partial(_blocks, properties))
    if not properties:
        return Section("ecology", "Head to head", blocks)
    introduction = (
        "These correlations show which properties of a dataset go with doing well, which is "
        "known as a strategy's ecological rationality. They are exploratory: their p-values are "
        "not corrected."
    )
    return Section("ecology", "Where each strategy wins", blocks, introduction)


def _blocks(properties: Properties, race: Race) -> list[Element]:
    scores = race.by_dataset
    if len(scores.rows) < MIN_DATASETS:
        return []
    names = [s.strategy for s in race.comparison.standings if not s.never_finished]
    scores = scores.take_strategies(names)
    columns = {
        name: np.array([values.get(dataset, math.nan) for dataset in scores.rows], dtype=float)
        for name, values in properties.items()
    }
    columns = {name: v for name, v in columns.items() if np.sum(~np.isnan(v)) >= MIN_DATASETS}
    pairs = list(combinations(names, 2))
    subjects = {(name, ""): scores.column(name) for name in names}
    subjects |= {(a, b): scores.column(a) - scores.column(b) for a, b in pairs}
    found = {
        subject: {name: correlate(values, column) for name, column in columns.items()}
        for subject, values in subjects.items()
    }
    blocks: list[Element] = []
    if pairs:
        # The leader against the best of another kind is the pair that readers ask about.
        chosen = next(
            (p for p in pairs if race.groups.get(p[0]) != race.groups.get(p[1])), pairs[0]
        )
        draw = partial(pair_chart, scores, *chosen, race.measure.heading)
        caption = (
            "Each line joins two strategies' scores on one dataset: point at it for the name. "
        )
        caption += "A score that is off the scale is drawn at its edge."
        inside: list[Element] = [Figure("pair", caption, draw)]
        if columns:
            inside.append(_pair_table(found[chosen]))
        data = {
            "names": [race.marked[name] for name in names],
            "pairs": [[names.index(a), names.index(b)] for a, b in pairs],
            "datasets": list(scores.rows),
            "chosen": pairs.index(chosen),
            "scores": [
                [None if math.isnan(v) else float(f"{v:.8g}") for v in column]
                for column in scores.values.T.tolist()
            ],
            "correlations": [[_texts(each) for each in found[pair].values()] for pair in pairs],
        }
        blocks.append(Group("pair", "", inside, data))
    if columns and names:
        blocks.append(_strategy_table(race, names, found))
    return blocks


def _texts(found: Correlation) -> list[str]:
    return [
        *(_two_decimals(found.pearson), p_value(found.pearson_p)),
        *(_two_decimals(found.spearman), p_value(found.spearman_p)),
    ]


def _pair_table(found: Mapping[Property, Correlation]) -> ReportTable:
    return ReportTable(
        "",
        "Correlations of the difference, first minus second, with each property",
        ["Property", "Pearson r", "p", "Spearman ρ", "p"],
        [[words(of.label), *map(TableCell, _texts(each))] for of, each in found.items()],
        sortable=False,
    )


def _strategy_table(
    race: Race, names: list[str], found: Mapping[tuple[str, str], Mapping[Property, Correlation]]
) -> ReportTable:
    alpha = race.comparison.settings.alpha

    def cell(each: Correlation) -> TableCell:
        if math.isnan(each.pearson):
            return TableCell(NOTHING)
        r = _two_decimals(each.pearson) + "*" * (each.pearson_p < alpha)
        rho = _two_decimals(each.spearman) + "*" * (each.spearman_p < alpha)
        return figure(each.pearson, lambda _: f"{r} ({rho})")

    data = pd.DataFrame(
        {"strategy": a, "minus": b, "property": of.name, **vars(each)}
        for (a, b), correlations in found.items()
        for of, each in correlations.items()
    )
    return ReportTable(
        "ecology",
        f"Correlations of each strategy's score with each property{setting_of(race)}",
        ["Strategy", *(of.label for of in found[names[0], ""])],
        [[words(race.marked[s], "name"), *map(cell, found[s, ""].values())] for s in names],
        f"Pearson's r, with Spearman's ρ in brackets. * p < {alpha:g}.",
        data=data,
    )

"""Dataset by dataset: the heat map, and the datasets that dominate a mean."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from racecourse.analysis.measures import ErrorMeasure
from racecourse.analysis.race import Race
from racecourse.report.document import (
    Element,
    Figure,
    ReportTable,
    Section,
    TableCell,
    figure,
    words,
)
from racecourse.report.figures.datasets import heat_map
from racecourse.report.sections import by_split
from racecourse.report.sections.leaderboard import setting_of
from racecourse.stats.arrays import Counts
from racecourse.stats.influence import dominant_datasets
from racecourse.stats.scores import Scores
from racecourse.support.wording import FAILED, percent

#: Where one shade ends and the next begins, for scores on which 0 is the null model.
STEPS = (-0.25, -0.02, 0.02, 0.2, 0.4, 0.6, 0.8)
#: The shade of 0.
NEUTRAL = 2


def by_dataset(races: Sequence[Race]) -> Section:
    return Section("datasets", "Dataset by dataset", by_split(races, _heat_map))


def _heat_map(race: Race) -> list[Element]:
    if race.single:
        return []
    scores = race.by_dataset.take_strategies(race.order)
    shades, key = _shades(race, scores)
    best = scores.merit == np.nanmax(scores.merit, axis=1, keepdims=True)
    values, failed = scores.values.tolist(), (scores.failed > 0).tolist()
    texts = [
        [race.measure.text(v) + FAILED * lost for v, lost in zip(row, losses, strict=True)]
        for row, losses in zip(values, failed, strict=True)
    ]
    rows = [
        [
            words(dataset, "name"),
            *(
                TableCell(text, value if value == value else None, f"s{shade}{' strong' * leads}")
                for text, value, shade, leads in zip(*cells, strict=True)
            ),
        ]
        for dataset, *cells in zip(
            scores.rows, texts, values, shades.tolist(), best.tolist(), strict=True
        )
    ]
    note = f"{key} Each dataset's best is bold."
    note += f" {FAILED} Includes failures." * bool(scores.failed.any())
    note += " A dash marks a strategy that does not apply." * (not scores.present.all())
    ran = scores.present.ravel()
    data = pd.DataFrame(
        {
            "dataset": np.repeat(scores.rows, len(scores.strategies))[ran],
            "strategy": np.tile(scores.strategies, len(scores.rows))[ran],
            "score": scores.values.ravel()[ran],
            "failed_share": scores.failed.ravel()[ran],
        }
    )
    caption = f"{race.measure.heading}, on each dataset{setting_of(race)}"
    headers = ["Dataset", *scores.strategies]
    return [
        ReportTable("datasets", caption, headers, rows, note, "heat", data=data),
        Figure("datasets", caption, lambda _: heat_map(scores, texts, shades), on_page=False),
    ]


def _shades(race: Race, scores: Scores) -> tuple[Counts, str]:
    """Each cell's shade, and the sentence that explains them."""
    if isinstance(race.measure, ErrorMeasure):
        key = "Blue is above 0, and darker is better. Orange is below 0."
        return np.digitize(np.nan_to_num(scores.values), STEPS), key
    above_worst = scores.merit - scores.merit.min(axis=1, keepdims=True)
    span = above_worst.max(axis=1, keepdims=True)
    steps = np.rint(above_worst / np.where(span > 0, span, 1) * (len(STEPS) - 1 - NEUTRAL))
    return NEUTRAL + steps.astype(np.int64), "Within each dataset, darker is better."


def dominating(races: Sequence[Race]) -> Section:
    introduction = (
        "Each of these datasets lies far from a strategy's median and carries at least a quarter "
        "of the variance of its scores. Read that strategy's median and rank beside its mean."
    )
    blocks = by_split(races, _dominating)
    return Section("dominating", "Datasets that dominate a mean", blocks, introduction)


def _dominating(race: Race) -> list[Element]:
    rows = [
        [
            words(pull.strategy, "name"),
            words(pull.dataset + f" {FAILED}" * pull.failed, "name"),
            *(
                figure(value, race.measure.text)
                for value in (pull.score, pull.mean, pull.mean_without, pull.median)
            ),
            figure(pull.variance_share, percent),
        ]
        for pull in dominant_datasets(race.by_dataset)
    ]
    headers = ["Strategy", "Dataset", "Its score", "Mean", "Mean without it", "Median"]
    caption = f"{race.measure.heading}{setting_of(race)}"
    return (
        [ReportTable("dominating", caption, [*headers, "Share of variance"], rows)] if rows else []
    )

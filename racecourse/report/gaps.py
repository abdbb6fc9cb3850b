"""The cells of a results table that lack scores: filling them, and naming them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from racecourse.report.document import ReportTable, whole, words
from racecourse.stats.scores import Scores
from racecourse.support.wording import Name, Phrase, listed, say, sentences

#: The most sentences about missing results in the verdict.
_MAX_NAMED = 10


@dataclass(frozen=True)
class Gap:
    """A cell with fewer results than its dataset has trials."""

    dataset: str
    strategy: str
    found: int
    expected: int


def tabulate(rows: pd.DataFrame, by: str, higher_is_better: bool) -> tuple[Scores, list[Gap]]:
    """Average the repeats in each `by` × strategy cell, and fill an empty one with its row's worst.

    Names keep the table's order. A row with no score at all is left out.
    """
    row_at, names = pd.factorize(rows[by])
    column_at, strategies = pd.factorize(rows["strategy"])
    cells = rows["score"].groupby([row_at, column_at])
    means = cells.mean().unstack().to_numpy()
    found = cells.count().unstack(fill_value=0).to_numpy()
    expected = cells.size().unstack(fill_value=0).to_numpy().max(axis=1)
    if "trial" in rows:
        expected = rows["trial"].groupby(row_at).nunique().to_numpy()
    gaps = [
        Gap(names[i], strategies[j], int(found[i, j]), int(expected[i]))
        for i, j in np.argwhere(found < expected[:, None])
    ]
    worst = (np.fmin if higher_is_better else np.fmax).reduce(means, axis=1, keepdims=True)
    values, failed = np.where(found == 0, worst, means), (found == 0).astype(np.float64)
    scores = Scores(list(names), list(strategies), values, failed, higher_is_better)
    return scores.take_rows(found.any(axis=1)).without_rounding_noise(0), gaps


def gaps_in_words(missing: list[Gap], partly: list[Gap]) -> Phrase:
    absent: dict[str, list[str]] = {}
    for gap in missing:
        absent.setdefault(gap.dataset, []).append(gap.strategy)
    said = [say("{} has no score for {}.", Name(d), listed(names)) for d, names in absent.items()]
    said += [
        say(
            f"{{}} has only {g.found} of {g.expected} scores for {{}}.",
            Name(g.dataset),
            Name(g.strategy),
        )
        for g in partly
    ]
    more = f"See the table of missing results for all {len(missing) + len(partly):,} cells."
    return sentences(*said[:_MAX_NAMED], more if len(said) > _MAX_NAMED else None)


def gap_table(gaps: list[Gap]) -> list[ReportTable]:
    rows = [
        [words(gap.dataset), words(gap.strategy, "name"), whole(gap.found), whole(gap.expected)]
        for gap in gaps
    ]
    note = (
        "A cell with no score takes its dataset's worst, and ranks last. One with some scores "
        "takes their mean. Where trials are tested, a missing score takes its trial's worst."
    )
    headers = ["Dataset", "Strategy", "Scores", "Expected"]
    return [ReportTable("missing", "Cells that lack scores", headers, rows, note)] if rows else []

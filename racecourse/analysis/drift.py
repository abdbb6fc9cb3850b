"""Which columns of a dataset moved between two runs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import kstwobign

from racecourse.data.dataset import Dataset
from racecourse.store.results import Results
from racecourse.support.wording import significant

#: The chance that a dataset whose rows are merely drawn anew has any column named.
_FALSE_ALARMS = 0.01
#: Rows in the same places are the same rows if this share of them has the same target. A target
#: that is nearly all one value agrees by chance, so the share is of what chance leaves.
_SAME_ROWS = 0.9


@dataclass(frozen=True)
class Drift:
    dataset: str
    column: str
    how: str
    #: The share of its cells, or of its distribution, that changed.
    size: float


def drifts(before: Results, after: Results) -> list[Drift]:
    """The largest first. A dataset's columns are its features and its target, as they raced.

    Binary features are left out: each is named for its cut, which any new row moves.
    """
    if "binary" in (before.manifest.settings.features, after.manifest.settings.features):
        return []
    earlier = {record.name: record.digest for record in before.manifest.datasets}
    found = [
        Drift(record.name, *moved)
        for record in after.manifest.datasets
        if earlier.get(record.name, record.digest) != record.digest
        for moved in _moved(before.dataset(record.name), after.dataset(record.name))
    ]
    return sorted(found, key=lambda drift: -drift.size)


def in_words(found: list[Drift], most: int = 10) -> list[str]:
    more = [f"{len(found) - most:,} more columns moved less."] * (len(found) > most)
    return [f"In {each.dataset}, {each.column!r} {each.how}." for each in found[:most]] + more


def _moved(before: Dataset, after: Dataset) -> Iterator[tuple[str, str, float]]:
    old, new = _table(before), _table(after)
    places = old.index.intersection(new.index)
    then, now = old.loc[places], new.loc[places]
    by_chance = float((then[before.target].value_counts(normalize=True) ** 2).sum())
    agreeing = 1 - _share_changed(then[before.target], now[after.target])
    are_same_rows = agreeing - by_chance >= _SAME_ROWS * (1 - by_chance)
    yield from ((name, "is gone", 1.0) for name in old.columns.difference(new.columns))
    yield from ((name, "is new", 1.0) for name in new.columns.difference(old.columns))
    for name in (shared := new.columns.intersection(old.columns)):
        if (old[name].dtype == object) != (new[name].dtype == object):
            yield name, f"is now read as {'text' if new[name].dtype == object else 'numbers'}", 1.0
        elif shift := _shift(old[name], new[name], _FALSE_ALARMS / len(shared)):
            yield name, *shift
        elif are_same_rows and (share := _share_changed(then[name], now[name])):
            yield (
                name,
                f"has other values in {round(share * len(places)):,} of its earlier rows",
                share,
            )


def _table(dataset: Dataset) -> pd.DataFrame:
    """With text as objects, since two runs' categories differ."""
    classes = np.array(dataset.task.classes, object)
    target = pd.Series(classes[dataset.y.astype(np.int64)] if len(classes) else dataset.y)
    table = dataset.X.assign(**{dataset.target: target}).set_axis(dataset.row_ids)
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))


def _share_changed(old: pd.Series, new: pd.Series) -> float:
    return float(((old != new) & ~(old.isna() & new.isna())).mean()) if len(old) else 1.0


def _shift(old: pd.Series, new: pd.Series, level: float) -> tuple[str, float] | None:
    """Kolmogorov and Smirnov's test, of the gaps and then of the values. For text it is held to
    the level whose share changed most, which errs toward silence."""

    def is_real(distance: float, *sizes: int) -> bool:
        return min(sizes) > 0 and distance > kstwobign.isf(level) * np.hypot(*np.power(sizes, -0.5))

    gaps = old.isna().mean(), new.isna().mean()
    if is_real(distance := abs(gaps[1] - gaps[0]), len(old), len(new)):
        return f"is empty in {gaps[1]:.0%} of its rows, where it was in {gaps[0]:.0%}", distance
    old, new = old.dropna(), new.dropna()
    shares = pd.DataFrame({0: old.value_counts(True), 1: new.value_counts(True)}).fillna(0)
    moves = shares[1] - shares[0]
    moves = (moves if old.dtype == object else moves.sort_index().cumsum()).abs()
    if not is_real(distance := moves.max(), len(old), len(new)):
        return None
    if old.dtype == object:
        was, now = shares.iloc[int(moves.argmax())]
        return (
            f"is {moves.idxmax()!r} in {now:.0%} of its rows, where it was in {was:.0%}",
            distance,
        )
    before, after = (" to ".join(map(significant, c.quantile([0.1, 0.9]))) for c in (old, new))
    return f"has its middle 80% at {after}, where that was {before}", distance

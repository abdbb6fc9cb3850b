"""How alike the target is among rows of one subject, or among rows that are close in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import fdtrc, ndtr, pdtrc

Floats = NDArray[np.float64]
Numbers = NDArray[np.int64]

#: The straight line is fitted to at most this many rows and features.
_MOST_ROWS, _MOST_FEATURES = 5000, 200
#: Drift is a difference between this many stretches of time.
_STRETCHES = 10
#: Only so many of the commonest classes are measured.
_MOST_CLASSES = 5
#: The F-test holds for a class once chance alone puts this many pairs of its rows in one group.
_FEW_PAIRS = 5


@dataclass(frozen=True)
class Resemblance:
    """A correlation between related rows, and the chance of one as large among unrelated ones."""

    size: float = 0.0
    p: float = 1.0


@dataclass(frozen=True, eq=False)
class Likeness:
    """Measures the target, and what a straight line in the features leaves of it.

    The second shows what strong features would hide. Numbers are taken as ranks, so that no outlier
    decides. Classes are taken one at a time, as whether a row is in them.
    """

    y: Floats
    features: Sequence[Floats]
    are_classes: bool = False

    @cached_property
    def targets(self) -> list[Floats]:
        if not self.are_classes:
            return [_ranks(self.y)]
        classes, sizes = np.unique(self.y, return_counts=True)
        # Of two classes, one says all that the other does.
        measured = np.argsort(-sizes, kind="stable")[: 1 if len(sizes) == 2 else _MOST_CLASSES]
        return [np.asarray(self.y == each, np.float64) for each in classes[measured]]

    @cached_property
    def unexplained(self) -> list[Floats]:
        rows = np.random.default_rng(0).permutation(len(self.y))[:_MOST_ROWS]
        if not 0 < len(self.features) <= min(_MOST_FEATURES, len(rows) / 4):
            return self.targets
        sample = np.column_stack([_standardised(x)[rows] for x in self.features])
        left = np.array([*map(_standardised, self.targets if self.are_classes else [self.y])])
        weights = np.linalg.lstsq(sample, left[:, rows].T)[0]
        for weight, x in zip(weights, self.features, strict=True):
            left -= weight[:, None] * _standardised(x)
        # What an exact formula leaves is rounding error.
        left[left.std(axis=1) <= 1e-6] = 0
        # Within a class, the ranks of what is left would be those of the features.
        return list(left if self.are_classes or not left.any() else map(_ranks, left))

    def within(self, groups: Numbers, unexplained: bool) -> Resemblance:
        """The correlation of the rows of one group."""
        measures = self.unexplained if unexplained else self.targets
        found = [intraclass(values, groups) for values in measures]
        if self.are_classes:
            by_counting = (_chance_of_few_pairs(target == 1, groups) for target in self.targets)
            found = [replace(r, p=max(r.p, p)) for r, p in zip(found, by_counting, strict=True)]
        return _surest(found)

    def over(self, periods: Numbers, units: Numbers) -> list[Resemblance]:
        """The correlation of a unit's successive rows, and of rows in one stretch of time.

        Rows whose period is negative are passed over.
        """
        # Shuffled first, since the rows of one period may be stored by the size of the target.
        rows = np.random.default_rng(0).permutation(np.flatnonzero(periods >= 0))
        rows = rows[np.argsort(units[rows] * (periods.max() + 1) + periods[rows], kind="stable")]
        periods, units = periods[rows], units[rows]
        if self.are_classes and self._is_sorted(rows, units):
            return []
        stretches = periods * min(_STRETCHES, len(rows) // 4) // (periods.max() + 1)
        found = []
        for measures in (self.targets, self.unexplained):
            centred = [each[rows] - group_means(each[rows], units)[units] for each in measures]
            found.append(_surest([_successive(values, units) for values in centred]))
            found.append(_surest([intraclass(values, stretches) for values in centred]))
        return found

    def _is_sorted(self, rows: Numbers, units: Numbers) -> bool:
        """Whether no class comes back once it has ended, or no unit ever changes its class."""
        changes = np.diff(self.y[rows]) != 0
        within_units = changes[np.diff(units) == 0]
        return bool(changes.sum() < len(np.unique(self.y[rows])) or not within_units.any())


def _chance_of_few_pairs(in_class: NDArray[np.bool_], groups: Numbers) -> float:
    """The chance that as many pairs of a rare class's rows share a group; 0 for a common class.

    To the F-test, a single such pair would look like evidence.
    """
    rare = in_class if 2 * in_class.sum() < len(in_class) else ~in_class
    expected = pairs_in(groups) * rare.mean() ** 2
    if expected >= _FEW_PAIRS:
        return 0.0
    pairs = pairs_in(groups[rare])
    return float(pdtrc(pairs - 1, expected)) if pairs else 1.0


def _surest(found: list[Resemblance]) -> Resemblance:
    """The surest of several classes' correlations, allowing for their number (Bonferroni)."""
    surest = min(found, key=lambda each: (each.p, -each.size))
    return Resemblance(surest.size, min(1.0, surest.p * len(found)))


def intraclass(values: Floats, groups: Numbers) -> Resemblance:
    """The intraclass correlation of a one-way ANOVA, with its F-test."""
    sizes, means = np.bincount(groups), group_means(values, groups)
    rows, levels = len(values), int(np.count_nonzero(sizes))
    if not 1 < levels < rows or not np.ptp(values):
        return Resemblance()
    between = float(sizes @ (means - values.mean()) ** 2) / (levels - 1)
    within = max(float(((values - means[groups]) ** 2).sum()) / (rows - levels), 1e-12 * between)
    typical_size = (rows - float(sizes @ sizes) / rows) / (levels - 1)
    size = (between - within) / (between + (typical_size - 1) * within)
    return Resemblance(size, float(fdtrc(levels - 1, rows - levels, between / within)))


def refined(groups: Numbers, codes: Numbers) -> Numbers:
    """Part each group by a second numbering of its rows, and number the parts from 0."""
    parts: Numbers = pd.factorize(groups * (codes.max() + 1) + codes)[0]
    return parts


def pairs_in(groups: Numbers) -> int:
    """Count the pairs of rows that share a group."""
    sizes = np.bincount(groups)
    return int(sizes @ (sizes - 1)) // 2


def group_means(values: Floats, groups: Numbers) -> Floats:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups).clip(1), np.float64)


def _successive(centred: Floats, units: Numbers) -> Resemblance:
    """The correlation of each value with the next one of its unit."""
    same = units[1:] == units[:-1]
    before, after = centred[:-1][same], centred[1:][same]
    if not (before.any() and after.any()):
        return Resemblance()
    # Centring makes unrelated values of one unit correlate at −1 / (its rows − 1).
    others = np.bincount(units)[units[1:][same]] - 1
    products = before * after + (before**2 + after**2) / 2 / others
    size = products.sum() / np.sqrt((before @ before) * (after @ after))
    spread = np.sqrt(products @ products)
    return Resemblance(float(size), float(ndtr(-products.sum() / spread)) if spread else 1.0)


def _ranks(values: Floats) -> Floats:
    return np.asarray(pd.Series(values).rank(pct=True), np.float64)


def _standardised(values: Floats) -> Floats:
    """Scale to a mean of 0 and an SD of 1, with 0 for a missing value."""
    known = np.isfinite(values)
    if not known.any():
        return np.zeros(len(values))
    scaled = values / max(np.abs(values[known]).max(), 1e-300)
    centred = np.where(known, scaled - scaled[known].mean(), 0)
    return np.asarray(centred / max(float(centred.std()), 1e-300), np.float64)

"""Which pairs of rows lie within δ, and which of those break their limit.

The pairs are never stored: at 100,000 rows there are 250 million. Each pass measures all distances
afresh, in tiles that stay in the processor's cache. Points are laid out one feature to a row, and
distances are handled as *powers*: squared for L2, as they are for L1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np
from numba import njit

from racecourse.bounds.spanning_tree import NONE, Floats, Ints, excess
from racecourse.bounds.spec import Distance

Progress = Callable[[str], None]

#: Distances this close to δ, relatively, are ties that rounding split, and count as within it.
TIE = 1e-9
_TILE = 512
_CHUNK = 512
_KEPT_PER_NODE = 6


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The distinct rows (*nodes*) of a feature matrix, and the δ within which they are linked."""

    #: Shape (features, nodes).
    points: Floats
    #: The node of each row.
    nodes: Ints
    l1: bool
    delta: float
    #: Pairs of rows within δ, identical ones included.
    pairs: int


def rule_delta(X: Floats, distance: Distance, progress: Progress) -> float:
    """The least δ that admits the pairs that the paper's rule wants."""
    l1 = distance == "l1"
    power = _ranked_power(np.ascontiguousarray(X.T), l1, wanted_pairs(len(X)), progress)
    return power if l1 else float(power**0.5)


def neighbourhood(X: Floats, distance: Distance, delta: float, progress: Progress) -> Neighbourhood:
    """Link the rows of `X` within `delta`."""
    l1 = distance == "l1"
    rows = np.ascontiguousarray(X.T)
    reach = _reach(delta, l1)
    pairs = _census(rows, l1, reach, reach, progress).to_high
    points, nodes = np.unique(X, axis=0, return_inverse=True)
    return Neighbourhood(np.ascontiguousarray(points.T), nodes, l1, delta, pairs)


def wanted_pairs(rows: int) -> int:
    """The paper's rule: 5% of all pairs and at least 5 a row, or all if there are fewer."""
    every = rows * (rows - 1) // 2
    return min(every, max(ceil(every / 20), 5 * rows))


def violated_pairs(
    near: Neighbourhood, slope: float, prediction: Floats, suspects: Ints, progress: Progress
) -> tuple[Ints, Floats]:
    """For each suspect node, the few pairs that most break slope × distance: (ends, limits)."""
    reach = _reach(near.delta, near.l1)
    found = [
        _violations(near.points, near.l1, reach, slope, prediction, suspects[chunk])
        for chunk in _chunks(len(suspects), "checking pairs", progress)
    ]
    partners, limits = (np.concatenate(parts).ravel() for parts in zip(*found, strict=True))
    ends = np.column_stack([np.repeat(suspects, _KEPT_PER_NODE), partners])
    return ends[partners != NONE], limits[partners != NONE]


def _reach(delta: float, l1: bool) -> float:
    widened = delta * (1 + TIE)
    return widened if l1 else widened * widened


def _chunks(count: int, activity: str, progress: Progress) -> Iterator[slice]:
    for start in range(0, count, _CHUNK):
        progress(f"{activity}, {start / count:.0%}")
        yield slice(start, min(start + _CHUNK, count))


def _ranked_power(rows: Floats, l1: bool, rank: int, progress: Progress) -> float:
    """The `rank`-th least power among all pairs, from 1, by Floyd and Rivest's selection.

    A sample of pairs brackets the answer, so one pass keeps only the few powers in the bracket.
    """
    count = rows.shape[1]
    rng = np.random.default_rng(0)
    first = rng.integers(count, size=20 * count)
    second = (first + rng.integers(1, count, size=len(first))) % count
    sample = np.zeros(len(first))
    for feature in rows:
        sample += np.abs(feature[first] - feature[second]) ** (1 if l1 else 2)
    sample = np.concatenate([[-1.0], np.sort(sample), [np.inf]])
    expected = round(len(first) * rank / (count * (count - 1) // 2))
    margin = 4 * ceil(expected**0.5)
    while True:
        low, high = sample[np.clip([expected - margin, expected + margin], 0, len(sample) - 1)]
        census = _census(rows, l1, low, high, progress)
        place = rank - 1 - census.to_low
        if 0 <= place < len(census.between):
            return float(np.partition(census.between, place)[place])
        if census.below_low < rank <= census.to_high:
            return float(low if place < 0 else high)
        margin *= 2


class _Census(NamedTuple):
    """The powers around a bracket. Those at its ends are only counted, as ties can be millions."""

    below_low: int
    to_low: int
    between: Floats
    to_high: int


def _census(rows: Floats, l1: bool, low: float, high: float, progress: Progress) -> _Census:
    counted = [
        _count(rows, l1, low, high, chunk.start, chunk.stop)
        for chunk in _chunks(rows.shape[1], "measuring distances", progress)
    ]
    below_low, to_low, between, to_high = zip(*counted, strict=True)
    return _Census(sum(below_low), sum(to_low), np.concatenate(between), sum(to_high))


@njit(cache=True)
def _powers(points: Floats, l1: bool, node: int, start: int, size: int, out: Floats) -> None:
    """Begin `out` with the powers from `node` to the `size` points from `start` on."""
    # Unsigned indices cannot wrap round, which lets the compiler use vector instructions.
    first = np.uint64(start)
    for j in range(size):
        out[j] = 0.0
    for feature in range(points.shape[0]):
        own = points[feature, node]
        if l1:
            for j in range(size):
                out[j] += abs(points[feature, first + np.uint64(j)] - own)
        else:
            for j in range(size):
                step = points[feature, first + np.uint64(j)] - own
                out[j] += step * step


@njit(cache=True, nogil=True)
def _count(
    rows: Floats, l1: bool, low: float, high: float, first: int, last: int
) -> tuple[int, int, Floats, int]:
    powers, between = np.empty(_TILE), [0.0]
    below_low = to_low = to_high = 0
    for start in range(0, last, _TILE):
        for row in range(max(first, start + 1), last):
            size = min(_TILE, row - start)
            _powers(rows, l1, row, start, size, powers)
            below = within = 0
            for j in range(size):
                below += powers[j] < low
                within += powers[j] <= high
            below_low, to_low, to_high = below_low + below, to_low + below, to_high + within
            if within > below:
                for j in range(size):
                    if (powers[j] >= low) & (powers[j] <= high):
                        if powers[j] == low:
                            to_low += 1
                        elif powers[j] < high:
                            between.append(powers[j])
    return below_low, to_low, np.array(between[1:]), to_high


@njit(cache=True, nogil=True)
def _violations(
    points: Floats,
    l1: bool,
    reach: float,
    slope: float,
    prediction: Floats,
    suspects: Ints,
) -> tuple[Ints, Floats]:
    shape = len(suspects), _KEPT_PER_NODE
    partners, limits, scores = np.full(shape, NONE), np.zeros(shape), np.zeros(shape)
    powers, flags = np.empty(_TILE), np.empty(_TILE, np.bool_)
    for start in range(0, points.shape[1], _TILE):
        others = prediction[start : start + _TILE]
        for at, node in enumerate(suspects):
            _powers(points, l1, node, start, len(others), powers)
            own, weakest = prediction[node], scores[at].argmin()
            # Only a pair that is steeper than the weakest one kept so far can take its place.
            steepness = (slope * (1 + scores[at, weakest])) ** (1 if l1 else 2)
            # This first test has no branch and no root, so it runs on whole vectors.
            flagged = 0
            for j in range(len(others)):
                gap = abs(others[j] - own)
                steep = (gap if l1 else gap * gap) > steepness * powers[j]
                flag = steep & (powers[j] <= reach)
                flags[j] = flag
                flagged += flag
            if not flagged:
                continue
            for j in range(len(others)):
                if not flags[j]:
                    continue
                limit = slope * (powers[j] if l1 else np.sqrt(powers[j]))
                over = excess(max(own, others[j]), min(own, others[j]), limit)
                # Close pairs imply the far ones, so the excess counts relative to the limit.
                score = over / (limit + 1e-6)
                if score > scores[at, weakest]:
                    partners[at, weakest], limits[at, weakest] = start + j, limit
                    scores[at, weakest] = score
                    weakest = scores[at].argmin()
    return partners, limits

"""The tree of tight constraints that both solvers pivot on.

Node `ground`, the last, has prediction 0. Every other node hangs from a parent, at a fixed
`offset` from the parent's prediction. Flow, the multiplier of a tight constraint, runs from the
higher prediction to the lower, and `up` and `down` say how much more an edge can carry each way.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

NONE = -1


class SpanningTree(NamedTuple):
    """Arrays over the nodes. An edge is stored with the node that hangs from it."""

    prediction: Floats
    offset: Floats
    up: Floats
    down: Floats
    parent: Ints
    first_child: Ints
    next_sibling: Ints
    previous_sibling: Ints
    #: Scratch space that `subtree` fills.
    order: Ints


def star(prediction: Floats) -> SpanningTree:
    """The tree in which every node hangs from the ground, at its own prediction."""
    ground = len(prediction)
    nodes = np.arange(ground + 1)
    return SpanningTree(
        prediction=np.append(prediction, 0.0),
        offset=np.append(prediction, 0.0),
        up=np.zeros(ground + 1),
        down=np.zeros(ground + 1),
        parent=np.where(nodes < ground, ground, NONE),
        first_child=np.where(nodes == ground, 0, NONE),
        next_sibling=np.where(nodes < ground - 1, nodes + 1, NONE),
        previous_sibling=np.where(nodes < ground, nodes - 1, NONE),
        order=np.empty(2 * ground + 1, np.int64),
    )


@njit(cache=True, inline="always")
def excess(high: float, low: float, limit: float) -> float:
    """How far `high − low` passes its limit, less rounding. Targets have a spread near 1."""
    return high - low - limit - 1e-11 * (1 + abs(high) + abs(low))


@njit(cache=True, inline="always")
def worst_pair(
    prediction: Floats, ends: Ints, limits: Floats, start: int, stop: int
) -> tuple[int, int, float]:
    """The higher node, lower node and limit of the most violated pair in a block, or NONE."""
    worst, high, low, limit = 0.0, NONE, NONE, 0.0
    for pair in range(start, stop):
        a, b = ends[pair, 0], ends[pair, 1]
        if abs(prediction[a] - prediction[b]) - limits[pair] > worst:
            if prediction[a] < prediction[b]:
                a, b = b, a
            over = excess(prediction[a], prediction[b], limits[pair])
            if over > worst:
                worst, high, low, limit = over, a, b, limits[pair]
    return high, low, limit


@njit(cache=True)
def rehang(
    spanning: SpanningTree, node: int, cut: int, parent: int, offset: float, up: float, down: float
) -> None:
    """Cut the edge above `cut`, and hang that subtree by its member `node` from `parent`.

    The edges on the path from `node` to `cut` turn round.
    """
    parents, first = spanning.parent, spanning.first_child
    after, before = spanning.next_sibling, spanning.previous_sibling
    while True:
        old = parents[node]
        if before[node] == NONE:
            first[old] = after[node]
        else:
            after[before[node]] = after[node]
        if after[node] != NONE:
            before[after[node]] = before[node]

        parents[node], before[node], after[node] = parent, NONE, first[parent]
        if first[parent] != NONE:
            before[first[parent]] = node
        first[parent] = node

        offset, spanning.offset[node] = -spanning.offset[node], offset
        up, down, spanning.up[node], spanning.down[node] = (
            spanning.down[node],
            spanning.up[node],
            up,
            down,
        )
        if node == cut:
            return
        parent, node = node, old


@njit(cache=True)
def subtree(spanning: SpanningTree, root: int, start: int) -> int:
    """List a subtree in `order` from `start` on, parents first, and return where the list ends."""
    order, first, after = spanning.order, spanning.first_child, spanning.next_sibling
    order[start] = root
    stop = start + 1
    while start < stop:
        child = first[order[start]]
        while child != NONE:
            order[stop] = child
            stop += 1
            child = after[child]
        start += 1
    return stop

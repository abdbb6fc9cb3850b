"""Least squared error under pairwise limits, by Goldfarb and Idnani's dual active-set method.

The tight constraints form trees, so the method needs no matrix. Drawing flow t out of a tree of
W rows lowers all its predictions by t / W, and a subtree of w rows sends up t·w / W of that flow.
"""

import numpy as np
from numba import njit

# Numba's cache sees edits to this file only, so a test keeps spanning_tree.py's hash here: 12a37e35
from racecourse.bounds.spanning_tree import (
    NONE,
    Floats,
    Ints,
    SpanningTree,
    rehang,
    star,
    subtree,
    worst_pair,
)

_BLOCK = 512


class ActiveSet:
    """The optimum so far for the targets `y`, where row i belongs to node `nodes[i]`."""

    def __init__(self, y: Floats, nodes: Ints) -> None:
        self._sizes = np.bincount(nodes).astype(np.float64)
        self.spanning = star(np.bincount(nodes, y) / self._sizes)

    def sweep(self, ends: Ints, limits: Floats) -> int:
        """Make the worst pair of each block tight. No violated pair at all means optimal."""
        return _sweep(self.spanning, self._sizes, ends, limits)


@njit(cache=True, nogil=True)
def _sweep(spanning: SpanningTree, sizes: Floats, ends: Ints, limits: Floats) -> int:
    below = np.empty(len(sizes))
    added = 0
    for start in range(0, len(limits), _BLOCK):
        stop = min(start + _BLOCK, len(limits))
        high, low, limit = worst_pair(spanning.prediction, ends, limits, start, stop)
        if high != NONE:
            _tighten(spanning, sizes, below, high, low, limit)
            added += 1
    return added


@njit(cache=True)
def _tighten(
    spanning: SpanningTree, sizes: Floats, below: Floats, high: int, low: int, limit: float
) -> None:
    """Push flow from `high` to `low` until they are `limit` apart, cutting edges that run dry."""
    _make_root(spanning, high)
    flow = _break_cycle(spanning, high, low)
    _make_root(spanning, low)
    while True:
        middle = subtree(spanning, high, 0)
        highs, lows = (
            spanning.order[:middle],
            spanning.order[middle : subtree(spanning, low, middle)],
        )
        high_room, high_cut = _room(spanning.parent, spanning.up, highs, sizes, below)
        low_room, low_cut = _room(spanning.parent, spanning.down, lows, sizes, below)
        gap = spanning.prediction[high] - spanning.prediction[low] - limit
        needed = gap / (1 / below[high] + 1 / below[low])
        push = max(0.0, min(needed, high_room, low_room))
        _lower(spanning, highs, below, push / below[high])
        _lower(spanning, lows, below, -push / below[low])
        flow += push
        if needed <= min(high_room, low_room):
            rehang(spanning, low, low, high, -limit, flow, np.inf)
            return
        _detach(spanning, high_cut if high_room < low_room else low_cut)


@njit(cache=True)
def _make_root(spanning: SpanningTree, node: int) -> None:
    ground, root = len(spanning.parent) - 1, node
    while spanning.parent[root] != ground:
        root = spanning.parent[root]
    rehang(spanning, node, root, ground, spanning.prediction[node], 0.0, 0.0)


@njit(cache=True)
def _detach(spanning: SpanningTree, node: int) -> None:
    rehang(spanning, node, node, len(spanning.parent) - 1, spanning.prediction[node], 0.0, 0.0)


@njit(cache=True)
def _break_cycle(spanning: SpanningTree, root: int, node: int) -> float:
    """If `node` is in the tree of `root`, move flow off the path between them until it parts."""
    ground = len(spanning.parent) - 1
    room, cut, step = np.inf, NONE, node
    while spanning.parent[step] != ground:
        if spanning.up[step] < room:
            room, cut = spanning.up[step], step
        step = spanning.parent[step]
    if step != root:
        return 0.0
    while node != root:
        spanning.up[node] -= room
        spanning.down[node] += room
        node = spanning.parent[node]
    _detach(spanning, cut)
    return room


@njit(cache=True)
def _room(
    parent: Ints, capacity: Floats, tree: Ints, sizes: Floats, below: Floats
) -> tuple[float, int]:
    """The flow that a tree's root can pass before an edge runs dry, and that edge.

    Leaves in `below` the number of rows in each node's subtree.
    """
    for node in tree:
        below[node] = sizes[node]
    shift, cut = np.inf, NONE
    for node in tree[:0:-1]:
        below[parent[node]] += below[node]
        if capacity[node] < shift * below[node]:
            shift, cut = capacity[node] / below[node], node
    return shift * below[tree[0]], cut


@njit(cache=True)
def _lower(spanning: SpanningTree, tree: Ints, below: Floats, shift: float) -> None:
    """Lower a tree's predictions by `shift`, and send the flow that this frees to its root."""
    prediction, parent, offset = spanning.prediction, spanning.parent, spanning.offset
    up, down = spanning.up, spanning.down
    offset[tree[0]] -= shift
    for node in tree:
        prediction[node] = prediction[parent[node]] + offset[node]
        up[node] -= shift * below[node]
        down[node] += shift * below[node]

"""Least squared error under pairwise limits, by Goldfarb and Idnani's dual active-set method.

The tight constraints form trees, so the method needs no matrix. Drawing flow t out of a tree of
W rows lowers all its predictions by t / W, and a subtree of w rows sends up t·w / W of that flow.
"""

import numpy as np
from numba import njit

# Numba's cache notices edits to this file only, so a test makes it name forest.py's hash: bf368beb
from racecourse.bounds.spanning_tree import (
    NONE,
    Floats,
    Forest,
    Ints,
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
        self.forest = star(np.bincount(nodes, y) / self._sizes)

    def sweep(self, ends: Ints, limits: Floats) -> int:
        """Make the worst pair of each block tight. No violated pair at all means optimal."""
        return _sweep(self.forest, self._sizes, ends, limits)


@njit(cache=True, nogil=True)
def _sweep(forest: Forest, sizes: Floats, ends: Ints, limits: Floats) -> int:
    below = np.empty(len(sizes))
    added = 0
    for start in range(0, len(limits), _BLOCK):
        stop = min(start + _BLOCK, len(limits))
        high, low, limit = worst_pair(forest.prediction, ends, limits, start, stop)
        if high != NONE:
            _tighten(forest, sizes, below, high, low, limit)
            added += 1
    return added


@njit(cache=True)
def _tighten(
    forest: Forest, sizes: Floats, below: Floats, high: int, low: int, limit: float
) -> None:
    """Push flow from `high` to `low` until they are `limit` apart, cutting edges that run dry."""
    _make_root(forest, high)
    flow = _break_cycle(forest, high, low)
    _make_root(forest, low)
    while True:
        middle = subtree(forest, high, 0)
        highs, lows = forest.order[:middle], forest.order[middle : subtree(forest, low, middle)]
        high_room, high_cut = _room(forest.parent, forest.up, highs, sizes, below)
        low_room, low_cut = _room(forest.parent, forest.down, lows, sizes, below)
        gap = forest.prediction[high] - forest.prediction[low] - limit
        needed = gap / (1 / below[high] + 1 / below[low])
        push = max(0.0, min(needed, high_room, low_room))
        _lower(forest, highs, below, push / below[high])
        _lower(forest, lows, below, -push / below[low])
        flow += push
        if needed <= min(high_room, low_room):
            rehang(forest, low, low, high, -limit, flow, np.inf)
            return
        _detach(forest, high_cut if high_room < low_room else low_cut)


@njit(cache=True)
def _make_root(forest: Forest, node: int) -> None:
    ground, root = len(forest.parent) - 1, node
    while forest.parent[root] != ground:
        root = forest.parent[root]
    rehang(forest, node, root, ground, forest.prediction[node], 0.0, 0.0)


@njit(cache=True)
def _detach(forest: Forest, node: int) -> None:
    rehang(forest, node, node, len(forest.parent) - 1, forest.prediction[node], 0.0, 0.0)


@njit(cache=True)
def _break_cycle(forest: Forest, root: int, node: int) -> float:
    """If `node` is in the tree of `root`, move flow off the path between them until it parts."""
    ground = len(forest.parent) - 1
    room, cut, step = np.inf, NONE, node
    while forest.parent[step] != ground:
        if forest.up[step] < room:
            room, cut = forest.up[step], step
        step = forest.parent[step]
    if step != root:
        return 0.0
    while node != root:
        forest.up[node] -= room
        forest.down[node] += room
        node = forest.parent[node]
    _detach(forest, cut)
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
def _lower(forest: Forest, tree: Ints, below: Floats, shift: float) -> None:
    """Lower a tree's predictions by `shift`, and send the flow that this frees to its root."""
    prediction, parent, offset = forest.prediction, forest.parent, forest.offset
    up, down = forest.up, forest.down
    offset[tree[0]] -= shift
    for node in tree:
        prediction[node] = prediction[parent[node]] + offset[node]
        up[node] -= shift * below[node]
        down[node] += shift * below[node]

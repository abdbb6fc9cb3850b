"""Least absolute error under pairwise limits, by the network simplex method.

The dual of min Σ|Pᵢ − Yᵢ| subject to |Pᵢ − Pⱼ| ≤ cᵢⱼ is a min-cost circulation. Each row has an arc
from the ground that carries sign(Yᵢ − Pᵢ), between −1 and 1, and each pair has free arcs of cost
cᵢⱼ. The predictions are the node potentials. Adding pairs keeps a basis feasible, so each round of
new pairs goes on from the last optimum, which a library's solver cannot do.
"""

import numpy as np
from numba import njit

# Numba's cache sees edits to this file only, so a test keeps spanning_tree.py's hash here: 12a37e35
from racecourse.bounds.spanning_tree import (
    NONE,
    Floats,
    Ints,
    SpanningTree,
    excess,
    rehang,
    star,
    subtree,
    worst_pair,
)

_BLOCK = 64


class Circulation:
    """The optimum so far for the targets `y`, where row i belongs to node `nodes[i]`."""

    def __init__(self, y: Floats, nodes: Ints) -> None:
        # Each node starts at the upper median of its rows. That basis is strongly feasible (every
        # node can send flow to the ground), which keeps degenerate pivots from cycling.
        sizes = np.bincount(nodes)
        by_node = np.lexsort((y, nodes))
        middles = np.cumsum(sizes) - sizes + sizes // 2
        self._y, self._nodes = y, nodes
        self._anchors = by_node[middles]
        self._signs = np.empty(len(y))
        self._signs[by_node] = np.sign(np.arange(len(y)) - np.repeat(middles, sizes))
        self._depths = np.append(np.ones(len(sizes), np.int64), 0)
        self.spanning = star(y[self._anchors])
        self.spanning.up[:-1] = 2 - sizes % 2
        self.spanning.down[:-1] = sizes % 2

    def sweep(self, ends: Ints, limits: Floats) -> int:
        """Pivot once through the pairs and the rows. No pivot at all means optimal."""
        basis = self.spanning, self._depths, self._anchors, self._signs
        return _sweep(*basis, self._y, self._nodes, ends, limits)


@njit(cache=True, nogil=True)
def _sweep(
    spanning: SpanningTree,
    depths: Ints,
    anchors: Ints,
    signs: Floats,
    y: Floats,
    nodes: Ints,
    ends: Ints,
    limits: Floats,
) -> int:
    prediction, ground = spanning.prediction, len(anchors)
    blocks = len(limits) // _BLOCK + 1
    pivots = 0
    for block in range(blocks):
        stop = min((block + 1) * _BLOCK, len(limits))
        high, low, limit = worst_pair(prediction, ends, limits, block * _BLOCK, stop)
        if high != NONE:
            _pivot(spanning, depths, anchors, signs, high, low, limit, NONE)
            pivots += 1
        # A row's arc enters when its prediction has crossed to the other side of its target.
        for row in range(block * len(y) // blocks, (block + 1) * len(y) // blocks):
            node = nodes[row]
            if signs[row] > 0 and excess(prediction[node], y[row], 0.0) > 0:
                _pivot(spanning, depths, anchors, signs, node, ground, y[row], row)
                pivots += 1
            elif signs[row] < 0 and excess(y[row], prediction[node], 0.0) > 0:
                _pivot(spanning, depths, anchors, signs, ground, node, -y[row], row)
                pivots += 1
    return pivots


@njit(cache=True)
def _pivot(
    spanning: SpanningTree,
    depths: Ints,
    anchors: Ints,
    signs: Floats,
    tail: int,
    head: int,
    gap: float,
    row: int,
) -> None:
    """Push flow along tail → head and back through the tree, and swap in that arc.

    Once in the tree it holds P[tail] − P[head] = `gap`. It is a pair's arc, or that of `row`.
    `anchors` has the row of each node that hangs from the ground, and such a row's sign is 0.
    """
    parent, up, down, ground = spanning.parent, spanning.up, spanning.down, len(anchors)
    capacity = np.inf if row == NONE else 2.0

    # Of the arcs that block, the last on the cycle from its apex leaves.
    fall, rise, fall_cut, rise_cut = capacity, np.inf, NONE, NONE
    a, b = tail, head
    while a != b:
        if depths[a] >= depths[b]:
            if down[a] < fall:
                fall, fall_cut = down[a], a
            a = parent[a]
        else:
            if up[b] <= rise:
                rise, rise_cut = up[b], b
            b = parent[b]
    push = min(fall, rise)

    if push > 0:
        for node, upward in ((tail, -push), (head, push)):
            while node != a:
                up[node] -= upward
                down[node] += upward
                node = parent[node]

    cut = rise_cut if rise <= fall else fall_cut
    if cut == NONE:
        signs[row] = -signs[row]
        return
    if parent[cut] == ground:
        signs[anchors[cut]] = up[cut] - 1
    if rise <= fall:
        moved = head
        rehang(spanning, head, cut, tail, -gap, push, capacity - push)
    else:
        moved = tail
        rehang(spanning, tail, cut, head, gap, capacity - push, push)
    if row != NONE:
        anchors[moved], signs[row] = row, 0.0

    for node in spanning.order[: subtree(spanning, moved, 0)]:
        spanning.prediction[node] = spanning.prediction[parent[node]] + spanning.offset[node]
        depths[node] = depths[parent[node]] + 1

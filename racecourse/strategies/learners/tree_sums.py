"""LightGBM's trees, summed over many rows several times as fast as the library does it.

The library takes one row down one tree at a time, and mostly waits on branches that it cannot
foresee. Here each split moves a whole block of rows at once, with no branch, which fills the vector
registers. A tree's splits are listed parents first, so one pass takes every row to its leaf.
"""

import re
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from racecourse.metrics.metric import Floats

Ints = NDArray[np.int64]

#: A block of this many rows stays in the fastest cache.
_BLOCK = 256
#: The bits of a split's `decision_type`.
_IS_CATEGORICAL, _GAPS_GO_LEFT, _SAW_GAPS = 1, 2, 8


class Trees(NamedTuple):
    """All splits of all trees in a row, and likewise all leaves."""

    #: Where each tree's splits start, and where the last ends. It has one leaf more than splits.
    starts: Ints
    features: Ints
    thresholds: Floats
    gaps_go_left: NDArray[np.bool_]
    #: A split's number in its tree, or the bitwise complement of a leaf's.
    lefts: Ints
    rights: Ints
    #: For a split of categories, its words in `bits`, in which those that go left are set.
    first_words: Ints
    word_counts: Ints
    bits: Ints
    leaves: Floats

    @classmethod
    def parse(cls, text: str) -> Trees:
        """Read `Booster.model_to_string`, for plain trees in which 0 is no gap."""

        def numbers(key: str) -> Floats:
            return np.array(" ".join(re.findall(f"\n{key}=(.*)", text)).split(), np.float64)

        def whole(key: str) -> Ints:
            return numbers(key).astype(np.int64)

        kinds, thresholds = whole("decision_type"), numbers("threshold")
        edges = [np.array(line.split(), int) for line in re.findall("\ncat_boundaries=(.*)", text)]
        words = np.zeros(len(kinds), np.int64)
        words[kinds & _IS_CATEGORICAL > 0] = np.concatenate([[], *map(np.diff, edges)])
        return cls(
            np.cumulative_sum(whole("num_leaves") - 1, include_initial=True),
            whole("split_feature"),
            thresholds,
            # A split that saw no gap takes one for 0.
            np.where(kinds & _SAW_GAPS, kinds & _GAPS_GO_LEFT > 0, thresholds >= 0),
            whole("left_child"),
            whole("right_child"),
            np.cumsum(words) - words,
            words,
            whole("cat_threshold"),
            numbers("leaf_value"),
        )

    def sums(self, matrix: Floats, outputs: int) -> Floats:
        """With shape (rows, outputs). The trees take turns at the outputs."""
        return np.asarray(_sums(np.ascontiguousarray(matrix.T, np.float64), outputs, *self).T)


@njit(cache=True, inline="always")
def _is_set(bits: Ints, word: int, words: int, value: float) -> bool:
    """A gap, and a code past the last word, are not."""
    if not 0 <= value < 32 * words:
        return False
    code = int(value)
    return bool(bits[word + (code >> 5)] >> (code & 31) & 1)


@njit(cache=True, nogil=True)
def _sums(
    columns: Floats,
    outputs: int,
    starts: Ints,
    features: Ints,
    thresholds: Floats,
    gaps_go_left: NDArray[np.bool_],
    lefts: Ints,
    rights: Ints,
    first_words: Ints,
    word_counts: Ints,
    bits: Ints,
    leaves: Floats,
) -> Floats:
    totals = np.zeros((outputs, columns.shape[1]))
    for first in range(0, columns.shape[1], _BLOCK):
        block = columns[:, first : first + _BLOCK].copy()
        rows = block.shape[1]
        at = np.empty(rows, np.int64)
        for tree in range(len(starts) - 1):
            start, stop = starts[tree], starts[tree + 1]
            at.fill(0 if stop > start else -1)  # a tree with no split is its first leaf
            for split in range(start, stop):
                here, left, right = split - start, lefts[split], rights[split]
                values, threshold = block[features[split]], thresholds[split]
                word, words = first_words[split], word_counts[split]
                if words:
                    for row in range(rows):
                        if at[row] == here:
                            at[row] = left if _is_set(bits, word, words, values[row]) else right
                elif gaps_go_left[split]:
                    for row in range(rows):
                        child = right if values[row] > threshold else left
                        at[row] ^= (child ^ here) & -np.int64(at[row] == here)
                else:
                    for row in range(rows):
                        child = left if values[row] <= threshold else right
                        at[row] ^= (child ^ here) & -np.int64(at[row] == here)
            total, own = totals[tree % outputs, first : first + rows], leaves[start + tree :]
            for row in range(rows):
                total[row] += own[np.uint64(~at[row])]
    return totals

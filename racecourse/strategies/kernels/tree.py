"""CART on binary cues."""

import numpy as np
from numba import njit

from racecourse.strategies.kernels import Floats


@njit(cache=True, nogil=True, error_model="numpy")
def grow(profiles: Floats, counts: Floats, sums: Floats, tie: Floats, min_split: int) -> Floats:
    """Grow each trial's tree, carrying every profile down to its leaf.

    With n cases of mean m in a node, of which n₁ with sum s₁ have a cue, splitting on it lowers
    the squared error by n·(s₁ − n₁·m)² / (n₁·(n − n₁)). So a node needs only n₁ and s₁ per cue,
    and the larger child's are the parent's less the smaller child's. Ties go by column order.
    """
    size, cues = profiles.shape
    predictions = np.empty(counts.shape)
    members = np.empty(size, np.uint64)
    spare = np.empty(size, np.uint64)
    count, total = np.empty(size), np.empty(size)
    # A stack of nodes, the smaller child on top. Columns past the cues are for all of a node's
    # cases, and round the width up to whole vector registers.
    spans = np.empty((64, 2), np.int64)
    width = (cues + 8) // 8 * 8
    n1, s1, gains = np.empty((64, width)), np.empty((64, width)), np.empty(width)
    table = np.ones((size, width))
    for p in range(size):
        for j in range(cues):
            table[p, j] = profiles[p, j]

    for t in range(counts.shape[1]):
        for p in range(size):
            members[p], count[p], total[p] = p, counts[p, t], sums[p, t]
        top, fresh = 0, True
        spans[0, 0], spans[0, 1] = 0, size
        while top >= 0:
            start, stop = spans[top, 0], spans[top, 1]
            if fresh:
                for j in range(width):
                    n1[top, j] = s1[top, j] = 0.0
                for i in range(start, stop):
                    member = members[np.uint64(i)]
                    cases, criterion = count[member], total[member]
                    if cases > 0:
                        for j in range(width):
                            n1[top, j] += table[member, j] * cases
                            s1[top, j] += table[member, j] * criterion
                if top > 0:
                    for j in range(width):
                        n1[top - 1, j] -= n1[top, j]
                        s1[top - 1, j] -= s1[top, j]

            n = n1[top, cues]
            mean = s1[top, cues] / n
            cue, best = -1, -1.0
            if n >= min_split and stop - start > 1:
                for j in range(width):
                    pairs = n1[top, j] * (n - n1[top, j])
                    gain = (s1[top, j] - n1[top, j] * mean) ** 2 / pairs
                    gains[j] = gain if pairs > 0 else -1.0
                for j in range(cues):
                    best = max(best, gains[j])
                if best >= 0:
                    best, cue = max(0.0, best * (1 - 1e-9) - tie[t] ** 2), 0
                    while gains[cue] < best or gains[cue] < 0:
                        cue += 1
            if cue < 0:
                for i in range(start, stop):
                    predictions[members[np.uint64(i)], t] = mean
                top, fresh = top - 1, False
                continue

            smaller = 1.0 if 2 * n1[top, cue] < n else 0.0
            middle, moved = start, 0
            for i in range(start, stop):
                member = members[np.uint64(i)]
                members[np.uint64(middle)] = spare[np.uint64(moved)] = member
                leaves = table[member, np.uint64(cue)] == smaller
                middle, moved = middle + 1 - leaves, moved + leaves
            for i in range(moved):
                members[np.uint64(middle + i)] = spare[i]
            spans[top, 1], spans[top + 1, 0], spans[top + 1, 1] = middle, middle, stop
            top, fresh = top + 1, True
    return predictions

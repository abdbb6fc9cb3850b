"""Fit a built-in strategy in all of a block's trials at once. This imports no scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from time import perf_counter
from typing import Self

import numpy as np

from racecourse.data.encoding import Arrays, Encoding, level_limit
from racecourse.strategies.kernels import TIE, Floats, Ints
from racecourse.strategies.kernels.exits import Cues, fit_exits, look_up, round_numbers
from racecourse.strategies.kernels.gram import fit_ols, predict_ols
from racecourse.strategies.kernels.neighbours import kernel_means, weighted_sums, weights
from racecourse.strategies.kernels.profiles import distinct, profile_means
from racecourse.strategies.kernels.tree import grow
from racecourse.trials.block import Answers, Block
from racecourse.trials.sums import tallies

#: Trials side by side. A power of two would put a trial's column in few of the cache's sets.
MOST_TRIALS_PER_BLOCK = 200


@dataclass(frozen=True, eq=False)
class Profiles:
    """A dataset's cues as the kernels take them. With raw features, each row is a profile."""

    values: Floats
    index: Ints
    #: The dummies of each text column that has more than two levels.
    texts: tuple[slice, ...] = ()

    @classmethod
    def of_binary(cls, cues: Floats) -> Self:
        return cls(*distinct(cues))

    @classmethod
    def of_raw(cls, arrays: Arrays) -> Self | None:
        """Encode once for all trials, or give None if trials would keep different levels.

        This leaks nothing: the dummy of a level that a trial's training rows lack is constant in
        them, and so is skipped.
        """
        limit = level_limit(len(arrays.numbers), len(arrays.texts))
        if any(np.count_nonzero(np.bincount(text.codes)) > limit for text in arrays.texts):
            return None
        encoding = Encoding.learn(arrays, impute=False)
        ends = np.cumsum([len(encoding.kept), *(text.width for text in encoding.texts)])
        texts = tuple(slice(a, b) for a, b in pairwise(ends) if b - a > 2)
        return cls(encoding.apply(arrays), np.arange(len(arrays.numbers)), texts)

    @cached_property
    def closeness(self) -> Floats:
        return weights(self.values, self.values)


def trials_per_block(rows: int) -> int:
    """How many trials fit in a block of 2²¹ cells."""
    fit = max(1, 2**21 // rows)
    return min(MOST_TRIALS_PER_BLOCK, fit if fit < 8 else fit - fit % 8)


def answer_constant(kernel: str, block: Block) -> Answers:
    """`mean` and `median` are the null models, which the block has fitted already."""
    zeros = np.zeros(len(block.trials))
    values = block.means[:1] if kernel == "mean" else zeros[None]
    return Answers(values, np.zeros(len(block.y), np.int64), block.median, zeros + block.seconds)


def answer(kernel: str, profiles: Profiles, block: Block) -> Answers:
    """Fit and predict. The time is what this strategy alone would take, with its code loaded."""
    _load(kernel)
    return _answer(kernel, profiles, block)


def _answer(kernel: str, profiles: Profiles, block: Block) -> Answers:
    seconds = 0.0
    for step in (_tally, _cues) if kernel in _HEURISTICS else (_tally,):
        if step not in block.shared:
            start = perf_counter()
            block.shared[step] = step(profiles, block), perf_counter() - start
        seconds += block.shared[step][1]
    start = perf_counter()
    values = _KERNELS[kernel](profiles, block, *block.shared[_tally][0])
    each = (seconds + perf_counter() - start) / len(block.trials) + block.seconds
    return Answers(values, profiles.index, block.median, np.full(len(block.trials), each))


@cache
def _load(kernel: str) -> None:
    """Run a kernel on two rows, so that loading or compiling it is no part of a fit's time."""
    block = Block(np.arange(2.0), np.arange(2), range(1), np.ones((2, 1), np.uint8))
    _answer(kernel, Profiles.of_binary(np.eye(2)), block)


def _tally(profiles: Profiles, block: Block) -> tuple[Floats, Floats]:
    return tallies(block.y, block.median, profiles.index, len(profiles.values), block.roles)


def _cues(profiles: Profiles, block: Block) -> Cues:
    cues = Cues.learn(profiles.values, *block.shared[_tally][0])
    for dummies in profiles.texts:
        # Where training has two of the levels, its own encoding would drop the first.
        seen = cues.counts[dummies] > 0
        pairs = np.flatnonzero(seen.sum(axis=0) == 2)
        cues.counts[dummies][seen[:, pairs].argmax(axis=0), pairs] = 0
    return cues


def _heuristic(
    profiles: Profiles, block: Block, counts: Floats, sums: Floats, *, zigzag: bool, rounded: bool
) -> Floats:
    cues = block.shared[_cues][0]
    exits, taken = fit_exits(profiles.values, counts, sums, cues, block.sd, zigzag=zigzag)
    answers = exits.answers
    if rounded:
        answers = round_numbers(answers + block.median) - block.median
    return look_up(answers, taken)


def _grnn(profiles: Profiles, block: Block, counts: Floats, sums: Floats) -> Floats:
    """Weights depend on the profiles alone, so all trials' sums and counts share one product."""
    cues, (size, width) = profiles.values, counts.shape
    if cues.shape[1] > 800:
        # A profile can be so far from all of a trial's training cases that shared weights vanish.
        trials = zip(counts.T, sums.T, strict=True)
        return np.column_stack(
            [kernel_means(cues, cues[n > 0], n[n > 0], s[n > 0]) for n, s in trials]
        )
    # BLAS orders its additions by the shape, so every block gets the shape of a full one.
    stacked = np.zeros((size, 2, trials_per_block(len(block.y))))
    stacked[:, 0, :width], stacked[:, 1, :width] = sums, counts
    values = stacked.reshape(size, -1)
    totals = profiles.closeness @ values if size <= 2048 else weighted_sums(cues, cues, values)
    totals = totals.reshape(stacked.shape)
    return totals[:, 0, :width] / totals[:, 1, :width]


def _cart(profiles: Profiles, block: Block, counts: Floats, sums: Floats) -> Floats:
    return grow(profiles.values, counts, sums, TIE * block.sd, 5)


def _ols(profiles: Profiles, block: Block, counts: Floats, sums: Floats) -> Floats:
    return predict_ols(profiles.values, fit_ols(profiles.values, counts, sums))


def _estimation_tree(profiles: Profiles, block: Block, counts: Floats, sums: Floats) -> Floats:
    return profile_means(counts, sums, block.means[0])


_Kernel = Callable[[Profiles, Block, Floats, Floats], Floats]
_HEURISTICS: dict[str, _Kernel] = {
    "qest": partial(_heuristic, zigzag=False, rounded=False),
    "quickest": partial(_heuristic, zigzag=False, rounded=True),
    "zig-qest": partial(_heuristic, zigzag=True, rounded=False),
}
_KERNELS: dict[str, _Kernel] = {
    **_HEURISTICS,
    "grnn": _grnn,
    "cart": _cart,
    "ols": _ols,
    "estimation-tree": _estimation_tree,
}

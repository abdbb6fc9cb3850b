"""The fast path: compiled kernels that fit and score a block of trials in one pass.

It gives the MSE, MAE and R² of a numeric target with no weights. Any other metric is worked out
from `attempts`.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.metrics.metric import Floats, Predictions
from racecourse.trials import compiled
from racecourse.trials.block import Answers, Block
from racecourse.trials.trial import Attempt, Trial

_CONSTANTS = ("mean", "median")


class FusedTrials:
    """A batch's trials in blocks, which are kept for the next kernel up to `kept_bytes`."""

    def __init__(
        self,
        dataset: Dataset,
        split: Split,
        seed: int,
        numbers: range,
        kept_bytes: int,
    ) -> None:
        self._dataset, self._split, self._seed, self._numbers = dataset, split, seed, numbers
        self._kept_bytes = kept_bytes
        self._y = np.require(dataset.y, np.float64, ["C", "W"])
        self._ascending = np.argsort(self._y)
        self._cohorts = ["full"] if split.kind == "full" else ["train", "test"]
        self._kept: list[Block] = []
        self._common: dict[str, Any] = {}

    def has(self, kernel: str) -> bool:
        return kernel in _CONSTANTS or self._profiles is not None

    def scores(self, kernel: str) -> pa.Table:
        size = len(self._numbers)
        errors, seconds = np.empty((2, 2, size)), np.empty(size)
        nulls, start = None if self._common else np.empty((4, 2, size)), 0
        for block, answers in self._answers(kernel):
            here = slice(start, start + len(block.trials))
            errors[:, :, here] = block.errors(answers.values, answers.index, answers.centre)
            seconds[here] = answers.seconds
            if nulls is not None:
                nulls[:, :, here] = block.sizes, block.null_mse, block.null_mae, block.variance
            start = here.stop
        if nulls is not None:
            sizes, null_mse, null_mae, self._variance = map(self._long, nulls)
            self._common = self._labels(sizes) | {"null_mse": null_mse, "null_mae": null_mae}
        mse, mae = map(self._long, errors)
        r2 = pa.array(1 - mse / self._variance, mask=np.isnan(self._variance))
        seconds = seconds.repeat(len(self._cohorts))
        return pa.table(self._common | {"mse": mse, "mae": mae, "r2": r2, "seconds": seconds})

    def attempts(self, kernel: str, trials: Iterator[Trial]) -> Iterator[Attempt]:
        for block, answers in self._answers(kernel):
            for at in range(len(block.trials)):
                trial = next(trials)
                values = answers.values[answers.index[trial.rows], at] + answers.centre[at]
                yield Attempt(trial, Predictions(values), float(answers.seconds[at]))

    @cached_property
    def _profiles(self) -> compiled.Profiles | None:
        dataset = self._dataset
        if dataset.features == "binary" and dataset.X.shape[1]:
            return compiled.Profiles.of_binary(dataset.X.to_numpy())
        return compiled.Profiles.of_raw(dataset.arrays)

    def _answers(self, kernel: str) -> Iterator[tuple[Block, Answers]]:
        for block in self._blocks():
            if kernel in _CONSTANTS:
                yield block, compiled.answer_constant(kernel, block)
            else:
                assert self._profiles is not None
                yield block, compiled.answer(kernel, self._profiles, block)

    def _blocks(self) -> Iterator[Block]:
        width = compiled.trials_per_block(len(self._y))
        # Per trial: a role, a count and a sum for each row, and a threshold for each column.
        each = 17 * len(self._y) + 200 * self._dataset.X.shape[1] + 2000
        for number, start in enumerate(range(0, len(self._numbers), width)):
            if number < len(self._kept):
                yield self._kept[number]
                continue
            trials = self._numbers[start : start + width]
            roles = self._split.roles(self._dataset, self._seed, trials)
            block = Block(self._y, self._ascending, trials, roles)
            if (start + len(trials)) * each <= self._kept_bytes:
                self._kept.append(block)
            yield block

    def _long(self, values: Floats) -> Floats:
        """From (cohorts, trials) to a value for each row of the scores."""
        return values[: len(self._cohorts)].T.ravel()

    def _labels(self, sizes: Floats) -> dict[str, Any]:
        cohorts, trials = len(self._cohorts), self._numbers
        return {
            "trial": pa.array(np.arange(trials.start, trials.stop, trials.step).repeat(cohorts)),
            "cohort": pa.array(self._cohorts).take(np.tile(np.arange(cohorts), len(trials))),
            "status": pa.repeat("ok", len(sizes)),
            "n": pa.array(sizes.astype(np.int64)),
            "message": pa.nulls(len(sizes), pa.string()),
        }

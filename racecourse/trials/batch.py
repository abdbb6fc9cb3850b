"""Score strategies on a range of trials of one dataset and split."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from racecourse.data.dataset import Dataset
from racecourse.data.encoding import Arrays
from racecourse.data.splits import TEST, TRAIN, Split
from racecourse.errors import InputError
from racecourse.strategies.kernels import Floats
from racecourse.strategies.strategy import Strategy
from racecourse.trials import compiled, estimators
from racecourse.trials.block import Answers, Block

SCORES = pa.schema(
    [
        ("trial", pa.int64()),
        ("cohort", pa.string()),
        ("status", pa.string()),
        ("n", pa.int64()),
        *((name, pa.float64()) for name in ("mse", "mae", "r2", "null_mse", "null_mae", "seconds")),
        ("message", pa.string()),
    ]
)
PREDICTIONS = pa.schema(
    {"trial": pa.int64(), "row_id": pa.int64(), "actual": pa.float64(), "predicted": pa.float64()}
)
#: Blocks are kept for the next strategy up to about this many bytes, and made again past it.
_KEPT_BYTES = 2**27


@dataclass(frozen=True)
class Outcome:
    #: A row for each trial and cohort. A fit that is `ok` has its first warning as its message.
    scores: pa.Table
    #: The test rows, or all under `full`, of each trial that is `ok`, in the dataset's order.
    predictions: pa.Table | None = None


class Batch:
    """Trials whose rows, null errors and encodings all strategies share.

    `checkpoint` is called before each fit or compiled block, and stops the work by raising.
    """

    def __init__(
        self,
        dataset: Dataset,
        split: Split,
        seed: int,
        trials: range,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> None:
        split.check(dataset)
        self._checkpoint = checkpoint
        self.dataset, self.split, self.seed, self.trials = dataset, split, seed, trials
        self._y = np.require(dataset.y, np.float64, ["C", "W"])
        self._ascending = np.argsort(self._y)
        self._cohorts = ["full"] if split.kind == "full" else ["train", "test"]
        self._kept: list[Block] = []
        self._common: dict[str, Any] = {}

    def score(self, strategy: Strategy, keep_predictions: bool = False) -> Outcome:
        """Fit and score an unbudgeted strategy in every trial."""
        if reason := strategy.skip_reason(self.dataset):
            raise InputError(reason)
        fits = ((block, self._answer(strategy, block)) for block in self._blocks())
        return self._outcome(fits, keep_predictions)

    def score_predictions(
        self, train_pred: ArrayLike, test_pred: ArrayLike | None, seconds: float
    ) -> Outcome:
        """Score this batch's one trial, fitted elsewhere on the rows that `Split.rows` gives."""
        block, answers = self._single(seconds)
        try:
            for rows, predicted in zip(block.rows(0), (train_pred, test_pred), strict=True):
                if len(rows):
                    answers.values[rows, 0] = estimators.checked(predicted, len(rows))
        except (ValueError, TypeError) as error:
            answers.failures[0] = estimators.explain(error)
        return self._outcome([(block, answers)], keep_predictions=True)

    def failure(self, status: str, message: str, seconds: float) -> Outcome:
        """Record that this batch's one trial ended as `timeout`, `memory` or `error`."""
        block, answers = self._single(seconds)
        answers.failures[0] = message
        return self._outcome([(block, answers)], keep_predictions=False, failed_as=status)

    def _single(self, seconds: float) -> tuple[Block, Answers]:
        if len(self.trials) != 1:
            raise ValueError(f"Expected a batch of one trial, not {len(self.trials)}.")
        size = len(self._y)
        answers = Answers(np.zeros((size, 1)), np.arange(size), np.zeros(1), np.full(1, seconds))
        return next(self._blocks()), answers

    @cached_property
    def _arrays(self) -> Arrays:
        return Arrays.of(self.dataset.X)

    @cached_property
    def _profiles(self) -> compiled.Profiles | None:
        if self.dataset.features == "binary" and self.dataset.X.shape[1]:
            return compiled.Profiles.of_binary(self.dataset.X.to_numpy())
        return compiled.Profiles.of_raw(self._arrays)

    def _answer(self, strategy: Strategy, block: Block) -> Answers:
        self._checkpoint()
        kernel = strategy.kernel(self.dataset)
        if kernel in ("mean", "median"):
            return compiled.answer_constant(kernel, block)
        if kernel and self._profiles:
            return compiled.answer(kernel, self._profiles, block)
        return estimators.answer(
            strategy, self.dataset, self._arrays, self.seed, block, self._checkpoint
        )

    def _blocks(self) -> Iterator[Block]:
        n_trials = compiled.trials_per_block(len(self._y))
        # Per trial: a role, a count and a sum for each row, and an encoding of each column.
        each = 17 * len(self._y) + 200 * self.dataset.X.shape[1] + 2000
        for number, start in enumerate(range(0, len(self.trials), n_trials)):
            if number < len(self._kept):
                yield self._kept[number]
                continue
            trials = self.trials[start : start + n_trials]
            roles = self.split.roles(self.dataset, self.seed, trials)
            block = Block(self._y, self._ascending, trials, roles)
            if (start + len(trials)) * each <= _KEPT_BYTES:
                self._kept.append(block)
            yield block

    def _outcome(
        self,
        fits: Iterable[tuple[Block, Answers]],
        keep_predictions: bool,
        failed_as: str = "error",
    ) -> Outcome:
        cohorts, size = len(self._cohorts), len(self.trials)
        errors, seconds = np.empty((2, 2, size)), np.empty(size)
        nulls = None if self._common else np.empty((4, 2, size))
        messages: dict[int, str] = {}
        predictions, start = [], 0
        for block, answers in fits:
            here = slice(start, start + len(block.trials))
            scored = block.errors(answers.values, answers.index, answers.centre)
            failures = answers.failures
            if not np.isfinite(scored).all():
                overflowed = np.flatnonzero(~np.isfinite(scored).all(axis=(0, 1))).tolist()
                failures = (
                    dict.fromkeys(overflowed, "The errors are too large to square.") | failures
                )
            for at, message in (answers.warnings | failures).items():
                messages[start + at] = message
            if failures:
                scored[:, :, list(failures)] = np.nan
            errors[:, :, here], seconds[here] = scored, answers.seconds
            if nulls is not None:
                nulls[:, :, here] = block.sizes, block.null_mse, block.null_mae, block.variance
            if keep_predictions:
                predictions.append(self._predictions(block, answers, failures))
            start = here.stop

        if nulls is not None:
            self._common = self._common_columns(*(self._long(values) for values in nulls))
        mse, mae = self._long(errors[0]), self._long(errors[1])
        columns = {
            **self._common,
            "mse": _nullable(mse),
            "mae": _nullable(mae),
            "r2": _nullable(1 - mse / self._common["variance"]),
            "seconds": pa.array(seconds.repeat(cohorts)),
        }
        if messages:
            columns["status"] = pa.array(np.where(np.isnan(mse), failed_as, "ok"), pa.string())
            texts = [messages.get(row // cohorts) for row in range(len(mse))]
            columns["message"] = pa.array(map(_printable, texts), pa.string())
        scores = pa.Table.from_arrays([columns[name] for name in _SCORE_NAMES], schema=SCORES)
        return Outcome(scores, pa.concat_tables(predictions) if predictions else None)

    def _long(self, values: Floats) -> Floats:
        """From (cohorts, trials) to a value for each row of the scores."""
        return values[: len(self._cohorts)].T.ravel()

    def _common_columns(
        self, sizes: Floats, null_mse: Floats, null_mae: Floats, variance: Floats
    ) -> dict[str, Any]:
        cohorts, trials = len(self._cohorts), self.trials
        return {
            "trial": pa.array(np.arange(trials.start, trials.stop, trials.step).repeat(cohorts)),
            "cohort": pa.array(self._cohorts).take(np.tile(np.arange(cohorts), len(trials))),
            "status": pa.repeat("ok", len(sizes)),
            "n": pa.array(sizes.astype(np.int64)),
            "null_mse": pa.array(null_mse),
            "null_mae": pa.array(null_mae),
            "message": pa.nulls(len(sizes), pa.string()),
            "variance": variance,
        }

    def _predictions(self, block: Block, answers: Answers, failed: Iterable[int]) -> pa.Table:
        role = TRAIN if self.split.kind == "full" else TEST
        wanted = (block.roles == role).T
        wanted[list(failed)] = False
        n_trials, rows = np.nonzero(wanted)
        predicted = answers.values[answers.index[rows], n_trials] + answers.centre[n_trials]
        columns = [np.asarray(block.trials)[n_trials], self.dataset.row_ids[rows], self._y[rows]]
        return pa.table([*columns, predicted], schema=PREDICTIONS)


_SCORE_NAMES = SCORES.names


def _nullable(values: Floats) -> pa.Array:
    missing = np.isnan(values)
    return pa.array(values, mask=missing if missing.any() else None)


def _printable(message: str | None) -> str | None:
    """An exception can quote a file name with bytes that UTF-8, and so Arrow, cannot hold."""
    return message and message.encode(errors="replace").decode()

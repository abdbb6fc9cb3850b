"""Fit any regressor, one trial at a time. Whatever it does wrong fails that trial alone."""

import threading
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from racecourse.data.dataset import Dataset
from racecourse.data.encoding import Arrays, Encoding
from racecourse.strategies.kernels import Floats, Ints
from racecourse.strategies.strategy import Strategy, seed_globals, seeded
from racecourse.trials.block import Answers, Block

_LONGEST_MESSAGE = 1000
#: They belong to the process, and a plain Dask worker may have several threads.
_GLOBAL_GENERATORS = threading.Lock()


class PredictionError(ValueError):
    """A model's predictions cannot be scored."""


def answer(
    strategy: Strategy,
    dataset: Dataset,
    arrays: Arrays,
    seed: int,
    block: Block,
    checkpoint: Callable[[], None],
) -> Answers:
    size, n_trials = block.roles.shape
    answers = Answers(
        np.zeros((size, n_trials)), np.arange(size), np.zeros(n_trials), np.zeros(n_trials)
    )
    inputs, prototype = strategy.inputs_for(dataset), None
    _load(strategy.builtin)
    turn = nullcontext() if strategy.pickled is None else _GLOBAL_GENERATORS
    with turn, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for at, trial in enumerate(block.trials):
            checkpoint()
            train, test = block.rows(at)
            rows, start = np.concatenate([train, test]), perf_counter()
            try:
                if prototype is None:
                    prototype = strategy.prototype(dataset)
                if inputs == "raw":
                    select: Callable[[Ints], Any] = partial(_frame, strategy, dataset)
                else:
                    select = partial(_encoding(arrays, block, at, train, inputs).apply, arrays)
                model = seeded(prototype, seed, trial)
                if strategy.pickled is not None:
                    seed_globals(seed, trial)
                warned.clear()
                start = perf_counter()
                # Each call gets new arrays, so a model that alters its input harms nothing.
                model.fit(select(train), block.y[train])
                answers.values[rows, at] = checked(model.predict(select(rows)), len(rows))
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                answers.failures[at] = explain(error)
            answers.seconds[at], model = perf_counter() - start, None
            if warned:
                answers.warnings[at] = explain(warned[0].message)
    return answers


def checked(predictions: Any, rows: int) -> Floats:
    """One finite number for each row, or a `PredictionError`."""
    values = np.asarray(predictions)
    if values.shape not in ((rows,), (rows, 1)):
        raise PredictionError(f"Expected {rows} predictions, and got shape {values.shape}.")
    if values.dtype.kind not in "biufO":
        raise PredictionError(f"Expected real numbers as predictions, and got {values.dtype}.")
    numbers = np.asarray(values, np.float64).reshape(rows)
    if bad := rows - np.count_nonzero(np.isfinite(numbers)):
        raise PredictionError(f"{bad} of {rows} predictions are NaN or infinite.")
    return numbers


def explain(error: BaseException | str) -> str:
    return f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]


@cache
def _load(builtin: str | None) -> None:
    """Fit three rows, so that what a first fit imports or compiles is no part of its time."""
    from racecourse import strategies

    compiled = {
        "estimation-tree": "EstimationTree",
        "qest": "QEst",
        "quickest": "QEst",
        "zig-qest": "QEst",
    }
    model = getattr(strategies, compiled.get(str(builtin), "Mean"))()
    frame = pd.DataFrame({"cue": [0.0, 1.0, 2.0]})
    model.fit(frame, frame["cue"]).predict(frame)


def _frame(strategy: Strategy, dataset: Dataset, rows: Ints) -> Any:
    return strategy.frame(dataset, dataset.X.take(rows))


def _encoding(arrays: Arrays, block: Block, at: int, train: Ints, inputs: str) -> Encoding:
    """Learn a trial's encoding once, for all strategies."""
    encoding: Encoding | None = block.shared.get((at, inputs))
    if encoding is None:
        encoding = Encoding.learn(arrays, train, impute=inputs == "encoded")
        block.shared[at, inputs] = encoding
    return encoding

"""Fit a strategy here, trial after trial. Whatever it does wrong fails one trial alone."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cache
from pkgutil import resolve_name
from time import perf_counter

import numpy as np
import pandas as pd

from racecourse.strategies.automl.adapters.exchange import explain
from racecourse.strategies.catalogue import BUILTINS
from racecourse.strategies.strategy import Strategy
from racecourse.trials.sharing import predict
from racecourse.trials.trial import Attempt, Trial

#: They belong to the process, and a plain Dask worker may have several threads.
_GLOBAL_GENERATORS = threading.Lock()


def attempts(strategy: Strategy, trials: Iterable[Trial]) -> Iterator[Attempt]:
    _load(strategy.builtin if strategy.definition and strategy.definition.kernel else "mean")
    turn, prototype = nullcontext() if strategy.pickled is None else _GLOBAL_GENERATORS, None
    for trial in trials:
        with turn, warnings.catch_warnings(record=True, action="always") as warned:
            start = perf_counter()
            try:
                if prototype is None:
                    prototype = strategy.prototype(trial.dataset)
                    warned.clear()
                    start = perf_counter()
                predictions, saved = predict(strategy, prototype, trial)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                attempt = Attempt(trial, None, perf_counter() - start, "error", explain(error))
            else:
                warning = explain(warned[0].message) if warned else None
                seconds = perf_counter() - start + saved
                attempt = Attempt(trial, predictions, seconds, message=warning)
        yield attempt


@cache
def _load(builtin: str) -> None:
    """Fit three rows, so that what a first fit imports or compiles is no part of its time."""
    frame = pd.DataFrame({"feature": np.arange(3.0)})
    resolve_name(BUILTINS[builtin].regressor)().fit(frame, frame["feature"]).predict(frame)

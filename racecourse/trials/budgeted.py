"""One strategy fitted to one trial's rows, under a budget."""

import json
import logging
import platform
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from racecourse.budget import environments
from racecourse.budget.details import FitDetails
from racecourse.budget.limits import Limits, duration_text, size_text
from racecourse.budget.process import Ending, public_environment, workspace
from racecourse.data.dataset import Dataset
from racecourse.data.splits import derive_seed
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.adapters import exchange

if TYPE_CHECKING:
    from racecourse.strategies.registry import Strategy

Status = Literal["ok", "timeout", "memory", "error"]
Rows = NDArray[np.integer]

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BudgetedFit:
    """A fit's outcome. It has predictions, finite and one a row, exactly when it is `ok`."""

    status: Status
    message: str
    details: FitDetails
    train_predictions: NDArray[np.float64] | None = None
    test_predictions: NDArray[np.float64] | None = None


def budgeted_fit(
    strategy: "Strategy",
    dataset: Dataset,
    train: Rows,
    test: Rows,
    seed: int,
    trial: int,
    limits: Limits,
    cpus: Sequence[int],
    cancelled: Callable[[], bool] = lambda: False,
) -> BudgetedFit:
    """Fit to the `train` rows and predict them and the `test` rows, in a child process on `cpus`.

    The clock runs from the child's start to its end. The child is given the training rows and the
    features of the test rows, and nothing else of the dataset. Whatever it does comes back as a
    status; `Cancelled` is raised, once all is cleaned up, when `cancelled()` turns true.
    """
    tool = strategy.tool
    X_train, y_train, X_test = dataset.X.iloc[train], dataset.y[train], dataset.X.iloc[test]
    environment = public_environment()
    versions = {"python": platform.python_version()}
    with workspace(cancelled) as space:
        folder = space.folder
        try:
            if tool is None:
                versions |= strategy.fingerprint["libraries"]
                training = Dataset(
                    dataset.name,
                    X_train,
                    y_train,
                    dataset.target,
                    dataset.row_ids[train],
                    dataset.features,
                    last_value=dataset.last_value,
                    dtypes=dataset.dtypes,
                )
                with (folder / "fit.pickle").open("wb") as file:
                    cloudpickle.dump((strategy, training, X_test, seed, trial), file)
                path = [str(Path(entry).absolute()) for entry in sys.path]
                (folder / "path.json").write_text(json.dumps(path))
                command = [sys.executable, "-m", "racecourse.trials.child"]
            else:
                python = environments.ensure(tool.environment, _logger.info)
                versions = environments.versions(python, tool.libraries)
                environment = inputs.tool_environment(tool, environment, folder)
                inputs.write_table(folder, tool, X_train, y_train, X_test)
                command = [str(python), "-m", inputs.copy_adapter(folder, tool)]
                inputs.write_order(folder, limits, derive_seed(seed, trial), strategy.params)
        except OSError:
            raise  # a full disk, say, which is no fault of the strategy's
        except Exception as error:
            details = FitDetails(seconds=0, peak_memory=0, versions=versions)
            return BudgetedFit("error", f"{type(error).__name__}: {error}", details)
        ending = space.run(command, environment, limits, cpus, exchange.ANSWER)
        answer, failure = exchange.read_answer(folder), exchange.read_failure(folder)

    status, message = _judge(ending, answer, failure, limits, len(train), len(test))
    details = FitDetails(
        seconds=ending.seconds,
        peak_memory=ending.peak_memory,
        versions=versions,
        log=ending.log,
        model=answer.model if answer else "",
    )
    if status != "ok" or answer is None:
        return BudgetedFit(status, message, details)
    return BudgetedFit(status, message, details, answer.train.ravel(), answer.test.ravel())


def _judge(
    ending: Ending,
    answer: exchange.Answer | None,
    failure: exchange.Failure | None,
    limits: Limits,
    train_rows: int,
    test_rows: int,
) -> tuple[Status, str]:
    if ending.ended == "memory":
        return "memory", f"Killed on passing its {size_text(limits.memory)} of memory."
    if ending.ended == "host memory":
        # With a budget near the machine's size, the system can strike before the supervisor does.
        is_own_doing = ending.peak_memory > limits.memory / 2
        return (
            "memory" if is_own_doing else "error",
            "Killed by the system, which had run out of memory.",
        )
    if ending.ended == "abandoned":
        return "error", "The fit's supervisor was stopped from outside."
    if failure is not None:
        return failure.status, failure.message
    if ending.code and ending.code < 0:
        return "error", f"Crashed: {signal.strsignal(-ending.code)}."
    if ending.ended == "exit" and (ending.code or answer is None):
        return "error", f"Exited with code {ending.code} before it had answered."
    if answer is None:
        return "timeout", f"Killed after {duration_text(limits.seconds)} without an answer."
    for predictions, rows in [(answer.train, train_rows), (answer.test, test_rows)]:
        if predictions.shape not in [(rows,), (rows, 1)]:
            return "error", f"Predictions have shape {predictions.shape}, for {rows} rows."
        if faulty := np.count_nonzero(~np.isfinite(predictions)):
            return "error", f"{faulty} of {rows} predictions are NaN or infinite."
    if not answer.final:
        return "ok", "Stopped at the time limit. This is the last answer that it gave before."
    return "ok", ""

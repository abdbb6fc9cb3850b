"""One strategy fitted to one trial's rows, under a budget."""

import json
import logging
import platform
import signal
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import cloudpickle

from racecourse.budget import environments
from racecourse.budget.details import FitDetails
from racecourse.budget.limits import Limits, duration_text, size_text
from racecourse.budget.process import Ending, public_environment, workspace
from racecourse.metrics.metric import Predictions
from racecourse.metrics.task import PredictionError
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.adapters import exchange
from racecourse.strategies.strategy import Strategy
from racecourse.trials.trial import Attempt, Status, Trial

_logger = logging.getLogger(__name__)


def budgeted_fit(
    strategy: Strategy,
    trial: Trial,
    limits: Limits,
    cpus: Sequence[int],
    archive: IO[bytes] | None = None,
) -> tuple[Attempt, FitDetails]:
    """Fit and predict in a child process on `cpus`.

    The clock runs from the child's start to its end. The child is given the training rows and the
    features of the test rows, and no other target. Whatever it does comes back as a status.
    A tool's fitted model is written to `archive`, as a tar file of its `KEPT` folder.
    """
    tool, task, environment = strategy.tool, trial.dataset.task, public_environment()
    versions = {"python": platform.python_version()}
    if task.is_trivial(trial.y):
        return Attempt(trial, trial.null(trial.metric), 0), FitDetails(seconds=0, peak_memory=0)
    with workspace() as space:
        folder = space.folder
        try:
            if tool is None:
                versions |= strategy.fingerprint["libraries"]
                with (folder / "fit.pickle").open("wb") as file:
                    cloudpickle.dump((strategy, trial.blinded()), file)
                path = [str(Path(entry).absolute()) for entry in sys.path]
                (folder / "path.json").write_text(json.dumps(path))
                command = [sys.executable, "-m", "racecourse.trials.child"]
            else:
                python = environments.ensure(tool.environment, _logger.info)
                versions = environments.versions(python, tool.libraries)
                environment = inputs.tool_environment(tool, environment, folder)
                inputs.write_table(folder, tool, trial, strategy.params)
                command = [str(python), "-m", inputs.copy_adapter(folder, tool)]
                inputs.write_order(folder, tool, trial, strategy.params, limits, bool(archive))
        except OSError:
            raise  # a full disk, say, which is no fault of the strategy's
        except Exception as error:
            details = FitDetails(seconds=0, peak_memory=0, versions=versions)
            return Attempt(trial, None, 0, "error", exchange.explain(error)), details
        ending = space.run(command, environment, limits, cpus, exchange.ANSWER)
        answer, failure = exchange.read_answer(folder), exchange.read_failure(folder)
        if archive and answer:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                tar.add(folder / exchange.KEPT, exchange.KEPT)

    is_early = answer is not None and not answer.final
    stop = "\nStopped at the time limit. This is the last answer that it gave before."
    fault, predictions = fault_of(ending, answer, failure, limits), None
    if answer is not None and fault is None:
        try:
            predictions = (
                task.checked(answer.arrays[0], len(trial.rows), trial.y)
                if tool
                else Predictions(*answer.arrays)
            )
        except PredictionError as error:
            fault = "error", exchange.explain(error)
    details = FitDetails(
        seconds=ending.seconds,
        peak_memory=ending.peak_memory,
        versions=versions,
        log=ending.log + stop * (is_early and not fault),
        model=answer.model if answer else "",
    )
    return Attempt(trial, predictions, ending.seconds, *fault or ()), details


def fault_of(
    ending: Ending, answer: exchange.Answer | None, failure: exchange.Failure | None, limits: Limits
) -> tuple[Status, str] | None:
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
    return None

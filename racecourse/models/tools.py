"""An AutoML tool's fitted model. It predicts where it was fitted: in the tool's own Python."""

import io
import logging
import tarfile
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from racecourse.budget import environments
from racecourse.budget.booking import book
from racecourse.budget.limits import Limits, allowed_cpus, this_machine
from racecourse.budget.process import public_environment, workspace
from racecourse.errors import RunStopped
from racecourse.metrics.metric import Floats, Predictions
from racecourse.metrics.task import Task
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.adapters import exchange
from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.strategy import Strategy
from racecourse.trials.budgeted import budgeted_fit, fault_of
from racecourse.trials.trial import Trial

_logger = logging.getLogger(__name__)
#: Predicting has no budget, but the supervisor needs a time.
_A_DAY = 86_400


@dataclass(frozen=True, eq=False)
class KeptTool:
    name: str
    columns: inputs.ToolColumns
    #: The files that its adapter kept, as a tar archive.
    archive: bytes
    task: Task
    seen: Floats

    @classmethod
    def fit(cls, strategy: Strategy, trial: Trial, limits: Limits) -> Self:
        """Search under the race's budget, on no more cores and memory than this machine has."""
        archive, (cores, memory) = io.BytesIO(), this_machine()
        here = {"cores": min(limits.cores, cores), "memory": min(limits.memory, memory)}
        limits = limits.model_copy(update=here)
        with book(limits.cores, limits.memory, f"a model of {strategy.name}") as cpus:
            attempt, _ = budgeted_fit(strategy, trial, limits, cpus, archive=archive)
        if attempt.status != "ok":
            raise RunStopped(f"{strategy.name} could not be fitted. {attempt.message}")
        return cls.of(strategy, trial, archive.getvalue())

    @classmethod
    def of(cls, strategy: Strategy, trial: Trial, archive: bytes) -> Self:
        assert strategy.tool
        columns, task = inputs.ToolColumns.learn(strategy.tool, trial), trial.dataset.task
        return cls(strategy.tool.name, columns, archive, task, trial.classes_seen)

    def predict(self, X: pd.DataFrame) -> Predictions:
        tool, (cores, memory) = TOOLS[self.name], this_machine()
        python = environments.ensure(tool.environment, _logger.info)
        limits = Limits(seconds=_A_DAY, memory=memory, cores=cores)
        with workspace() as space:
            folder = space.folder
            with tarfile.open(fileobj=io.BytesIO(self.archive)) as tar:
                tar.extractall(folder, filter="data")
            np.savez(folder / exchange.TABLE, X=self.columns.apply(X))
            command = [str(python), "-m", inputs.copy_adapter(folder, tool)]
            environment = inputs.tool_environment(tool, public_environment(), folder)
            ending = space.run(command, environment, limits, allowed_cpus(), exchange.ANSWER)
            answer, failure = exchange.read_answer(folder), exchange.read_failure(folder)
        if fault := fault_of(ending, answer, failure, limits):
            raise RunStopped(f"{self.name} could not predict. {fault[1]}")
        assert answer is not None
        return self.task.checked(answer.arrays[0], len(X), self.seen)

"""A resolved strategy: all that a worker needs to build its model."""

import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from racecourse.data.encoding import level_limit, with_dtypes
from racecourse.metrics.metric import Metric, TaskName
from racecourse.metrics.task import TASKS
from racecourse.strategies.automl.catalogue import Tool
from racecourse.strategies.catalogue import BUILTINS, forest_cost
from racecourse.strategies.definition import Definition, Kernel
from racecourse.strategies.learners.goals import goal_for
from racecourse.strategies.spec import Inputs

if TYPE_CHECKING:
    import pandas as pd

    from racecourse.data.dataset import Dataset


@dataclass(frozen=True)
class Strategy:
    name: str
    group: str
    budgeted: bool
    #: All that can change a score: `code` and `params`, and versions under `libraries`.
    fingerprint: dict[str, Any] = field(hash=False)
    #: The built-in strategy that this is, whatever its label.
    builtin: str | None = None
    params: dict[str, Any] = field(default_factory=dict, hash=False, repr=False)
    #: The learners that it blends.
    members: tuple[Strategy, ...] = ()
    #: What it is, in a line.
    summary: str = ""
    tasks: tuple[TaskName, ...] = tuple(TASKS)
    #: Why its parameters rule out a task that it could otherwise do.
    faults: Mapping[TaskName, str] = field(default_factory=dict, hash=False)
    #: Whether it searches for the best value of the study's metric, which its keys then cover.
    optimises_metric: bool = False
    #: The parameters as users see them, and the secrets that nobody may see.
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    #: What could read from outside, such as "uses open". If anything, no stored score is reused.
    refit_reason: str | None = None
    #: An own model, pickled together with its code.
    pickled: bytes | None = field(default=None, repr=False)
    inputs: Inputs = "encoded"
    #: Whether it gets the frame instead of `inputs` once it is seen to need that.
    may_need_frame: bool = False
    #: The strings in an own model. It can tell a column by its name only if that is one of them.
    texts: frozenset[str] = field(default=frozenset(), repr=False)
    #: How an own model picks the frame's columns, where it does not name them.
    picks_by: frozenset[Literal["dtype", "position"]] = frozenset()
    #: A splitter in an own model that needs the rows' units, such as "GroupKFold".
    unit_splitter: str | None = None
    #: Whether an own model lacks `predict_proba`.
    lacks_probabilities: bool = False
    #: A class like an own model's learner that does the other task, as "module:Class".
    counterpart: str | None = None

    @property
    def definition(self) -> Definition | None:
        return BUILTINS[self.builtin] if self.builtin else None

    @property
    def tool(self) -> Tool | None:
        return self.definition.tool if self.definition else None

    @property
    def shares_fits(self) -> bool:
        """Whether it is a learner just as a blend would fit it, or a blend of such."""
        is_plain = not self.params.keys() - {"members"} and self.inputs == "raw"
        return (
            is_plain and not self.budgeted and bool(self.definition and self.definition.is_learner)
        )

    def members_for(self, task: TaskName) -> list[Strategy]:
        return [member for member in self.members if task in member.tasks]

    def goal(self, metric: Metric) -> Metric:
        """What it optimises in a study with this metric, if it `optimises_metric`."""
        if self.tool:
            return self.tool.goal(metric)
        return goal_for(metric) if self.definition and self.definition.is_learner else metric

    def summary_for(self, task: TaskName) -> str:
        is_calibrated = self.lacks_probabilities and task == "classification"
        return self.summary + "; its probabilities are calibrated" * is_calibrated

    def skip_reason(self, dataset: Dataset) -> str | None:
        """Why this strategy does not apply to `dataset`, if it does not."""
        if (task := dataset.task).name not in self.tasks:
            other = TASKS[self.tasks[0]]
            instead = f" For {task.noun}, try {self.counterpart}." if self.counterpart else ""
            return self.faults.get(task.name) or (
                f"{self.name} predicts {other.noun}, and {dataset.target!r} is read as "
                f"{task.noun}.{instead} To read it as {other.noun}, pass --task {other.name}."
            )
        if self.unit_splitter and dataset.units is None:
            return (
                f"{self.name} uses {self.unit_splitter}, which needs to know which rows belong "
                "together. Name the column that says so with --unit."
            )
        if "position" in self.picks_by and (moved := _first_that_moves_others(dataset)):
            return (
                f"{self.name} picks columns by position, and those shift, since {moved!r} is not "
                "one feature. Name the columns, or --drop that one and count without it."
            )
        return self.definition.objection(dataset, self.params) if self.definition else None

    def frame(self, dataset: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of the features as a new frame, numbered from 0, which a model is free to alter."""
        typed = with_dtypes(rows, dataset.dtypes) if "dtype" in self.picks_by else rows
        return typed.reset_index(drop=True).copy()

    def kernel(self, dataset: Dataset) -> Kernel | None:
        """The compiled kernel that scores many trials of this strategy at once, if one does."""
        definition = self.definition
        if not definition or not definition.kernel or not dataset.suits_kernels:
            return None
        is_plain = not self.params and self.inputs == definition.inputs
        takes_features = definition.kernel.takes_raw or dataset.features == "binary"
        return definition.kernel if is_plain and takes_features else None

    def cost(self, dataset: Dataset) -> float:
        """Rough CPU seconds for one trial, its `members` aside. Own models count as a forest."""
        rows, columns = len(dataset.y), _width(dataset)
        if kernel := self.kernel(dataset):
            profiles = min(rows, 2 ** min(columns, 30)) if dataset.features == "binary" else rows
            # Long tables leave room for few trials side by side.
            crowding = 1 + rows / 100_000
            return 1e-6 + crowding * (1e-9 * rows + profiles * kernel.cost(profiles, columns))
        return (self.definition.cost if self.definition else forest_cost)(rows, columns)

    def prototype(self, dataset: Dataset) -> Any:
        """The bare model, unfitted and unseeded."""
        if self.pickled is not None:
            return unpack(self.pickled)
        if self.definition is None or self.tool is not None:
            raise TypeError(f"{self.builtin} runs only under a budget, through its adapter.")
        params = self.definition.parameters_for(dataset) | self.params
        if self.members:
            params["members"] = [member.builtin for member in self.members]
        return resolve_name(self.definition.estimators[dataset.task.name])(**params)


def unpack(pickled: bytes) -> Any:
    """Unpickle a user's object, and install the modules that it imports as it runs."""
    unpickled, its_modules = pickle.loads(pickled)
    sys.modules.update(its_modules)
    return unpickled


def _first_that_moves_others(dataset: Dataset) -> str | None:
    """A column, not the last, that was left out unasked, or became several features."""
    meant = ("target", "dropped", "folds", "time", "unit", "left out: index")
    names = [column.name for column in dataset.columns if column.role not in meant]
    return next((name for name in names[:-1] if name not in dataset.X), None)


def _width(dataset: Dataset) -> int:
    """About how many columns the encoded matrix has."""
    if dataset.features == "binary":
        return dataset.X.shape[1]
    levels = [len(getattr(dtype, "categories", ())) for dtype in dataset.X.dtypes]
    limit = level_limit(len(dataset.y), sum(map(bool, levels)))
    return sum(min(max(count, 1), limit) for count in levels)

"""What a built-in strategy declares, so that no other code need know one by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from racecourse.metrics.metric import TaskName
from racecourse.strategies.automl.catalogue import Tool
from racecourse.strategies.libraries import Library
from racecourse.strategies.spec import Inputs

if TYPE_CHECKING:
    from racecourse.data.dataset import Dataset

#: Rough CPU seconds, for packing tasks, from a number of rows and of encoded columns.
Cost = Callable[[int, int], float]


@dataclass(frozen=True)
class Kernel:
    """Compiled code that fits many trials of a numeric target at once, with no weights."""

    #: Its name in `trials.compiled`.
    name: str
    #: Whether it takes raw features as well as binary ones.
    takes_raw: bool = False
    #: For each distinct row of features, given how many there are.
    cost: Cost = lambda rows, columns: 3e-10 * columns


@dataclass(frozen=True)
class Definition:
    """A built-in strategy: a scikit-learn estimator for one task or both, or else a tool."""

    name: str
    group: str
    #: What it is, in a line.
    summary: str
    #: Each as "module:Class".
    regressor: str = ""
    classifier: str = ""
    tool: Tool | None = None
    #: Raise it with any change to its predictions, so that no stored score is reused.
    version: int = 1
    #: The distributions whose releases can change its predictions.
    libraries: tuple[str, ...] = ("scikit-learn",)
    #: One more, which a machine may lack.
    needs: Library | None = None
    inputs: Inputs = "encoded"
    #: Whether it is a `Learner`, which makes choices on inner folds to suit the study's metric.
    is_learner: bool = False
    #: The learners that it blends, each for the tasks that it does.
    members: tuple[str, ...] = ()
    #: The parameters that a dataset settles, unless the study gives them.
    parameters_for: Callable[[Dataset], dict[str, Any]] = lambda _: {}
    #: Says why it does not apply to a dataset, with the study's parameters, if it does not.
    objection: Callable[[Dataset, dict[str, Any]], str | None] = lambda dataset, params: None
    cost: Cost = lambda rows, columns: 1e-3 + 3e-8 * rows * columns
    kernel: Kernel | None = None
    #: Whether it races, beside the constant guess, when the study names no strategy.
    by_default: bool = False
    #: Whether it joins any race on a dataset to which it applies.
    always: bool = False
    #: What it guesses, such as "the mean", if it uses no feature.
    guesses: str | None = None
    #: The options of `RuleList.fit`, if the report shows it as a list of rules.
    rules: dict[str, bool] | None = None

    def lack(self) -> str | None:
        """Why it cannot run on this machine, with the remedy."""
        return self.needs.lack() if self.needs else None

    @property
    def estimators(self) -> dict[TaskName, str]:
        both: dict[TaskName, str] = {
            "regression": self.regressor,
            "classification": self.classifier,
        }
        return {task: path for task, path in both.items() if path}

    @property
    def tasks(self) -> tuple[TaskName, ...]:
        return self.tool.tasks if self.tool else tuple(self.estimators)

"""The tools that search under a budget: what each needs, and what its results depend on."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from racecourse.budget.environments import Environment
from racecourse.errors import InputError, unknown
from racecourse.metrics.metric import Metric, TaskName
from racecourse.metrics.task import TASKS
from racecourse.support.fingerprint import library_versions

_LOCKS = Path(__file__).with_name("locks")
_PARAMETERS = Path(__file__).with_name("parameters.toml")
_METRICS = Path(__file__).with_name("metrics.toml")


@dataclass(frozen=True)
class Tool:
    """A library that is told how long it may search."""

    name: str
    group: str
    summary: str
    #: The shortest budget in which it starts, searches and answers.
    min_seconds: float
    #: None for a tool that runs in racecourse's own environment.
    environment: Environment | None = None
    #: The distributions that its results depend on most.
    libraries: tuple[str, ...] = ()
    #: Whether it needs complete numbers, and so cannot take columns as they are.
    encoded: bool = False
    tasks: tuple[TaskName, ...] = ("regression",)
    #: Whether it is told the study's metric.
    optimises_metric: bool = True
    #: Whether it can weigh rows, both in fitting and in choosing a model.
    takes_weights: bool = True
    #: How many folds it gets where it may not shuffle rows, and the parameter that changes that.
    folds: int = 5
    folds_parameter: str = ""
    #: Raise it with any change to its adapter that could change a result.
    version: int = 1

    @property
    def adapter(self) -> str:
        """The module of this package that drives it."""
        return f"adapters.run_{self.name.replace('-', '_')}"

    def goal(self, metric: Metric) -> Metric:
        """What it optimises in a study. A user's own function cannot run in a tool's Python."""
        return metric if metric.own_code is None else TASKS[metric.task].usual[0]

    def native_metric(self, metric: Metric, classes: int) -> str | None:
        """Its own name for a built-in metric, if it has one."""
        names = tomllib.loads(_METRICS.read_text(encoding="utf-8"))[self.name]
        binary = names.get("two-classes", {}) if classes == 2 else {}
        name: str | None = (names | binary).get(metric.name)
        return name

    def versions(self) -> dict[str, str]:
        """What pins the libraries that its results depend on."""
        if self.environment:
            return {f"{self.environment.name} lock": self.environment.digest()}
        return library_versions(*self.libraries)

    def check_params(self, params: Mapping[str, Any]) -> None:
        """Refuse a parameter that the tool lacks or the budget sets, or a value not offered."""
        if not params:
            return
        names = tomllib.loads(_PARAMETERS.read_text(encoding="utf-8"))[self.name]
        for name in params:
            if name in names["reserved"]:
                raise InputError(
                    f"{self.name}: racecourse sets {name!r} itself, from the study's budget "
                    "and data. Remove it from params."
                )
            if name not in names["open"]:
                raise unknown("parameter", name, names["open"], self.name)
            if (choices := names.get("choices", {}).get(name)) and params[name] not in choices:
                raise unknown(name, str(params[name]), choices, self.name)


_environment = partial(Environment, locks=_LOCKS)
_GPLEARN = ("gplearn", "numpy", "scipy", "scikit-learn")
_TOOLS = [
    Tool(
        "optimal-tree",
        "traditional",
        "The tree of least squared error for its size, by branch and bound (STreeD)",
        min_seconds=10,
        libraries=("pystreed", "scikit-learn"),
        environment=_environment("optimal-tree", "3.11", "import pystreed, sklearn.ensemble"),
        optimises_metric=False,
        takes_weights=False,
        folds_parameter="cv",
        encoded=True,
    ),
    Tool(
        "tpot",
        "biologically inspired",
        "Genetic search over scikit-learn pipelines (TPOT)",
        min_seconds=30,
        libraries=("tpot", "scikit-learn", "lightgbm", "xgboost-cpu"),
        environment=_environment(
            "tpot",
            "3.11",
            "import update_checker; update_checker.update_check = lambda *_, **__: None; "
            "import tpot",
        ),
        encoded=True,
        tasks=tuple(TASKS),
        takes_weights=False,
        folds_parameter="cv",
    ),
    Tool(
        "gplearn",
        "biologically inspired",
        "Symbolic regression over arithmetic (gplearn)",
        min_seconds=10,
        libraries=_GPLEARN,
        encoded=True,
        folds=0,
    ),
    Tool(
        "gplearn-models",
        "biologically inspired",
        "Symbolic regression whose functions are ridge, tree and k-NN models (gplearn)",
        min_seconds=10,
        libraries=_GPLEARN,
        encoded=True,
        folds=4,
    ),
    Tool(
        "autogluon",
        "other AutoML",
        "Bagged and stacked ensembles (AutoGluon)",
        min_seconds=20,
        libraries=("autogluon.tabular", "scikit-learn", "lightgbm", "xgboost-cpu", "catboost"),
        environment=_environment(
            "autogluon", "3.11", "import autogluon.tabular, catboost, lightgbm, xgboost"
        ),
        tasks=tuple(TASKS),
        folds=8,
        folds_parameter="num_bag_folds",
    ),
    Tool(
        "auto-sklearn",
        "other AutoML",
        "Bayesian search with meta-learning and ensembles (auto-sklearn)",
        min_seconds=45,
        libraries=("auto-sklearn", "scikit-learn", "smac"),
        environment=_environment("auto-sklearn", "3.9", "import autosklearn.regression"),
        tasks=tuple(TASKS),
        takes_weights=False,
    ),
    Tool(
        "flaml",
        "other AutoML",
        "Cost-aware search over tree ensembles (FLAML)",
        min_seconds=15,
        libraries=("flaml", "scikit-learn", "lightgbm", "xgboost-cpu"),
        environment=_environment("flaml", "3.11", "import flaml.automl"),
        tasks=tuple(TASKS),
        folds_parameter="n_splits",
    ),
]
TOOLS = {tool.name: tool for tool in _TOOLS}

"""The tools that search under a budget: what each needs, and what its results depend on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from racecourse.fingerprint import code_digest, library_versions

LOCKS = Path(__file__).with_name("locks")
ADAPTERS = "racecourse.strategies.automl.adapters"


@dataclass(frozen=True)
class Tool:
    """A library that is told how long it may search."""

    name: str
    group: str
    summary: str
    #: The shortest budget in which it starts, searches and answers.
    min_seconds: float
    #: The script in `adapters/` that drives it.
    adapter: str
    #: Its own environment, named for its files in `locks/`; None for the main environment.
    environment: str | None = None
    #: The distributions of the main environment that its results depend on.
    libraries: tuple[str, ...] = ()
    #: The modules of ours that its adapter imports.
    modules: tuple[str, ...] = ()
    #: Whether it needs complete, standardised numbers, and so cannot take columns as they are.
    encoded: bool = False

    def fingerprint(self) -> dict[str, Any]:
        """All about the tool that can change a score, under `code` and `libraries`."""
        modules = [f"{ADAPTERS}.{self.adapter}", *self.modules, "racecourse.budget.child"]
        libraries = library_versions(*self.libraries)
        if self.environment:
            libraries[f"{self.environment} environment"] = lock_digest(self.environment)
        return {"code": code_digest(*modules), "libraries": libraries}


def lock_digest(environment: str) -> str:
    lock = (LOCKS / f"{environment}.txt").read_text(encoding="utf-8")
    return hashlib.sha256(lock.encode()).hexdigest()[:16]


_NUMERIC = ("numpy", "scikit-learn")
_TOOLS = [
    Tool(
        "optimal-tree",
        "traditional",
        "The smallest-error tree of its size, by branch and bound (STreeD)",
        min_seconds=10,
        adapter="run_optimal_tree",
        libraries=("pystreed", *_NUMERIC),
        modules=("racecourse.strategies.automl.optimal_tree",),
        encoded=True,
    ),
    Tool(
        "tpot",
        "biologically inspired",
        "Genetic search over scikit-learn pipelines (TPOT)",
        min_seconds=30,
        adapter="run_tpot",
        environment="tpot",
        encoded=True,
    ),
    Tool(
        "gplearn",
        "biologically inspired",
        "Symbolic regression over arithmetic (gplearn)",
        min_seconds=10,
        adapter="run_gplearn",
        libraries=("gplearn", *_NUMERIC),
        modules=("racecourse.strategies.automl.evolution",),
        encoded=True,
    ),
    Tool(
        "gplearn-models",
        "biologically inspired",
        "Symbolic regression whose functions are ridge, tree and k-NN models (gplearn)",
        min_seconds=10,
        adapter="run_gplearn_models",
        libraries=("gplearn", *_NUMERIC),
        modules=(
            "racecourse.strategies.automl.evolution",
            "racecourse.strategies.automl.model_programs",
        ),
        encoded=True,
    ),
    Tool(
        "autogluon",
        "other AutoML",
        "Bagged and stacked ensembles (AutoGluon)",
        min_seconds=20,
        adapter="run_autogluon",
        environment="autogluon",
    ),
    Tool(
        "auto-sklearn",
        "other AutoML",
        "Bayesian search with meta-learning and ensembles (auto-sklearn)",
        min_seconds=45,
        adapter="run_auto_sklearn",
        environment="auto-sklearn",
    ),
    Tool(
        "flaml",
        "other AutoML",
        "Cost-aware search over tree ensembles (FLAML)",
        min_seconds=15,
        adapter="run_flaml",
        environment="flaml",
    ),
]
TOOLS = {tool.name: tool for tool in _TOOLS}

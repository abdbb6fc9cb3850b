"""The built-in strategies, as scikit-learn regressors. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from racecourse.strategies.automl.optimal_tree import OptimalTree
    from racecourse.strategies.baselines import LastValue, Mean, Median
    from racecourse.strategies.exemplars import GRNN, EstimationTree
    from racecourse.strategies.heuristics import QEst, QuickEst, ZigQEst
    from racecourse.strategies.linear import LAD, OLS
    from racecourse.strategies.trees import CART, RandomForest

_MODULES = {
    "automl.optimal_tree": ("OptimalTree",),
    "baselines": ("LastValue", "Mean", "Median"),
    "exemplars": ("GRNN", "EstimationTree"),
    "heuristics": ("QEst", "QuickEst", "ZigQEst"),
    "linear": ("LAD", "OLS"),
    "trees": ("CART", "RandomForest"),
}

__all__ = [
    "CART",
    "GRNN",
    "LAD",
    "OLS",
    "EstimationTree",
    "LastValue",
    "Mean",
    "Median",
    "OptimalTree",
    "QEst",
    "QuickEst",
    "RandomForest",
    "ZigQEst",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

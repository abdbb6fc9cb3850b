"""Loading once, before any fork, what each worker would otherwise load for itself."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from racecourse.services.lifeline import loading
from racecourse.support.fingerprint import CORE, code_digest, library_versions

if TYPE_CHECKING:
    from racecourse.plan.planner import Plan

#: One worker to a core, so no library may start threads of its own.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
}
#: What nearly every fit on raw features imports.
ESTIMATORS = ("sklearn.ensemble", "racecourse.trials.attempts")
#: What a random split imports.
DRAWS = ("numba", "racecourse.data.draws")
_KERNELS = ("numba", "racecourse.trials.fused")
_BOUNDS = ("numba", "racecourse.bounds.race")
#: The modules of those distributions in a strategy's fingerprint that a fork can share.
_LIBRARIES = {"lightgbm": "lightgbm", "xgboost": "xgboost", "xgboost-cpu": "xgboost"}


def modules_for(plan: Plan) -> list[str]:
    """The slow imports of the work that is left."""
    units = [unit for unit in plan.stored.missing if not unit.limits]
    modules = [*_BOUNDS] if any(unit.bound for unit in units) else []
    if any(str(unit.split).startswith("random") for unit in units):
        modules += DRAWS
    for name in dict.fromkeys(unit.strategy for unit in units if unit.strategy):
        strategy = plan.strategies[name]
        kernel = strategy.definition and strategy.definition.kernel
        is_compiled = kernel and (kernel.takes_raw or plan.manifest.settings.features == "binary")
        modules += _KERNELS if is_compiled else ESTIMATORS
        modules += filter(None, map(_LIBRARIES.get, strategy.fingerprint["libraries"]))
    return list(dict.fromkeys(modules))


def load_work(*modules: str) -> None:
    """Import what every job needs, and `modules`."""
    with loading():
        for module in ("racecourse.plan.work", *modules):
            importlib.import_module(module)
        # Read now, and so remembered: after an upgrade on disk, these are still what is loaded.
        code_digest()
        library_versions(*CORE)


def preload(modules: Sequence[str]) -> None:
    """A module that cannot be imported is left for the fits that need it to report."""
    with loading():
        for module in modules:
            with suppress(Exception):
                importlib.import_module(module)
                if first_use := _FIRST_USES.get(module):
                    first_use()


def _use_numba() -> None:
    """Numba imports half of itself only when it loads its first kernel."""
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()


def _use_sklearn() -> None:
    """scikit-learn imports its support for frames when it meets the first."""
    import pandas as pd
    from sklearn.utils.validation import check_array

    check_array(pd.DataFrame({"feature": [0.0]}))


_FIRST_USES = {"numba": _use_numba, "sklearn.ensemble": _use_sklearn}

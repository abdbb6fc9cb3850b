"""Fit strategies in many trials and score them."""

from typing import Any

from racecourse.support.fingerprint import code_digest, library_versions

SCORING_MODULES = (
    "racecourse.trials.child",
    "racecourse.trials.budgeted",
    "racecourse.budget.process",
    "racecourse.budget.supervisor",
    "racecourse.data.draws",
    "racecourse.data.encoding",
    "racecourse.data.splits",
    "racecourse.strategies.automl.adapters.exchange",
    "racecourse.strategies.encoded",
    "racecourse.strategies.kernels.profiles",
    "racecourse.strategies.strategy",
    "racecourse.trials.batch",
    "racecourse.trials.block",
    "racecourse.trials.compiled",
    "racecourse.trials.estimators",
    "racecourse.trials.sums",
)


def scoring_fingerprint() -> dict[str, Any]:
    """The code and libraries that split, encode, seed, run and score, whatever the strategy."""
    return {
        "code": code_digest(*SCORING_MODULES),
        "libraries": library_versions("numpy", "numba", "pandas"),
    }

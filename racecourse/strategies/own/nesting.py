"""The scikit-learn estimators that hand their target on to others, and what is nested in them."""

from collections.abc import Iterator
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFE
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from racecourse.strategies.seeding import parts


def members(model: Any) -> list[Any]:
    """The estimators that a model fits to its target, each of which could take its weights."""
    found: list[Any] = []
    if isinstance(model, Pipeline):
        found = [model.steps[-1][1]]
    elif isinstance(model, BaseSearchCV):
        tried = [values for grid in grids(model) for values in grid.values()]
        found = [model.estimator]
        found += [value for values in tried if isinstance(values, list | tuple) for value in values]
    elif isinstance(model, TransformedTargetRegressor):
        found = [model.regressor]
    elif isinstance(model, CalibratedClassifierCV) or type(model) is RFE:
        found = [model.estimator]
    elif isinstance(
        model, VotingClassifier | VotingRegressor | StackingClassifier | StackingRegressor
    ):
        found = [member for _, member in model.estimators]
        found.append(getattr(model, "final_estimator", None))
    return [member for member in found if hasattr(member, "predict") or members(member)]


def lineage(model: Any) -> Iterator[Any]:
    """A model, its members, and theirs."""
    yield model
    for member in members(model):
        yield from lineage(member)


def learners(model: Any) -> list[Any]:
    """The estimators in a model that learn the target themselves."""
    return [part for part in lineage(model) if not members(part)]


def searches(model: Any) -> list[Any]:
    return [part for part in lineage(model) if isinstance(part, BaseSearchCV)]


def grids(part: Any) -> list[dict[str, Any]]:
    """The values that a search tries, by parameter. Any other estimator has none."""
    given = getattr(part, "param_grid", None) or getattr(part, "param_distributions", None)
    listed = given if isinstance(given, list | tuple) else [given]
    return [grid for grid in listed if isinstance(grid, dict)]


def validators(model: Any) -> list[Any]:
    """The estimators in a model whose `cv` can be any splitter, by scikit-learn's rules."""
    return [
        part
        for part in parts(model)
        if "cv" in vars(part)
        and "cv_object" in getattr(part, "_parameter_constraints", {}).get("cv", ())
    ]


def needs_groups(cv: Any) -> bool:
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))

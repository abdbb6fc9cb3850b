"""Build a model from its parameters, refusing what no fit could use."""

from copy import deepcopy
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils import get_tags

from racecourse.errors import InputError, unknown
from racecourse.metrics.metric import TaskName
from racecourse.strategies.seeding import parts
from racecourse.support import signatures


def construct(source: Any, params: dict[str, Any], name: str) -> Any:
    """An unfitted model from a class, a function that makes one, or an estimator."""
    try:
        if isinstance(source, type) or (callable(source) and not hasattr(source, "fit")):
            nested = {key: value for key, value in params.items() if "__" in key}
            direct = {key: value for key, value in params.items() if key not in nested}
            _check_names(source, direct, name)
            model = source(**direct)
        else:
            model, nested = _unfitted(source), params
        _name_final_estimators(model)
        tasks_of(model, name)
        if nested:
            known = model.get_params() if hasattr(model, "get_params") else {}
            for key in nested.keys() - known.keys():
                raise unknown("parameter", key, known, name)
            model.set_params(**nested)
        for part in parts(model):
            _check_values(part)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot build {name}: {error}") from error
    return model


def _unfitted(model: Any) -> Any:
    try:
        return clone(model)
    except TypeError, RuntimeError, AttributeError:
        # It breaks scikit-learn's rules for constructors, yet may fit and predict well enough.
        return deepcopy(model)


def _name_final_estimators(model: Any) -> None:
    """Spell out a stack's default, without which it has no `predict` until it is fitted."""
    for part in parts(model):
        if isinstance(part, StackingClassifier) and part.final_estimator is None:
            part.final_estimator = LogisticRegression()
        if isinstance(part, StackingRegressor) and part.final_estimator is None:
            part.final_estimator = RidgeCV()


def _check_names(source: Any, params: dict[str, Any], name: str) -> None:
    if not params:
        return
    known = signatures.parameters(source)
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in known.values()):
        for key in params.keys() - known.keys():
            raise unknown("parameter", key, known, name)


def _check_values(part: Any) -> None:
    """Run the checks on values that scikit-learn would otherwise leave until `fit`."""
    if hasattr(part, "_parameter_constraints") and hasattr(part, "_validate_params"):
        part._validate_params()


def tasks_of(model: Any, name: str) -> tuple[TaskName, ...]:
    """What a model predicts. One that does not say is taken at its methods."""
    lacking = [method for method in ("fit", "predict") if not hasattr(model, method)]
    tagged = hasattr(model, "__sklearn_tags__") and hasattr(model, "get_params")
    kind = get_tags(model).estimator_type if tagged else None
    if lacking or kind not in (None, "regressor", "classifier"):
        cause = f"it has no {lacking[0]} method" if lacking else f"it is a {kind}".replace("_", " ")
        raise InputError(f"{name} is neither a regressor nor a classifier: {cause}.")
    if kind == "classifier" or (kind is None and hasattr(model, "predict_proba")):
        return ("classification",)
    return ("regression",) if kind else ("regression", "classification")

"""Build a model from its parameters, refusing what no fit could use."""

import inspect
import sys
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from sklearn.base import RegressorMixin, clone
from sklearn.utils import get_tags

from racecourse.errors import InputError, unknown
from racecourse.strategies.strategy import parts


def construct(source: Any, params: dict[str, Any], name: str) -> Any:
    """An unfitted regressor from a class, a function that makes one, or an estimator."""
    try:
        if isinstance(source, type) or (callable(source) and not hasattr(source, "fit")):
            nested = {key: value for key, value in params.items() if "__" in key}
            direct = {key: value for key, value in params.items() if key not in nested}
            _check_names(source, direct, name)
            model = source(**direct)
        else:
            model, nested = _unfitted(source), params
        _check_regressor(model, name)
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
    except (TypeError, RuntimeError, AttributeError):
        # It breaks scikit-learn's rules for constructors, yet may fit and predict well enough.
        return deepcopy(model)


def _check_names(source: Any, params: dict[str, Any], name: str) -> None:
    if not params:
        return
    known = inspect.signature(source).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in known.values()):
        for key in params.keys() - known.keys():
            raise unknown("parameter", key, known, name)


def _check_values(part: Any) -> None:
    """Run the checks on values that scikit-learn would otherwise leave until `fit`."""
    if hasattr(part, "_parameter_constraints") and hasattr(part, "_validate_params"):
        part._validate_params()


def _check_regressor(model: Any, name: str) -> None:
    lacking = [method for method in ("fit", "predict") if not hasattr(model, method)]
    tagged = hasattr(model, "__sklearn_tags__") and hasattr(model, "get_params")
    kind = get_tags(model).estimator_type if tagged else None
    if not lacking and kind in (None, "regressor"):
        return
    cause = f"it has no {lacking[0]} method" if lacking else f"it is a {kind}".replace("_", " ")
    package = sys.modules.get(type(model).__module__.partition("._")[0])
    regressors = [
        key
        for key, value in (vars(package) if package else {}).items()
        if isinstance(value, type) and issubclass(value, RegressorMixin)
    ]
    wanted = type(model).__name__.replace("Classifier", "Regressor")
    nearest = get_close_matches(wanted, regressors, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"{name} is not a regressor: {cause}.{hint}")

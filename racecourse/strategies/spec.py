"""How a study names a strategy."""

from typing import Any, Literal

from pydantic import Field, field_serializer, model_validator
from pydantic_core import to_jsonable_python

from racecourse.schema import Spec

#: What a model is fitted to: the complete matrix, that with missing numbers left, or the frame.
Inputs = Literal["encoded", "unimputed", "raw"]


class StrategySpec(Spec):
    """A built-in strategy, a "package.module:Class", or an estimator object.

    >>> StrategySpec.parse("zig-qest").name
    'zig-qest'
    """

    name: str = Field(min_length=1)
    #: Where the model comes from, if `name` is only its label.
    estimator: Any = None
    params: dict[str, Any] = Field(default_factory=dict)
    group: str | None = None
    budgeted: bool | None = None
    #: By default, chosen from what the model is seen to do.
    inputs: Inputs | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given.strip()}
        if hasattr(given, "fit"):
            given = {"estimator": given}
        if isinstance(given, dict) and "name" not in given and "estimator" in given:
            return {**given, "name": _label(given["estimator"])}
        return given

    @field_serializer("estimator", when_used="json")
    def _estimator_as_text(self, estimator: Any) -> str | None:
        is_text = estimator is None or isinstance(estimator, str)
        return estimator if is_text else safe_repr(estimator)

    @field_serializer("params", when_used="json")
    def _params_as_json(self, params: dict[str, Any]) -> Any:
        return to_jsonable_python(params, fallback=safe_repr)


def safe_repr(value: Any) -> str:
    """scikit-learn's `repr` raises for a model that does not store its arguments."""
    try:
        return repr(value)
    except AttributeError:
        return f"[{', '.join(map(safe_repr, value))}]" if isinstance(value, list) else _label(value)


def _label(estimator: Any) -> str:
    if isinstance(estimator, str):
        return estimator
    if isinstance(steps := getattr(estimator, "steps", None), list):
        return "+".join(_label(step) for _, step in steps)
    return str(getattr(estimator, "__name__", type(estimator).__name__))

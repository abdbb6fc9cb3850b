"""How a study names a strategy."""

from typing import Any, Literal, Self

from pydantic import Field, field_serializer, model_validator

from racecourse.secrecy.text import hide
from racecourse.secrecy.values import as_json, secrets_in, spelled
from racecourse.support.schema import Spec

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
    #: All the files, folders and $VARIABLES that the model reads. By default, judged from its code.
    reads: tuple[str, ...] | None = None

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

    @model_validator(mode="after")
    def _hide_secrets_in_name(self) -> Self:
        """A name is shown everywhere, and may have been made from the parameters."""
        if self.estimator is not None and self.name != _label(self.estimator):
            vars(self)["name"] = hide(self.name, self.secrets)
        return self

    @property
    def secrets(self) -> frozenset[str]:
        return secrets_in([self.estimator, self.params])

    @field_serializer("estimator", when_used="json")
    def _estimator_as_text(self, estimator: Any) -> str | None:
        is_text = estimator is None or isinstance(estimator, str)
        return estimator if is_text else spelled(estimator, self.secrets)

    @field_serializer("params", when_used="json")
    def _params_as_json(self, params: dict[str, Any]) -> Any:
        return as_json(params, self.secrets)


def _label(estimator: Any) -> str:
    if isinstance(estimator, str):
        return estimator
    if isinstance(steps := getattr(estimator, "steps", None), list):
        return "+".join(_label(step) for _, step in steps)
    return str(getattr(estimator, "__name__", type(estimator).__name__))

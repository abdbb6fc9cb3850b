"""Base classes for what users write (`Spec`) and what the store keeps (`Record`)."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from racecourse.errors import InputError, unknown
from racecourse.secrecy.text import hide


class Record(BaseModel):
    """A frozen value that is kept as JSON."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Spec(Record):
    """A frozen value that a user wrote, in which an unknown key is an error."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise unknown("key", str(key), cls.model_fields)
        return given

    @classmethod
    def parse(cls, given: Any, where: str = "") -> Self:
        """Validate `given`, and raise its first fault as a one-line `InputError`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            path = ".".join(str(p + 1 if isinstance(p, int) else p) for p in fault["loc"])
            message = fault["msg"].removeprefix("Value error, ")
            if fault["type"] not in ("value_error", "missing"):
                message += f", not {hide(repr(fault['input']))}."
            raise InputError(": ".join(filter(None, [where, path, message]))) from None

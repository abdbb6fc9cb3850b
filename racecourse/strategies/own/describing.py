"""What is said to users about their own models."""

import sys
from difflib import get_close_matches
from itertools import takewhile
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline

from racecourse.secrecy.text import hide
from racecourse.strategies.own.loading import is_own
from racecourse.strategies.own.nesting import learners, members

#: The most characters that fit on a line beside a strategy's name.
_LONGEST_SUMMARY = 100


def summary(model: Any, secrets: frozenset[str]) -> str:
    """The first line of an own class's docstring, or else what the model is made of."""
    kind = type(model)
    docstring = (kind.__doc__ or "").strip() if is_own(kind.__module__) else ""
    # A dataclass with no docstring is given its signature as one, with its defaults.
    if not docstring or docstring.startswith(f"{kind.__name__}("):
        docstring = f"Your own model: {_outline(model)}"
    line = hide(docstring, secrets).splitlines()[0].strip().removesuffix(".")
    return line if len(line) <= _LONGEST_SUMMARY else f"{line[: _LONGEST_SUMMARY - 1]}…"


def _outline(model: Any) -> str:
    if isinstance(model, Pipeline):
        return ", then ".join(_outline(step) for _, step in model.steps if hasattr(step, "fit"))
    inner = ", ".join(dict.fromkeys(map(_outline, members(model))))
    return type(model).__name__ + (f"({inner})" if inner else "")


def counterpart(model: Any) -> str | None:
    """The class of the same library that does the other task, under the most similar name."""
    learner = learners(model)[0]
    name, path = type(learner).__name__, type(learner).__module__.split(".")
    package = ".".join(takewhile(lambda part: not part.startswith("_"), path))
    if package not in sys.modules:
        return None
    if isinstance(learner, ClassifierMixin):
        other, likely = RegressorMixin, name.replace("Classifier", "Regressor")
    else:
        other, likely = ClassifierMixin, name.replace("Regressor", "Classifier")
    names = [
        key
        for key, value in vars(sys.modules[package]).items()
        if isinstance(value, type) and issubclass(value, other) and value is not other
    ]
    bare = name.removesuffix("Classifier")
    close = [bare] if bare in names else get_close_matches(likely, names, 1, cutoff=0.5)
    return f"{package}:{close[0]}" if close else None

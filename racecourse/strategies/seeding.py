"""Seeding a model and all that is nested in it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from racecourse.data.splits import derive_seed


def seeded(prototype: Any, seed: int, trial: int) -> Any:
    """Copy a model, giving each unset `random_state` in it its own seed for this trial."""
    model = deepcopy(prototype)
    unset = [part for part in parts(model) if vars(part).get("random_state", 0) is None]
    for position, part in enumerate(unset):
        # A splitter that does not shuffle has no use for a seed, and refuses one.
        if not (hasattr(part, "split") and getattr(part, "shuffle", True) is False):
            part.random_state = derive_seed(seed, trial, position)
    return model


def seed_globals(seed: int, trial: int) -> None:
    """Seed the global generators of Python and NumPy, for models that draw from them."""
    random.seed(derive_seed(seed, trial))
    np.random.seed(derive_seed(seed, trial))


@contextmanager
def globals_restored() -> Iterator[None]:
    """Leave the global generators as they were, for a fit in the user's own process."""
    of_python, of_numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)


def parts(model: Any) -> list[Any]:
    """A model and the estimators and splitters nested in it, each once, in a fixed order."""
    found: list[Any] = []
    seen, pending = set(), [model]
    while pending:
        value = pending.pop()
        if value is None or isinstance(value, str | int | float | type) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
        elif hasattr(value, "__dict__") and (hasattr(value, "fit") or hasattr(value, "split")):
            found.append(value)
            pending += vars(value).values()
    return found

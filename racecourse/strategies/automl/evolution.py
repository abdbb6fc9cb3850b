"""gplearn, run a generation at a time, since it has no time limit of its own."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gplearn.genetic import SymbolicRegressor
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

Floats = NDArray[np.float64]


def standardise(X: Floats, y: Floats) -> tuple[Callable[[Floats], Floats], Floats, float, float]:
    """What scales rows as the first `len(y)` of `X`; `y` about its median; that, and its scale."""
    centre, scale = float(np.median(y)), float(np.std(y)) or 1.0
    scaler = StandardScaler().fit(X[: len(y)])
    return lambda X: np.asfortranarray(scaler.transform(X)), (y - centre) / scale, centre, scale


def champions(
    settings: Mapping[str, Any],
    X: Floats,
    y: Floats,
    weights: Floats | None,
    seconds_left: Callable[[], float],
) -> Iterator[Any]:
    """Yield each generation's fittest program, while there is time for another generation."""
    # A study file can only write lists.
    settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
    search = SymbolicRegressor(**settings, low_memory=True, warm_start=True)
    for generation in itertools.count(1):
        started = time.monotonic()
        with np.errstate(all="ignore"):
            search.set_params(generations=generation).fit(X, y, sample_weight=weights)
        programs = search._programs[-1]
        champion = min(
            programs, key=lambda p: (np.nan_to_num(p.raw_fitness_, nan=np.inf), p.length_)
        )
        yield champion
        if (
            generation == settings.get("generations")
            or champion.raw_fitness_ <= search.stopping_criteria
            or seconds_left() < time.monotonic() - started
        ):
            return

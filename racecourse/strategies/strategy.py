"""A resolved strategy: all that a worker needs to build its model."""

from __future__ import annotations

import pickle
import random
import sys
from copy import deepcopy
from dataclasses import dataclass, field
from math import log2
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from racecourse.data.encoding import level_limit, with_dtypes
from racecourse.data.splits import derive_seed
from racecourse.strategies.automl.catalogue import Tool
from racecourse.strategies.catalogue import BUILTINS
from racecourse.strategies.kernels.profiles import distinct
from racecourse.strategies.spec import Inputs

if TYPE_CHECKING:
    import pandas as pd

    from racecourse.data.dataset import Dataset

#: GRNN weighs every training row for every prediction, so its time grows with the square.
GRNN_MAX_ROWS = 20_000

_COMPILED_ON_RAW = {"mean", "median", "qest", "quickest", "zig-qest"}
_COMPILED_ON_BINARY = {*_COMPILED_ON_RAW, "grnn", "cart", "ols", "estimation-tree"}


@dataclass(frozen=True)
class Strategy:
    name: str
    group: str
    budgeted: bool
    #: All that can change a score: digests under `code` and `params`, versions under `libraries`.
    fingerprint: dict[str, Any] = field(hash=False)
    #: The built-in strategy that this is, whatever its label.
    builtin: str | None = None
    tool: Tool | None = None
    params: dict[str, Any] = field(default_factory=dict, hash=False, repr=False)
    #: The parameters as users see them, and the secrets that nobody may see.
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    #: What could read from outside, such as "uses open". If anything, no stored score is reused.
    refit_reason: str | None = None
    #: An own model, pickled together with its code.
    pickled: bytes | None = field(default=None, repr=False)
    inputs: Inputs = "encoded"
    #: Strings in an own model. If one names a column, the model gets the columns as they are.
    mentions: frozenset[str] = field(default=frozenset(), repr=False)
    #: How an own model picks the frame's columns, where it does not name them.
    picks_by: frozenset[Literal["dtype", "position"]] = frozenset()

    def skip_reason(self, dataset: Dataset) -> str | None:
        """Why this strategy does not apply to `dataset`, if it does not."""
        if self.builtin == "last-value" and dataset.last_value is None:
            return "last-value needs the criterion of the period before as a raw feature."
        if self.builtin == "grnn" and (size := len(dataset.y)) > GRNN_MAX_ROWS:
            what = "rows"
            if dataset.features == "binary":
                what, size = "distinct cue profiles", len(distinct(dataset.X.to_numpy())[0])
            if size > GRNN_MAX_ROWS:
                return (
                    f"grnn takes at most {GRNN_MAX_ROWS:,} {what}, as its time grows with their "
                    f"square, and this dataset has {size:,}."
                )
        if "position" in self.picks_by and (moved := _first_that_moves_others(dataset)):
            return (
                f"{self.name} picks columns by position, and those shift, since {moved!r} is not "
                "one feature. Name the columns, or --drop that one and count without it."
            )
        return None

    def frame(self, dataset: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of the features as a new frame, numbered from 0, which a model is free to alter."""
        typed = with_dtypes(rows, dataset.dtypes) if "dtype" in self.picks_by else rows
        return typed.reset_index(drop=True).copy()

    def kernel(self, dataset: Dataset) -> str | None:
        """The compiled kernel that scores many trials of this strategy at once, if one does."""
        compiled = _COMPILED_ON_BINARY if dataset.features == "binary" else _COMPILED_ON_RAW
        plain = self.builtin in compiled and not self.params
        return self.builtin if plain and self.inputs == BUILTINS[str(self.builtin)].inputs else None

    def cost(self, dataset: Dataset) -> float:
        """Rough CPU seconds for one trial. Own models are taken to be as slow as a forest."""
        rows, columns = len(dataset.y), _width(dataset)
        cells, depth = rows * columns, log2(rows + 2)
        if kernel := self.kernel(dataset):
            profiles = min(rows, 2 ** min(columns, 30)) if dataset.features == "binary" else rows
            each = {"grnn": 1e-10 * profiles, "cart": 4e-9 * columns, "ols": 1e-10 * columns**2}
            # Long tables leave room for few trials side by side.
            n_trials = 1 + rows / 100_000
            return 1e-6 + n_trials * (1e-9 * rows + profiles * each.get(kernel, 3e-10 * columns))
        forest = 0.07 + 2e-7 * depth**2 * min(rows, 50_000) * columns + 1e-5 * rows
        return {
            "grnn": 1e-3 + 4e-9 * rows**2 * (1 + columns / 100),
            "ols": 1e-3 + 2e-9 * cells * (columns + 10),
            "lad": 4e-3 + 1e-8 * cells * (columns + 10),
            "cart": 1e-3 + 4e-8 * cells * depth,
            "gradient-boosting": 0.02 + 0.003 * columns + 4e-7 * cells,
            "random-forest": forest,
            None: forest,
        }.get(self.builtin, 1e-3 + 3e-8 * cells)

    def inputs_for(self, dataset: Dataset) -> Inputs:
        return self.inputs if self.mentions.isdisjoint(dataset.X.columns) else "raw"

    def prototype(self, dataset: Dataset) -> Any:
        """The bare model, unfitted and unseeded. It takes what `inputs_for` names."""
        if self.pickled is not None:
            model, its_modules = pickle.loads(self.pickled)
            sys.modules.update(its_modules)
            return model
        if self.tool is not None:
            raise TypeError(f"{self.builtin} runs only under a budget, through its adapter.")
        defaults: dict[str, dict[str, Any]] = {
            "grnn": {"standardise": dataset.features == "raw"},
            "last-value": {"column": dataset.last_value},
        }
        params = defaults.get(str(self.builtin), {}) | self.params
        return resolve_name(BUILTINS[str(self.builtin)].estimator)(**params)

    def build(self, dataset: Dataset, seed: int, trial: int) -> Any:
        """An unfitted, seeded regressor that takes rows of `dataset.X` as they are."""
        from racecourse.strategies.encoded import Encoded

        model, inputs = seeded(self.prototype(dataset), seed, trial), self.inputs_for(dataset)
        return model if inputs == "raw" else Encoded(model, impute=inputs == "encoded")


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


def _first_that_moves_others(dataset: Dataset) -> str | None:
    """A column, not the last, that was left out unasked, or became several features."""
    meant = ("target", "dropped", "folds", "time", "unit", "left out: index")
    names = [column.name for column in dataset.columns if column.role not in meant]
    return next((name for name in names[:-1] if name not in dataset.X), None)


def _width(dataset: Dataset) -> int:
    """About how many columns the encoded matrix has."""
    if dataset.features == "binary":
        return dataset.X.shape[1]
    levels = [len(getattr(dtype, "categories", ())) for dtype in dataset.X.dtypes]
    limit = level_limit(len(dataset.y), sum(map(bool, levels)))
    return sum(min(max(count, 1), limit) for count in levels)

"""What an adapter finds in its folder: the table, the order and a copy of its own code."""

import json
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.budget.limits import Limits
from racecourse.data.encoding import Encoding
from racecourse.data.splits import derive_seed
from racecourse.errors import InputError
from racecourse.strategies.automl.adapters import exchange
from racecourse.strategies.automl.catalogue import Tool

from .validation import as_validated, folds_for

if TYPE_CHECKING:
    from racecourse.trials.trial import Trial

_PACKAGE = Path(__file__).parents[2]


@dataclass(frozen=True, eq=False)
class ToolColumns:
    """How features become a tool's matrix. A level that training lacks is a missing value."""

    #: For a tool that needs complete numbers.
    encoding: Encoding | None
    #: For any other, the features that have a value in training, with the levels of each category.
    levels: dict[str, pd.Index | None]

    @classmethod
    def learn(cls, tool: Tool, trial: Trial) -> Self:
        X = trial.dataset.X.iloc[trial.train]
        if tool.encoded:
            return cls(Encoding.learn(X), {})
        levels = {
            str(name): column.cat.remove_unused_categories().cat.categories
            if isinstance(column.dtype, pd.CategoricalDtype)
            else None
            for name, column in X.items()
            if column.notna().any()
        }
        if not levels:
            raise InputError("No feature has a value in the training rows.")
        return cls(None, levels)

    def apply(self, X: pd.DataFrame) -> NDArray[np.float64]:
        if self.encoding:
            return self.encoding.apply(X)
        return np.column_stack([_as_numbers(X[name], seen) for name, seen in self.levels.items()])


def write_table(folder: Path, tool: Tool, trial: Trial, params: Mapping[str, Any]) -> None:
    """Write the features as one matrix, training rows first, which any NumPy can read."""
    columns = ToolColumns.learn(tool, trial)
    names = columns.encoding.names if columns.encoding else list(columns.levels)
    levels = [0 if (seen := columns.levels.get(name)) is None else len(seen) for name in names]
    folds = folds_for(tool, as_validated(trial, params), params)
    sides = np.zeros((len(folds), 2, len(trial.train)), bool)
    for masks, (fit, held) in zip(sides, folds, strict=True):
        masks[0, fit] = masks[1, held] = True
    np.savez(
        folder / exchange.TABLE,
        X=columns.apply(trial.dataset.X.iloc[trial.rows]),
        y=trial.dataset.task.coded(trial.y),
        weights=[] if trial.weights is None else trial.weights,
        folds=sides,
        names=np.array(names, str),
        levels=levels,
    )


def _as_numbers(column: pd.Series, seen: pd.Index | None) -> NDArray[np.float64]:
    """A column's values, or its levels' places among those that were `seen`."""
    if seen is None:
        return column.to_numpy(np.float64)
    codes = column.cat.set_categories(seen).cat.codes.to_numpy()
    return np.where(codes < 0, np.nan, codes)


def write_order(
    folder: Path,
    tool: Tool,
    trial: Trial,
    params: Mapping[str, Any],
    limits: Limits,
    keeps: bool = False,
) -> None:
    """Tell the adapter its goal and limits. Its time counts from now, so this is the last step."""
    metric = tool.goal(trial.metric)
    classes = len(np.unique(trial.y)) if trial.dataset.task.classes else 0
    order = {
        **limits.model_dump(),
        "seed": derive_seed(trial.seed, trial.number),
        "params": {name: value for name, value in params.items() if name != "validation"},
        "classes": classes,
        "metric": metric.name,
        "native_metric": tool.native_metric(metric, classes),
        "is_timed": as_validated(trial, params).dataset.is_timed,
        "keeps": keeps,
        "deadline": time.time() + limits.seconds,
    }
    (folder / exchange.ORDER).write_text(json.dumps(order))


def copy_adapter(folder: Path, tool: Tool) -> str:
    """Copy what an adapter imports to where any Python finds it; name the module to run."""
    skipped = shutil.ignore_patterns("locks", "__pycache__")
    for part in ("metrics", "strategies/automl"):
        shutil.copytree(_PACKAGE / part, folder / "racecourse_copy" / part, ignore=skipped)
    return f"racecourse_copy.strategies.automl.{tool.adapter}"


def tool_environment(tool: Tool, inherited: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Keep a tool from the user's settings, credential files and GPUs."""
    own = {"PYTHONHASHSEED": "0", "CUDA_VISIBLE_DEVICES": ""}
    if tool.environment is None:  # it may need the user's PYTHONPATH or site-packages
        return {name: inherited[name] for name in inherited if name != "PYTHONSAFEPATH"} | own
    kept = {name: inherited[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in inherited}
    return kept | own | {"HOME": str(folder), "PYTHONUTF8": "1"}

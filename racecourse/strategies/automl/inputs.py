"""What an adapter finds in its folder: the table, the order and a copy of its own code."""

import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.budget.limits import Limits
from racecourse.data.encoding import Encoding
from racecourse.errors import InputError
from racecourse.strategies.automl.adapters import exchange
from racecourse.strategies.automl.catalogue import Tool


def write_table(
    folder: Path,
    tool: Tool,
    X_train: pd.DataFrame,
    y_train: NDArray[np.float64],
    X_test: pd.DataFrame,
) -> None:
    """Write the features as one matrix, training rows first, which any NumPy can read.

    Nothing is learned from test rows: to a tool, a level that training lacks is a missing value.
    """
    rows = pd.concat([X_train, X_test]) if len(X_test) else X_train
    if tool.encoded:
        encoding = Encoding.learn(X_train)
        X, names = encoding.apply(rows), list(encoding.names)
        levels = [0] * len(names)
    else:
        names = [name for name in X_train.columns if X_train[name].notna().any()]
        X, levels = np.empty((len(rows), len(names))), []
        for place, name in enumerate(names):
            X[:, place], count = _as_numbers(rows[name], X_train[name])
            levels.append(count)
    if not names:
        raise InputError("No feature has a value in the training rows.")
    np.savez(folder / exchange.TABLE, X=X, y=y_train, names=np.array(names, str), levels=levels)


def _as_numbers(column: pd.Series, training: pd.Series) -> tuple[NDArray[np.float64], int]:
    """A column's values, or its level numbers and how many levels training has."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.to_numpy(np.float64), 0
    seen = training.cat.remove_unused_categories().cat.categories
    codes = column.cat.set_categories(seen).cat.codes.to_numpy()
    return np.where(codes < 0, np.nan, codes), len(seen)


def write_order(folder: Path, limits: Limits, seed: int, params: Mapping[str, Any]) -> None:
    """Tell the adapter its limits. Its time counts from now, so this is the last step."""
    order = {**limits.model_dump(), "deadline": time.time() + limits.seconds}
    (folder / exchange.ORDER).write_text(json.dumps({**order, "seed": seed, "params": {**params}}))


def copy_adapter(folder: Path, tool: Tool) -> str:
    """Copy this package to where a Python without racecourse finds it; name the module to run."""
    skipped = shutil.ignore_patterns("locks", "__pycache__")
    shutil.copytree(Path(__file__).parent, folder / "racecourse_automl", ignore=skipped)
    return f"racecourse_automl.{tool.adapter}"


def tool_environment(tool: Tool, inherited: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Keep a tool from the user's settings, credential files and GPUs."""
    own = {"PYTHONHASHSEED": "0", "CUDA_VISIBLE_DEVICES": ""}
    if tool.environment is None:  # it may need the user's PYTHONPATH or site-packages
        return {name: inherited[name] for name in inherited if name != "PYTHONSAFEPATH"} | own
    kept = {name: inherited[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in inherited}
    return kept | own | {"HOME": str(folder), "PYTHONUTF8": "1"}

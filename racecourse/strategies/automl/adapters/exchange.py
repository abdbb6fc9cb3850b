"""The files through which a fit gets its job and gives its answer. Runs on Python 3.9 too."""

from __future__ import annotations

import json
import math
import os
import pickle
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

TABLE, ORDER, ANSWER, FAILURE = "table.npz", "order.json", "answer.npz", "failure.json"
#: The folder of a model that is to be kept: its pickle, and any files of the tool's own.
KEPT = "kept"
_PICKLE = f"{KEPT}/predict.pickle"
_LONGEST_MODEL, _LONGEST_MESSAGE = 20_000, 1_000
#: The positions of the training rows to fit, and of those to validate on.
Fold = tuple[NDArray[np.int64], NDArray[np.int64]]
#: A fitted model. Given rows like `ToolJob.X`, it gives each a number, or each class's probability.
Predict = Callable[[NDArray[np.float64]], ArrayLike]


class DummyModel(Exception):
    """The tool found no model, and would answer with a constant as though it had."""


class Answer(NamedTuple):
    #: Of the training rows, then the test rows.
    arrays: list[NDArray[np.float64]]
    model: str
    final: bool


class Failure(NamedTuple):
    status: Literal["timeout", "memory", "error"]
    message: str


class ToolJob:
    """A tool's rows, goal, limits and parameters, read from the current folder."""

    def __init__(self) -> None:
        self.folder = Path.cwd()
        order = json.loads(Path(ORDER).read_bytes())
        self.seconds: float = order["seconds"]
        self.deadline: float = order["deadline"]
        self.memory: int = order["memory"]
        self.cores: int = order["cores"]
        self.seed: int = order["seed"]
        self.params: dict[str, Any] = order["params"]
        #: How many classes the training rows have, or 0 if the target is a number.
        self.classes: int = order["classes"]
        #: The metric to optimise, and the tool's own name for it, if it has one.
        self.metric: str = order["metric"]
        self.native_metric: str | None = order["native_metric"]
        #: Whether the folds validate on later rows, so that none is fitted to the latest.
        self.is_timed: bool = order["is_timed"]
        #: Whether the model is wanted for later rows, and not only its predictions of `X`.
        self._keeps: bool = order["keeps"]
        with np.load(TABLE) as table:
            #: The training rows, then the test rows.
            self.X: NDArray[np.float64] = table["X"]
            #: The target of the training rows. Classes are numbered from 0.
            self.y: NDArray[Any] = table["y"]
            weights = table["weights"]
            self.weights: NDArray[np.float64] | None = weights if len(weights) else None
            #: Empty if the tool may divide the training rows in its own way.
            self.folds: list[Fold] = [
                (np.flatnonzero(fit), np.flatnonzero(held)) for fit, held in table["folds"]
            ]
            self.names: list[str] = table["names"].tolist()
            self._levels: list[int] = table["levels"].tolist()
        self._next_offer = 0.0

    def __getstate__(self) -> dict[str, Any]:
        """A kept model may refer to its job, and has no use for the rows."""
        return {k: v for k, v in vars(self).items() if k not in ("X", "y", "weights", "folds")}

    def frame(self, X: NDArray[np.float64]) -> pd.DataFrame:
        """Rows with their categories, under names that every library accepts."""
        import pandas as pd

        columns: dict[str, Any] = {}
        for place, (values, count) in enumerate(zip(X.T, self._levels)):
            columns[f"x{place}"] = values
            if count:
                codes = np.nan_to_num(values, nan=-1).astype(int)
                levels = pd.Index([f"level{level}" for level in range(count)], dtype=object)
                columns[f"x{place}"] = pd.Categorical.from_codes(codes, levels)
        return pd.DataFrame(columns)

    def seconds_left(self) -> float:
        return self.deadline - time.time()

    def search_seconds(self, caution: float = 1.0) -> float:
        """The time left, less a reserve for refitting and predicting: 10 s of 60, 52 s of 1800."""
        return self.seconds_left() - caution * (1 + 1.2 * math.sqrt(self.seconds))

    def ask(self, model: Any, X: Any) -> Any:
        """A model's number for each row, or its probability of each class."""
        return model.predict_proba(X) if self.classes else model.predict(X)

    def answer(self, predict: Predict, model: str, final: bool = True) -> None:
        """Hand in a model, and its description."""
        predictions = predict(self.X)
        if self._keeps:
            import cloudpickle

            draft = self.folder / "draft.pickle"
            draft.write_bytes(cloudpickle.dumps(predict))
            (self.folder / KEPT).mkdir(exist_ok=True)
            draft.replace(self.folder / _PICKLE)
        write_answer(self.folder, [predictions], model, final)

    def answer_then_refit(self, predict: Predict, model: str, refit: Callable[[], Predict]) -> None:
        """Answer. If the model was kept from the latest rows, try to better that with a refit."""
        self.answer(predict, model, final=not self.is_timed)
        if self.is_timed:
            try:
                self.answer(refit(), f"{model}\nRefitted to all training rows.")
            except Exception as error:
                print(f"The refit failed: {error!r}")
                chosen = read_answer(self.folder)
                assert chosen is not None
                write_answer(self.folder, chosen.arrays, model)

    def offer(self, best_so_far: Callable[[], tuple[Predict, str]]) -> bool:
        """Hand in an answer that stands if the search overruns, and say whether that was done.

        Offers are skipped as needed to keep them to a twentieth of the time.
        """
        if (started := time.time()) < self._next_offer:
            return False
        try:
            self.answer(*best_so_far(), final=False)
        except Exception as error:  # the search may yet end well
            print(f"No answer so far: {error!r}")
            return False
        finally:
            self._next_offer = started + 20 * (time.time() - started)
        return True


def write_answer(folder: Path, arrays: Sequence[ArrayLike], model: str, final: bool = True) -> None:
    draft = folder / f"draft-{ANSWER}"
    numbers = [np.asarray(array, dtype=np.float64) for array in arrays]
    np.savez(draft, *numbers, model=model[:_LONGEST_MODEL], final=final)
    draft.replace(folder / ANSWER)


def read_answer(folder: Path) -> Answer | None:
    if not (folder / ANSWER).exists():
        return None
    with np.load(folder / ANSWER) as file:
        arrays = [file[name] for name in file.files if name.startswith("arr_")]
        return Answer(arrays, str(file["model"]), bool(file["final"]))


def read_failure(folder: Path) -> Failure | None:
    if not (folder / FAILURE).exists():
        return None
    return Failure(*json.loads((folder / FAILURE).read_bytes()))


def explain(error: BaseException | str) -> str:
    """An error in at most 1,000 characters. A long one keeps its end, which often has the cause."""
    text = f"{type(error).__name__}: {error}".strip()
    start = _LONGEST_MESSAGE // 3
    end = _LONGEST_MESSAGE - start - len(" … ")
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:start]} … {text[-end:]}"


def serve_tool(fit: Callable[[], None]) -> NoReturn:
    """Fit the tool; or, if the folder holds a model that was kept, predict the table with that."""

    def predict() -> None:
        with np.load(TABLE) as table:
            predictions = pickle.loads(Path(_PICKLE).read_bytes())(table["X"])
        write_answer(Path.cwd(), [predictions], "")

    serve(predict if Path(_PICKLE).exists() else fit)


def serve(fit: Callable[[], None], knows_its_time: bool = True) -> NoReturn:
    """Run a fit, record its exception if it raises one, and end the process.

    A `TimeoutError` means that the budget was too short, if the fit was told its budget.
    """
    folder, code = Path.cwd(), 0
    try:
        fit()
    except BaseException as error:
        traceback.print_exc()
        message = explain(error)
        status = "memory" if isinstance(error, MemoryError) else "error"
        if knows_its_time and isinstance(error, TimeoutError):
            status = "timeout"
        draft = folder / f"draft-{FAILURE}"
        draft.write_text(json.dumps([status, message]))
        draft.replace(folder / FAILURE)
        code = 1
    # An orderly exit would wait for whatever threads and processes the fit has left running.
    os._exit(code)

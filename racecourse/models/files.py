"""A model's file. Its card comes first, so that versions are compared before anything is built."""

import json
import os
import pickle
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np

from racecourse.errors import InputError
from racecourse.models.card import Card, versions_here
from racecourse.strategies.own.shipping import pack
from racecourse.strategies.strategy import unpack
from racecourse.support.drafts import replacing

if TYPE_CHECKING:
    from racecourse.models.model import Model

_ENDINGS = (".joblib", ".pkl", ".pickle")
#: Libraries may add numbers up in another order, and some do so in single precision.
_ROUNDING = 1e-6


def check_name(path: Path) -> None:
    """So that a slip cannot replace a table, and `racecourse.load` can tell a model from a run."""
    if not is_model_file(path):
        raise InputError(f"A model's file ends in {', '.join(_ENDINGS)}, unlike {path}.")


def is_model_file(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(_ENDINGS)


def save(model: Model, path: Path, is_private: bool) -> Path:
    """`is_private` keeps the file from other users of the machine."""
    check_name(path)
    with replacing(path) as draft:
        draft.touch(0o600 if is_private else 0o666)
        draft.write_bytes(pickle.dumps(model))
    return path


def load(path: str | os.PathLike[str]) -> Model:
    """Like any pickle, the file can run code."""
    try:
        model: Model = joblib.load(Path(path).expanduser())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} is damaged, or is no model from `racecourse fit`.") from error
    if not hasattr(model, "card_"):
        raise InputError(f"{path} holds a {type(model).__name__}, not a `racecourse fit` model.")
    return model


def reduced(model: Model, card: Card, own_code: bytes | None) -> tuple[Any, ...]:
    """What pickle is to write in a model's place."""
    return restore, (card.model_dump_json(), own_code, pack((type(model), vars(model)), (), ()))


def restore(card: str, own_code: bytes | None, state: bytes) -> Model:
    """Every model's file names this function, so it keeps its name, place and parameters."""
    fields = json.loads(card)
    then, remedy = fields["versions"], f"To make it again: {fields['recipe']}"
    now = versions_here(then)
    changes = [
        f"{n} {v} (here {now.get(n, 'missing')})" for n, v in then.items() if now.get(n) != v
    ]
    made = f"This model was made with {', '.join(changes)}" if changes else "This model is whole"
    # The file holds bytecode, which another release of Python may crash on.
    if then["python"].split(".")[:2] != now["python"].split(".")[:2]:
        raise InputError(f"{made}, and cannot run here. {remedy}")
    try:
        with warnings.catch_warnings(action="ignore"):
            if own_code:
                unpack(own_code)  # installs the modules that the user's code imports
            kind, attributes = unpack(state)
            model: Model = kind.__new__(kind)
            model.__dict__ = attributes
            is_sound = not changes or _predicts_as_before(model)
    except Exception as error:
        raise InputError(f"{made}, but fails here with {error!r}. {remedy}") from error
    if not is_sound:
        raise InputError(f"{made}, and predicts otherwise here. {remedy}")
    if changes:
        warnings.warn(f"{made}. It predicts its check rows as before. {remedy}", stacklevel=2)
    return model


def _predicts_as_before(model: Model) -> bool:
    if not hasattr(model, "check_"):
        return True
    rows, before = model.check_
    pairs = zip(before, model.predictor_.predict(rows), strict=True)
    return all(
        old is None
        or new is None
        or np.allclose(new, old, rtol=0, atol=_ROUNDING * np.abs(old).max())
        for old, new in pairs
    )

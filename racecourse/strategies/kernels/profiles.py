"""Collapse binary cues to their distinct profiles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from racecourse.strategies.kernels import Floats, Ints


def is_binary(X: NDArray[Any]) -> bool:
    return bool(((X == 0) | (X == 1)).all())


def distinct(cues: NDArray[Any]) -> tuple[Floats, Ints]:
    """The distinct rows of a 0/1 matrix, and which of them each row is."""
    packed = np.packbits(cues != 0, axis=1)
    keys = np.zeros((len(cues), max(8, packed.shape[1])), np.uint8)
    keys[:, : packed.shape[1]] = packed
    rows = keys.view(">u8" if keys.shape[1] == 8 else f"V{keys.shape[1]}")[:, 0]
    _, first, index = np.unique(rows, return_index=True, return_inverse=True)
    return np.ascontiguousarray(cues[first], dtype=np.float64), index


def tally(known: NDArray[Any], y: Floats, new: NDArray[Any]) -> tuple[Floats, Floats, Floats, Ints]:
    """A kernel's arguments for one trial that trains on `known`, and the profiles of `new`."""
    profiles, index = distinct(np.vstack([known, new]))
    counts = np.bincount(index[: len(y)], minlength=len(profiles)).astype(np.float64)
    sums = np.bincount(index[: len(y)], weights=y, minlength=len(profiles)).astype(np.float64)
    return profiles, counts.reshape(-1, 1), sums.reshape(-1, 1), index[len(y) :]


def profile_means(counts: Floats, sums: Floats, otherwise: Floats | float) -> Floats:
    """The estimation tree: each profile's training mean, or `otherwise` if it has no case."""
    return np.where(counts > 0, sums / np.maximum(counts, 1), otherwise)

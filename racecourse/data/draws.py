"""The compiled, counter-based generator behind random splits."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@njit(cache=True, inline="always")
def _mix(z: np.uint64) -> np.uint64:
    """SplitMix64's output function (Steele, Lea and Flood)."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@njit(cache=True, nogil=True)
def draw(key: int, trials: NDArray[np.int64], items: int, size: int) -> NDArray[np.uint8]:
    """Mark `size` of `items` with a 1, in a column for each trial.

    Taking each item in turn with probability (still wanted) / (still to come) makes every subset
    equally likely (Knuth's Algorithm S). Its random number is a hash of the key, the trial and
    the item, so no trial depends on another and all advance together in vector registers.
    """
    n_trials = len(trials)
    streams = np.empty(n_trials, np.uint64)
    wanted = np.empty(n_trials, np.uint64)
    for t in range(n_trials):
        streams[t] = _mix(np.uint64(key) + _GAMMA * np.uint64(trials[t] + 1))
        wanted[t] = size
    taken = np.empty((items, n_trials), np.uint8)
    for item in range(items):
        counter = _GAMMA * np.uint64(item + 1)
        to_come = np.uint64(items - item)
        for t in range(n_trials):
            place = ((_mix(streams[t] + counter) >> _HALF) * to_come) >> _HALF
            take = np.uint64(place < wanted[t])
            wanted[t] -= take
            taken[item, t] = take
    return taken

"""Compiled passes over a dataset's rows, for all of a block's trials at once.

`roles` has shape (rows, trials): 1 for a training row and 0 for a test row. Results with a first
axis of 2 are for the training rows and then the test rows.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from racecourse.strategies.kernels import Floats, Ints

Roles = NDArray[np.uint8]


@njit(cache=True, nogil=True, error_model="numpy")
def centres(y: Floats, ascending: Ints, roles: Roles) -> tuple[Floats, Floats, Floats]:
    """The cohorts' sizes, the training median, and the cohorts' means less that median.

    Walking up the sorted criterion and counting training rows finds every trial's median in one
    pass, with no sort per trial.
    """
    n_trials = roles.shape[1]
    train, test = np.zeros(n_trials), np.zeros(n_trials)
    for i in range(len(y)):
        for t in range(n_trials):
            train[t] += roles[i, t] == 1
            test[t] += roles[i, t] == 0
    seen, lower, upper = np.zeros(n_trials), np.zeros(n_trials), np.zeros(n_trials)
    for i in ascending:
        value = y[i]
        for t in range(n_trials):
            before, low, high = seen[t], lower[t], upper[t]
            lower[t] = value if 2 * before < train[t] else low
            upper[t] = value if 2 * before <= train[t] else high
            seen[t] = before + (roles[i, t] == 1)
    sizes, means = np.empty((2, n_trials)), np.zeros((2, n_trials))
    for t in range(n_trials):
        lower[t] = (lower[t] + upper[t]) / 2
    for i in range(len(y)):
        value = y[i]
        for t in range(n_trials):
            centred = value - lower[t]
            means[0, t] += centred if roles[i, t] == 1 else 0.0
            means[1, t] += centred if roles[i, t] == 0 else 0.0
    for t in range(n_trials):
        sizes[0, t], sizes[1, t] = train[t], test[t]
        means[0, t] /= train[t]
        means[1, t] /= test[t]
    return sizes, lower, means


@njit(cache=True, nogil=True)
def tallies(
    y: Floats, centre: Floats, index: Ints, size: int, roles: Roles
) -> tuple[Floats, Floats]:
    """The count and the centred sum of each profile's training rows."""
    n_trials = roles.shape[1]
    counts, sums = np.zeros((size, n_trials)), np.zeros((size, n_trials))
    for i in range(len(y)):
        profile, value = np.uint64(index[i]), y[i]
        for t in range(n_trials):
            centred, trains = value - centre[t], roles[i, t] == 1
            counts[profile, t] += trains
            sums[profile, t] += centred if trains else 0.0
    return counts, sums


@njit(cache=True, nogil=True)
def losses(y: Floats, centre: Floats, index: Ints, answers: Floats, roles: Roles) -> Floats:
    """Summed squared and absolute errors, as (2, 2, trials), of `centre + answers[index]`."""
    n_trials = roles.shape[1]
    train_squared, test_squared = np.zeros(n_trials), np.zeros(n_trials)
    train_absolute, test_absolute = np.zeros(n_trials), np.zeros(n_trials)
    for i in range(len(y)):
        profile, value = np.uint64(index[i]), y[i]
        for t in range(n_trials):
            error = abs(value - centre[t] - answers[profile, t])
            train = error if roles[i, t] == 1 else 0.0
            test = error if roles[i, t] == 0 else 0.0
            train_squared[t] += train * train
            test_squared[t] += test * test
            train_absolute[t] += train
            test_absolute[t] += test
    totals = np.empty((2, 2, n_trials))
    for t in range(n_trials):
        totals[0, 0, t], totals[0, 1, t] = train_squared[t], test_squared[t]
        totals[1, 0, t], totals[1, 1, t] = train_absolute[t], test_absolute[t]
    return totals

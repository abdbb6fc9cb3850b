"""Least squares on binary cues, for many trials at once."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from racecourse.strategies.kernels import Floats
from racecourse.strategies.kernels.linear import least_squares

#: Past this many cues, LAPACK on one trial at a time is as fast and needs less memory.
_MANY_CUES = 100
#: A cue is collinear if earlier cues leave less than the first share of its variance. Between the
#: two shares, the normal equations lose too many digits, and the trial is solved by SVD instead.
_COLLINEAR, _SOUND = 1e-11, 1e-4
#: So is a trial whose squared coefficients exceed the variance they explain by this factor.
_CANCELLING = 3000


def fit_ols(profiles: Floats, counts: Floats, sums: Floats) -> Floats:
    """Each trial's minimum-norm coefficients, with shape (cues + 1, trials): intercept last."""
    cues, n_trials = profiles.shape[1], counts.shape[1]
    if cues > _MANY_CUES:
        coefficients, doubtful = np.empty((cues + 1, n_trials)), np.ones(n_trials, np.bool_)
    else:
        gram, moments, means = _normal_equations(profiles, counts, sums)
        doubtful = _factor(gram)
        solution = moments.copy()
        _solve(gram, solution)
        explained = (solution * moments).sum(axis=0) / counts.sum(axis=0) ** 2
        doubtful |= (solution**2).sum(axis=0) > _CANCELLING * explained
        overlaps, null, shift = _null_space(gram, solution)
        doubtful |= _factor(overlaps)
        _solve(overlaps, shift)
        coefficients = _finish(solution, null, shift, means)
    for t in np.flatnonzero(doubtful):
        seen = counts[:, t] > 0
        weights = counts[seen, t]
        exact = least_squares(profiles[seen], sums[seen, t] / weights, weights)
        coefficients[:-1, t], coefficients[-1, t] = exact
    return coefficients


@njit(cache=True, nogil=True)
def predict_ols(profiles: Floats, coefficients: Floats) -> Floats:
    cues, n_trials = profiles.shape[1], coefficients.shape[1]
    predictions = np.empty((len(profiles), n_trials))
    for p in range(len(profiles)):
        for t in range(n_trials):
            predictions[p, t] = coefficients[cues, t]
        for j in range(cues):
            if profiles[p, j]:
                for t in range(n_trials):
                    predictions[p, t] += coefficients[j, t]
    return predictions


@njit(cache=True, nogil=True, error_model="numpy")
def _normal_equations(
    profiles: Floats, counts: Floats, sums: Floats
) -> tuple[Floats, Floats, Floats]:
    """n times the centred XᵀX (lower half) and Xᵀy, and the means of the cues and the criterion.

    The first is n·nᵢⱼ − nᵢ·nⱼ in counts of cases, so it is exact.
    """
    cues, n_trials = profiles.shape[1], counts.shape[1]
    gram, moments = np.zeros((cues, cues, n_trials)), np.zeros((cues, n_trials))
    means, cases = np.zeros((cues + 1, n_trials)), np.zeros(n_trials)
    for p in range(len(profiles)):
        for t in range(n_trials):
            cases[t] += counts[p, t]
            means[cues, t] += sums[p, t]
        for i in range(cues):
            if profiles[p, i]:
                for t in range(n_trials):
                    moments[i, t] += sums[p, t]
                    means[i, t] += counts[p, t]
                for j in range(i + 1):
                    if profiles[p, j]:
                        for t in range(n_trials):
                            gram[i, j, t] += counts[p, t]
    for i in range(cues):
        for t in range(n_trials):
            moments[i, t] = cases[t] * moments[i, t] - means[i, t] * means[cues, t]
        for j in range(i + 1):
            for t in range(n_trials):
                gram[i, j, t] = cases[t] * gram[i, j, t] - means[i, t] * means[j, t]
    for i in range(cues + 1):
        for t in range(n_trials):
            means[i, t] /= cases[t]
    return gram, moments, means


@njit(cache=True, nogil=True, error_model="numpy")
def _factor(matrix: Floats) -> NDArray[np.bool_]:
    """LDLᵀ in place, with 1/D on the diagonal, or 0 for a collinear cue. Flags unsound trials."""
    size, n_trials = matrix.shape[1:]
    doubtful = np.zeros(n_trials, np.bool_)
    row = np.empty((size, n_trials))
    left = np.empty(n_trials)
    for i in range(size):
        for j in range(i + 1):
            for t in range(n_trials):
                left[t] = matrix[i, j, t]
            for m in range(j):
                for t in range(n_trials):
                    left[t] -= row[m, t] * matrix[j, m, t]
            if j < i:
                for t in range(n_trials):
                    row[j, t] = left[t]
                    left[t] *= matrix[j, j, t]
            else:
                for t in range(n_trials):
                    zero = _COLLINEAR * matrix[i, i, t]
                    doubtful[t] |= (abs(left[t]) > zero) & (left[t] < _SOUND * matrix[i, i, t])
                    left[t] = 1 / left[t] if left[t] > zero else 0.0
            for t in range(n_trials):
                matrix[i, j, t] = left[t]
    return doubtful


@njit(cache=True, nogil=True)
def _solve(factors: Floats, values: Floats) -> None:
    """Solve in place, giving 0 to each collinear cue."""
    size, n_trials = values.shape
    left = np.empty(n_trials)
    for i in range(size):
        for t in range(n_trials):
            left[t] = values[i, t]
        for j in range(i):
            for t in range(n_trials):
                left[t] -= factors[i, j, t] * values[j, t]
        for t in range(n_trials):
            values[i, t] = left[t]
    for i in range(size - 1, -1, -1):
        for t in range(n_trials):
            left[t] = values[i, t] * factors[i, i, t]
        for j in range(i + 1, size):
            for t in range(n_trials):
                left[t] -= factors[j, i, t] * values[j, t]
        for t in range(n_trials):
            values[i, t] = left[t]


@njit(cache=True, nogil=True)
def _null_space(factors: Floats, solution: Floats) -> tuple[Floats, Floats, Floats]:
    """The normal equations that project `solution` on the null space, and that space's basis.

    Each collinear cue j gives one null vector, L⁻ᵀeⱼ. Trials in which j is not collinear hold
    zeros there, which change nothing.
    """
    cues, n_trials = solution.shape
    collinear = np.empty(cues, np.int64)
    size = 0
    for j in range(cues):
        collinear[size] = j
        for t in range(n_trials):
            if factors[j, j, t] == 0:
                size += 1
                break
    null, overlaps = np.zeros((size, cues, n_trials)), np.zeros((size, size, n_trials))
    shift, left = np.zeros((size, n_trials)), np.empty(n_trials)
    for a in range(size):
        cue = collinear[a]
        for i in range(cue, -1, -1):
            for t in range(n_trials):
                left[t] = (i == cue) & (factors[cue, cue, t] == 0)
            for j in range(i + 1, cue + 1):
                for t in range(n_trials):
                    left[t] -= factors[j, i, t] * null[a, j, t]
            for t in range(n_trials):
                null[a, i, t] = left[t]
                shift[a, t] += left[t] * solution[i, t]
            for b in range(a + 1):
                if i <= collinear[b]:
                    for t in range(n_trials):
                        overlaps[a, b, t] += left[t] * null[b, i, t]
    return overlaps, null, shift


@njit(cache=True, nogil=True)
def _finish(solution: Floats, null: Floats, shift: Floats, means: Floats) -> Floats:
    """Take the null space's part out of the solution, and add the intercept."""
    cues, n_trials = solution.shape
    coefficients = np.empty((cues + 1, n_trials))
    for t in range(n_trials):
        coefficients[cues, t] = means[cues, t]
    for j in range(cues):
        for a in range(len(shift)):
            for t in range(n_trials):
                solution[j, t] -= shift[a, t] * null[a, j, t]
        for t in range(n_trials):
            coefficients[j, t] = solution[j, t]
            coefficients[cues, t] -= means[j, t] * solution[j, t]
    return coefficients

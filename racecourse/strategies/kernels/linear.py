"""Least squares and median regression on one set of training rows."""

import numpy as np

from racecourse.strategies.kernels import Floats

#: Directions in which the standardised features vary less than this, relatively, are collinear.
_COLLINEAR = 1e-10
_CHUNK = 50_000


def least_squares(X: Floats, y: Floats, weights: Floats) -> tuple[Floats, float]:
    """The coefficients and intercept of least error, and among those of least norm."""
    centre, level = np.average(X, axis=0, weights=weights), np.average(y, weights=weights)
    roots = np.sqrt(weights)
    centred = _centred(X, centre)
    centred *= roots[:, None]
    whitener = _whitener(centred)
    coefficients, residuals = np.zeros(X.shape[1]), (y - level) * roots
    # The second pass removes the first one's rounding error, which grows with collinearity.
    for _ in range(2):
        step = whitener @ ((residuals @ centred) @ whitener)
        coefficients, residuals = coefficients + step, residuals - centred @ step
    return coefficients, float(level - centre @ coefficients)


def least_deviations(X: Floats, y: Floats, weights: Floats | None = None) -> tuple[Floats, float]:
    """The coefficients and intercept of least absolute error."""
    centre, level = X.mean(axis=0), float(np.median(y))
    centred = _centred(X, centre)
    whitener = _whitener(centred)
    design = np.column_stack([centred @ whitener, np.full(len(y), len(y) ** -0.5)])
    del centred
    scale = float(np.abs(y - level).mean()) or 1.0
    if weights is None:
        solution = scale * _frisch_newton(design, (y - level) / scale)
    else:
        # A row's weight scales its error, and so the row itself.
        basis, triangle = np.linalg.qr(design * weights[:, None])
        scaled = (y - level) / scale * weights
        solution = scale * np.linalg.solve(triangle, _frisch_newton(basis, scaled))
    coefficients = whitener @ solution[:-1]
    return coefficients, float(level + solution[-1] * len(y) ** -0.5 - centre @ coefficients)


def _centred(X: Floats, centre: Floats) -> Floats:
    centred = X - centre
    # The mean of a constant column can be off by a rounding error, which would pass for variation.
    centred[:, np.ptp(X, axis=0) <= 1e-14 * np.abs(centre)] = 0
    return centred


def _whitener(centred: Floats) -> Floats:
    """A matrix W, of least norm, for which the columns of `centred @ W` are an orthonormal basis.

    Rank is judged on standardised columns, so a feature in billions does not hide one in units.
    """
    rows, columns = centred.shape
    root = np.empty((0, columns))
    for start in range(0, rows, _CHUNK):
        root = np.asarray(np.linalg.qr(np.vstack([root, centred[start : start + _CHUNK]]), "r"))
    norms = np.linalg.norm(root, axis=0)
    varying = np.flatnonzero(norms)
    # The null space of a wide matrix is too large to write down, and unscaled, it needs no removal.
    scales = norms[varying] if rows >= len(varying) else np.ones(len(varying))
    _, spread, axes = np.linalg.svd(root[:, varying] / scales, full_matrices=False)
    rank = int((spread > _COLLINEAR * spread.max(initial=0)).sum())
    basis = axes[:rank].T / spread[:rank] / scales[:, None]
    if rank < len(axes) == len(varying):
        null = np.linalg.qr(axes[rank:].T / scales[:, None])[0]
        basis -= null @ (null.T @ basis)
    whitener = np.zeros((columns, rank))
    whitener[varying] = basis
    return whitener


def _frisch_newton(design: Floats, y: Floats) -> Floats:
    """Minimise Σ|y − design·b| by a primal-dual interior point method (Portnoy and Koenker).

    The dual maximises y·a over 0 ≤ a ≤ 1 with designᵀ(a − ½) = 0. Each step is one weighted
    least-squares problem in the few columns, and a few dozen steps suffice for any number of rows.
    The columns of `design` are orthonormal.
    """
    b = design.T @ y
    residuals = y - design @ b
    room = np.abs(residuals).mean() / 2
    # Row 0 of `a` is the dual variable and row 1 its distance from 1. Their multipliers are the
    # negative and positive parts of the residuals.
    a = np.full((2, len(y)), 0.5)
    parts = np.maximum([-residuals, residuals], 0) + room
    signs = np.array([[1.0], [-1.0]])
    for _ in range(200):
        gap = np.vdot(a, parts)
        if gap <= 1e-10 * len(y) * max(np.abs(residuals).mean(), 1e-2):
            return b
        ratios = parts / a
        weights = 1 / ratios.sum(axis=0)
        inverse = np.linalg.pinv(design.T @ (design * weights[:, None]), 1e-15, hermitian=True)
        drift = design.T @ (a[0] - 0.5)
        aim = np.zeros_like(a)
        for corrector in (False, True):
            pull = residuals + aim[0] - aim[1]
            step = inverse @ (design.T @ (weights * pull) + drift)
            da = signs * (weights * (pull - design @ step))
            dparts = aim - parts - ratios * da
            primal, dual = _longest_step(a, da), _longest_step(parts, dparts)
            if not corrector:
                reached = np.vdot(a + primal * da, parts + dual * dparts)
                aim = ((reached / gap) ** 3 * gap / a.size - da * dparts) / a
        a, parts, b = a + primal * da, parts + dual * dparts, b + dual * step
        residuals = y - design @ b
    raise ArithmeticError("Median regression did not converge in 200 steps.")


def _longest_step(values: Floats, change: Floats) -> float:
    """The share of `change`, at most all of it, that keeps every value safely positive."""
    return 0.9995 / max(0.9995, float((-change / values).max()))

"""Ridge regression that predicts rows as if it had not seen them, and the designs it is run on."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from racecourse.bounds.spanning_tree import Floats, Ints

_PENALTIES = np.logspace(-5, 4, 19)
#: The most columns that the ramps add to a design. Time grows as their square.
_MOST_ADDED = 256
_MOST_RAMPS = 12
_ROWS_PER_RAMP = 20


@dataclass(frozen=True, eq=False)
class Ridge:
    """Ridge regression on a fixed design, decomposed once for any number of targets."""

    #: Orthonormal columns, and for each penalty the shrinkage of each column and 1 − leverage.
    basis: Floats
    shrinkage: Floats
    freedom: Floats

    @classmethod
    def on(cls, design: Floats) -> Ridge:
        centred = design - design.mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        kept = variances > 1e-10 * variances.max(initial=0)
        basis = centred @ (axes[:, kept] / np.sqrt(variances[kept]))
        shrinkage = variances[kept, None] / (variances[kept, None] + _PENALTIES)
        return cls(basis, shrinkage, 1 - 1 / len(design) - basis**2 @ shrinkage)

    def fit(self, y: Floats) -> RidgeFit:
        """Fit at the penalty whose leave-one-out absolute error is least.

        A row's leave-one-out residual is its fitted residual over 1 − its leverage.
        """
        centred = y - y.mean()
        residuals = centred[:, None] - self.basis @ (
            self.shrinkage * (centred @ self.basis)[:, None]
        )
        left_out = residuals / np.maximum(self.freedom, 1e-12)
        best = np.abs(left_out).sum(axis=0).argmin()
        return RidgeFit(
            self.basis, self.shrinkage[:, best], y, y - residuals[:, best], y - left_out[:, best]
        )


@dataclass(frozen=True, eq=False)
class RidgeFit:
    basis: Floats
    shrinkage: Floats
    y: Floats
    fitted: Floats
    #: Each row's prediction by a fit to all the others.
    left_out: Floats

    def without(self, unseen: Ints) -> Floats:
        """All rows' predictions by a fit to those that are not `unseen`.

        With H = WW′ the matrix that takes targets to fitted values, the unseen rows' residuals
        grow by (I − H)⁻¹ among them. That is solved by rows or by columns, whichever are fewer.
        """
        scales, level = np.sqrt(self.shrinkage), len(self.y) ** -0.5
        W = np.column_stack([np.full(len(unseen), level), self.basis[unseen] * scales])
        residuals = (self.y - self.fitted)[unseen]
        if len(W) < W.shape[1]:
            pull = np.linalg.solve(np.eye(len(W)) - W @ W.T, residuals) @ W
        else:
            pull = np.linalg.solve(np.eye(W.shape[1]) - W.T @ W, residuals @ W)
        return np.asarray(self.fitted - level * pull[0] - self.basis @ (scales * pull[1:]))


def kernel_design(X: Floats, most_centres: int, rng: np.random.Generator) -> Floats:
    """The m features, and Nyström features of the Gaussian kernel exp(−D² / 2m)."""
    centres = X[rng.permutation(len(X))[:most_centres]]

    def kernel(rows: Floats) -> Floats:
        squares = (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * rows @ centres.T
        return np.asarray(np.exp(-squares / (2 * max(1, X.shape[1]))))

    variances, axes = np.linalg.eigh(kernel(centres))
    kept = variances > 1e-8 * variances.max()
    return np.hstack([X, kernel(X) @ (axes[:, kept] / np.sqrt(variances[kept]))])


def additive_design(X: Floats) -> Floats:
    """The features, and ramps between the quantiles of each one that has over two values."""
    curved = [x for x in X.T if ((x > x.min()) & (x < x.max())).any()]
    count = min(_MOST_RAMPS, max(3, len(X) // _ROWS_PER_RAMP), _MOST_ADDED // max(1, len(curved)))
    ramps = [
        np.clip((x - low) / (high - low), 0, 1)
        for x in curved
        for low, high in pairwise(
            np.unique(np.quantile(x, np.linspace(0, 1, count + 1), method="nearest"))
        )
    ]
    return np.column_stack([X, *ramps])

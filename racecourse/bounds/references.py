"""The reference models whose predictions widen the adaptive link.

They predict rows that they did not see: a model that memorised the rows would widen the link until
the bound was 0.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from racecourse.bounds.jumps import JumpFinder
from racecourse.bounds.spanning_tree import Floats
from racecourse.bounds.trees import out_of_bag

_PENALTIES = np.logspace(-5, 4, 19)
_CENTRES = 256
#: Strict, since a false signal sends users after an improvement that cannot be had.
_SIGNAL_Z = 4.5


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

    def left_out(self, y: Floats) -> Floats:
        """Leave-one-out predictions, at the penalty for which their absolute error is least.

        A row's leave-one-out residual is its fitted residual over 1 − its leverage.
        """
        centred = y - y.mean()
        fitted = self.basis @ (self.shrinkage * (centred @ self.basis)[:, None])
        residuals = (centred[:, None] - fitted) / np.maximum(self.freedom, 1e-12)
        return np.asarray(y - residuals[:, np.abs(residuals).sum(axis=0).argmin()])


class References:
    """The reference models of one feature matrix, ready for the target and its shuffles."""

    def __init__(self, X: Floats, seed: int) -> None:
        self._X, self._seed = X, seed
        self._linear = Ridge.on(X)
        self._kernel = Ridge.on(np.hstack([X, _kernel_features(X, np.random.default_rng(seed))]))
        self._jumps = JumpFinder(X, self._linear.basis)

    def predict(self, y: Floats) -> Floats:
        """Shape (rows, 4): ridge, kernel ridge, extra trees, and ridge with extra trees on top."""
        rng = np.random.default_rng(self._seed)
        linear, kernel = self._linear.left_out(y), self._kernel.left_out(y)
        trees = out_of_bag(self._X, y, rng)
        both = linear + out_of_bag(self._X, y - linear, rng)
        return np.column_stack([linear, kernel, trees, both])

    def with_jumps(self, y: Floats) -> Floats:
        """Kernel ridge on top of the clear jumps.

        The jumps are placed with all rows in view, so this widens the link but is not scored.
        """
        jumps = self._jumps.find(y)
        return jumps + self._kernel.left_out(y - jumps)


def _kernel_features(X: Floats, rng: np.random.Generator) -> Floats:
    """Nyström features of a Gaussian kernel, exp(−D² / 2m) for m features."""
    centres = X[rng.permutation(len(X))[:_CENTRES]]

    def kernel(rows: Floats) -> Floats:
        squares = (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * rows @ centres.T
        return np.asarray(np.exp(-squares / (2 * max(1, X.shape[1]))))

    variances, axes = np.linalg.eigh(kernel(centres))
    kept = variances > 1e-8 * variances.max()
    return np.asarray(kernel(X) @ (axes[:, kept] / np.sqrt(variances[kept])))


def predicts(references: Floats, y: Floats) -> bool:
    """Whether some reference's ranks follow the target's, far beyond what chance could give.

    Each pair of rows enters an out-of-sample correlation twice, since each helps to predict the
    other. That doubles the usual variance of Fisher's z.
    """
    ranks = pd.DataFrame(np.column_stack([y, references])).rank().to_numpy()
    centred = ranks - ranks.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    correlations = centred[:, 0] @ centred[:, 1:] / np.maximum(norms[0] * norms[1:], 1e-12)
    return len(y) > 3 and bool(correlations.max() > np.tanh(_SIGNAL_Z * (2 / (len(y) - 3)) ** 0.5))

"""Conformal prediction intervals, from a strategy's errors on rows that it was not fitted to.

Each error is divided by the size that such a row's error usually has. The quantiles of those
ratios, times a new row's usual size, are its interval.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from racecourse.data.dataset import Dataset
from racecourse.data.encoding import Codes, Encoding
from racecourse.errors import InputError
from racecourse.metrics.metric import Floats
from racecourse.models.folds import crosswise

#: A leaf's mean error is within about a quarter of the truth with this many rows.
_LEAF_ROWS = 15
_TREES, _MOST_LEAVES = 30, 128
#: How far the trees' sizes may be trusted over the line's. The best on held-out rows is taken.
_TRUSTS = (0.0, 0.25, 0.5, 0.75, 0.95)
#: No row's usual error is below this share of the mean error, so that no ratio explodes.
_LEAST_SIZE = 0.1


@dataclass(frozen=True, eq=False)
class _Sizes:
    """The usual error: a line in the prediction's size, which goes on past the training rows,
    times what trees find that the features add."""

    line: Floats
    least: float
    trees: Any

    @classmethod
    def learn(cls, matrix: Floats, errors: Floats) -> Self:
        from sklearn.ensemble import ExtraTreesRegressor

        design = np.column_stack([np.ones(len(errors)), np.abs(matrix[:, 0])])
        line, least = nnls(design, errors)[0], _LEAST_SIZE * errors.mean() or 1.0
        trees = ExtraTreesRegressor(
            _TREES,
            min_samples_leaf=_LEAF_ROWS,
            max_leaf_nodes=_MOST_LEAVES,
            max_features=min(matrix.shape[1], 30),
            random_state=0,
        )
        return cls(line, least, trees.fit(matrix, errors / np.maximum(design @ line, least)))

    def parts(self, matrix: Floats) -> Floats:
        """Each row's size by the line alone, and with the trees."""
        by_line = self.line[0] + self.line[1] * np.abs(matrix[:, 0])
        by_line = np.maximum(by_line, self.least)
        with_trees = np.maximum(by_line * self.trees.predict(matrix), self.least)
        return np.column_stack([by_line, with_trees])


@dataclass(frozen=True, eq=False)
class Intervals:
    encoding: Encoding
    sizes: _Sizes
    trust: float
    #: The held-out rows' (actual − predicted) / usual size, ascending.
    ratios: Floats
    #: Whether no target was negative, so that no interval need reach below 0.
    is_never_negative: bool

    @classmethod
    def learn(cls, held_out: Dataset, predicted: Floats) -> Self | None:
        """None if there are too few rows. No ratio's divisor has seen the row that it is of."""
        if not (folds := crosswise(held_out)):
            return None
        encoding = Encoding.learn(held_out.X, text_as=Codes)
        matrix, residuals = _matrix(encoding, held_out.X, predicted), held_out.y - predicted
        errors, parts = np.abs(residuals), np.empty((len(matrix), 2))
        for fitted, held in folds:
            parts[held] = _Sizes.learn(matrix[fitted], errors[fitted]).parts(matrix[held])

        def misfit(trust: float) -> float:
            """The negative log-likelihood of a Laplace distribution, at its best overall scale."""
            sizes = parts @ [1 - trust, trust]
            return float(np.log(sizes).mean() + np.log((errors / sizes).mean() or 1.0))

        trust = min(_TRUSTS, key=misfit)
        ratios = np.sort(residuals / (parts @ [1 - trust, trust]))
        return cls(
            encoding, _Sizes.learn(matrix, errors), trust, ratios, bool(held_out.y.min() >= 0)
        )

    def around(self, X: pd.DataFrame, predicted: Floats, level: float) -> tuple[Floats, Floats]:
        """Each side misses at most half of what `level` leaves, and holds the prediction."""
        rows = len(self.ratios)
        if not (beyond := math.floor(round((rows + 1) * (1 - level) / 2, 9))):
            raise InputError(
                f"A {100 * level:g}% interval needs {math.ceil(round(2 / (1 - level) - 1, 9)):,} "
                f"held-out rows, and the race had {rows:,}. Ask for a lower level."
            )
        parts = self.sizes.parts(_matrix(self.encoding, X, predicted))
        sizes = parts @ [1 - self.trust, self.trust]
        low = predicted + sizes * min(self.ratios[beyond - 1], 0)
        high = predicted + sizes * max(self.ratios[-beyond], 0)
        return np.maximum(low, np.minimum(predicted, 0)) if self.is_never_negative else low, high


def _matrix(encoding: Encoding, X: pd.DataFrame, predicted: Floats) -> Floats:
    """The prediction, then the features, within the single precision that trees work in."""
    matrix, most = np.column_stack([predicted, encoding.apply(X)]), np.finfo(np.float32).max / 2
    return np.nan_to_num(matrix, nan=-1.0).clip(-most, most)

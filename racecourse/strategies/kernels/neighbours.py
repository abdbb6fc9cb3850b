"""GRNN: means weighted by 2^(−d²), where d is the distance to each training case."""

import numpy as np

from racecourse.strategies.kernels import Floats

#: How many weights exist at a time.
_CELLS = 2**21


def weights(queries: Floats, exemplars: Floats) -> Floats:
    """Each query's weights, relative to its nearest exemplar's, so that they never all underflow.

    Of d² = |q|² − 2q·e + |e|², the first term then cancels.
    """
    closeness: Floats = (2 * queries) @ exemplars.T
    closeness -= np.einsum("ij,ij->i", exemplars, exemplars)
    closeness -= closeness.max(axis=1, keepdims=True)
    # Weights this small change no sum, and smaller ones are denormal, which is slow.
    np.maximum(closeness, -900, out=closeness)
    return np.exp2(closeness, out=closeness)


def weighted_sums(queries: Floats, exemplars: Floats, values: Floats) -> Floats:
    """`weights(queries, exemplars) @ values`, in bounded memory."""
    step = max(1, _CELLS // len(exemplars))
    chunks = (queries[start : start + step] for start in range(0, len(queries), step))
    return np.vstack([weights(chunk, exemplars) @ values for chunk in chunks])


def kernel_means(queries: Floats, exemplars: Floats, counts: Floats, sums: Floats) -> Floats:
    """Predict for one trial, from exemplars that each stand for `counts` cases."""
    totals = weighted_sums(queries, exemplars, np.column_stack([sums, counts]))
    return totals[:, 0] / totals[:, 1]

"""Published tables with known answers, and a short way to make `Scores`."""

import numpy as np

from racecourse.stats.scores import Scores

# Maxwell and Delaney's reaction times in ms (10 subjects × 6 conditions), as in R's ?SSD.
REACTION_TIMES = np.array(
    [
        [420, 420, 480, 480, 600, 780],
        [420, 480, 480, 360, 480, 600],
        [480, 480, 540, 660, 780, 780],
        [420, 540, 540, 480, 780, 900],
        [540, 660, 540, 480, 660, 720],
        [360, 420, 360, 360, 480, 540],
        [480, 480, 600, 540, 720, 840],
        [480, 600, 660, 540, 720, 900],
        [540, 600, 540, 480, 720, 780],
        [480, 420, 540, 540, 660, 780],
    ],
    dtype=float,
)
# Cushny and Peebles's extra hours of sleep under two drugs, as in R's `sleep`.
SLEEP = np.array(
    [
        [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
        [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
    ]
).T


def scores_of(values, failed=None, higher_is_better=True):
    """Datasets d0, d1, … and strategies a, b, …"""
    values = np.array(values, dtype=float)
    n, k = values.shape
    failed = np.zeros((n, k)) if failed is None else np.array(failed, dtype=float)
    names = [chr(ord("a") + j) for j in range(k)]
    return Scores([f"d{i}" for i in range(n)], names, values, failed, higher_is_better)


def random_table(seed, ties=False):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(4, 70), rng.integers(3, 7)
    values = rng.normal(size=(n, 1)) + rng.normal(0, 0.4, k)
    values = values + rng.normal(size=(n, k)) * rng.uniform(0.2, 2, k)
    return values.round() if ties else values

"""True models of standard normal features, for `benchmarks.bound_validity`."""

import numpy as np

#: The last two are the hard ones.
KNOWN_SHAPES = {
    "waves": lambda X: 3 * np.sin(3 * X[:, 0]) + X[:, 1],
    "cone": lambda X: 4 * np.linalg.norm(X, axis=1),
    "slanted jump": lambda X: 5.0 * (X[:, 0] + X[:, 1] > 0),
    "chequers": lambda X: 5.0 * (X[:, 0] * X[:, 1] > 0),
}


def _angle(X):
    return np.arctan2(X[:, 1], X[:, 0])


#: Written after the link's design was fixed, and never used to change it. Each has its number of
#: features, of which those that it does not name are noise.
NEW_SHAPES = {
    "diamond": (6, lambda X: 5.0 * (np.abs(X[:, :3]).sum(axis=1) < 2.3)),
    "pinwheel": (4, lambda X: 5.0 * (np.sin(3 * _angle(X)) > 0)),
    "bowl's edge": (8, lambda X: 5.0 * (X[:, 2] > X[:, 0] ** 2 + X[:, 1] - 1) + X[:, 3]),
    "two planes": (5, lambda X: 4.0 * (X[:, 0] > X[:, 1]) - 3.0 * (X[:, 2] + X[:, 3] > 0.7)),
    "majority": (8, lambda X: 5.0 * ((X[:, :5] > 0).sum(axis=1) > 2)),
    "slanted stripes": (4, lambda X: 4 * (np.floor((X[:, 0] + 2 * X[:, 1]) / 2.5) % 2)),
    "decision rules": (
        10,
        lambda X: np.where(X[:, 0] > 0.3, 6.0 * (X[:, 1] > -0.5), 3.0 * (X[:, 2] > X[:, 3])),
    ),
    "saddle's sign": (4, lambda X: 5.0 * (X[:, 0] * X[:, 1] > X[:, 2] * X[:, 3])),
    "bumps": (6, lambda X: 6 * np.exp(-((np.abs(X[:, :2]) - 0.8) ** 2).sum(axis=1) / 0.4)),
    "ratio": (7, lambda X: 4 * (X[:, 0] + X[:, 1] * X[:, 2]) / (1 + X[:, 3] ** 2)),
}

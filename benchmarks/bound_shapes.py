"""True models of standard normal features, for `benchmarks.bound_validity`."""

import numpy as np

#: The last two are the hard ones.
KNOWN_SHAPES = {
    "waves": lambda X: 3 * np.sin(3 * X[:, 0]) + X[:, 1],
    "cone": lambda X: 4 * np.linalg.norm(X, axis=1),
    "slanted jump": lambda X: 5.0 * (X[:, 0] + X[:, 1] > 0),
    "chequers": lambda X: 5.0 * (X[:, 0] * X[:, 1] > 0),
}


def _nearest_corner(X):
    corners = np.array([[1, 0, 0.5], [-1, 1, 0], [0, -1, -1], [-0.5, -0.5, 1], [0.5, 1, -1]])
    return np.linalg.norm(X[:, None, :3] - corners, axis=2).argmin(axis=1)


#: Written after the link's design was fixed, and never used to change it. Each has its number of
#: features, of which those that it does not name are noise.
NEW_SHAPES = {
    "band": (4, lambda X: 5.0 * (np.abs(X[:, 0] - X[:, 1] + X[:, 2]) < 1)),
    "wedge": (6, lambda X: 5.0 * ((X[:, 0] + X[:, 1] > 0) & (X[:, 2] - X[:, 1] > -0.5))),
    "ring": (4, lambda X: 5.0 * (np.abs(np.hypot(X[:, 0], X[:, 1]) - 1.2) < 0.45)),
    "staircase": (8, lambda X: 3 * np.floor(0.6 * X[:, :3].sum(axis=1))),
    "cells": (4, lambda X: np.array([0.0, 6, 2, 8, 4])[_nearest_corner(X)]),
    "largest of three": (8, lambda X: 3.0 * X[:, :3].argmax(axis=1) + X[:, 3]),
    "two regimes": (6, lambda X: np.where(X[:, 0] > X[:, 1], 4 + 2 * X[:, 2], -X[:, 3])),
    "three-way parity": (4, lambda X: 5.0 * (X[:, :3].prod(axis=1) > 0)),
    "ripple": (4, lambda X: 3 * np.sin(2 * X[:, 0] + X[:, 1]) * np.tanh(1 + X[:, 2])),
    "folds": (10, lambda X: 2 * np.abs(X[:, 0] - X[:, 1]) + 2 * np.maximum(X[:, 2], X[:, 3])),
}

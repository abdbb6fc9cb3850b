"""The paper's full program in general solvers: the tests' oracle and the benchmark's baseline."""

from math import ceil

import clarabel
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import pdist


def standardised(X):
    frame = pd.DataFrame(X).rename(columns=str)
    gaps = frame.isna().add_suffix(" missing")
    filled = pd.get_dummies(frame.fillna(frame.mean(numeric_only=True)), drop_first=True)
    matrix = pd.concat([filled, gaps], axis=1).astype(float)
    matrix = matrix.loc[:, matrix.nunique() > 1]
    return ((matrix - matrix.mean()) / matrix.std()).to_numpy()


def linked_pairs(Z, distance="l2", delta=None):
    """Each pair within δ and its distance, and δ."""
    distances = pdist(Z, "euclidean" if distance == "l2" else "cityblock")
    if delta is None:
        wanted = min(len(distances), max(ceil(len(distances) / 20), 5 * len(Z)))
        delta = np.partition(distances, wanted - 1)[wanted - 1]
    within = distances <= delta * (1 + 1e-9)
    first, second = np.triu_indices(len(Z), 1)
    return first[within], second[within], distances[within], delta


def ols_slope(Z, y):
    return np.abs(np.linalg.pinv(Z, rtol=1e-12) @ (y - y.mean())).max(initial=0)


def differences(rows, first, second):
    """The matrix that gives Pᵢ − Pⱼ and Pⱼ − Pᵢ for every pair."""
    identity = sparse.identity(rows, format="csr")
    return sparse.vstack([identity[first] - identity[second], identity[second] - identity[first]])


def least_mae(y, first, second, limits):
    """HiGHS on the paper's LP, whose variables are P and the errors above and below."""
    rows, identity = len(y), sparse.identity(len(y))
    links = differences(rows, first, second)
    result = linprog(
        np.r_[np.zeros(rows), np.ones(2 * rows)],
        A_ub=sparse.hstack([links, sparse.csr_matrix((links.shape[0], 2 * rows))]),
        b_ub=np.r_[limits, limits],
        A_eq=sparse.hstack([identity, -identity, identity]),
        b_eq=y,
        bounds=[(None, None)] * rows + [(0, None)] * (2 * rows),
    )
    assert result.success, result.message
    return result.fun / rows


def least_mse(y, first, second, limits, tolerance=1e-11):
    """Clarabel on the full QP, whose variables are the errors P − Y."""
    if not len(limits):
        return 0.0
    links = differences(len(y), first, second).tocsc()
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    solution = clarabel.DefaultSolver(
        2 * sparse.identity(len(y), format="csc"),
        np.zeros(len(y)),
        links,
        np.r_[limits, limits] - links @ y,
        [clarabel.NonnegativeConeT(links.shape[0])],
        settings,
    ).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved")
    return solution.obj_val / len(y)


def least_error(loss, y, first, second, limits):
    """Either loss, on a rescaled target, since general solvers' tolerances are absolute."""
    scale = y.std() or 1.0
    solve, power = (least_mae, 1) if loss == "mae" else (least_mse, 2)
    return solve((y - y.mean()) / scale, first, second, limits / scale) * scale**power

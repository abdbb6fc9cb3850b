"""The paper's program, solved exactly while holding only the pairs that matter."""

from itertools import count

import numpy as np

from racecourse.bounds.network_simplex import Circulation
from racecourse.bounds.pairs import Neighbourhood, Progress, violated_pairs
from racecourse.bounds.quadratic import ActiveSet
from racecourse.bounds.spanning_tree import Floats
from racecourse.bounds.spec import Loss


def best_predictions(
    near: Neighbourhood, y: Floats, loss: Loss, slope: float, progress: Progress
) -> Floats:
    """The predictions of least loss with |Pᵢ − Pⱼ| ≤ `slope` × distance for all pairs within δ.

    `y` should be centred, with a spread near 1.

    Each round adds the pairs that the predictions violate most, and solves on from there. An
    optimum that violates no pair is the optimum of the full program.
    """
    solver = (Circulation if loss == "mae" else ActiveSet)(y, near.nodes)
    prediction = solver.spanning.prediction[:-1]
    ends, limits = np.empty((0, 2), np.int64), np.empty(0)
    suspects = np.arange(len(prediction))
    for round_ in count(1):

        def report(activity: str, round_: int = round_) -> None:
            progress(f"round {round_}, {activity}")

        new_ends, new_limits = violated_pairs(near, slope, prediction, suspects, report)
        if not len(new_limits):
            break
        ends, limits = np.concatenate([ends, new_ends]), np.concatenate([limits, new_limits])
        before = prediction.copy()
        while solver.sweep(ends, limits):
            report(f"solving with {len(limits):,} pairs")
        # A pair that was in order stays so unless one of its ends has moved.
        suspects = np.union1d(np.flatnonzero(prediction != before), new_ends[:, 0])
    return prediction[near.nodes]

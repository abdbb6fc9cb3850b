import numpy as np
import pytest

from racecourse.stats.scaling import choose_scale, rescale
from tests.stats.known import REACTION_TIMES, SLEEP, scores_of

RMSE = np.array([[1.0, 2.0], [400.0, 100.0]])


@pytest.mark.parametrize(
    ("values", "higher_is_better", "scale"),
    [
        (REACTION_TIMES, False, "none"),
        (SLEEP, True, "none"),
        ([[0.001, 0.002], [0.9, -3]], True, "none"),
        (RMSE, False, "relative"),
        (RMSE / 1000, False, "relative"),
        (-RMSE, True, "relative"),
        ([[-1, 2], [3e5, 4e5]], True, "rank"),
    ],
)
def test_only_scores_in_each_datasets_own_unit_are_rescaled(values, higher_is_better, scale):
    assert choose_scale(scores_of(values, higher_is_better=higher_is_better)) == scale


def test_relative_scores_are_the_same_for_errors_and_for_negated_errors():
    for scores in (scores_of(RMSE, higher_is_better=False), scores_of(-RMSE)):
        assert rescale(scores, "relative").values.tolist() == [[1, 0.5], [0.25, 1]]


def test_relative_scores_keep_their_order_across_zero():
    relative = rescale(scores_of([[0.5, -1, 0], [0, 0, -2]]), "relative")
    assert relative.values.tolist() == [[1, -2, 0], [1, 1, 0]]

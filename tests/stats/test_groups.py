import numpy as np
import pytest

from racecourse.stats.groups import WinShare, best_of_groups, win_share, worst_relative
from tests.stats.known import scores_of


def test_a_group_scores_its_best_member_that_ran():
    scores = scores_of([[1, 2, 5], [4, np.nan, 0]], failed=[[1, 0, 0], [0, 0, 1]])
    groups = best_of_groups(scores, {"x": ["a", "b"], "y": ["c"]})
    assert groups.values.tolist() == [[2, 5], [4, 0]]
    assert groups.failed.tolist() == [[0.5, 0], [0, 1]]


def test_a_failure_is_never_the_divisor_of_a_relative_error():
    errors = scores_of([[1, 4, 8], [0, 0, 0]], [[0, 0, 1], [0, 0, 0]], higher_is_better=False)
    relative = worst_relative(errors)
    assert relative.values[0] == pytest.approx([0.75, 0, -1])
    assert np.isnan(relative.values[1]).all()


def test_ties_and_failures_are_not_wins_and_a_skipped_dataset_is_not_counted():
    errors = [[1, 1, 2, 3], [1, 2, 2, 3], [2, 5, 2, 3], [1, 1, 2, 3], [1, np.nan, 2, 3]]
    failed = np.zeros((5, 4))
    failed[3, :2] = 1
    share = win_share(scores_of(errors, failed, higher_is_better=False), "ab", "cd")
    assert share == WinShare(datasets=4, at_least_one=2, every=1)

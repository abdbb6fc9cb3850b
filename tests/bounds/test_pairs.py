import numpy as np
import pytest

from benchmarks import bound_oracle as oracle
from racecourse.bounds.pairs import neighbourhood, rule_delta, wanted_pairs


@pytest.mark.parametrize(("rows", "pairs"), [(2, 1), (10, 45), (100, 500), (392, 3832)])
def test_the_rule_wants_5_percent_and_5_a_row_or_all(rows, pairs):
    assert wanted_pairs(rows) == pairs


@pytest.mark.parametrize("distance", ["l2", "l1"])
@pytest.mark.parametrize("levels", [2, 4, 30, 10**6])
@pytest.mark.parametrize("rows", [2, 11, 513, 1300])
def test_delta_and_pairs_match_a_sort_of_all_distances(rows, levels, distance):
    X = np.random.default_rng(rows).integers(levels, size=(rows, 3)) / 7
    first, _, _, delta = oracle.linked_pairs(X, distance)

    near = neighbourhood(X, distance, rule_delta(X, distance, lambda _: None), lambda _: None)

    assert (near.delta, near.pairs) == (pytest.approx(delta, rel=1e-12), len(first))
    np.testing.assert_array_equal(near.points.T[near.nodes], X)

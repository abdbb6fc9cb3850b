import numpy as np
import pytest

from racecourse.strategies.registry import resolve
from racecourse.trials.describe import rules, tree_floor
from tests.strategies.conformance import as_dataset, awkward_table, fitted


def test_the_floor_is_the_variance_within_profiles():
    y = np.array([1, 3, 10, 14, 7]) + 1e9
    dataset = as_dataset([[0, 0], [0, 0], [0, 1], [0, 1], [1, 1]], y, features="binary")
    assert tree_floor(dataset) == pytest.approx((1 + 1 + 4 + 4) / 5)


@pytest.mark.parametrize("name", ["qest", "quickest", "zig-qest"])
def test_rules_are_those_of_the_estimator_fitted_to_all_rows(name):
    dataset = awkward_table()[0]
    model = fitted(resolve(name), dataset)
    text = rules(dataset, resolve(name))
    assert text == model.model.rules(model.trial.encoding(impute=False).names)
    assert "distance, km" in text


def test_a_long_list_is_cut_short_and_says_so():
    lines = rules(as_dataset(np.eye(100), range(100)), resolve("qest")).splitlines()
    assert lines[40:] == ["… and 61 more lines."]


def test_other_strategies_have_no_rules():
    assert rules(awkward_table()[0], resolve("ols")) is None

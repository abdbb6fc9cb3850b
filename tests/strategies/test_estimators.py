"""What holds for every built-in strategy that needs no budget."""

import re

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from racecourse import strategies
from racecourse.strategies.learners.base import Learner
from racecourse.strategies.registry import BUILTINS, resolve
from tests.strategies.conformance import check_blind_to_test_targets, check_conformance, fitted

NAMES = [name for name, builtin in BUILTINS.items() if builtin.regressor]


def through_build(name):
    def predict(dataset, train, test):
        return np.split(fitted(resolve(name), dataset, train, test).predict().values, [len(train)])

    return predict


#: Parameters that shorten the checks, for the estimators that have them.
SMALL = {"n_estimators": 5, "max_iter": 20, "max_rounds": 10, "learning_rate": 0.5}
SMALL["members"] = ("additive", "extra-trees")


def is_learner(name):
    return issubclass(getattr(strategies, name), Learner)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * is_learner(name))
        for name in sorted(set(strategies.__all__) - {"OptimalTree"})
    ],
)
def test_passes_the_checks_of_scikit_learn(name):
    known = getattr(strategies, name)().get_params()
    params = {key: value for key, value in SMALL.items() if key in known}
    # As in scikit-learn, drawing or binning weighted rows differs from doing so with copies.
    weights = "check_sample_weight_equivalence_on_dense_data"
    draws = is_learner(name) or re.search("Forest|CART|Boost|LAD", name)
    expected = {weights: "by design"} if draws else {}
    results = check_estimator(
        getattr(strategies, name)(**params), expected_failed_checks=expected, on_skip=None
    )
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("name", NAMES)
def test_copes_with_an_awkward_table(name):
    check_conformance(through_build(name), skill=name not in ("mean", "median"))


@pytest.mark.parametrize("name", NAMES)
def test_test_targets_change_no_prediction(name):
    check_blind_to_test_targets(through_build(name))


def test_optimal_tree_is_exported():
    assert strategies.OptimalTree.__name__ == "OptimalTree"

"""Run by test_optimal_tree.py, in the Python that has pystreed."""

import itertools

import numpy as np
import pandas as pd
import pytest
from optimal_tree import OptimalTree, _Problem
from sklearn.model_selection import GroupKFold
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator


def least_cost(answers, y, depth, price):
    """The least squared error plus `price` a split, by trying every tree."""
    costs = [np.square(y - y.mean()).sum()]
    for yes in answers.T.astype(bool) if depth else []:
        if 0 < yes.sum() < len(y):
            sides = (least_cost(answers[side], y[side], depth - 1, price) for side in (yes, ~yes))
            costs.append(price + sum(sides))
    return min(costs)


def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(OptimalTree(max_depth=2, cv=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(("seed", "depth"), list(itertools.product(range(3), [2, 3])))
def test_no_tree_over_the_same_thresholds_does_better(seed, depth):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3))
    y = X[:, 0] * X[:, 1] + rng.normal(size=60)
    problem, price = _Problem(X, y, most=8, seed=seed), 0.01 * len(y) * y.var()

    tree = problem.solve(depth, 0.01, deadline=np.inf)

    splits = sum(line.endswith("else:") for line in tree.lines("abc"))
    cost = np.square(tree.predict(X) - y).sum() + price * splits
    assert cost == pytest.approx(least_cost(problem.answers, y, depth, price))


def test_it_finds_the_interaction_that_a_greedy_tree_of_its_depth_misses():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 3)).astype(float)
    y = (X[:, 0] != X[:, 1]) + 0.3 * X[:, 2]
    assert DecisionTreeRegressor(max_depth=2).fit(X, y).score(X, y) < 0.2
    assert OptimalTree(max_depth=2, random_state=0).fit(X, y).score(X, y) > 0.9


def test_noise_gets_a_single_leaf():
    rng = np.random.default_rng(0)
    model = OptimalTree(random_state=0).fit(rng.normal(size=(200, 4)), rng.normal(size=200))
    assert model.tree_.split is None


def test_copies_of_noise_get_a_single_leaf_only_on_folds_that_keep_them_together():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 3)).repeat(5, axis=0), rng.normal(size=40).repeat(5)
    folds = list(GroupKFold(5).split(X, groups=np.arange(200) // 5))
    assert OptimalTree(max_depth=2, random_state=0).fit(X, y).tree_.split is not None
    assert OptimalTree(max_depth=2, random_state=0, cv=folds).fit(X, y).tree_.split is None


def test_rules_name_the_columns_and_keep_thresholds_far_from_zero():
    X = pd.DataFrame({"distance, km": 1e9 + np.arange(40.0)})
    y = np.where(np.arange(40) > 9, 1e9 + 1, 1e9)
    model = OptimalTree(random_state=0).fit(X, y)
    assert np.array_equal(model.predict(X), y)
    assert model.rules().startswith("if distance, km > ")


def test_no_time_for_one_split_is_an_error_and_not_a_constant():
    X = np.arange(40.0).reshape(-1, 1)
    with pytest.raises(TimeoutError):
        OptimalTree(time_limit=1e-9).fit(X, X[:, 0])

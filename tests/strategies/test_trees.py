import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from racecourse.strategies import CART, RandomForest

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
y = X[:, 0] * X[:, 1] + rng.normal(size=200)


def test_cart_on_raw_features_fits_as_scikit_learn_does():
    expected = DecisionTreeRegressor(min_samples_split=5, random_state=0).fit(X, y).predict(X)
    np.testing.assert_allclose(CART(random_state=0).fit(X, y).predict(X), expected)


def test_the_forest_predicts_as_scikit_learn_does():
    params = {"n_estimators": 10, "min_samples_leaf": 10, "random_state": 0}
    expected = RandomForestRegressor(**params).fit(X, y).predict(X)
    np.testing.assert_allclose(RandomForest(**params).fit(X, y).predict(X), expected)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-12, 0)])
def test_offsets_and_tiny_units_change_no_tree(scale, offset):
    moved = X * scale + offset
    fitted = CART(random_state=0).fit(moved, y * scale + offset).predict(moved)
    expected = CART(random_state=0).fit(X, y).predict(X)
    np.testing.assert_allclose((fitted - offset) / scale, expected, atol=1e-5)


@pytest.mark.parametrize(("limit", "drawn"), [(50, 50), (50_000, 200)])
def test_a_tree_of_the_forest_draws_at_most_max_rows(limit, drawn):
    forest = RandomForest(n_estimators=2, max_rows=limit).fit(X, y).model_
    assert [len(rows) for rows in forest.estimators_samples_] == [drawn, drawn]

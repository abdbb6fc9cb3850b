import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor

from racecourse.data.splits import inner_folds
from racecourse.strategies.automl.model_programs import ModelPrograms, _parts, knn, ridge
from tests.strategies.conformance import as_dataset

SMALL = {"generations": 6, "population_size": 40}


def table(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(800, 4))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + 0.1 * rng.normal(size=800)


def evolve(X, y):
    programs = ModelPrograms()
    *_, best = programs.search(X[: len(y)], y, 0, SMALL, lambda: np.inf)
    return lambda rows: programs.predict(best, np.vstack([X[: len(y)], rows]), y)[len(y) :]


@pytest.mark.parametrize(("node", "oracle"), [(ridge, Ridge()), (knn, KNeighborsRegressor(15))])
def test_a_node_is_its_model_fitted_to_the_leading_rows(node, oracle):
    X, y = table(0)
    assert node(X, y[:100]) == pytest.approx(oracle.fit(X[:100], y[:100]).predict(X))


def test_a_ridge_node_weighs_its_rows():
    (X, y), weights = table(0), np.linspace(0.1, 5, 100)
    expected = Ridge().fit(X[:100], y[:100], weights).predict(X)
    assert ridge(X, y[:100], weights) == pytest.approx(expected)


def test_its_three_parts_share_no_unit_and_follow_each_other_in_time():
    labels = np.arange(800) // 8
    by_unit = _parts(800, 0, inner_folds(as_dataset(*table(0), units=labels), 4, 0))
    assert sorted(unit for part in by_unit for unit in set(labels[part])) == list(range(100))
    fit, fitness, choice = _parts(800, 0, inner_folds(as_dataset(*table(0), periods=labels), 4, 0))
    assert fit.max() < fitness.min() < fitness.max() < choice.min()


def test_it_learns_what_no_linear_model_can():
    X, y = table(0)
    assert Ridge().fit(X[:400], y[:400]).score(X[400:], y[400:]) < 0.6
    assert r2_score(y[400:], evolve(X, y[:400])(X[400:])) > 0.7


def test_a_prediction_does_not_depend_on_the_other_test_rows():
    X, y = table(1)
    X = X.round()  # ties among neighbours are where a dependence would show
    predict = evolve(X, y[:400])
    assert np.array_equal(predict(X[400:410]), [predict(row[None])[0] for row in X[400:410]])
    assert np.array_equal(predict(X[400:410]), predict(np.vstack([100 * X, X[400:410]]))[-10:])


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_show_no_skill(seed):
    X, y = table(seed)
    y = np.random.default_rng(seed).permutation(y)
    assert -0.25 < r2_score(y[400:], evolve(X, y[:400])(X[400:])) < 0.02


def test_a_search_with_no_time_left_ends_after_one_generation():
    X, y = table(0)
    assert len(list(ModelPrograms().search(X, y, 0, SMALL, lambda: 0))) == 1

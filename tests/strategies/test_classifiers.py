from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.tree import DecisionTreeClassifier

from racecourse import strategies
from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.strategies.registry import BUILTINS, resolve
from tests.strategies.conformance import awkward_table, fitted

NAMES = [name for name, definition in BUILTINS.items() if definition.classifier]
rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
SIGNAL = X[:, 0] - X[:, 1] + rng.normal(size=200)
Y, WEIGHTS = np.digitize(SIGNAL, [0, 1.5]), rng.lognormal(size=200)
SHARES = np.bincount(Y) / 200


def awkward_classes():
    """Three classes, one more with a single training row, and one that only a test row has."""
    dataset, train, test = awkward_table()
    y = np.digitize(dataset.y, np.quantile(dataset.y, [0.4, 0.8])) + 1.0
    y[train[0]], y[test[0]] = 4, 0
    return replace(dataset, y=y, task=Classification(tuple("abcde"))), train, test


@pytest.mark.parametrize("name", NAMES)
def test_copes_with_an_awkward_table_and_is_blind_to_test_targets(name):
    dataset, train, test = awkward_classes()
    fit = fitted(resolve(name), dataset, train, test)
    predictions, loss = fit.predict(), METRICS["log-loss"]
    assert predictions.probabilities.min() > 0
    np.testing.assert_allclose(predictions.probabilities.sum(axis=1), 1)
    gain = fit.trial.null_scores(loss)[1] - fit.trial.scores(loss, predictions)[1]
    assert gain == 0 if name == "prior" else gain > 0.1
    other = replace(dataset, y=np.r_[dataset.y[train], dataset.y[test][::-1]])
    again = fitted(resolve(name), other, train, test).predict()
    np.testing.assert_array_equal(again.probabilities, predictions.probabilities)


def test_training_rows_of_one_class_give_the_guess():
    dataset, _, test = awkward_classes()
    predictions = fitted(
        resolve("logistic"), dataset, np.flatnonzero(dataset.y == 2), test
    ).predict()
    assert set(predictions.values) == {2}


def test_a_tree_and_a_forest_are_scikit_learns_with_one_more_vote():
    tree = DecisionTreeClassifier(min_samples_split=5, random_state=0).fit(X, Y)
    rows = np.bincount(tree.apply(X))[tree.apply(X), None]
    found = strategies.CARTClassifier(random_state=0).fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(found, (rows * tree.predict_proba(X) + SHARES) / (rows + 1))
    forest = RandomForestClassifier(20, random_state=0).fit(X, Y)
    found = strategies.RandomForestClassifier(20, random_state=0).fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(found, (20 * forest.predict_proba(X) + SHARES) / 21)


def test_boosting_is_scikit_learns_and_takes_a_class_of_one_row_in_a_long_table():
    theirs = HistGradientBoostingClassifier(max_iter=5, l2_regularization=1).fit(X, Y, WEIGHTS)
    ours = strategies.GradientBoostingClassifier(max_iter=5).fit(X, Y, WEIGHTS)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    long = np.tile(X, (51, 1)), np.r_[9, np.tile(Y, 51)[1:]]
    assert ours.set_params(max_iter=1).fit(*long).classes_.tolist() == [0, 1, 2, 9]


@pytest.mark.parametrize(
    ("ours", "theirs"), [("OLS", LinearRegression()), ("LAD", QuantileRegressor(alpha=0))]
)
def test_weighted_lines_are_scikit_learns(ours, theirs):
    found = getattr(strategies, ours)().fit(X, SIGNAL, WEIGHTS).predict(X)
    np.testing.assert_allclose(found, theirs.fit(X, SIGNAL, WEIGHTS).predict(X), atol=1e-5)


def test_a_parameter_for_one_task_rules_out_the_other_and_one_for_neither_is_refused():
    boosting = resolve({"name": "gradient-boosting", "params": {"loss": "absolute_error"}})
    assert boosting.skip_reason(awkward_table()[0]) is None
    assert "Unknown parameter 'loss'" in boosting.skip_reason(awkward_classes()[0])
    with pytest.raises(InputError, match="Unknown parameter 'los'"):
        resolve({"name": "gradient-boosting", "params": {"los": 1}})

import numpy as np
import pandas as pd
import pytest

from racecourse.metrics.catalogue import METRICS, median
from racecourse.metrics.metric import Predictions
from racecourse.metrics.task import Classification, PredictionError, Regression
from tests.metrics.oracles import ORACLES


def drawn(metric, seed, rows=60):
    """A task, a target, predictions with ties among them, and weights or none."""
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(size=rows) if seed % 2 else None
    if metric.task == "regression":
        actual = rng.lognormal(size=rows)
        return Regression(), actual, Predictions(actual * rng.lognormal(size=rows)), weights
    task = Classification(tuple("abcd"[: 2 + seed // 2 % 3]))
    actual = rng.permutation(np.arange(rows) % 7).clip(max=len(task.classes) - 1).astype(float)
    votes = rng.integers(0, 4, (rows, len(task.classes))) + task.perfect(actual).probabilities
    shares = votes / votes.sum(axis=1, keepdims=True)
    return task, actual, task.checked(shares, rows, actual), weights


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ORACLES)
def test_a_metric_is_scikit_learns(name, seed):
    task, actual, predictions, weights = drawn(METRICS[name], seed)
    expected = ORACLES[name](pd.DataFrame(task.columns(actual, predictions)), weights)
    assert METRICS[name].value(actual, predictions, weights) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", METRICS)
def test_a_rows_term_is_how_far_it_moves_the_metric(name, seed):
    metric, rows, step = METRICS[name], 30, 1e-6
    _, actual, predictions, weights = drawn(metric, seed, rows)
    terms, value = (
        metric.terms(actual, predictions, weights),
        metric.value(actual, predictions, weights),
    )
    if not np.ndim(terms):
        pytest.skip("It has no terms.")
    weights = np.ones(rows) if weights is None else weights
    moved = [metric.value(actual, predictions, weights * (1 + step * row)) for row in np.eye(rows)]
    np.testing.assert_allclose(terms - value, rows * (np.array(moved) - value) / step, atol=1e-3)


@pytest.mark.parametrize("name", METRICS)
def test_perfect_predictions_have_the_best_value_and_no_constant_beats_the_guess(name):
    metric = METRICS[name]
    task, actual, predictions, weights = drawn(metric, 3)

    def error(predicted):
        return metric.sign * (metric.value(actual, predicted, weights) - metric.best)

    assert error(task.perfect(actual)) == pytest.approx(0, abs=1e-12)
    guess = error(task.null(metric, actual, weights, len(actual)))
    for row in range(len(actual)):
        assert guess <= error(predictions.take(np.full(len(actual), row))) + 1e-12


def test_a_weighted_median_is_that_of_repeated_rows():
    rng = np.random.default_rng(0)
    for _ in range(50):
        values, counts = rng.normal(size=6), rng.integers(1, 4, 6)
        assert median(values, counts / 4) == np.median(values.repeat(counts))


def test_auc_leaves_out_a_class_that_the_rows_lack_and_needs_two():
    shares = Predictions(np.zeros(3), np.array([[0.6, 0.1, 0.3], [0.2, 0.1, 0.7], [0.1, 0.8, 0.1]]))
    assert METRICS["roc-auc"].value(np.array([0.0, 2, 2]), shares, None) == (1 + 0.5) / 2
    assert np.isnan(METRICS["roc-auc"].value(np.full(3, 2.0), shares, None))


def test_rmsle_takes_a_negative_prediction_for_0():
    actual, rmsle = np.array([1.0, 2.0]), METRICS["rmsle"]
    values = [rmsle.value(actual, Predictions(np.array([low, 2.0])), None) for low in (-5, 0)]
    assert values[0] == values[1]


def test_a_class_that_training_lacks_counts_as_half_a_row():
    task, y = Classification(("a", "b", "c")), np.array([0.0, 2, 2])
    found = task.checked([[0.25, 0.75]], 1, y)
    np.testing.assert_allclose(found.probabilities, [[0.75 / 3.5, 0.5 / 3.5, 2.25 / 3.5]])
    assert found.values.tolist() == [2]


@pytest.mark.parametrize("answer", [[[0.5, 0.6]], [[-0.5, 1.5]], [[np.nan, 1]], [0.5], [[1, 0, 0]]])
def test_what_is_no_probabilities_is_refused(answer):
    with pytest.raises(PredictionError):
        Classification(("a", "b")).checked(answer, 1, np.array([0.0, 1.0]))

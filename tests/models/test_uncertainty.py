import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from racecourse.errors import InputError
from racecourse.metrics.task import Classification
from racecourse.models.intervals import Intervals
from racecourse.models.recalibration import Recalibration
from tests.strategies.conformance import as_dataset


def noisy(rng, rows):
    """Skewed errors, five times as large where `wild` is 1."""
    X = pd.DataFrame({"level": rng.normal(size=rows), "wild": rng.integers(2, size=rows) * 1.0})
    return X, X["level"].to_numpy() + (1 + 4 * X["wild"].to_numpy()) * rng.exponential(size=rows)


@pytest.mark.parametrize("seed", range(2))
def test_intervals_cover_their_share_in_calm_and_in_wild_rows(seed):
    rng, level = np.random.default_rng(seed), 0.9  # one width would cover 80% and 100%
    (X, y), (new, actual) = noisy(rng, 1500), noisy(rng, 5000)

    def mean(X):
        return (X["level"] + 1 + 4 * X["wild"]).to_numpy() * 1.0

    low, high = Intervals.learn(as_dataset(X, y), mean(X)).around(new, mean(new), level)
    inside, wild = (low <= actual) & (actual <= high), new["wild"] == 1
    assert inside[wild].mean() == pytest.approx(level, abs=0.05)
    assert inside[~wild].mean() == pytest.approx(level, abs=0.05)
    assert np.mean((high - low)[wild]) > 3 * np.mean((high - low)[~wild])


def test_with_nothing_to_tell_rows_apart_they_are_the_plain_conformal_ranks():
    y, X = np.arange(-49.0, 50), pd.DataFrame({"same": np.ones(99)})
    low, high = Intervals.learn(as_dataset(X, y), np.zeros(99)).around(X[:1], np.zeros(1), 0.9)
    assert (low[0], high[0]) == pytest.approx((y[4], y[-5]), rel=0.1)


def test_a_level_that_the_rows_cannot_support_is_refused():
    X, y = noisy(np.random.default_rng(0), 18)
    with pytest.raises(InputError, match="needs 19 held-out rows, and the race had 18"):
        Intervals.learn(as_dataset(X, y), np.zeros(18)).around(X, np.zeros(18), 0.9)


def test_perfect_predictions_get_intervals_of_no_width():
    X, y = noisy(np.random.default_rng(0), 50)
    low, high = Intervals.learn(as_dataset(X, y), y).around(X, y, 0.9)
    assert low.tolist() == high.tolist() == y.tolist()


@pytest.mark.parametrize("seed", range(2))
def test_only_probabilities_that_are_off_are_recalibrated(seed):
    rng = np.random.default_rng(seed)
    odds = rng.normal(size=1000)
    rows = as_dataset(
        odds[:, None], rng.random(1000) < expit(odds), task=Classification(("a", "b"))
    )
    true, overconfident = (expit(np.column_stack([-o, o])) for o in (odds, 3 * odds + 1))
    assert Recalibration.learn(rows, true) is None
    assert np.abs(Recalibration.learn(rows, overconfident)(overconfident) - true).mean() < 0.03

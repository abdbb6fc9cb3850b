import numpy as np
import pytest
import scipy.stats
import statsmodels.api as sm

from racecourse.stats import ttests
from racecourse.stats.designs import Datasets, Periods, Rows, Trials
from tests.stats.known import SLEEP

VALUES = np.random.default_rng(0).normal(0.3, 1, 60)


def test_sleep_gives_the_published_answer():
    test = ttests.paired(SLEEP[:, 0] - SLEEP[:, 1], Datasets(), 0.05)
    assert test.t == pytest.approx(-4.0621, abs=5e-5)
    assert test.p == pytest.approx(0.002833, abs=5e-7)


def test_trials_use_the_nadeau_bengio_variance():
    test = ttests.paired(VALUES, Trials(overlap=1 / 3), 0.05)
    t = VALUES.mean() / np.sqrt((1 / 60 + 1 / 3) * VALUES.var(ddof=1))
    assert (test.t, test.p) == pytest.approx((t, 2 * scipy.stats.t.sf(abs(t), 59)))


def test_independent_rows_give_the_plain_t_test():
    test = ttests.paired(VALUES, Rows(np.arange(60)), 0.05)
    assert (test.t, test.p) == pytest.approx(tuple(scipy.stats.ttest_1samp(VALUES, 0)))


def test_rows_of_one_unit_count_as_a_cluster():
    units = np.unique(np.random.default_rng(1).integers(9, size=60), return_inverse=True)[1]
    fit = sm.OLS(VALUES, np.ones(60)).fit(cov_type="cluster", cov_kwds={"groups": units})
    assert Rows(units).error(VALUES) == pytest.approx((fit.bse[0], 8))


def test_periods_use_the_slowest_cosines_of_each_periods_mean():
    means = VALUES.reshape(30, 2).mean(axis=1)
    cosines = np.sqrt(2 / 30) * np.cos(np.pi * np.outer([1, 2, 3], np.arange(30) + 0.5) / 30)
    error = np.sqrt(np.mean((cosines @ means) ** 2) / 30)
    assert Periods(np.arange(60) // 2).error(VALUES) == pytest.approx((error, 3))


def test_the_same_gap_three_times_is_no_proof():
    assert ttests.paired(np.full(3, 0.1), Datasets(), 0.05).p == 0.25
    assert ttests.paired(np.full(20, 0.1), Datasets(), 0.05).p < 1e-5


def test_the_bootstrap_interval_is_close_to_scipys():
    expected = scipy.stats.bootstrap((VALUES,), np.mean, method="percentile", rng=0)
    interval = ttests.bootstrap_interval(VALUES, 0.05)
    assert interval == pytest.approx(tuple(expected.confidence_interval), abs=0.03)

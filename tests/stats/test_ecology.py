import numpy as np
import pytest
import scipy.stats

from racecourse.stats.ecology import correlate
from tests.stats.known import random_table


@pytest.mark.parametrize("ties", [False, True])
def test_correlations_agree_with_scipy_on_the_datasets_that_have_both_values(ties):
    x, y = random_table(0, ties).T[:2]
    x[0], y[1] = np.nan, np.nan
    found = correlate(x, y)
    pearson, spearman = scipy.stats.pearsonr(x[2:], y[2:]), scipy.stats.spearmanr(x[2:], y[2:])
    assert (found.pearson, found.pearson_p) == pytest.approx(tuple(pearson))
    assert (found.spearman, found.spearman_p) == pytest.approx(tuple(spearman))


@pytest.mark.parametrize("x", [np.arange(4.0), np.ones(9)])
def test_few_datasets_or_a_constant_give_no_correlation(x):
    assert np.isnan(correlate(x, np.arange(len(x)) ** 2.0).pearson)

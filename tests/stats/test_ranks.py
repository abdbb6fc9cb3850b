import numpy as np
import pytest
import scipy.stats

from racecourse.stats.ranks import friedman, rank_rows, runs_of_joinable, wilcoxon
from tests.stats.known import random_table


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_ranks_and_friedman_agree_with_scipy(seed, ties):
    values = random_table(seed, ties)
    ranks = rank_rows(values, np.zeros(values.shape, dtype=bool))
    assert ranks == pytest.approx(scipy.stats.rankdata(-values, axis=1))
    test = friedman(ranks)
    expected = scipy.stats.friedmanchisquare(*values.T)
    assert (test.chi_squared, test.p) == pytest.approx(tuple(expected))


def test_failures_share_last_place_whatever_their_score():
    ranks = rank_rows(np.array([[1.0, 1.0, 1.0, 2.0]]), np.array([[True, False, True, False]]))
    assert ranks.tolist() == [[3.5, 2, 3.5, 1]]


@pytest.mark.parametrize(("n", "decimals"), [(6, 9), (30, 9), (50, 9), (9, 0), (51, 9), (150, 0)])
def test_wilcoxon_agrees_with_scipy(n, decimals):
    differences = np.random.default_rng(n).normal(0.5, 2, n).round(decimals)
    assert wilcoxon(differences)[1] == pytest.approx(scipy.stats.wilcoxon(differences).pvalue)


def test_no_differences_give_p_of_one():
    assert wilcoxon(np.zeros(5)) == (0, 1)
    assert friedman(np.full((4, 3), 2.0)).p == 1


@pytest.mark.parametrize("seed", range(20))
def test_a_run_never_holds_a_pair_that_differs_and_cannot_grow(seed):
    upper = np.triu(np.random.default_rng(seed).random((7, 7)) < 0.75, 1)
    joinable = upper | upper.T | np.eye(7, dtype=bool)
    whole = {
        (i, j) for i in range(7) for j in range(i + 1, 7) if joinable[i : j + 1, i : j + 1].all()
    }
    longest = {(i, j) for i, j in whole if not {(i - 1, j), (i, j + 1)} & whole}
    assert set(runs_of_joinable(joinable)) == longest

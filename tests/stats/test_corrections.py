from itertools import combinations

import numpy as np
import pytest
import scipy.stats
from statsmodels.stats.multitest import multipletests

from racecourse.stats.comparison import compare_datasets
from racecourse.stats.corrections import adjusted, range_tail, ryan
from racecourse.stats.pairs import Criteria
from tests.stats.known import scores_of


def p_of(z):
    return 2 * scipy.stats.norm.sf(np.abs(z))


@pytest.mark.parametrize("name", ["Holm", "Bonferroni"])
def test_holm_and_bonferroni_agree_with_statsmodels(name):
    p = np.random.default_rng(0).uniform(size=12) ** 3
    assert adjusted(p, [], name) == pytest.approx(multipletests(p, method=name.lower())[1])


@pytest.mark.parametrize("size", [2, 3, 8, 50])
def test_the_tail_of_the_range_agrees_with_scipy(size):
    z = np.array([0, 0.5, 2, 3, 4.5])
    expected = scipy.stats.studentized_range.sf(z * 2**0.5, size, np.inf)
    assert range_tail(p_of(z), size) == pytest.approx(expected, rel=1e-5)
    assert range_tail(np.array([0, 1e-200]), size) == pytest.approx([0, 0])


@pytest.mark.parametrize("seed", range(5))
def test_ryan_shows_only_what_the_closed_test_of_every_grouping_shows(seed):
    means = np.random.default_rng(seed).normal(size=5) * 2.5
    pairs = list(combinations(range(5), 2))
    p = dict(zip(pairs, p_of([means[a] - means[b] for a, b in pairs]), strict=True))
    closed = dict.fromkeys(pairs, 0.0)
    for labels in np.ndindex(1, 2, 3, 4, 5):
        groups = [np.flatnonzero(np.equal(labels, each)).tolist() for each in set(labels)]
        groups = [list(combinations(group, 2)) for group in groups if len(group) > 1]
        sizes = [len(np.unique(group)) for group in groups]
        tests = [
            range_tail(np.array([min(map(p.get, group))]), size).item() * sum(sizes) / size
            for group, size in zip(groups, sizes, strict=True)
        ]
        closed |= {pair: max(closed[pair], min(1, *tests)) for group in groups for pair in group}
    raw = np.array(list(p.values()))
    found = ryan(raw, pairs)
    assert (found >= np.array(list(closed.values())) * (1 - 1e-9)).all()
    assert (found <= multipletests(raw, method="bonferroni")[1] * (1 + 1e-9)).all()


def test_hopeless_pairs_do_not_count_against_a_close_one():
    means, pairs = [0, 2.1, 10, 20, 30, 40], list(combinations(range(6), 2))
    p = p_of([means[a] - means[b] for a, b in pairs])
    assert ryan(p, pairs)[0] == pytest.approx(p[0])


@pytest.mark.slow
@pytest.mark.parametrize("truth", [[0] * 6, [0, 0, 9, 9, 18, 18], [0, 0, 0, 0, 1, 1]])
def test_ryan_keeps_the_chance_of_any_false_or_reversed_claim_with_any_covariance(truth):
    rng, (a, b), wrong = np.random.default_rng(0), np.triu_indices(6, 1), []
    truth = np.array(truth)
    for _ in range(1500):
        mixing = rng.normal(size=(6, 6)) * rng.lognormal(-1, 0.7, (6, 1))
        means = truth + mixing @ rng.normal(size=6)
        z = (means[a] - means[b]) / np.linalg.norm(mixing[a] - mixing[b], axis=1)
        shown = ryan(p_of(z), np.c_[a, b]) < 0.05
        wrong.append((shown & (z * (truth[a] - truth[b]) <= 0)).any())
    assert np.mean(wrong) < 0.05 + 0.012


def test_over_datasets_the_step_down_is_holms_and_no_interval_contradicts_it():
    rng, cut = np.random.default_rng(0), 0
    for _ in range(4):
        scores = scores_of(rng.normal([0, 1, 4, 8], size=(12, 4)))
        pairs = compare_datasets(scores, Criteria(correction="step-down")).pairs
        expected = multipletests([pair.p for pair in pairs], method="holm")[1]
        assert [pair.p_adjusted for pair in pairs] == pytest.approx(expected)
        assert all((pair.low < 0 < pair.high) == (pair.better is None) for pair in pairs)
        cut += sum(0 in (pair.low, pair.high) for pair in pairs)
    assert cut

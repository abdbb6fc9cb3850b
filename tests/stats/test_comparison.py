from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
from statsmodels.stats.multitest import multipletests

from benchmarks.false_claims import STUDIES, level_in
from racecourse.stats.comparison import compare_datasets, complete_case
from racecourse.stats.pairs import Criteria
from tests.stats.known import random_table, scores_of


@pytest.mark.parametrize(
    ("anova", "oracle"), [("repeated", scipy.stats.ttest_rel), ("one-way", scipy.stats.ttest_ind)]
)
@pytest.mark.parametrize("seed", range(4))
def test_pairs_agree_with_scipy_and_statsmodels(seed, anova, oracle):
    scores = scores_of(random_table(seed))
    pairs = compare_datasets(scores, Criteria(anova=anova)).pairs
    columns = [(scores.column(pair.a), scores.column(pair.b)) for pair in pairs]
    tests = [oracle(a, b) for a, b in columns]
    reject, adjusted, *_ = multipletests([test.pvalue for test in tests], method="bonferroni")
    holm = multipletests([scipy.stats.wilcoxon(a, b).pvalue for a, b in columns], method="holm")[1]
    assert [pair.p_adjusted for pair in pairs] == pytest.approx(adjusted)
    assert [pair.p_holm for pair in pairs] == pytest.approx(holm)
    assert [pair.better is not None for pair in pairs] == reject.tolist()
    for pair, test in zip(pairs, tests, strict=True):
        interval = test.confidence_interval(1 - 0.05 / len(pairs))
        assert (pair.t, pair.low, pair.high) == pytest.approx((test.statistic, *interval))


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.slow
def test_studies_with_no_true_difference_claim_one_at_most_5_percent_of_the_time(study):
    repeats = 600
    assert level_in(STUDIES[study], repeats) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / repeats)


def test_standings_hold_means_intervals_ranks_and_win_rates():
    values = np.array([[1, 3, 2], [2, 5, 2], [4, 3, 0], [1, 9, 0]])
    best = compare_datasets(scores_of(values), Criteria(alpha=0.1)).standings[0]
    interval = scipy.stats.ttest_1samp(values[:, 1], 0).confidence_interval(0.9)
    assert (best.strategy, best.place, best.mean, best.median) == ("b", 1, 5, 4)
    assert (best.low, best.high) == pytest.approx(tuple(interval))
    assert (best.mean_rank, best.win_rate) == (1.25, 7 / 8)


def test_an_interval_ends_at_the_highest_possible_score():
    scores = replace(scores_of([[0.9], [0.99], [0.3]]), ceiling=1)
    assert compare_datasets(scores, Criteria()).standings[0].high == 1


def test_a_reference_corrects_over_the_other_strategies_only():
    values = random_table(1)
    pairs = compare_datasets(scores_of(values), Criteria(reference="b")).pairs
    assert {pair.b for pair in pairs} == {"b"}
    assert len(pairs) == values.shape[1] - 1
    assert [p.p_adjusted for p in pairs] == pytest.approx([min(1, p.p * len(pairs)) for p in pairs])


def test_lower_is_better_reverses_the_winner_but_not_t():
    values = random_table(2) + 3 * np.eye(1, random_table(2).shape[1])
    up = compare_datasets(scores_of(values), Criteria()).pairs[0]
    down = compare_datasets(scores_of(values, higher_is_better=False), Criteria()).pairs[0]
    assert (up.better, up.better_by_ranks, down.better, down.better_by_ranks) == tuple("aabb")
    assert (up.t, up.wins) == (down.t, down.losses)


def test_identical_columns_give_p_of_one_and_share_a_place():
    comparison = compare_datasets(scores_of(np.tile([[0.1], [0.5], [0.2]], 2)), Criteria())
    assert (comparison.pairs[0].p, comparison.anova.p, comparison.friedman.p) == (1, 1, 1)
    assert [standing.place for standing in comparison.standings] == [1, 1]


def test_a_difference_in_the_last_bits_is_no_difference():
    column = np.random.default_rng(0).uniform(size=200)
    scores = scores_of(np.c_[column, np.nextafter(column, 2)])
    assert compare_datasets(scores, Criteria()).pairs[0].better == "b"
    assert compare_datasets(scores.without_rounding_noise(0), Criteria()).pairs[0].p == 1


@pytest.mark.parametrize("n", [1, 2])
def test_too_few_datasets_give_a_reason_and_no_number(n):
    comparison = compare_datasets(scores_of(random_table(0)[:n]), Criteria())
    assert "at least 3 datasets" in comparison.untested
    assert comparison.anova is None
    assert not any(pair.tested for pair in comparison.pairs)


def test_a_strategy_that_ran_only_on_easy_datasets_gets_no_place_and_moves_no_other():
    values = random_table(3)[:, :3]
    easy = values[:, 0] > np.median(values[:, 0])
    rival = values[:, 0] - np.linspace(0.1, 0.2, len(values))
    alone = compare_datasets(scores_of(values), Criteria())
    joined = compare_datasets(scores_of(np.c_[values, np.where(easy, rival, np.nan)]), Criteria())
    assert joined.ranked == alone.standings
    assert (joined.anova, joined.friedman) == (alone.anova, alone.friedman)
    assert joined.standings[-1].place is None
    pair = joined.pairs_with("d")["a"]
    assert (pair.n, pair.better) == (easy.sum(), "a")


def test_a_failure_loses_to_the_finisher_whose_score_it_took():
    values = [[0.5, 0.1, 0.1], [0.6, 0.2, 0.2], [0.4, 0.3, 0.3]]
    comparison = compare_datasets(scores_of(values, [[0, 1, 0]] * 3), Criteria())
    assert [(s.strategy, s.place) for s in comparison.standings] == [("a", 1), ("c", 2), ("b", 3)]
    assert comparison.pairs_with("b")["c"].losses == 3


def test_the_complete_case_drops_a_strategy_that_never_finished_before_any_dataset():
    values = random_table(4)[:, :3]
    failed = np.zeros(values.shape)
    failed[:, 2], failed[0, 1] = 1, 0.5
    complete = complete_case(compare_datasets(scores_of(values, failed), Criteria()))
    assert complete.standings == compare_datasets(scores_of(values[1:, :2]), Criteria()).standings


def test_no_bar_joins_a_pair_that_either_test_parts_or_that_was_not_tested():
    comparison = compare_datasets(scores_of(np.tile([[0.1], [0.5], [0.2]], 3)), Criteria())
    ab, ac, bc = comparison.pairs
    assert comparison.undecided_runs(list("abc")) == [(0, 2)]
    for pairs in (
        [ab, bc],
        [ab, replace(ac, better="a"), bc],
        [ab, replace(ac, better_by_ranks="a"), bc],
    ):
        assert replace(comparison, pairs=pairs).undecided_runs(list("abc")) == [(0, 1), (1, 2)]

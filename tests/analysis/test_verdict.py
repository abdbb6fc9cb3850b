from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import racecourse
from racecourse.analysis.measures import skill_measure
from racecourse.analysis.race import Race
from racecourse.analysis.verdict import Outcome, judge
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Regression
from racecourse.stats.comparison import compare_datasets
from racecourse.stats.pairs import Criteria
from tests.stats.known import scores_of

RNG = np.random.default_rng(0)
BASE = RNG.uniform(0.3, 0.7, 40)
NOISE = RNG.normal(size=(4, 40))
NOISE -= NOISE.mean(axis=1, keepdims=True)
# b is as good as a, c is too noisy to tell, and d is worse.
FIELD = np.c_[BASE, BASE - 0.001 + 0.01 * NOISE[0], BASE - 0.01 + 0.2 * NOISE[1], BASE / 2]


def verdict_on(values, seconds=None, failed=None, **settings):
    scores = scores_of(values, failed)
    comparison = compare_datasets(scores, Criteria(**settings))
    times = dict(zip("abcd", seconds, strict=True)) if seconds else {}
    verdict = judge(
        Race(
            "",
            "test",
            skill_measure(METRICS["mae"], Regression()),
            comparison,
            by_dataset=scores,
            seconds=times,
        )
    )
    said = {"": str(verdict.headline), "How": str(verdict.how_tested), "Outcome": verdict.outcome}
    return said | {k: str(text) for k, text in verdict.findings.items()}


def test_it_names_the_leader_whom_it_beats_and_what_is_undecided():
    verdict = verdict_on(FIELD)
    assert verdict[""] == "a leads, and is shown to beat 1 of 3 rivals"
    assert verdict["Shown"] == "a is shown to beat d."
    assert verdict["Undecided"].startswith("Against b and c the result is undecided")
    assert verdict["Outcome"] == Outcome("a", None, ["d"], ["b", "c"])
    assert verdict["Leader"].startswith(
        f"a removes {BASE.mean():.0%} of the mean absolute error of guessing the median, on "
        "average over 40 datasets."
    )
    assert "tie" not in " ".join(map(str, verdict.values()))


def test_a_cheaper_strategy_is_recommended_only_within_the_margin():
    seconds = [9, 5, 1, 0.1]
    assert verdict_on(FIELD, seconds)["Cheapest"].startswith("b is the cheapest")
    assert verdict_on(FIELD, seconds, margin=0.2)["Cheapest"].startswith("c is the cheapest")
    assert verdict_on(FIELD, seconds, margin=0.001)["Cheapest"].startswith("No cheaper strategy")


def test_a_strategy_with_failures_is_never_recommended():
    failed = np.zeros(FIELD.shape)
    failed[0, 1] = 0.1
    verdict = verdict_on(FIELD, [9, 5, 1, 0.1], failed)
    assert verdict["Cheapest"].startswith("No cheaper strategy")
    assert "On the 39 datasets without any" in verdict["Failures"]


def test_with_a_reference_the_others_are_judged_against_it():
    verdict = verdict_on(FIELD, reference="d")
    assert verdict[""] == "a leads; 3 of 3 are shown to beat the reference, d"
    assert verdict["Shown"] == "a, b and c are shown to beat d."
    assert verdict["Outcome"] == Outcome("a", None, ["d"], [])


def test_disagreeing_rank_tests_are_reported_with_the_dataset_behind_them():
    better = BASE + 0.1 + 0.01 * NOISE[0]
    better[7] = -20
    verdict = verdict_on(np.c_[BASE, better])
    assert verdict[""] == "a leads on average, but the rank tests disagree"
    assert "Undecided" not in verdict
    assert verdict["Outcome"] == Outcome("a", None, [], [])
    assert "The rank tests show that b beats a." in verdict["Rank tests"]
    assert "which are on d7." in verdict["Rank tests"]
    assert verdict["Outlier"].startswith("One dataset, d7, decides the place of b.")


def test_rank_tests_that_cannot_reject_are_not_said_to_agree_or_disagree():
    assert "too few datasets" in verdict_on(FIELD[:5])["How"]


def test_a_better_strategy_that_skipped_a_dataset_reaches_the_headline():
    better = np.r_[np.nan, (BASE + 0.1 + 0.01 * NOISE[0])[1:]]
    assert "beaten by c where that applies" in verdict_on(np.c_[BASE, BASE / 2, better])[""]


def test_a_cheaper_rival_with_failures_is_not_said_not_to_exist():
    failed = np.zeros(FIELD.shape)
    failed[0, 1] = 0.1
    assert verdict_on(FIELD, [2, 1, 3, 4], failed)["Cheapest"].startswith("No cheaper strategy is")


def test_the_basis_counts_the_datasets_that_the_tests_have():
    values = FIELD.copy()
    values[4:, 3] = np.nan
    assert "3 paired t-tests over 4 datasets" in verdict_on(values, reference="d")["How"]
    values[1:, 3] = np.nan
    assert "each shares fewer than 3 datasets" in verdict_on(values, reference="d")["Scope"]


@pytest.mark.parametrize("rows", [30, 12])
def test_a_strategy_that_is_last_on_every_dataset_is_not_called_undecided(rows):
    table = pd.read_csv(Path(__file__).parents[1] / "cases" / "always_last_undecided.csv")[:rows]
    analysis = racecourse.compare(table)
    (verdict,) = analysis.verdicts
    assert str(verdict.headline).endswith("beat 1 of 2 rivals, and 1 more by ranks alone")
    assert "The rank tests show that steady beats broken." in analysis.verdict[0]
    assert (
        "undecided" not in analysis.markdown().split("###")[0] + analysis.markdown().split("###")[1]
    )

import doctest
import importlib
import re

import numpy as np
import pandas as pd
import pytest

from racecourse.strategies import QEst, QuickEst, ZigQEst
from racecourse.strategies.kernels.exits import round_numbers


def follow(rules, case):
    """Apply printed rules as a person would."""
    for line in rules.splitlines():
        if found := re.fullmatch(r"\d+\. If (.+) ([>≤]) (\S+), estimate (\S+)\.", line):
            if (case[found[1]] > float(found[3])) == (found[2] == ">"):
                return float(found[4])
        else:
            return float(re.fullmatch(r"\d+\. Otherwise, estimate (\S+)\.", line)[1])
    raise AssertionError("The rules have no last line.")


@pytest.mark.parametrize("heuristic", [QEst, QuickEst, ZigQEst])
def test_the_printed_rules_give_the_predictions(heuristic):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(60, 4)), columns=["a", "distance, km", "c", "year"])
    y = 1e6 + 50 * X.sum(axis=1)
    X["year"] += 1e9
    X.loc[::7, "a"] = np.nan
    model = heuristic().fit(X, y)
    by_hand = [follow(str(model), case) for _, case in X.iterrows()]
    np.testing.assert_allclose(by_hand, model.predict(X), rtol=0, atol=np.ptp(y) / 1000)
    assert str(model).endswith("A missing number counts as below its threshold.")


def test_cues_named_as_statements_are_negated_in_words():
    X = pd.DataFrame({"weight > 3": [0, 1, 1, 1], "kind = van": [0, 0, 1, 1]})
    assert str(QEst().fit(X, [1, 3, 8, 10])).splitlines()[:2] == [
        "1. If weight ≤ 3, estimate 1.",
        "2. If kind ≠ van, estimate 2.",
    ]


def test_an_unfitted_heuristic_prints_as_any_estimator():
    assert str(ZigQEst()) == "ZigQEst()"


def test_thresholds_come_from_training_rows_and_a_value_at_the_mean_is_not_above():
    model = QEst().fit([[0.1], [0.4], [0.7]], [1, 1, 7])
    assert model.predict([[0.4], [0.41], [1000]]).tolist() == [1, 7, 7]


def test_with_no_usable_cue_the_answer_is_the_mean():
    assert str(ZigQEst().fit([[1], [1]], [1, 2])) == "Estimate 1.5."


def test_if_no_case_passes_every_exit_the_last_cue_answers_its_other_mean():
    model = QEst().fit([[1, 0], [0, 1], [0, 0]], [10, 20, 0])
    assert model.predict([[1, 1]]).tolist() == [10]


def test_ties_go_by_column_order_make_one_positive_and_start_low():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert str(ZigQEst().fit(X, [0.1, 0.2, 0.2 - 1e-13, 0.3])).startswith("1. If x0 = 0,")
    assert str(QEst().fit(X, [1, 0, 0, 1 - 1e-13])).startswith("1. If x0 = 0,")


def test_rounding_finds_the_nearest_round_number():
    values = np.random.default_rng(0).normal(size=2000) * 10.0 ** np.arange(-10, 10).repeat(100)
    grid = np.outer([1, 1.5, 2, 3, 5, 7], 10.0 ** np.arange(-20, 13)).ravel()
    nearest = grid[np.abs(np.abs(values)[:, None] - grid).argmin(axis=1)]
    np.testing.assert_allclose(round_numbers(values), np.sign(values) * nearest, rtol=1e-14)


@pytest.mark.parametrize(
    "module",
    [
        "strategies.heuristics",
        "strategies.exemplars",
        "strategies.spec",
        "strategies.kernels.exits",
        "data.splits",
        "data.encoding",
    ],
)
def test_the_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"racecourse.{module}"))
    assert attempted
    assert not failed

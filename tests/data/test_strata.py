"""Splits of a table whose target is classes."""

import numpy as np
import pytest
from scipy.stats import chisquare

from racecourse.data.splits import Split, inner_folds
from racecourse.errors import InputError
from racecourse.metrics.task import Classification
from tests.data.test_splits import table, trials
from tests.strategies.conformance import as_dataset


def classes(y, **fields):
    task = Classification(tuple("abcdefghijkl"[: max(y) + 1]))
    return as_dataset(np.zeros((len(y), 1)), np.array(y, float), task=task, **fields)


def sorted_by_class(*sizes, **fields):
    return classes(np.repeat(np.arange(len(sizes)), sizes), **fields)


def counts(dataset, rows):
    return np.bincount(dataset.y[rows].astype(int), minlength=len(dataset.task.classes))


@pytest.mark.parametrize("seed", range(30))
def test_each_class_has_its_share_and_is_on_both_sides(seed):
    random = np.random.default_rng(seed)
    sizes = np.append(random.choice([1, 2, 3, 7, 40], random.integers(1, 8)), 100)
    dataset = classes(random.permutation(np.repeat(np.arange(len(sizes)), sizes)))
    share = random.choice([0.1, 0.5, 0.75, 0.9])
    split = Split.parse(f"random:{share}")
    train, test = split.rows(dataset, seed, 3)
    assert sorted([*train, *test]) == list(range(sizes.sum()))
    assert len(train) == len(split.rows(table(sizes.sum()), seed, 3)[0])
    assert counts(dataset, train).all()
    np.testing.assert_array_equal(counts(dataset, test) > 0, sizes > 1)
    is_forced = (share * sizes < 1) | ((1 - share) * sizes < 1)
    assert np.abs(counts(dataset, train) - share * sizes).max() <= 1 + is_forced.sum()


def test_the_share_holds_where_not_every_class_can_be_on_both_sides():
    dataset = sorted_by_class(2, 2, 3, 4, 9)
    train, test = Split.parse("random:0.9").rows(dataset, 0, 0)
    assert counts(dataset, test).tolist() == [0, 0, 0, 1, 1]
    train, test = Split.parse("random:0.1").rows(dataset, 0, 0)
    assert counts(dataset, train).tolist() == [0, 0, 0, 1, 1]


def test_rows_of_a_class_are_drawn_evenly_and_apart_from_other_classes():
    roles = Split.parse("random:0.5").roles(sorted_by_class(4, 4), 0, range(3600))
    subsets = np.unique(roles, axis=1, return_counts=True)[1]
    assert len(subsets) == 36
    assert chisquare(subsets).pvalue > 0.001


@pytest.mark.parametrize("text", ["random:0.75", "kfold:4x3"])
def test_a_trial_depends_on_neither_other_trials_nor_the_positive_class(text):
    y, split = np.random.default_rng(0).permutation([0, 1] * 20), Split.parse(text)
    roles = split.roles(classes(y), 5, range(12))
    np.testing.assert_array_equal(split.roles(classes(1 - y), 5, range(7, 9)), roles[:, 7:9])
    assert (split.roles(classes(y), 6, range(12)) != roles).any()


def test_stratified_draws_are_pinned():
    """Stored scores rest on these rows."""
    dataset = sorted_by_class(8, 4)
    assert trials("holdout:0.5", dataset)[0][0] == [0, 3, 5, 6, 9, 11]
    assert trials("kfold:4", dataset)[1][1] == [0, 6, 11]


def test_folds_test_each_row_once_and_share_each_class():
    dataset = sorted_by_class(53, 1, 7, 2, 20)
    outer = [test for _, test in trials("kfold:5", dataset)]
    for tests in (outer, [test for _, test in inner_folds(dataset, 5, 1)]):
        assert sorted(np.concatenate(tests)) == list(range(83))
        assert np.ptp([len(test) for test in tests]) == 1
        assert np.ptp([counts(dataset, test) for test in tests], axis=0).max() == 1


@pytest.mark.parametrize("text", ["random:0.75", "kfold:4x5"])
def test_units_stay_whole_and_those_with_the_rare_class_are_shared(text):
    units = np.repeat(np.arange(40), 5)
    dataset = classes((np.arange(200) % 50 == 2).astype(int), units=units)
    for train, test in trials(text, dataset):
        assert not set(units[train]) & set(units[test])
        assert counts(dataset, test).tolist() == [49, 1]


@pytest.mark.parametrize("text", ["rolling:3", "holdout:0.8"])
def test_splits_in_time_are_not_stratified(text):
    timed = {"ordering": "time_series", "periods": np.arange(40)}
    assert trials(text, classes([0, 0, 1, 0] * 10, **timed)) == trials(text, table(40, **timed))


@pytest.mark.parametrize(
    ("text", "dataset", "message"),
    [
        ("ordered:0.8", sorted_by_class(90, 10), "train only on the class 'a'. If the rows are"),
        ("ordered:0.8", sorted_by_class(45, 40, 15), "75% of its test rows .* such as 'c'"),
        ("ordered:0.8", sorted_by_class(50, 50, 50), "test only on the class 'c'"),
        ("rolling:5", sorted_by_class(30, 30, periods=np.arange(60)), "Cut the time elsewhere"),
        ("kfold:3", sorted_by_class(9, 9, 9, units=np.arange(27) // 9), "several units"),
        ("column:f", sorted_by_class(9, 9, folds={"f": np.arange(18) // 9}), "train only"),
        ("random:0.95", sorted_by_class(10, 10), "training share nearer"),
    ],
)
def test_a_split_that_cannot_be_scored_is_refused(text, dataset, message):
    with pytest.raises(InputError, match=message):
        Split.parse(text).check(dataset)


@pytest.mark.parametrize(("text", "expected"), [("kfold:100", 100), ("full", 1)])
def test_rare_classes_do_not_stop_other_splits(text, expected):
    assert len(trials(text, sorted_by_class(*[1] * 10, 45, 45))) == expected

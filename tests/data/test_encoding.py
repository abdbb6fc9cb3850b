import numpy as np
import pandas as pd
import pytest

from racecourse.data.encoding import MAX_LEVELS, Arrays, Encoding, level_limit
from tests.strategies.conformance import awkward_table


def encode(train, test, **options):
    encoding = Encoding.learn(pd.DataFrame(train), **options)
    return pd.DataFrame(encoding.apply(pd.DataFrame(test)), columns=encoding.names).to_dict("list")


def test_a_missing_number_becomes_the_training_mean_and_is_flagged():
    assert encode({"a": [1, None, 5]}, {"a": [np.nan, 100, np.inf]}) == {
        "a": [3, 100, 3],
        "a is missing": [1, 0, 1],
    }


def test_a_number_that_is_missing_only_later_is_filled_in_too():
    assert encode({"a": [1.0, 5.0]}, {"a": [np.nan, 100]}) == {"a": [3, 100]}


def test_missing_numbers_can_be_left():
    assert np.isnan(encode({"a": [1, None]}, {"a": [np.nan]}, impute=False)["a"]).all()


def test_levels_are_matched_by_name_and_unseen_ones_are_all_zero():
    train = {"c": pd.Categorical(["b", "a", None], categories=["z", "b", "a"])}
    assert encode(train, {"c": ["a", "z", None, "b"]}) == {
        "c = a": [1, 0, 0, 0],
        "c = b": [0, 0, 0, 1],
        "c is missing": [0, 0, 1, 0],
    }


def test_two_levels_take_one_dummy():
    assert encode({"c": ["yes", "no"]}, {"c": ["no", "yes"]}) == {"c = yes": [0, 1]}


def test_a_table_with_nothing_to_learn_from_keeps_one_constant_column():
    train = {"a": [np.nan, np.nan], "c": ["x", "x"]}
    assert encode(train, {"a": [1.0], "c": ["y"]}) == {"(no feature)": [0]}
    assert encode({"a": [np.nan]}, {"a": [1.0]}) == {"(no feature)": [0]}


def test_many_levels_keep_the_commonest_and_a_rank_that_tells_the_rest_apart():
    levels = np.repeat([f"level {n}" for n in range(3000)], [9] * MAX_LEVELS + [2] * 2900)
    frame = pd.DataFrame({"c": levels})
    encoding = Encoding.learn(frame)
    matrix = encoding.apply(frame)
    assert matrix.shape == (len(frame), MAX_LEVELS + 1)
    assert set(encoding.names[:-1]) == {f"c = level {n}" for n in range(MAX_LEVELS)}
    assert len(np.unique(matrix[:, -1])) == 3000


def test_a_column_of_unique_names_tells_no_row_apart():
    frame = pd.DataFrame({"name": [f"case {row}" for row in range(500)]})
    assert np.ptp(Encoding.learn(frame).apply(frame)) == 0


@pytest.mark.parametrize("columns", [1, 5, 10])
def test_dummies_of_a_million_rows_stay_within_320_mb(columns):
    assert level_limit(10**6, columns) * columns * 10**6 * 8 <= 320e6


def test_rows_of_arrays_encode_as_a_frame_of_only_those_rows_does():
    dataset, train, test = awkward_table()
    arrays = Arrays.of(dataset.X)
    alone = dataset.X.iloc[train].astype({"colour [main]": "str", "name": "str"})
    expected = Encoding.learn(alone).apply(dataset.X.iloc[test])
    np.testing.assert_array_equal(Encoding.learn(arrays, train).apply(arrays, test), expected)
    assert np.isfinite(expected).all()

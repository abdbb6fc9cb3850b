"""Whether a target is numbers or classes, what its classes are called, and the rows' weights."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError
from tests.data.houses import load_file, load_frame


def table(cells, name="y", times=20):
    """Each of `cells` so many times, in no order, beside a feature that says nothing."""
    random = np.random.default_rng(0)
    y = pd.Series(cells).repeat(times).sample(frac=1, random_state=0, ignore_index=True)
    return pd.DataFrame({"x": random.normal(size=len(y)).round(4), name: y})


@pytest.fixture
def saved(tmp_path):
    def read(cells, name="y", times=20, **options):
        content = table(cells, name, times).to_csv(index=False)
        return load_file(tmp_path, content, target=name, **options)

    return read


def labels(dataset):
    return [dataset.task.classes[int(number)] for number in dataset.y]


def said(dataset):
    return " ".join(dataset.notes)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["yes", "yes", "no"], ("no", "yes")),
        (["1", "1", "0"], ("0", "1")),
        (["1", "1", "-1"], ("-1", "1")),
        (["TRUE", "TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["Churned", "Churned", "Not churned"], ("Not churned", "Churned")),
        (["Churned", "Stayed", "Stayed"], ("Stayed", "Churned")),
        (["2", "4", "4"], ("4", "2")),
        (["$2.50", "$2.50", "$10.00"], ("$2.50", "$10.00")),
        (["1000001", "1000002"], ("1000001", "1000002")),
        (["+", "+", "-"], ("-", "+")),
        (["Severe", "None", "Mild"], ("Mild", "None", "Severe")),
    ],
)
def test_classes_are_spelled_as_in_the_file_with_the_positive_one_last(saved, cells, classes):
    dataset = saved(cells)
    assert dataset.task.classes == classes
    assert labels(dataset) == table(cells)["y"].tolist()


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ([True, True, False], ("False", "True")),
        ([1.0, 1.0, 0.0, np.nan], ("0", "1")),
        (pd.Categorical([10, 2, 1]), ("1", "2", "10")),
    ],
)
@pytest.mark.parametrize("kind", ["frame", "parquet"])
def test_typed_columns_are_classes(tmp_path, cells, classes, kind):
    frame = table(cells)
    if kind == "parquet" and frame["y"].dtype == "category":
        frame["y"] = frame["y"].cat.rename_categories(str)
    dataset = (
        load_frame(frame, "y")
        if kind == "frame"
        else load_file(tmp_path, frame.to_parquet(), "t.parquet", "y")
    )
    assert dataset.task.classes == classes


def test_the_note_gives_the_classes_and_options_that_work(saved):
    assert saved([0, 0, 1]).notes == (
        "The target 'y' has 2 classes: '0' (40 rows), '1' (20 rows). The positive one is '1'; to "
        "change that, pass --positive 0. To predict it as a number, pass --task regression.",
    )
    other = saved([0, 0, 1], positive=0)
    assert (other.task.classes, other.y.sum()) == (("1", "0"), 40)
    number = saved([0, 0, 5], task="regression")
    assert (number.task.name, number.y.sum(), number.notes) == ("regression", 100, ())


@pytest.mark.parametrize("cells", [["Yes", "Yes", "yes ", "No"], ["True", "True", "TRUE", "False"]])
def test_spellings_of_one_class_are_merged_and_said(saved, cells):
    dataset = saved(cells)
    assert (dataset.task.classes, dataset.y.sum()) == ((cells[-1], cells[0]), 60)
    assert "merged 1 level" in said(dataset)
    assert len(saved(cells, categorical="y").task.classes) == 3


def test_the_positive_class_is_checked(saved):
    assert saved(["Stayed", "Stayed", "Left"], positive="stayed").task.classes[1] == "Stayed"
    with pytest.raises(InputError, match="Did you mean 'Stayed'"):
        saved(["Stayed", "Left"], positive="staid")
    with pytest.raises(InputError, match="two classes, but the target 'y' has 3"):
        saved([1, 2, 3], positive=1)
    with pytest.raises(InputError, match="'y' is numeric"):
        saved(np.arange(200) / 7, times=1, positive=1)
    with pytest.raises(ValueError, match="cannot go with --task regression"):
        saved([0, 1], positive=1, task="regression")


def test_codes_under_the_name_of_a_class_are_classes():
    path = Path(__file__).parents[1] / "cases" / "class_target.csv"
    dataset = load(DatasetSpec(path=path, target="product_class"))
    assert dataset.task.classes == ("10", "20", "30")
    assert labels(dataset) == pd.read_csv(path, dtype=str)["product_class"].tolist()
    assert "pass --task regression" in said(dataset)
    assert load(DatasetSpec(path=path, target="product_class", task="regression")).y.max() == 30


@pytest.mark.parametrize("name", ["Species", "type of glass", "classID", "Pclass"])
def test_other_names_of_classes(saved, name):
    assert saved([1, 2, 10], name).task.classes == ("1", "2", "10")


@pytest.mark.parametrize("name", ["rating", "number of species", "class size", "pupils per class"])
def test_ratings_and_counts_stay_numbers_and_the_note_says_so(saved, name):
    dataset = saved([1, 2, 10], name)
    assert dataset.task.name == "regression"
    assert "pass --task classification" in said(dataset)
    for option in ({"task": "classification"}, {"categorical": name}):
        assert saved([1, 2, 10], name, **option).task.classes == ("1", "2", "10")


@pytest.mark.parametrize(
    ("cells", "times", "options", "message"),
    [
        ([*range(400), "about 80"], 1, {}, "'about 80' is not a number"),
        ([*range(40), *["POA", "ask", "sold", "tbc"] * 12], 3, {}, "'y' is not numeric"),
        ([1, 2, 3, 4, 5, "unsure"], 20, {}, "--missing 'unsure'. If .* --task classification"),
        (pd.date_range("2024-01-01", periods=3), 20, {}, "holds the date"),
        ([f"case {n}" for n in range(30)], 1, {}, "a class of their own"),
        ([f"town {n}" for n in range(101)], 3, {}, "limit of 100 classes"),
        (np.arange(200) / 7, 1, {"task": "classification"}, "limit of 100 .* --task regression"),
        (["NA", "Europe"], 20, {}, "'NA' may be a class"),
        (["a", "b"], 20, {"task": "regression"}, "'y' is not numeric"),
        (["a"] * 30 + ["b"], 1, {}, r"too few rows of its classes .* 'b' \(1 row\)"),
    ],
)
def test_what_cannot_be_classes_is_refused(saved, cells, times, options, message):
    with pytest.raises(InputError, match=message):
        saved(cells, times=times, **options)


@pytest.mark.parametrize("cells", [["NA", "EU", "APAC"], ["None", "2", "4"]])
def test_a_class_that_looks_like_no_value_is_asked_about(saved, cells):
    with pytest.raises(InputError, match=f"'{cells[0]}' may be a class"):
        saved(cells)
    assert sorted(saved(cells, categorical="y").task.classes) == sorted(cells)
    assert sorted(saved(cells, missing=cells[0]).task.classes) == sorted(cells[1:])


@pytest.mark.parametrize("cells", [["NA", "YES", "NO"], ["None", "0", "1"], ["?", "cat", "dog"]])
def test_a_word_for_no_value_is_named(saved, cells):
    dataset = saved(cells)
    assert len(dataset.y) == 40
    assert f"read {cells[0]!r} as no value. For a class, pass --categorical 'y'" in said(dataset)


def test_rare_classes_stay_and_are_named(saved):
    dataset = saved(["a"] * 20 + ["b"] * 20 + ["c"] * 4 + ["d"], times=1)
    assert np.bincount(dataset.y.astype(int)).tolist() == [20, 20, 4, 1]
    assert "a class well: 'c' (4 rows), 'd' (1 row)." in said(dataset)


def test_the_classes_are_those_of_the_rows_that_race():
    frame = table(["no", "yes", "yes", "void"])
    frame["w"] = np.where(frame["y"] == "void", 0, np.arange(80) + 0.5)
    frame.loc[frame.index[frame["y"] == "no"][0], "w"] = np.nan
    dataset = load_frame(frame, "y", weight="w", positive="no")
    kept = frame[frame["w"] > 0]
    assert (dataset.task.classes, list(dataset.X)) == (("yes", "no"), ["x"])
    assert labels(dataset) == kept["y"].tolist()
    np.testing.assert_array_equal(dataset.weights, kept["w"])
    assert "Left out 21 rows whose 'w' is 0 or missing" in said(dataset)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2, -3, 1], "row 3: the weight 'w' is -3"),
        ([1, np.inf, 3, 1], "row 2, column 'w': 'inf' is infinite"),
        (["low", "high"] * 2, "weight 'w' is not numeric"),
        ([0] * 4, "only rows whose 'w' is 0 or missing"),
        ([np.nan] * 4, "weight 'w' has no values"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        load_frame(table(["a", "b"]).assign(w=weights * 10), "y", weight="w")


def test_earlier_classes_are_categories_of_a_series():
    frame = table(["rain", "sun", "snow"])
    dataset = load_frame(frame, "y", lags=1)
    assert dataset.X["y (lag 1)"].dtype == "category"
    assert dataset.X["y (lag 1)"].tolist() == frame["y"][:-1].tolist()
    assert labels(dataset) == frame["y"][1:].tolist()

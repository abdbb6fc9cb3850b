"""Which columns and rows of a user's table take part, and what stops a run."""

import numpy as np
import pandas as pd
import pytest

from racecourse.errors import InputError
from racecourse.tables import limits
from tests.data.houses import houses, load_frame


def roles(dataset):
    return {column.name: column.role for column in dataset.columns}


def test_every_column_is_accounted_for():
    frame = houses().assign(id=range(30), blank=np.nan, same="x", fold=[3, 7, 9] * 10)
    dataset = load_frame(frame, " PRICE", drop="Floor_Area", fold_columns=["FOLD"])
    assert [(c.name, c.read_as, c.role, c.missing) for c in dataset.columns] == [
        ("sold", "date", "feature", 0),
        ("city", "category", "feature", 0),
        ("floor area", "number", "dropped", 0),
        ("change", "number", "feature", 1),
        ("rooms", "number", "feature", 0),
        ("price", "number", "target", 0),
        ("id", "number", "left out: row id", 0),
        ("blank", "number", "left out: empty", 30),
        ("same", "text", "left out: constant", 0),
        ("fold", "number", "folds", 0),
    ]
    assert list(dataset.X)[3:] == ["city", "change", "rooms"]
    assert dataset.folds["FOLD"].tolist() == [0, 1, 2] * 10


@pytest.mark.parametrize("key", ["target", "drop", "keep", "time", "unit", "categorical"])
def test_a_wrong_name_gets_the_nearest_one(key):
    with pytest.raises(InputError, match="Did you mean 'rooms'"):
        load_frame(houses(), **{key: "roms"})


def test_a_column_has_one_role():
    with pytest.raises(InputError, match="both 'target' and 'dropped'"):
        load_frame(houses(), drop="Price")


def test_rows_with_no_target_are_counted_and_those_with_no_feature_stay():
    frame = houses()
    frame.loc[[5, 8], "price"] = np.nan
    frame.loc[5, "city"] = "Nowhere"
    dataset = load_frame(frame)
    assert dataset.row_ids.tolist() == [row for row in range(30) if row not in (5, 8)]
    np.testing.assert_array_equal(dataset.X["change"], frame["change"][dataset.row_ids])
    assert "Nowhere" not in dataset.X["city"].cat.categories
    assert "Left out 2 rows with no 'price', from row 6." in dataset.notes


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("sold", "'sold' is not numeric"),
        ("same", "'same' is 4 in every usable row"),
        ("blank", "'blank' has no values"),
    ],
)
def test_an_unusable_target_has_its_own_message(target, words):
    with pytest.raises(InputError, match=words):
        load_frame(houses().assign(same=4, blank=np.nan), target)


def test_a_table_with_nothing_to_predict_from_says_where_its_columns_went():
    with pytest.raises(InputError, match=r"no column to predict 'price' from: 'id' \(left out"):
        load_frame(houses()[["price"]].assign(id=range(30)))


SHUFFLED = np.random.default_rng(0).permutation(30) * 7 + 1000


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("X", range(1, 31)),
        ("Unnamed: 0", SHUFFLED),
        ("houseID", SHUFFLED),
        ("order no", SHUFFLED),
        ("address", [f"Street {i}" for i in SHUFFLED]),
    ],
)
def test_a_row_id_is_left_out_unless_it_is_kept(name, values):
    frame = houses().assign(**{name: values})
    assert name not in load_frame(frame).X
    assert f"Left out {name!r} as a row id" in " ".join(load_frame(frame).notes)
    assert name in load_frame(frame, keep=name).X


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("population", SHUFFLED),
        ("paid", SHUFFLED),
        ("price index", SHUFFLED),
        ("built", range(1990, 2020)),
        ("day", range(1, 31)),
        ("index", SHUFFLED / 4),
        ("shop_id", [1, 2, 3] * 10),
    ],
)
def test_a_feature_of_distinct_integers_is_no_row_id(name, values):
    assert name in load_frame(houses().assign(**{name: values})).X


DISGUISES = {
    "copy": lambda y: y,
    "thousands": lambda y: y / 1000,
    "negated and shifted": lambda y: 3 - 0.7 * y,
    "rounded thousands": lambda y: (y / 1000).round(),
    "nearest 100,000": lambda y: y.round(-5),
    "three digits": lambda y: y.map(lambda value: float(f"{value * 0.37:.3g}")),
    "log": np.log,
    "rounded log": lambda y: np.log(y).round(2),
    "coarse log": lambda y: np.log(y).round(1),
    "rounded log10": lambda y: np.log10(y).round(2),
    "single precision log": lambda y: np.log(y).astype(np.float32),
    "with gaps": lambda y: y.where(y.index % 3 > 0) * 2,
}


@pytest.mark.parametrize("rows", [30, 2000])
@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_target_in_disguise_stops_the_run_whichever_is_the_target(disguise, rows):
    frame = houses(rows).assign(price=lambda f: f["price"].abs() + 1e5)
    frame["other"] = DISGUISES[disguise](frame["price"])
    with pytest.raises(InputError, match=r"'other' is .* the target 'price'.*--drop 'other'"):
        load_frame(frame)
    with pytest.raises(InputError, match=r"'price' is .* the target 'other'"):
        load_frame(frame, "other")
    assert "other" not in load_frame(frame, drop="other").X
    assert "other" in load_frame(frame, keep="other").X


def test_the_log_of_a_count_with_zeros_is_a_disguise():
    with pytest.raises(InputError, match="'visits' is the log of"):
        load_frame(
            houses()
            .assign(price=lambda f: f["rooms"] - 1, visits=np.log(houses()["rooms"]))
            .drop(columns="rooms")
        )


def test_a_few_odd_cells_do_not_hide_a_disguise():
    frame = houses().assign(price=lambda f: f["price"] / 1e6)
    frame.loc[:3, "price"] = 0
    with pytest.raises(InputError, match="'other' is the log of"):
        load_frame(frame.assign(other=np.log(frame["price"].replace(0, 1))))
    with pytest.raises(InputError, match="'other' is a copy of"):
        load_frame(frame.assign(other=frame["price"].mask(frame.index == 9, 7)))


@pytest.mark.parametrize("seed", range(10))
def test_a_strong_honest_cue_is_no_disguise(seed):
    random = np.random.default_rng(seed)
    x, noise = random.normal(size=(2, 200))
    levels = random.integers(1, 7, 200)
    years = np.arange(1990, 2006)
    for cue, price in [
        (x, 3 * x + 0.05 * noise),
        (levels, 100 * levels + 5 * noise),
        (levels > 3, 100 * (levels > 3) + noise),
        (years, 100 + np.cumsum(random.uniform(1, 2, 16))),
    ]:
        assert list(load_frame(pd.DataFrame({"cue": cue, "price": price})).X) == ["cue"]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("units * unit_price", "a product or ratio of 'units', 'unit_price', so"),
        ("1000 * fee / unit_price", "a product or ratio of 'unit_price', 'fee', so"),
        ("unit_price + 1.2 * fee - change", "a weighted sum of 'unit_price', 'fee', 'change', so"),
        ("units * unit_price + 5 * noise", None),
        ("unit_price + fee + noise / 10", None),
    ],
)
def test_a_target_that_is_worked_out_from_other_columns_is_pointed_out(target, words):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "units": rng.integers(0, 40, 200),
            "unit_price": rng.uniform(5, 60, 200).round(2),
            "fee": rng.uniform(1, 30, 200).round(2),
            "change": rng.normal(0, 3, 200).round(2),
            "mostly_missing": np.where(rng.random(200) < 0.9, np.nan, rng.random(200)),
            "noise": rng.normal(size=200),
        }
    )
    frame = frame.assign(price=frame.eval(target).round(2)).drop(columns="noise")
    notes = load_frame(frame).notes
    assert [words in note for note in notes] == [True] if words else notes == ()


def test_levels_stay_apart_in_a_column_named_as_categorical():
    frame = houses().assign(grade=["a", "A", "A"] * 10, zone=[10, 20, 30] * 10)
    assert set(load_frame(frame).X["grade"]) == {"A"}
    X = load_frame(frame, categorical=["grade", "zone"]).X
    assert (list(X["grade"].cat.categories), X["zone"].dtype) == (["A", "a"], "category")


def test_binary_cues_say_what_a_one_means_and_are_zero_where_nothing_is_known():
    frame = pd.DataFrame(
        {
            "dose": [0.1, 0.2, 0.3, np.nan, 0.2],
            "close": [1000.01, 1000.02, 1000.06, 1000.07, 1000.0],
            "flag": [True, False, False, True, True],
            "kind": ["b", "a", None, "c", "b"],
            "tick": ["x", None, "x", None, None],
            "price": [5, 1, 4, 2, 9],
        }
    )
    X = load_frame(frame, features="binary").X
    assert X.to_dict("list") == {
        "dose > 0.2": [0, 0, 1, 0, 0],
        "close > 1000.03": [0, 0, 1, 1, 0],
        "flag = 1": [1, 0, 0, 1, 1],
        "kind = b": [1, 0, 0, 0, 1],
        "kind = c": [0, 0, 0, 1, 0],
        "tick = x": [1, 0, 1, 0, 0],
    }


def test_too_many_dummies_or_lags_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 12)
    with pytest.raises(InputError, match=r"As binary cues.*use raw features"):
        load_frame(houses().assign(zone=list("abcdefghij") * 3), features="binary")
    with pytest.raises(InputError, match="Take fewer --lags"):
        load_frame(houses().drop(columns="sold"), lags=3)


def test_advice_quotes_a_name_that_holds_a_comma():
    with pytest.raises(InputError, match="""--drop '"price, net"'"""):
        load_frame(houses().assign(**{"price, net": houses()["price"]}))


def test_many_valued_numbers_are_left_out_on_request():
    dataset = load_frame(houses(), drop="sold", drop_many_valued=True)
    assert list(dataset.X) == ["city", "rooms"]
    assert roles(dataset)["floor area"] == "left out: over n/4 distinct values"
    with pytest.raises(InputError, match="leaves none"):
        load_frame(houses()[["floor area", "price"]], drop_many_valued=True)


def test_serial_numbers_under_the_name_of_a_date_get_a_note():
    dataset = load_frame(houses().assign(OrderDate=45300.0 + np.arange(30) % 7))
    assert "OrderDate" in dataset.X
    assert any("'OrderDate' is used as a number. If it holds dates" in n for n in dataset.notes)

"""Later rows get the features that they would have had in the first table."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from racecourse.data.encoding import Encoding, with_dtypes
from racecourse.data.preparer import Preparer
from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.data.suites import catalogue, source_table
from racecourse.errors import InputError
from racecourse.store import datasets
from tests.data.houses import grid, houses, load_file, load_frame, text

ROWS = 40


def day(random):
    return pd.Timestamp("2021-01-01") + pd.Timedelta(days=int(random.integers(900)))


#: Ways to write a cell, most of which one cell alone leaves ambiguous.
WRITERS = {
    "grouped": lambda r: r.choice([f"{r.integers(1000, 9999):,}", f"{r.uniform(1, 9):.1f}"]),
    "weight": lambda r: f"{r.uniform(1, 90):.1f} kg",
    "share": lambda r: f"{r.integers(100)}%",
    "followers": lambda r: f"{r.integers(1, 900)}{r.choice(['', 'K', 'M'])}",
    "balance": lambda r: f"{r.integers(1, 900)}{r.choice(['', '-'])}",
    "depth": lambda r: r.choice(["-999", *(f"{x:.2f}" for x in r.uniform(1, 9, 3))]),
    "day first": lambda r: f"{day(r):%d/%m/%Y}",
    "month first": lambda r: f"{day(r):%m/%d/%y}",
    "compact": lambda r: f"{day(r):%Y%m%d}",
    "expiry": lambda r: f"{day(r):%b %Y}",
    "stamp": lambda r: f"{day(r):%Y-%m-%d}T{r.integers(24):02}:30+02:00",
    "clock": lambda r: f"{r.integers(24)}:{r.integers(60):02}",
    "flag": lambda r: r.choice(["TRUE", "false"]),
    "zip": lambda r: r.choice(["02139", "10001", "00501"]),
    "city": lambda r: r.choice(["Paris", "Paris", "paris", "Köln", "KÖLN", "75", "New  York"]),
    "sign": lambda r: r.choice(["+", "-"]),
}


def messy(seed):
    random = np.random.default_rng(seed)
    names = random.permutation(list(WRITERS))[:8]
    columns = {
        str(name): [WRITERS[name](random) if random.random() > 0.1 else "" for _ in range(ROWS)]
        for name in names
    }
    y = [f"{x:.2f}" if random.random() > 0.1 else "" for x in random.normal(size=ROWS)]
    return pd.DataFrame(columns | {"id": map(str, range(ROWS)), "y": y})


def stored(dataset):
    """The preparer as a run's manifest and stored dataset give it back."""
    digest, content = datasets.encode(dataset)
    preparer = Preparer.model_validate_json(dataset.preparer.without_levels().model_dump_json())
    preparer = preparer.model_copy(update={"history": dataset.preparer.history})
    return preparer.with_levels_of(datasets.decode(content, digest, "stored").X)


def assert_same(features, expected):
    """Levels that only rows outside the race have may follow the others."""
    features = features.reset_index(drop=True)
    for name, column in expected.select_dtypes("category").items():
        known = features[name].cat.categories[: len(column.cat.categories)]
        features[name] = features[name].cat.set_categories(known)
    pd.testing.assert_frame_equal(features, expected.reset_index(drop=True), check_exact=True)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_any_rows_in_any_form_get_the_features_that_they_raced_with(tmp_path, seed):
    table, random = messy(seed), np.random.default_rng(seed)
    table.to_csv(first := tmp_path / "first.csv", index=False)
    spec = DatasetSpec(path=first, target="y", drop_many_valued=seed % 4 == 3)
    dataset = load(spec, features="binary" if seed % 3 == 2 else "raw")
    preparer = stored(dataset)
    assert preparer == dataset.preparer
    assert_same(preparer.transform(first).iloc[dataset.row_ids], dataset.X)
    for size in (1, 1, 2, 9):
        chosen = random.choice(len(dataset.y), size)
        later = table.iloc[dataset.row_ids[chosen]].drop(columns="y").assign(extra="x")
        later = later[random.permutation(later.columns)]
        later.to_csv(path := tmp_path / "later.csv", index=False)
        for source in (path, later.reset_index(drop=True), pl.from_pandas(later)):
            assert_same(preparer.transform(source), dataset.X.iloc[chosen])


def after(tmp_path, first, later, **options):
    """Transform the cells `later` of a column that began as `first`."""
    cells = (first * 12)[:12]
    lines = [["x", "y"], *([cell, f"{i * 7 % 5}.5"] for i, cell in enumerate(cells))]
    preparer = load_file(tmp_path, text(lines), target="y", **options).preparer
    return preparer.transform(pd.DataFrame({"x": later}))


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (["1,250.5", "3"], ["1,234"], 1234),
        (["1.250,5", "3"], ["1,234"], 1.234),
        (["1.250,5", "3"], ["1.234"], 1234),
        (["1.250,5", "3"], [1.234], 1.234),
        (["1.250,5", "3"], ["1.25"], 1.25),
        (["7", "3"], ["1,234"], 1234),
        (["$1.2M", "$950"], ["$3K"], 3000),
        (["950", "1.2K", "3M"], ["4M"], 4e6),
        (["950", "1.2K", "3M"], ["1e3", "2K"], 1000),
        (["2 days", "5 days"], ["1 day"], 1),
        (["2 kg", "5 kg"], [7], 7),
        (["2", "5"], ["$7"], 7),
        (["2.5", "3.5", "-999"], [-999], np.nan),
        (["2.5", "3.5"], ["n/a"], np.nan),
        (["2%", "3%"], [None], np.nan),
        (["True", "False"], [1], 1),
        (["True", "False"], [False], 0),
        (["9:30", "14:00"], ["1:15 PM"], 13.25),
    ],
)
def test_a_number_is_read_in_the_first_tables_notation(tmp_path, first, later, expected):
    np.testing.assert_equal(after(tmp_path, first, later)["x"][0], expected)


@pytest.mark.parametrize(
    ("first", "later", "month"),
    [
        (["25/01/2020", "13/06/2023"], "03/04/2024", 4),
        (["01/25/2020", "06/13/2023"], "03/04/2024", 3),
        (["01/25/2020", "06/13/2023"], "2024-04-03", 4),
        (["01/25/2020", "06/13/2023"], pd.Timestamp("2024-04-03"), 4),
        (["2020-01-25", "2023-06-13"], "25/04/2024", 4),
        (["2020-01-25", "2023-06-13"], 20240403, 4),
        (["01.2020", "06.2023"], "04.2024", 4),
        (["2020-01-25", "2023-06-13"], "9999-12-31", np.nan),
        (["25/01/2020", "13/06/2023"], np.nan, np.nan),
    ],
)
def test_a_date_is_read_in_the_first_tables_order(tmp_path, first, later, month):
    features = after(tmp_path, first, [later])
    assert list(features) == ["x (year)", "x (month)"]
    np.testing.assert_equal(features["x (month)"][0], month)


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [
        (["1.5", "2"], ["3", "many"], "'many' is not a number, as"),
        (["1.5", "2"], [3, np.inf], "'inf' is infinite"),
        (["1.5", "2"], ["3", "7%"], "'7%' is not a number"),
        (["1.5", "2"], ["3", "2K"], "'2K' is not a number"),
        (["1 kg", "2 kg"], ["3 kg", "4 lb"], "'4 lb' is not a number in kg"),
        (["$1", "$2"], [None, "€4"], r"'€4' is not a number in \$"),
        (["1%", "2%"], [None, 0.07], "'0.07' is not a number in %"),
        (["950", "1.2K", "3M"], ["1", "1e3K"], "'1e3K' is not a number"),
        (["True", "False"], [1, 2], "'2' is not true or false"),
        (["9:30", "14:00"], [None, 0.5], "'0.5' is not a time"),
        (
            ["25/01/2020", "13/06/2023"],
            ["", "04/25/2024"],
            "'04/25/2024' is not a date with the day",
        ),
        (["2020-01-25", "2023-06-13"], ["", "03/04/2024"], "'03/04/2024' could have the day first"),
        (["2020-01-25", "2023-06-13"], ["", "Jan 24"], "'Jan 24' is not a date"),
    ],
)
def test_a_cell_of_another_type_is_named(tmp_path, first, later, cause):
    with pytest.raises(InputError, match=f"the frame, row 2, column 'x': {cause}"):
        after(tmp_path, first, later)


@pytest.mark.parametrize(
    ("first", "later", "options", "level"),
    [
        (["Paris", "Rome"], "PARIS ", {}, "Paris"),
        (["red", "blue", "green", "7"], 7.0, {}, "7"),
        (["02139", "10001"], 2139, {"categorical": "x"}, "02139"),
        (["007", "7"], "007", {"categorical": "x"}, "007"),
        (["a", "A"], "A", {"categorical": "x"}, "A"),
        (["NA", "EU"], "NA", {"categorical": "x"}, "NA"),
        (["TRUE", "FALSE"], True, {"categorical": "x"}, "TRUE"),
        (["+", "-"], "-", {}, "-"),
        (["Paris", "Rome"], "unknown", {"missing": "unknown"}, np.nan),
        (["Paris", "Rome"], np.nan, {}, np.nan),
    ],
)
def test_a_level_is_known_however_it_arrives(tmp_path, first, later, options, level):
    column = after(tmp_path, first, [later], **options)["x"]
    assert sorted(column.cat.categories) == sorted(first)
    np.testing.assert_equal(column[0], level)


def test_a_tables_missing_code_counts_in_each_column_that_could_not_hold_it():
    x = np.sin(np.arange(40))
    frame = pd.DataFrame(
        {"coded": np.where(x > 0.9, -999, x), "small": x[::-1], "y": x**3 + x[::-1] ** 2}
    )
    frame = frame.assign(wide=5000 * np.cos(np.arange(40)), exempt=np.roll(x, 7))
    preparer = load_frame(frame, "y", numeric="exempt").preparer
    features = preparer.transform(pd.DataFrame(-999, [0], frame.columns))
    np.testing.assert_array_equal(features, [[np.nan, np.nan, -999, -999]])


def test_declared_types_give_way_to_later_values_that_they_cannot_hold():
    n = np.arange(30)
    frame = pd.DataFrame({"int": n % 7, "small": (n % 5).astype("int8"), "flag": n % 2 == 0})
    dataset = load_frame(frame.assign(y=np.sin(n)), "y")
    same = with_dtypes(dataset.preparer.transform(frame), dataset.dtypes)
    pd.testing.assert_frame_equal(same, frame)
    for later in ([np.nan, np.nan, None], [2.5, 300, None]):
        features = dataset.preparer.transform(pd.DataFrame([later], columns=frame.columns))
        np.testing.assert_array_equal(with_dtypes(features, dataset.dtypes), [[*later[:2], np.nan]])


def test_a_new_level_is_neither_a_known_one_nor_missing():
    frame = pd.DataFrame({"c": ["a", "b", None] * 4, "y": np.arange(12.0) ** 2})
    dataset = load_frame(frame, "y")
    later = dataset.preparer.transform(pd.DataFrame({"c": ["0", "b", None]}))
    assert list(later["c"].cat.categories) == ["a", "b", "0"]
    assert Encoding.learn(dataset.X).apply(later).tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_cues_keep_the_first_tables_thresholds_and_levels():
    frame = pd.DataFrame({"x": [1.5, 2, 6.5] * 3, "c": [*"abc"] * 3, "y": np.arange(9.0) ** 2})
    preparer = load_frame(frame, "y", features="binary").preparer
    cues = preparer.transform(pd.DataFrame({"x": [3.4, 3.3, None], "c": ["C", "z", None]}))
    assert cues.to_dict("list") == {"x > 3.333": [1, 0, 0], "c = b": [0, 0, 0], "c = c": [1, 0, 0]}


def test_only_the_columns_that_give_features_are_needed_and_absent_ones_are_named():
    preparer = load_frame(houses().assign(blank=None), drop="change").preparer
    later = houses()[["rooms", "floor area", "city", "sold"]].rename(columns=str.upper)
    assert len(preparer.transform(later)) == 30
    with pytest.raises(InputError, match="lacks 2 needed columns: 'city', 'rooms'"):
        preparer.transform(later.drop(columns=["CITY", "ROOMS"]))


def test_a_column_does_not_stand_in_for_its_namesake():
    frame = houses().rename(columns={"change": "Rooms"})
    with pytest.raises(InputError, match="lacks 1 needed column: 'Rooms'"):
        load_frame(frame).preparer.transform(frame.drop(columns="Rooms"))


def test_a_file_in_another_locale_is_not_read_with_the_first_ones_decimal_mark(tmp_path):
    preparer = load_file(tmp_path, text(grid())).preparer
    names = "sold;city;floor area;change;rooms\n"
    (path := tmp_path / "later.csv").write_text(names + "2024-01-31;Bonn;80,5;1,234;2\n")
    assert preparer.transform(path)["change"][0] == 1.234
    path.write_text(names + "2024-01-31;Bonn;80;1,234;2\n")
    with pytest.raises(InputError, match="line 2, column 'change': '1,234' could have"):
        preparer.transform(path)
    assert preparer.transform(path, decimal=",")["change"][0] == 1.234


def test_a_sheet_is_chosen_and_its_totals_are_skipped_as_in_the_first_workbook(tmp_path):
    frame = houses()
    totals = frame.select_dtypes("number").sum().to_frame().T.assign(city="Total")
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        frame[:9].to_excel(book, sheet_name="old", index=False)
        pd.concat([frame, totals]).to_excel(book, sheet_name="new", index=False)
    dataset = load_file(tmp_path, content.getvalue(), "houses.xlsx", sheet="new")
    assert_same(dataset.preparer.transform(tmp_path / "houses.xlsx"), dataset.X)
    assert_same(dataset.preparer.transform(tmp_path / "houses.xlsx", sheet=1), dataset.X[:9])
    frame.to_csv(tmp_path / "later.csv")
    assert_same(dataset.preparer.transform(tmp_path / "later.csv"), dataset.X)


def test_unnamed_columns_must_all_be_there(tmp_path):
    lines = [row[2:] for row in grid()[1:]]
    dataset = load_file(tmp_path, text(lines), target="column 1", header=0, drop="column 4")
    assert_same(dataset.preparer.transform(tmp_path / "houses.csv"), dataset.X)
    (later := tmp_path / "later.csv").write_text(text(row[1:] for row in lines))
    with pytest.raises(InputError, match="3 columns with no names, so it needs the same 4"):
        dataset.preparer.transform(later)


def panel(seed):
    random = np.random.default_rng(seed)
    frame = pd.MultiIndex.from_product(
        [[*"abc"], pd.date_range("2024-01-01", periods=12)], names=["shop", "day"]
    ).to_frame(index=False)
    frame["weather"] = random.choice(["sun", "rain", "Rain"], len(frame))
    frame["y"] = random.normal(size=len(frame))
    frame.loc[5, "day"] = frame.loc[20, "shop"] = frame.loc[30, "y"] = None
    return frame.sample(frac=0.9, random_state=seed).reset_index(drop=True)


@pytest.mark.parametrize("seed", range(4))
def test_lags_come_from_the_rows_that_are_given_in_any_order(seed):
    frame = panel(seed)
    dataset = load_frame(frame, "y", time="day", unit="shop", lags=2)
    order = np.random.default_rng(seed).permutation(len(frame))
    features = stored(dataset).transform(frame.iloc[order])
    assert_same(features.iloc[np.argsort(order)[dataset.row_ids]], dataset.X)
    placed = frame.dropna(subset=["shop", "day"])
    known = placed.set_index(["shop", "day"])["y"]
    before = dict(zip(days := sorted(set(placed["day"])), [None, *days], strict=False))
    expected = [known.get((shop, before.get(day)), np.nan) for shop, day in frame.to_numpy()[:, :2]]
    np.testing.assert_array_equal(features["y (lag 1)"], np.array(expected)[order])


def test_a_series_is_continued_by_a_row_with_no_target():
    frame = pd.DataFrame({"year": range(1990, 2020), "y": np.sqrt(np.arange(30))})
    preparer = load_frame(frame, "y", time="year", lags=2).preparer
    later, last = pd.DataFrame({"year": [2022, 2020, 2021], "y": [None, 5.0, 6.0]}), np.sqrt(29)
    expected = [[6, 5], [last, np.sqrt(28)], [5, last]]
    np.testing.assert_array_equal(preparer.transform(later), expected)
    assert preparer.transform(later[:1]).isna().all(axis=None)
    with pytest.raises(InputError, match="row 2 and row 3, have the same 'year'"):
        preparer.transform(later.assign(year=[2022, 2021, 2021]))
    np.testing.assert_array_equal(preparer.transform(later[["year"]])[2:], [[np.nan, last]])
    with pytest.raises(InputError, match="lacks 1 needed column: 'year'"):
        preparer.transform(later[["y"]])


@pytest.mark.parametrize("time", ["period", "year,month"])
def test_a_time_may_be_a_declared_category_or_come_in_parts(time):
    months = pd.date_range("2020-01", periods=30, freq="MS")
    parts = {"year": months.year, "month": months.month_name(), "period": pd.Categorical(range(30))}
    frame = pd.DataFrame(parts)[time.split(",")].assign(y=np.sin(np.arange(30)))
    dataset = load_frame(frame, "y", time=time, lags=1)
    assert_same(stored(dataset).transform(frame.iloc[[12, 11]])[:1], dataset.X[11:12])


@pytest.mark.parametrize("classes", [["no", "yes"], [0, 1], [True, False], ["10", "9"]])
def test_a_lagged_class_is_a_level(classes):
    frame = pd.DataFrame({"year": range(1990, 2020), "y": (classes + classes[:1]) * 10})
    dataset = load_frame(frame, "y", time="year", lags=1)
    assert_same(stored(dataset).transform(frame)[1:], dataset.X)
    assert_same(stored(dataset).transform(frame[1:3])[1:], dataset.X[1:2])


def test_the_stored_preparer_does_not_grow_with_the_levels():
    codes = np.arange(4000) // 2
    frame = pd.DataFrame({"c": [f"level {code}" for code in codes], "y": np.sin(np.arange(4000))})
    slim = load_frame(frame, "y").preparer.without_levels()
    assert len(slim.model_dump_json()) < 1000
    with pytest.raises(RuntimeError, match="lacks its levels"):
        slim.transform(frame)


@pytest.mark.parametrize(("suite", "features"), [("environments", "binary"), ("economics", "raw")])
def test_a_built_in_dataset_is_replayed_from_its_source(suite, features):
    for entry in catalogue(suite)[::12]:
        dataset = load(DatasetSpec(suite=suite, only=entry.name), features=features)
        assert_same(stored(dataset).transform(source_table(entry)).iloc[dataset.row_ids], dataset.X)

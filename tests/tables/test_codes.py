"""Codes for "no value" and for places are no quantities, and their look-alikes are."""

import datetime
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from racecourse.errors import InputError
from racecourse.tables.reading import feature_frame, read_table
from tests.data.houses import load_file, text

CASES = Path(__file__).parents[1] / "cases"
RANDOM = np.random.default_rng(3)
ANOMALY = RANDOM.normal(0, 0.6, 120).round(2)
INCOME = RANDOM.lognormal(10, 1, 120).round()
ANSWER = RANDOM.integers(1, 6, 120).astype(float)
AGE = RANDOM.integers(18, 90, 120).astype(float)


def planted(values, code, rows=(5, 17, 40, 41)):
    values = values.copy()
    values[list(rows)] = code
    return values


def saved(frame, folder, kind):
    if kind == "polars":
        return pl.from_pandas(frame)
    path = folder / f"x.{kind}"
    if kind == "parquet":
        frame.astype("float32").to_parquet(path)
    elif kind == "xlsx":
        frame.to_excel(path, index=False)
    elif kind == "csv":
        frame.to_csv(path, index=False, sep=";", decimal=",")
    return frame if kind == "pandas" else path


def read_cells(folder, name, cells, **options):
    (folder / "x.csv").write_text(text([[name, "y"], *([cell, 1] for cell in cells)]))
    return read_table(folder / "x.csv", **options)


@pytest.mark.parametrize(("case", "code"), [("feature", "-999"), ("target", "-9999")])
def test_a_code_in_a_feature_or_the_target_gives_the_result_of_missing(tmp_path, case, code):
    content = (CASES / f"sentinel_{case}.csv").read_text()
    found = load_file(tmp_path, content, target="y")
    clean = load_file(tmp_path, content.replace(f"{code}.0", ""), target="y")
    pd.testing.assert_frame_equal(found.X, clean.X)
    np.testing.assert_array_equal(found.y, clean.y)
    assert f"Read {code} as missing in 12 rows" in found.notes[0]


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "pandas", "polars"])
@pytest.mark.parametrize(
    ("values", "code"),
    [(ANOMALY, -9.99), (ANOMALY, -99.9), (INCOME, -999), (AGE, -9999), (ANSWER, -99)],
)
def test_a_negative_code_is_missing_in_every_format_unless_called_real(
    tmp_path, kind, values, code
):
    source = saved(pd.DataFrame({"x": planted(values, code), "y": ANOMALY}), tmp_path, kind)
    expected = planted(values, np.nan)
    np.testing.assert_allclose(read_table(source).column("x"), expected, rtol=1e-6)
    told = read_table(source, missing=[code])
    np.testing.assert_allclose(told.column("x"), expected, rtol=1e-6)
    assert not told.notes
    assert read_table(source, numeric="X").column("x").min() == pytest.approx(code)


@pytest.mark.parametrize(
    ("values", "code"),
    [(AGE, 999), (AGE, 9999), (ANSWER, 99), (ANOMALY, 99999), (ANOMALY, 999.9), (INCOME, -200)],
)
def test_a_code_that_may_be_real_is_asked_about_unless_other_columns_use_it(values, code):
    x = planted(values, code)
    for frame in (pd.DataFrame({"x": x}), pd.DataFrame({"x": x, "same rows": x})):
        with pytest.raises(InputError, match=f"row 6, column 'x': '{code}' may be a code"):
            read_table(frame).column("x")
    table = read_table(pd.DataFrame({"x": x, "z": planted(ANSWER, code, [1, 2, 3])}))
    assert table.frame.isna().sum().tolist() == [4, 3]


def test_several_codes_of_one_column_go_together():
    table = read_table(pd.DataFrame({"x": planted(planted(AGE, -999), -888, [0])}))
    assert table.column("x").isna().sum() == 5


def test_a_code_of_one_column_is_asked_about_where_it_hides_in_another():
    profit = planted(ANOMALY * 5000 + np.arange(120), -999)
    table = read_table(pd.DataFrame({"age": planted(AGE, -999), "profit": profit}))
    assert list(table.faults) == ["profit"]


@pytest.mark.parametrize(
    "values",
    [
        planted(AGE * 10, 999),
        planted(AGE * 100, 9999),
        planted(AGE, 99),
        planted(np.where(AGE > 80, AGE * 460, 0), 99999),
        planted(ANSWER * 10 + 9.99, 199.99),
        planted(ANSWER * 5 - 0.01, 99.99),
        planted(ANSWER * 50 - 1, 999),
        planted(ANSWER**2, 99, [7]),
        planted(ANOMALY * 900, -999),
        planted(-AGE, -100),
        planted(AGE, -1),
        planted(ANSWER, 5000),
        planted(np.zeros(120), 99),
    ],
)
def test_real_values_that_resemble_codes_stay(values):
    table = read_table(pd.DataFrame({"x": values}))
    np.testing.assert_array_equal(table.column("x"), values)
    assert not table.notes


def test_postcodes_are_categories(tmp_path):
    X = load_file(tmp_path, (CASES / "zip_codes.csv").read_text(), target="rent").X
    assert {"02139", "94110"} <= set(X["zip_code"].cat.categories)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, ["94110", "10001"] * 9) for name in ("zip", "ZipCode", "Shipping Postal Code")),
        ("PLZ", ["1010", "8020"] * 9),
        ("origin", ["0042", "0107", "3300"] * 9),
        ("origin", ["94110"] * 300 + ["02139"] * 3),
        ("state", ["01", "06", "48"] * 9),
        ("store", [f"{n:03}" for n in range(1, 60)] * 3),
    ],
)
def test_labels_made_of_digits_stay_as_written_unless_called_numeric(tmp_path, name, cells):
    table = read_cells(tmp_path, name, cells)
    assert table.column(name).tolist() == cells
    assert "--numeric" in table.notes[0]
    for option in ("numeric", "wanted"):
        table = read_cells(tmp_path, name, cells, **{option: name})
        assert table.column(name).tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    ("name", "odd"), [("family", "136A"), ("Station No.", "c168"), ("zip", "02139-4307")]
)
def test_a_few_labels_with_letters_among_numbered_ones_are_no_slips(tmp_path, name, odd):
    cells = [*map(str, range(100, 200)), odd]
    assert read_cells(tmp_path, name, cells).column(name).tolist() == cells
    assert list(read_cells(tmp_path, "length", cells).faults) == ["length"]


def test_a_frames_postcodes_are_categories_but_a_bare_frames_numbers_are_numbers():
    frame = pd.DataFrame({"zip": [2139, 94110, None], "cell": ["007", "007", None]})
    assert read_table(frame).column("zip").dropna().tolist() == ["2139", "94110"]
    assert feature_frame(frame).dtypes.astype(str).tolist() == ["float64", "category"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, [f"{n:02}" for n in range(1, 13)] * 3) for name in ("month", "mm")),
        ("dep_time", ["0930", "1415", "0600"] * 9),
        ("bearing", [f"{n:03}" for n in range(360)] * 3),
        ("reading", [f"{n * n:05}" for n in range(40)]),
        ("gauge", ["007.5", "012.0"] * 9),
        *((name, ["12345", "20500"] * 9) for name in ("zip_population", "sales by zip")),
        ("zip", ["0", "1"] * 9),
    ],
)
def test_padded_quantities_stay_numbers(tmp_path, name, cells):
    assert read_cells(tmp_path, name, cells).column(name).tolist() == list(map(float, cells))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("int96", [True, False])
def test_sparks_open_ended_dates_are_missing(tmp_path, int96, zone):
    days = [datetime.datetime(*day) for day in ((2021, 3, 4), (9999, 12, 31), (1, 1, 1))]
    table = pa.table({"until": pa.array(days, pa.timestamp("us", zone))})
    (folder := tmp_path / "x.parquet").mkdir()
    pq.write_table(table, folder / "0.parquet", use_deprecated_int96_timestamps=int96)
    for source in (folder, folder / "0.parquet"):
        read = read_table(source)
        assert read.column("until").dt.year.fillna(0).tolist() == [2021, 0, 0]
        assert "as missing in 2 rows of 'until'" in read.notes[0]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ", None])
def test_an_open_ended_date_is_missing_in_text_and_frames(tmp_path, spelling):
    days = [datetime.date(1950 + n, 1, 20) for n in range(8)]
    cells = [day.strftime(spelling) if spelling else day for day in (*days, datetime.date.max)]
    frame = pd.DataFrame({"until": cells, "y": 1})
    for source in (frame, saved(frame, tmp_path, "csv")):
        assert read_table(source).column("until").tolist() == [*map(pd.Timestamp, days), pd.NaT]


@pytest.mark.parametrize(
    ("code", "low", "high"), [(-9.99, -5, 5), (-99, -10, 110), (9999, 0, 4000), (999, 0, 360)]
)
def test_a_usual_code_that_recurs_near_the_rest_is_asked_about(code, low, high):
    values = np.append(np.linspace(low, high, 200).round(2), [code] * 10)
    with pytest.raises(InputError, match=f"'{code}' may be a code"):
        read_table(pd.DataFrame({"x": values})).column("x")


@pytest.mark.parametrize("code", [-3.4028235e38, 9.96921e36, 1e20, 2147483647, -6999])
def test_the_fills_of_grids_and_loggers_are_never_taken_for_values(code):
    frame = pd.DataFrame({"x": np.append(np.linspace(5, 15, 200), [code] * 10)})
    table = read_table(frame)
    if advice := re.search(r"--missing=(\S+?)\. ", table.faults.get("x", "")):
        table = read_table(frame, missing=[advice[1]])
    assert table.column("x").isna().sum() == 10

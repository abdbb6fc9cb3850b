"""What a column is read as, and what is asked where it could be read in two ways."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from racecourse.errors import InputError
from racecourse.tables.reading import feature_frame, read_table
from tests.data.houses import grid, load_file, text

CASES = Path(__file__).parents[1] / "cases"


def read(tmp_path, cells, delimiter=",", beside="7", **options):
    path = tmp_path / "x.csv"
    path.write_bytes(
        text([["x", "y"], *([c, beside] for c in cells)], delimiter=delimiter).encode()
    )
    return read_table(path, **options).column("x")


@pytest.mark.parametrize(
    ("cells", "delimiter", "as_point", "as_comma"),
    [
        (["950", "1.234"], ";", [950, 1.234], [950, 1234]),
        (["950", "1,234"], ";", [950, 1234], [950, 1.234]),
        (["950", "1,234"], ",", [950, 1234], [950, 1.234]),
        (["950", "1.250"], ",", [950, 1.25], [950, 1250]),
        (["9 €", "1.234 €"], "\t", [9, 1.234], [9, 1234]),
    ],
)
def test_a_mark_that_could_be_either_is_asked_about(tmp_path, cells, delimiter, as_point, as_comma):
    with pytest.raises(InputError, match=f"line 3, column 'x': '{cells[1]}'.*--decimal"):
        read(tmp_path, cells, delimiter)
    assert read(tmp_path, cells, delimiter, decimal=".").tolist() == as_point
    assert read(tmp_path, cells, delimiter, decimal=",").tolist() == as_comma


@pytest.mark.parametrize(
    ("cells", "delimiter", "beside", "values"),
    [
        (["950", "1.234"], ";", "2,5", [950, 1234]),
        (["2", "1.234"], ";", "2.5", [2, 1.234]),
        (["950", "1.234"], ",", "2.5", [950, 1.234]),
        (["1.2022", "1.2023"], ",", "7", [1.2022, 1.2023]),
        ([" $-   ", " $1,234 "], ",", "7", [0, 1234]),
        (["850,-", "1.200,50"], ";", "7", [850, 1200.5]),
        (["850 sq ft", "1,200.5 sq ft"], ",", "7", [850, 1200.5]),
        (["$12/hr", "$9.5/hr"], ",", "7", [12, 9.5]),
        (["1 day", "2 days", "3 days", "0"], ",", "7", [1, 2, 3, 0]),
        (["5-star", "3-star"], ",", "7", [5, 3]),
        (["950", "1,234"], ",", "2.5", [950, 1234]),
        (["1.234", "1.234.567"], ";", "7", [1234, 1234567]),
        (["1.234", "0.500"], ";", "7", [1.234, 0.5]),
        (["1.234", "2.500"], ",", "7", [1.234, 2.5]),
        (["$950", "$1,234", "-$3", "($4)", "5"], ",", "7", [950, 1234, -3, -4, 5]),
        (["1,23,456.5", "12,345"], ",", "7", [123456.5, 12345]),
        (["TRUE", "false"], ",", "7", [1, 0]),
        (["1:30", "2:15:00", "1:00 pm"], ",", "7", [1.5, 2.25, 13]),
    ],
)
def test_other_cells_settle_how_a_number_is_read(tmp_path, cells, delimiter, beside, values):
    assert read(tmp_path, cells, delimiter, beside).tolist() == values


@pytest.mark.parametrize(
    ("cells", "delimiter", "beside"),
    [
        (["742", "1.366"], ";", "1.1"),
        (["742", "1,366"], ",", "1,2"),
        (["1.366", "2.020"], ";", "1."),
    ],
)
def test_a_column_of_labels_settles_no_decimal_mark(tmp_path, cells, delimiter, beside):
    with pytest.raises(InputError, match="--decimal"):
        read(tmp_path, cells, delimiter, beside)


def test_amounts_in_thousands_and_millions_are_multiplied_out():
    takings = read_table(CASES / "money_suffix.csv").column("takings")
    assert takings[:4].tolist() == [1_700_000, 112_000, 1_500_000, 10_000_000]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$112K", "$1.1k"], [112_000, 1100]),
        (["£2.5m", "-£1bn", "£950", "(£3 million)"], [2.5e6, -1e9, 950, -3e6]),
        (["1,5 Mio €", "80 k€"], [1.5e6, 80_000]),
        (["950", "1.2K", "3.4M", "0"], [950, 1200, 3.4e6, 0]),
        (["273K", "301K"], [273, 301]),
        (["12m", "30m"], [12, 30]),
        (["5 kr", "7 kr"], [5, 7]),
    ],
)
def test_a_letter_multiplies_only_where_it_shortens_an_amount(tmp_path, cells, values):
    assert read(tmp_path, cells).tolist() == values


@pytest.mark.parametrize(("usual", "other"), [("kmpl", "km/kg"), ("years", "months"), ("kg", "lb")])
@pytest.mark.parametrize("every", [2, 9])
def test_two_units_are_both_named_and_make_no_category(tmp_path, usual, other, every):
    cells = [f"{n} {usual if n % every else other}" for n in range(11, 70)]
    with pytest.raises(InputError, match=f"is in {other}, unlike .* cells in {usual}"):
        read(tmp_path, cells)
    assert read(tmp_path, cells, numeric="x").tolist() == list(range(11, 70))


@pytest.mark.parametrize(
    ("case", "column", "first"),
    [
        ("compact_iso_date.csv", "sold", pd.Timestamp("2021-09-30")),
        ("label_with_digit.csv", "plan", "Loft"),
        ("spaces_then_tab.data", "plot", "north field 0"),
        ("spaces_then_tab.data", "sun", 4.6),
    ],
)
def test_the_first_cell_of_a_case(case, column, first):
    assert read_table(CASES / case).column(column)[0] == first


def test_stars_are_missing_among_numbers_and_levels_among_stars(tmp_path):
    assert np.isnan(read_table(CASES / "stars_missing.csv").column("spring")[0])
    assert read(tmp_path, ["*", "1.5", "*******", "---"]).isna().tolist() == [1, 0, 1, 1]
    assert read(tmp_path, ["*", "***", "**"]).tolist() == ["*", "***", "**"]


def test_a_mark_is_found_below_the_first_thousand_rows(tmp_path):
    assert read(tmp_path, ["1.234"] * 1500 + ["2.5"], ";").tolist()[-2:] == [1.234, 2.5]
    assert read(tmp_path, ["1"] * 1500 + ["2,5"], ";").tolist()[-2:] == [1, 2.5]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    cents=st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    form=st.sampled_from(["{}", "${}", "{} €", "{}%", "CHF {}"]),
)
def test_any_amount_reads_back_as_written(cents, marks, form):
    amounts = [f"{c / 100:,.2f}".translate(str.maketrans(",.", marks)) for c in cents]
    table = read_table(pd.DataFrame({"x": [form.format(amount) for amount in amounts]}))
    assert table.column("x").tolist() == [c / 100 for c in cents]


@pytest.mark.parametrize("stray", ["about 80", "8O", "<5", "80,5", "80%", "1.2.3", "0x1F", "80k"])
@pytest.mark.parametrize("rows", [30, 1200])
def test_one_stray_cell_stops_the_run_and_makes_no_category(tmp_path, stray, rows):
    lines = grid(rows)
    lines[9][2] = stray
    with pytest.raises(InputError, match=f"line 10, column 'floor area': '{stray}' is not a num"):
        load_file(tmp_path, text(lines))
    area = load_file(tmp_path, text(lines), missing=[stray]).X["floor area"]
    assert area.isna().to_numpy().nonzero()[0].tolist() == [8]
    assert "floor area" not in load_file(tmp_path, text(lines), drop="Floor Area").X


def test_two_currencies_in_one_column_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"'€7' is in €, unlike 3 cells in \$"):
        read(tmp_path, ["$5", "$6", "€7", "$8"])


def test_a_unit_on_a_third_of_the_cells_makes_no_category(tmp_path):
    with pytest.raises(InputError, match="'3%' is not a number"):
        read(tmp_path, [f"{n}{'%' * (n % 3 == 0)}" for n in range(1, 90)])


def test_a_word_among_a_few_amounts_is_asked_about(tmp_path):
    with pytest.raises(InputError, match="'heavy' is not a number"):
        read(tmp_path, [*["5 kg", "10 kg"] * 20, "heavy"])


def test_a_common_word_among_many_numbers_is_asked_about(tmp_path):
    with pytest.raises(InputError, match="'unsold' is not a number"):
        read(tmp_path, [*map(str, range(12)), *["unsold"] * 20])


def test_a_few_numbers_and_a_recurring_label_are_levels_and_that_is_told():
    table = read_table(pd.DataFrame({"children": ["0", "1", "2", "3+"] * 5}))
    assert table.read_as["children"] == "text"
    assert "'3+' on row 4" in table.notes[0]


def test_a_code_for_missing_is_matched_by_value(tmp_path):
    assert read(tmp_path, ["1", "-999.0", "3"], missing=[-999]).isna().tolist() == [0, 1, 0]
    table = read_table(pd.DataFrame({"x": [1, -999]}), missing="-999")
    assert table.column("x").isna().tolist() == [0, 1]


def test_infinity_is_refused_unless_it_means_missing(tmp_path):
    with pytest.raises(InputError, match="line 3, column 'x': 'inf' is infinite"):
        read(tmp_path, ["1", "inf"])
    assert read(tmp_path, ["1", "inf"], missing="inf").isna().tolist() == [0, 1]


def test_words_that_mean_missing_among_numbers_are_levels_among_words(tmp_path):
    assert read(tmp_path, ["None", "Na", "+", "-", "NA"]).tolist()[:4] == ["None", "Na", "+", "-"]
    assert read(tmp_path, ["a", "b", "?", "-", "NA"]).isna().sum() == 3
    assert read(tmp_path, ["NA", "007", "1.0"], categorical="X").tolist() == ["NA", "007", "1.0"]


def test_dates_in_either_order_are_asked_about(tmp_path):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"line 3, column 'x': '01/02/2024'.*--date-order dmy"):
        read(tmp_path, cells)
    assert read(tmp_path, cells, date_order="dmy")[1] == pd.Timestamp("2024-02-01")
    assert read(tmp_path, cells, date_order="mdy")[1] == pd.Timestamp("2024-01-02")
    with pytest.raises(InputError, match="--date-order ymd"):
        read(tmp_path, ["24-01-31", "23-02-15"])
    with pytest.raises(InputError, match="--date-order ymd"):
        read(tmp_path, ["24/01/30", "24/01/31", "24/02/01"])
    assert read(tmp_path, ["30/01/24", "31/01/24", "01/02/24"])[2] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-03", "2024-03-01"),
        ("03/2024", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
        ("Mar-24", "2024-03-01"),
        ("2024M03", "2024-03-01"),
        ("2024 Q3", "2024-07-01"),
        ("Q3 2024", "2024-07-01"),
        ("1st September 2024", "2024-09-01"),
        ("01.02.2024", "2024-02-01"),
        ("20240131T101530", "2024-01-31 10:15:30"),
        ("20240131T1015Z", "2024-01-31 10:15"),
        ("20240131 10:15:30.5+0100", "2024-01-31 10:15:30.5"),
        ("25/11/63", "1963-11-25"),
        ("31/01/2024 1:05:09.5 PM", "2024-01-31 13:05:09.5"),
        ("2024-01-31T23:30:00-05:30", "2024-01-31 23:30"),
    ],
)
def test_spellings_of_dates(tmp_path, cell, moment):
    dates = read(tmp_path, [cell, "NA", cell])
    assert dates[0] == pd.Timestamp(moment)
    assert pd.isna(dates[1])


def test_eight_digits_are_dates_only_if_every_cell_is_one(tmp_path):
    days = pd.date_range("2024-02-25", periods=8)
    cells = days.strftime("%Y%m%d").tolist()
    assert read(tmp_path, ["NA", *cells]).tolist() == [pd.NaT, *days]
    for numbers in ([*cells, "20240230"], [*cells, "20240301.5"], [*cells, "7"], cells[:2] * 4):
        assert read(tmp_path, numbers).tolist() == list(map(float, numbers))


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("spelling", ["%m.%Y", "%b-%y"])
def test_months_are_read_in_any_order_of_rows(tmp_path, spelling, delimiter):
    months = pd.date_range("2022-01", periods=36, freq="MS").to_series().sample(36, random_state=0)
    assert read(tmp_path, months.dt.strftime(spelling), delimiter).tolist() == months.tolist()


@pytest.mark.parametrize("step", ["D", "7D"])
def test_days_with_no_year_stay_text_in_any_order_of_rows(tmp_path, step):
    days = pd.date_range("2023-01-20", periods=40, freq=step).strftime("%b %d").to_series()
    cells = days.sample(40, random_state=0).tolist()
    assert read(tmp_path, cells).tolist() == cells


@pytest.mark.parametrize("stray", ["31/02/2024", "soon", "02/30/2024", "13/01/2024 25:00"])
def test_a_stray_date_is_refused(tmp_path, stray):
    with pytest.raises(InputError, match=f"line 5, column 'x': '{stray}' is not a date"):
        read(tmp_path, ["13/01/2024", "14/01/2024", "15/01/2024", stray])


@pytest.mark.parametrize(
    "cells",
    [
        *(["May", "June"], ["1.2.3", "1.10.2"], ["A1", "B2"], ["50-", "55-"]),
        *(["2019-20", "2020-21"], ["Market 10", "Market 12"], ["Octane 87", "Octane 91"]),
        [f"{row}{'ABC'[row % 3]}" for row in range(1, 31)],
        [*["1Story", "2Story"] * 30, "Loft"],
        [*["2WD", "4WD"] * 30, "AWD"],
        [*["1 Bed", "2 Bed", "3 Bed"] * 30, "Studio"],
        ["3M", "6M", "1Y", "5Y"] * 5,
        ["12", "12B", "14", "14B"] * 5,
        ["Jan 01", "Jan 15", "Feb 01", "Feb 15", "Mar 01", "Mar 15"],
        ["< 1 year", "1 year", *(f"{n} years" for n in range(2, 10)), *["10+ years"] * 7],
    ],
)
def test_labels_stay_text(tmp_path, cells):
    assert read(tmp_path, cells).tolist() == cells


def test_a_results_table_keeps_its_text_and_its_gaps(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text("task,tool,r2,log\n1,mean,0.5,3\n1,Mean,,4\n2,null,0.7,failed\n2,mean,0.1,5\n")
    table = read_table(path, categorical=["task", "tool"])
    assert table.column("Tool").tolist() == ["mean", "Mean", "null", "mean"]
    np.testing.assert_array_equal(table.column("r2"), [0.5, np.nan, 0.7, 0.1])
    assert list(table.faults) == ["log"]


def test_a_bare_frame_is_typed_with_every_row_and_column():
    frame = pd.DataFrame({"id": [1, 2, 3], 7: ["a", "A", "b"], "t": ["1.5", None, "2"]})
    X = feature_frame(frame.set_axis([5, 3, 1]))
    assert X.dtypes.astype(str).to_dict() == {"id": "float64", "7": "category", "t": "float64"}
    assert X["7"].tolist() == ["A", "A", "b"]
    np.testing.assert_array_equal(feature_frame(np.eye(2)), np.eye(2))


def test_a_declared_level_is_never_missing():
    assert read_table(pd.DataFrame({"x": pd.Categorical(["NA", "EU"])})).column("x").count() == 2

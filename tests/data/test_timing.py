"""Series, panels and groups from a user's table."""

import numpy as np
import pandas as pd
import pytest

from racecourse.errors import InputError
from tests.data.houses import load_file, load_frame


def series(periods=60):
    x, price = np.random.default_rng(0).normal(size=(2, periods))
    month = pd.date_range("2015-01-01", periods=periods, freq="MS")
    return pd.DataFrame({"month": month, "x": x, "price": price})


def panel():
    """Each value spells its own unit and year, so a lag shows where it came from."""
    rows = [
        (f"u{unit}", year, unit * 1e4 + year) for unit in range(4) for year in range(2000, 2012)
    ]
    frame = pd.DataFrame(rows, columns=["firm", "year", "price"])
    return frame.assign(x=np.random.default_rng(0).normal(size=len(frame)))


def test_a_series_is_sorted_and_has_only_lags():
    frame = series()
    shuffled = frame.sample(frac=1, random_state=0)
    dataset = load_frame(shuffled, time="Month", lags=4, drop="month")
    lags = {f"{c} (lag {k})": frame[c].shift(k) for c in ("x", "price") for k in (1, 2, 3, 4)}
    pd.testing.assert_frame_equal(dataset.X, pd.DataFrame(lags)[4:].reset_index(drop=True))
    np.testing.assert_array_equal(dataset.y, frame["price"][4:])
    np.testing.assert_array_equal(dataset.y, shuffled["price"].iloc[dataset.row_ids])
    assert (dataset.ordering, dataset.last_value) == ("time_series", "price (lag 1)")
    assert dataset.periods.tolist() == list(range(56))
    assert "4 rows too early to have lag 4" in dataset.notes[-1]


def test_text_dates_are_ordered_as_dates(tmp_path):
    frame = series().assign(month=lambda f: f["month"].dt.strftime("%b %Y"))
    dataset = load_file(tmp_path, frame[::-1].to_csv(index=False), time="month", lags=1)
    np.testing.assert_array_equal(dataset.y, frame["price"][1:])


def test_a_frame_s_index_can_be_its_time():
    dataset = load_frame(series().set_index("month")[::-1], time="month", lags=1)
    np.testing.assert_array_equal(dataset.y, series()["price"][1:])


def test_a_short_series_gets_fewer_lags():
    assert list(load_frame(series(15), time="month").X) == ["x (lag 1)", "price (lag 1)"]


def test_a_period_with_no_target_still_counts_as_a_period():
    frame = series()
    frame.loc[10, "price"] = np.nan
    dataset = load_frame(frame, time="month", lags=2)
    after = dataset.X[dataset.row_ids == 11].iloc[0]
    assert np.isnan(after["price (lag 1)"])
    assert (after["x (lag 1)"], after["price (lag 2)"]) == (frame["x"][10], frame["price"][9])


def test_gaps_and_rows_with_no_time_are_told():
    frame = series()
    frame.loc[20, "month"] = pd.NaT
    notes = " ".join(load_frame(frame, time="month").notes)
    assert "1 row with no 'month', from row 21" in notes
    assert "1 gap." in notes


def test_a_repeated_period_in_a_series_is_refused():
    frame = series()
    frame.loc[8, "month"] = frame["month"][7]
    with pytest.raises(InputError, match=r"row 8 and row 9, have the same 'month'.*--lags 0"):
        load_frame(frame, time="month")
    dataset = load_frame(frame, time="month", lags=0)
    assert (dataset.last_value, dataset.periods[7], dataset.periods[8]) == (None, 7, 7)
    np.testing.assert_array_equal(dataset.X["x"], frame["x"])


def test_a_panel_has_no_lags_and_keeps_its_time_and_unit():
    dataset = load_frame(panel(), time="year", unit="firm")
    assert (dataset.ordering, list(dataset.X)) == ("panel", ["x", "year", "firm"])
    np.testing.assert_array_equal(dataset.y, dataset.units * 1e4 + 2000 + dataset.periods)
    assert (np.diff(dataset.periods) >= 0).all()
    assert load_frame(panel(), time="year").ordering == "panel"
    assert list(load_frame(panel(), time="year", unit="firm", drop="firm").X) == ["x", "year"]


@pytest.mark.parametrize("seed", range(8))
def test_a_lag_is_its_own_unit_that_many_periods_earlier_or_missing(seed):
    frame = panel().sample(frac=0.85, random_state=seed)
    dataset = load_frame(frame, time="year", unit="firm", lags=2)
    assert "x" not in dataset.X
    for lag in (1, 2):
        expected = np.where(np.isin(dataset.y - lag, frame["price"]), dataset.y - lag, np.nan)
        np.testing.assert_array_equal(dataset.X[f"price (lag {lag})"], expected)


def test_units_on_their_own_clocks_lag_their_own_rows():
    frame = panel().assign(year=lambda f: f["year"] + f["firm"].str[1].astype(int) / 10)
    dataset = load_frame(frame, time="year", unit="firm", lags=1)
    np.testing.assert_array_equal(dataset.X["price (lag 1)"], dataset.y - 1)


def test_lags_over_repeated_periods_need_a_unit_and_one_row_in_each():
    with pytest.raises(InputError, match="Name the --unit"):
        load_frame(panel(), time="year", lags=1)
    with pytest.raises(InputError, match="row 3 and row 49, have the same 'year' and unit"):
        load_frame(pd.concat([panel(), panel()[2:3]]), time="year", unit="firm", lags=1)


def test_a_unit_with_no_time_groups_rows_and_is_no_feature(tmp_path):
    frame = panel().assign(firm=np.repeat([2**62, 2**62 + 1, 5, 7], 12))
    dataset = load_file(tmp_path, frame.to_csv(index=False), unit="firm")
    assert (dataset.ordering, dataset.periods, list(dataset.X)) == (
        "cross_section",
        None,
        ["year", "x"],
    )
    assert np.bincount(dataset.units).tolist() == [12] * 4


def test_lags_with_no_time_follow_the_rows_unless_a_date_could_order_them():
    dataset = load_frame(series()[["price"]], lags=1)
    np.testing.assert_array_equal(dataset.X["price (lag 1)"], series()["price"][:-1])
    with pytest.raises(InputError, match="Add --time 'month'"):
        load_frame(series(), lags=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time": "firm"}, "holds text, such as 'u0'"),
        ({"lags": 99}, "only rows too early"),
    ],
)
def test_an_impossible_series_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        load_frame(panel(), **options)


@pytest.mark.parametrize("step", ["D", "W"])
def test_days_with_no_year_are_not_ordered_as_months_of_many_years(step):
    days = pd.date_range("2015-01-01", periods=50, freq=step).strftime("%b %d")
    with pytest.raises(InputError, match="holds text, such as 'Jan 0"):
        load_frame(series(50).assign(month=days), time="month")


def test_months_with_two_digit_years_are_ordered():
    frame = series().assign(month=lambda f: f["month"].dt.strftime("%b %y"))
    np.testing.assert_array_equal(load_frame(frame, time="month", lags=1).y, frame["price"][1:])


def test_years_that_are_declared_as_categories_still_give_the_order():
    frame = pd.DataFrame({"year": pd.Categorical([2003, 999, 2001, 2002]), "price": [4, 1, 2, 3]})
    assert load_frame(frame, time="year", lags=1).y.tolist() == [2, 3, 4]


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("zone", "eve"), [("Australia/Lord_Howe", "2024-04-06"), ("America/St_Johns", "2024-11-02")]
)
def test_zoned_times_are_ordered_by_utc_and_described_by_their_own_clock(zone, eve, as_text):
    # Clocks go back that night, so some times come twice.
    times = pd.date_range(f"{eve} 20:00", periods=40, freq="30min", tz=zone)
    assert not times.tz_localize(None).is_unique
    frame = series(40).assign(month=times.astype(str) if as_text else times)
    dataset = load_frame(frame.sample(frac=1, random_state=0), time="month", lags=0)
    assert dataset.ordering == "time_series"
    np.testing.assert_array_equal(dataset.y, frame["price"])
    np.testing.assert_array_equal(dataset.X["month (hour)"], times.hour)

"""Which lags, known columns and calendar features a series gets."""

import numpy as np
import pandas as pd
import pytest

from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError
from tests.data.houses import load_frame


def series(times):
    x, price = np.random.default_rng(0).normal(size=(2, len(times)))
    return pd.DataFrame(times if isinstance(times, pd.DataFrame) else {"t": times}).assign(
        x=x, price=price
    )


def dates(periods, step, **options):
    return pd.date_range("2021-01-04", periods=periods, freq=step, **options)


MONTHS, DAYS = dates(60, "MS"), dates(60, "D")


@pytest.mark.parametrize(
    ("times", "seasonal", "calendar"),
    [
        (DAYS, [7, 8], ["weekday"]),
        (dates(800, "D", tz="Europe/Berlin"), [7, 8], ["weekday", "month"]),
        (dates(90, "B").delete([40]), [5, 6], ["weekday"]),
        (dates(120, "h"), [24, 25], ["hour"]),
        (dates(700, "h"), [24, 25, 168, 169], ["hour", "weekday"]),
        (dates(220, "W"), [52, 53], ["month"]),
        (dates(60, "ME"), [12, 13], ["month"]),
        (dates(45, "MS"), [], ["month"]),
        (dates(60, "QS"), [5], ["quarter"]),
        (dates(60, "YS"), [], []),
        (dates(60, "10D"), [], []),
        ((2000 + np.arange(60) / 12).round(2), [12, 13], ["month"]),
        (MONTHS.year * 100 + MONTHS.month, [12, 13], ["month"]),
        (DAYS.as_unit("s").astype(int), [7, 8], ["weekday"]),
        (pd.DataFrame({"year": MONTHS.year, "month": MONTHS.month}), [12, 13], ["month"]),
        (pd.DataFrame({"day": range(60)}), [7, 8], []),
        (np.arange(60), [], []),
    ],
)
def test_the_defaults_follow_the_spacing_and_the_span(times, seasonal, calendar):
    frame = series(times)
    time = list(frame)[:-2]
    assert list(load_frame(frame, time=time).X) == [
        *(f"x (lag {lag})" for lag in (1, 2, 3, 4)),
        *(f"price (lag {lag})" for lag in (1, 2, 3, 4, *seasonal)),
        *(f"{', '.join(time)} ({cycle})" for cycle in calendar),
    ]


@pytest.mark.parametrize("in_parts", [False, True])
def test_the_calendar_is_that_of_the_rows_own_time(in_parts):
    times = dates(1500, "13h")
    parts = pd.DataFrame({part: getattr(times, part) for part in ("year", "month", "day", "hour")})
    frame = series(parts if in_parts else times)
    X = load_frame(frame, time=list(frame)[:-2], lags=1).X
    for column, form in zip(X.columns[2:], ["%H", "%a", "%b"], strict=True):
        assert X[column].tolist() == times[1:].strftime(form).tolist()


@pytest.mark.parametrize("lags", [[7, 1, 2], "1, 2,7", np.array([1, 2, 7, 7])])
def test_chosen_lags_and_known_columns_are_as_pandas_shifts_them(lags):
    frame = series(DAYS).assign(z=np.cos(np.arange(60)))
    dataset = load_frame(frame[::-1], time="t", lags=lags, known="X", drop="t")
    shifted = {f"{c} (lag {k})": frame[c].shift(k) for c in ("x", "price", "z") for k in (1, 2, 7)}
    expected = pd.DataFrame(shifted).assign(x=frame["x"])[7:].reset_index(drop=True)
    pd.testing.assert_frame_equal(dataset.X, expected)
    roles = [column.role for column in dataset.columns]
    assert roles == ["time", "feature, lags 1, 2, 7", "target, lags 1, 2, 7", "lags 1, 2, 7"]


@pytest.mark.parametrize(("given", "lags"), [(2, [1, 2]), ("2", [1, 2]), ([2], [2]), ("2,", [2])])
def test_a_number_counts_lags_and_a_list_names_them(given, lags):
    assert list(load_frame(series(DAYS), time="t", lags=given).target_lags) == lags


def test_no_feature_but_a_known_one_changes_with_its_own_period_or_a_later_one():
    frame = series(DAYS).assign(z=np.cos(np.arange(60)))
    changed = frame.copy()
    changed.loc[40:, ["price", "z"]] += 5
    changed.loc[41:, "x"] += 5
    before, after = (load_frame(each, time="t", known="x") for each in (frame, changed))
    pd.testing.assert_frame_equal(before.X[before.row_ids <= 40], after.X[after.row_ids <= 40])


def test_known_columns_give_a_panel_lags_of_the_others():
    frame = series(np.tile(DAYS, 2)).assign(shop=np.repeat(["a", "b"], 60), z=np.cos(range(120)))
    dataset = load_frame(frame, time="t", unit="shop", known="x")
    assert {"x", "z (lag 1)", "price (lag 7)", "shop"} <= set(dataset.X)
    assert ("z" not in dataset.X, dataset.season) == (True, 7)


def test_a_known_column_that_gives_the_target_away_is_refused():
    frame = series(DAYS).assign(cents=lambda f: 100 * f["price"])
    assert "cents (lag 1)" in load_frame(frame, time="t").X
    with pytest.raises(InputError, match=r"'cents' is .* gives the answer away"):
        load_frame(frame, time="t", known="cents")
    assert "cents" in load_frame(frame, time="t", known="cents", keep="cents").X


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time": "t", "known": "y"}, "column 'y'"),
        ({"time": "t", "known": "Price"}, "target 'price' cannot be known"),
        ({"time": "t", "known": "x", "drop": "x"}, "'x' is named as both"),
        ({"known": "x"}, "--known is for a series"),
        ({"time": "t", "known": "x", "lags": 0}, "With --lags 0 every column"),
        ({"time": "t", "lags": "0,1"}, "cannot hold lag 0"),
        ({"time": "t", "lags": [1, -2]}, "whole number from 0, .* not -2"),
        ({"time": "t", "lags": "1,two"}, "not 'two'"),
        ({"time": "t", "lags": []}, "empty"),
        ({"time": "t", "lags": [1, 60]}, "too early to have lag 60"),
    ],
)
def test_bad_options_are_refused(options, words):
    spec = {"frame": series(DAYS), "target": "price"} | options
    with pytest.raises(InputError, match=words):
        load_frame(**DatasetSpec.parse(spec).model_dump(include=set(spec)), frame=spec["frame"])


@pytest.mark.parametrize(
    ("name", "form", "step"),
    [("t", "%Y-%m-%d %H:%M", "h"), ("sold at", "%Y-%m-%d %H:%M", "h"), ("t", "%b %d, %Y", "D")],
)
def test_a_file_of_coming_dates_is_one_column(tmp_path, name, form, step):
    frame = series(dates(32, step)).rename(columns={"t": name})
    preparer = load_frame(frame[:30], time=name, lags=1).preparer
    (path := tmp_path / "coming.csv").write_text(
        "\n".join([name, *frame[name][30:].dt.strftime(form)])
    )
    np.testing.assert_array_equal(
        preparer.transform(path)["price (lag 1)"], [frame["price"][29], np.nan]
    )

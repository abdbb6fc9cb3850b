"""The default split keeps copies and subjects together, and tests a drifting target later."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from racecourse.data.dependence.likeness import Likeness, intraclass
from racecourse.data.splits import Split
from racecourse.errors import InputError
from tests.data.houses import load_frame
from tests.data.tied import chosen, panel, plain, shuffled, split_by, visits, walk


def assert_apart(dataset, labels):
    for trial in range(3):
        train, test = Split.parse("random:0.75").rows(dataset, 0, trial)
        labels = np.asarray(labels)
        assert not set(labels[dataset.row_ids[train]]) & set(labels[dataset.row_ids[test]])


def assert_later(dataset, times):
    times = np.asarray(times)[dataset.row_ids]
    for trial in range(5):
        train, test = Split.parse("rolling:5").rows(dataset, 0, trial)
        assert times[train].max() < times[test].min()


IDS = {
    "none": lambda frame: frame.drop(columns="first"),
    "a new number": lambda f: f.drop(columns="first").assign(ref=np.arange(len(f))[::-1] * 7 + 3),
    "a new text": lambda f: f.drop(columns="first").assign(ref=[f"r{i}" for i in f.index]),
    "a copied number": lambda frame: frame.rename(columns={"first": "order_id"}),
    "a copied text": lambda frame: frame.assign(first="r" + frame["first"].astype(str)),
}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize(("rows", "copies"), [(60, 60), (300, 30), (2000, 4000)])
def test_copies_stay_together_whatever_their_ids(rows, copies, ids):
    table = plain(rows).assign(
        first=range(rows), kind=["u", "v", None] * (rows // 3) + ["u"] * (rows % 3)
    )
    table = shuffled(pd.concat([table, table.sample(copies, replace=True, random_state=1)]))
    dataset = chosen(IDS[ids](table))
    assert split_by(dataset) == "copies"
    assert_apart(dataset, table["first"])
    assert len(dataset.y) == rows + copies
    assert len(np.unique(dataset.units)) >= rows - 2


def test_copies_are_found_among_discrete_features_by_their_targets():
    table = plain(300).assign(a=np.arange(300) % 9, b=np.arange(300) * 7 % 31)
    table["y"] += np.random.default_rng(0).normal(size=300).round(3)
    assert_apart(chosen(pd.concat([table, table])), np.tile(np.arange(300), 2))


TARGETS = {
    "a rating": lambda X, noise: (X.sum(axis=1) / 2 + noise).round().clip(1, 5),
    "rounded": lambda X, noise: (X.sum(axis=1) + noise).round(1),
    "a price list": lambda X, noise: X @ np.sqrt(np.arange(2, 2 + X.shape[1])),
    "mostly zero": lambda X, noise: (noise > 1) * (X.sum(axis=1) + noise).round(2),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("rows", "columns", "levels"), [(80, 2, 3), (500, 4, 3), (3000, 8, 2)])
def test_rows_that_are_equal_by_chance_are_no_copies(rows, columns, levels, target):
    rng = np.random.default_rng(rows)
    related = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    X = pd.DataFrame(np.digitize(related, np.linspace(-2, 2, levels + 1)[1:-1])).add_prefix("x")
    table = X.assign(y=TARGETS[target](X, rng.normal(size=rows)), square=X["x0"] ** 2)
    assert table.duplicated().any()
    assert split_by(chosen(table)) is None


@pytest.mark.parametrize(
    "column", [pd.date_range("2020", periods=600, freq="min"), np.repeat(list("xyz"), 200)]
)
def test_copies_may_differ_in_where_or_when_they_were_exported(column):
    dataset = chosen(pd.concat([plain()] * 3).assign(c=column))
    assert_apart(dataset, np.tile(np.arange(200), 3))
    assert {column.role for column in dataset.columns} == {"feature", "target"}


def test_copies_are_found_with_one_feature():
    table = plain().assign(a=lambda f: f["a"] + f.index / 1e6)[["a", "y"]]
    assert_apart(chosen(pd.concat([table] * 3)), np.tile(np.arange(200), 3))


def test_a_common_case_is_no_copy():
    table = plain(300)
    table.iloc[:60] = 0
    assert split_by(chosen(table)) is None


SUBJECTS = {
    "patient_id": lambda who: who + 1001,
    "Participant": lambda who: "P" + who.astype(str),
    "custID": lambda who: who * 7919 % 10007,
    "user": lambda who: who.map(lambda n: f"{n * 2654435761 % 2**32:08x}"),
    "school": lambda who: who * 13 % 211,
    "k": lambda who: who + 500,
    "wer": lambda who: who.map(lambda n: "".join(chr(97 + int(d)) for d in f"{n:03}")),
}


@pytest.mark.parametrize("name", SUBJECTS)
@pytest.mark.parametrize(("subjects", "each", "kept"), [(20, 12, 1), (60, 3, 1), (150, 6, 0.6)])
def test_subjects_are_split_as_if_named_as_the_unit(subjects, each, kept, name):
    table = visits(subjects, each).sample(frac=kept, random_state=0, ignore_index=True)
    who = table.pop("who")
    table[name] = SUBJECTS[name](who)
    dataset, named = chosen(table), load_frame(table, "y", unit=name)
    assert split_by(dataset) == (name,)
    assert_apart(dataset, who)
    pd.testing.assert_frame_equal(dataset.X, named.X)
    split = Split.parse("random:0.75")
    np.testing.assert_array_equal(*(split.roles(d, 0, range(3)) for d in (dataset, named)))


@pytest.mark.parametrize("name", ["pat_no", "PatNr", "email", "author", "k"])
def test_subjects_may_have_very_unlike_numbers_of_rows(name):
    table = visits(80, 40).rename(columns={"who": name})
    most = np.minimum(np.random.default_rng(0).lognormal(1.3, 1.2, 80), 40)[table[name]]
    assert split_by(chosen(table[table.index % 40 <= most])) == (name,)


def test_a_strong_feature_does_not_hide_the_subjects():
    table = visits().rename(columns={"who": "device_id"}).assign(y=lambda f: f["y"] + 100 * f["b"])
    assert split_by(chosen(table)) == ("device_id",)


@pytest.mark.parametrize("option", ["drop", "keep", "categorical"])
def test_subjects_are_split_whatever_else_their_column_is(option):
    table = visits().rename(columns={"who": "patient"})
    dataset = chosen(table, **{option: "patient"})
    assert_apart(dataset, table["patient"])
    assert ("patient" in dataset.X) == (option == "keep")


def test_rows_with_no_subject_stay_in_the_race():
    table = visits().rename(columns={"who": "patient"}).astype(float)
    table.loc[:9, "patient"] = np.nan
    dataset = chosen(table)
    assert (len(dataset.y), len(np.unique(dataset.units))) == (200, 38 + 10)


def test_a_subject_entered_under_two_ids_stays_together():
    table = visits().rename(columns={"who": "patient"})
    again = table[table["patient"] < 5].assign(patient=lambda f: f["patient"] + 100)
    both = pd.concat([table, again], ignore_index=True)
    assert_apart(chosen(both), both["patient"] % 100)
    assert_apart(chosen(both, unit="patient"), both["patient"] % 100)


def test_a_serial_number_within_each_treatment_is_no_subject():
    table = plain(200).assign(treatment=np.arange(200) // 25).sort_values(["treatment", "a"])
    assert split_by(chosen(table.assign(ID=np.arange(200) % 25))) is None


def test_categories_and_amounts_are_no_subjects():
    rng = np.random.default_rng(0)
    table, level = plain(600), rng.integers(0, 30, 600)
    effect, skewed = 3 * rng.normal(size=30), np.minimum(rng.geometric(0.2, 600), 29)
    balanced = np.arange(600) // 20
    for name, column, y in [
        ("neighbourhood", [f"n{i}" for i in level], effect[level]),
        ("category_id", level, effect[level]),
        ("marque", [f"marque {chr(65 + i)}" for i in skewed], effect[skewed]),
        ("recipe", [chr(65 + i // 3) for i in balanced], effect[balanced // 3]),
        ("pressure", balanced, 5 * np.sin(balanced / 4)),
        ("school", level, level / 3),
        ("paid", level, level / 3),
        ("store_id", level, 0),
        ("child", level % 6, level % 6),
        ("animal", np.array(["cat", "dog", "cow", "pig", "hen"])[level % 5], effect[level % 5]),
        ("Company", [chr(65 + i % 19) for i in level], effect[level % 19]),
        ("Ort", [f"{chr(65 + i)}heim" for i in np.sort(level)], effect[np.sort(level)]),
    ]:
        assert split_by(chosen(table.assign(**{name: column}, y=table["y"] + y))) is None, name


def parts(times, **names):
    return {name: getattr(times, part) for part, name in names.items()}


DAYS = pd.date_range("2021-10-01", periods=200)
HOURS = pd.date_range("2021-12-29", periods=200, freq="h")
MONTHS = pd.date_range("2001-01-01", periods=200, freq="MS")
SECONDS = DAYS.as_unit("s").astype("int64")
TIMES = {
    "a date": {"when": DAYS},
    "a date as text": {"Datum": DAYS.strftime("%d.%m.%Y")},
    "a date and an hour": {"day": HOURS.normalize(), "Hr": HOURS.hour},
    "a date and a clock": {"Date": HOURS.normalize(), "Time": HOURS.strftime("%H:%M")},
    "three parts": parts(DAYS, day="Day", month="Month", year="Year"),
    "four parts": parts(HOURS, year="yr", month="mnth", day="day_of_month", hour="hour"),
    "named months": {"sale_year": MONTHS.year, "sale_month": MONTHS.strftime("%B")},
    "quarters": {"year": 1970 + np.arange(200) // 4, "qtr": [f"Q{i % 4 + 1}" for i in range(200)]},
    "weeks": {"year": 2019 + np.arange(200) // 52, "week": np.arange(200) % 52 + 1},
    "Unix seconds": {"ts": SECONDS + np.arange(200) ** 2},
    "Unix milliseconds": {"x7": 1000 * SECONDS},
    "serial days": {"order date": 45000 + np.arange(200)},
    "years": {"anno": 1801 + np.arange(200)},
    "a logger's seconds": {"Time (s)": np.arange(200) / 2},
    "months as digits": {"Date": MONTHS.strftime("%Y%m").astype(int)},
    "minutes as digits": {"TIMESTAMP": HOURS.strftime("%Y%m%d%H%M").astype("int64")},
    "ISO weeks": {"when": pd.date_range("2019-01-07", periods=200, freq="7D").strftime("%G-W%V")},
    "as C writes it": {"when": [time.ctime() for time in HOURS]},
    "steps": {"t": np.arange(200)},
}


@pytest.mark.parametrize("time", TIMES)
def test_a_target_that_runs_on_is_tested_on_later_rows(time):
    table = shuffled(walk().assign(**TIMES[time], order=range(200)))
    order = table.pop("order")
    dataset, named = chosen(table), load_frame(table, "y", time=list(TIMES[time]), lags=0)
    assert set(split_by(dataset)) == set(TIMES[time])
    assert_later(dataset, order)
    pd.testing.assert_frame_equal(dataset.X, named.X, check_like=True)


@pytest.mark.parametrize("time", TIMES)
def test_a_time_that_the_target_ignores_leaves_the_split_random(time):
    assert split_by(chosen(plain().assign(**TIMES[time]))) is None


def test_a_slow_drift_among_many_rows_a_day_is_found_behind_a_strong_feature():
    day = np.random.default_rng(0).integers(0, 200, 3000)
    table = plain(3000).assign(sold=DAYS[day], y=lambda f: f["y"] + 50 * f["b"] + day / 100)
    assert_later(chosen(table), day)
    assert_later(dropped := chosen(table, drop="sold"), day)
    assert list(dropped.X) == ["a", "b"]


def test_rows_of_one_day_that_are_stored_by_size_do_not_run_on():
    table = plain(600).assign(sold=DAYS[np.arange(600) % 20]).sort_values(["sold", "y"])
    assert split_by(chosen(table)) is None


def test_the_first_days_of_a_month_are_no_weekdays():
    hours = pd.date_range("2020-03-01", periods=120, freq="h")
    table = walk(120).assign(**parts(hours, year="year", month="month", day="day", hour="hour"))
    assert_later(chosen(shuffled(table)), shuffled(table.assign(at=range(120)))["at"])


def test_a_log_with_uneven_steps_is_a_series():
    assert_later(chosen(walk().assign(time=np.arange(200) ** 1.5)), np.arange(200))


def test_the_year_of_a_sale_is_a_time_outside_a_panel_too():
    year = np.random.default_rng(0).integers(2000, 2015, 200)
    assert_later(chosen(plain().assign(YrSold=year, y=lambda f: f["y"] + year / 2)), year)


def test_a_year_or_a_date_that_describes_the_row_is_no_time():
    age = np.random.default_rng(0).integers(0, 30, 200)
    table = plain().assign(y=lambda f: f["y"] - age)
    for column in [
        {"year": 2020 - age},
        {"birth_date": DAYS[age]},
        {"time": age + table["b"]},
        {"year": 2020 - age, "rain_mm": np.arange(200) % 12},
    ]:
        assert split_by(chosen(table.assign(**column))) is None


@pytest.mark.parametrize(
    "keys",
    [
        lambda f: {"state": "s" + f["unit"].astype(str), "Year": 1990 + f["period"]},
        lambda f: {"firm_id": f["unit"], "FY": 70 + f["period"]},
        lambda f: {"land": f["unit"], "periode": 1950 + 5 * f["period"]},
        lambda f: {"shop": f["unit"] % 3, "item": f["unit"] // 3, "date": DAYS[f["period"]]},
    ],
)
@pytest.mark.parametrize(("kept", "again"), [(1, 0), (0.85, 0), (0.45, 0), (1, 20)])
def test_a_panel_is_split_between_periods(keys, kept, again):
    table = panel(12, 24).sample(frac=kept, random_state=0)
    table = pd.concat([table, table[:again].assign(y=lambda f: f["y"] + 0.1)], ignore_index=True)
    dataset = chosen(table[["a", "y"]].assign(**keys(table)))
    assert dataset.ordering == "panel"
    assert_later(dataset, table["period"])


@pytest.mark.parametrize(
    ("table", "unit", "time"),
    [
        (panel(30, 10), "patient", "year"),
        (panel(30, 10), "plot", "week"),
        (panel(30, 3), "country", "year"),
        (panel(30, 5), "City", "year"),
        (panel(30, 10, step=0), "country", "year"),
    ],
)
def test_patients_and_panels_that_are_short_or_still_are_split_by_subject(table, unit, time):
    start = 2000 if time == "year" else 0
    keys = {unit: "u" + table["unit"].astype(str), time: start + table["period"]}
    assert split_by(chosen(table[["a", "y"]].assign(**keys))) == (unit,)


def test_undated_rows_of_a_series_are_left_out_with_a_note():
    dataset = chosen(walk().assign(date=DAYS.where(np.arange(200) != 7)))
    assert "Left out 1 row with no 'date', from row 8." in dataset.notes


def test_parts_that_make_no_time_are_refused():
    with pytest.raises(InputError, match="'a', 'year' do not make one time"):
        load_frame(walk().assign(year=DAYS.year), "y", time="a,year")


def test_a_time_whose_name_has_a_comma_is_one_column():
    assert load_frame(walk().assign(**{"date, local": DAYS}), "y", time="date, local").last_value


def test_independent_rows_are_seldom_taken_for_tied_ones():
    def table(seed):
        rng = np.random.default_rng(seed)
        days, codes = DAYS[rng.integers(0, 200, 150)], rng.integers(0, 25, 150)
        return plain(150, seed).assign(date=days, code=[f"c{code}" for code in codes], n=codes // 2)

    assert sum(split_by(chosen(table(seed))) is not None for seed in range(100)) <= 2


@pytest.mark.parametrize("seed", range(3))
def test_the_test_of_groups_is_the_one_way_anova(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 400, 4000)
    values = rng.normal(size=400)[groups] * 0.1 * seed + rng.normal(size=4000)
    found = intraclass(values, groups)
    assert found.p == pytest.approx(f_oneway(*(values[groups == g] for g in set(groups))).pvalue)
    assert found.size == pytest.approx(1 - 1 / (1 + 0.01 * seed**2), abs=0.02)


def test_unrelated_rows_of_short_units_do_not_run_on():
    rng = np.random.default_rng(0)
    units, periods = np.divmod(np.arange(600), 6)
    found = [Likeness(rng.normal(size=600), []).over(periods, units)[0] for _ in range(200)]
    assert abs(np.mean([each.size for each in found])) < 0.01
    assert np.mean([each.p < 0.05 for each in found]) < 0.08

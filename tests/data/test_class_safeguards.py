"""Leaks, copies, subjects and time, where the target is classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from racecourse.errors import InputError
from racecourse.stats.structure import structure
from tests.data.houses import load_frame
from tests.data.tied import chosen, plain, shuffled, split_by, visits, walk

#: In the order of their names, the middle band comes first.
NAMES = {2: ["yes", "no"], 3: ["b", "a", "c"]}


def banded(frame, classes):
    return frame.assign(y=pd.qcut(frame["y"], classes, labels=NAMES[classes]).astype(str))


def doubts(dataset):
    return [note.split(".")[0] for note in dataset.notes if "known before" in note]


LEAKS = {
    "another spelling": ("a recoding of", lambda y, score: y.str.upper() + "!"),
    "codes": ("a recoding of", lambda y, score: pd.factorize(y)[0] * 7),
    "codes with gaps": ("a recoding of", lambda y, score: y.where(y.index % 4 > 0)),
    "finer kinds": ("a subdivision of", lambda y, score: y + (y.index % 4).astype(str)),
    "the score": ("cut into the classes of", lambda y, score: score),
    "the rounded score": ("cut into the classes of", lambda y, score: (score * 0.7).round(1)),
    "a date": (
        "cut into the classes of",
        lambda y, score: pd.Timestamp("2020-01-01") + pd.to_timedelta((score * 99).round(), "D"),
    ),
}


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize(("rows", "classes"), [(120, 2), (5000, 2), (5000, 3)])
def test_a_feature_that_gives_the_classes_away_stops_the_run(rows, classes, leak):
    (how, make), table = LEAKS[leak], banded(plain(rows), classes)
    table["other"] = make(table["y"], plain(rows)["y"])
    with pytest.raises(InputError, match=f"'other' is {how} the target 'y'.*--drop 'other'"):
        load_frame(table.sort_values("y", ignore_index=True), "y")
    assert len(load_frame(table, "y", keep="other").y) == rows


def test_other_ways_to_give_two_classes_away():
    table = banded(plain(400), 2)
    is_yes = table["y"] == "yes"
    leaks = {
        "missing in just one class": table["a"].where(is_yes),
        "cut into": (40 + table["b"]) * is_yes,
        "a recoding": is_yes ^ (table.index == 7),
    }
    for how, other in leaks.items():
        with pytest.raises(InputError, match=f"'other' is {how}"):
            load_frame(table.assign(other=other), "y")
    with pytest.raises(InputError, match="'a' is cut into"):
        load_frame(table.assign(y=table["a"].abs() > 1), "y")
    with pytest.raises(InputError, match="'other' is a recoding"):
        load_frame(table.assign(other=is_yes)[:20], "y")
    reason = table["b"].where(is_yes & (table.index % 4 > 0))
    assert doubts(load_frame(table.assign(reason=reason), "y")) == [
        "'reason' is known only in the class 'yes'"
    ]


def test_dummies_of_the_target_stop_the_run_once_they_tell_every_class():
    table = banded(plain(), 3)
    table["is a"] = table["y"] == "a"
    assert doubts(load_frame(table, "y")) == ["'is a' follows from the class"]
    with pytest.raises(InputError, match="--drop 'is a,is b'"):
        load_frame(table.assign(**{"is b": table["y"] == "b"}), "y")


def test_honest_strong_features_stay():
    iris = load_iris(as_frame=True).frame.rename(columns={"target": "species"})
    assert not doubts(chosen(iris, "species"))
    assert doubts(chosen(iris[:100], "species")) == [
        f"'petal {size} (cm)' alone sets the classes apart" for size in ("length", "width")
    ]


@pytest.mark.parametrize("seed", range(12))
def test_few_valued_features_raise_no_alarm(seed):
    """Many rows are equal by chance, and the table is sorted by class."""
    rng = np.random.default_rng(seed)
    rows, common = [60, 500, 4000][seed % 3], rng.normal(size=(4000, 1))
    cells = (common[:rows] + rng.normal(size=(rows, 2 + seed // 2))).round().clip(-1, 2)
    table = pd.DataFrame(cells).add_prefix("x").assign(size=rng.integers(20, 50, rows))
    table["y"] = cells[:, 0] + cells[:, 1] + rng.normal(size=rows) > [0, 3][seed % 2]
    dataset = chosen(table.sort_values("y", ignore_index=True))
    assert (dataset.dependences, doubts(dataset)) == ((), [])


@pytest.mark.parametrize("classes", NAMES)
@pytest.mark.parametrize("rows", [200, 30_000])
def test_copies_stay_together_even_if_one_column_differs(rows, classes):
    table = banded(plain(rows), classes).assign(c=np.random.default_rng(5).normal(size=rows))
    table = shuffled(pd.concat([table, table[: rows // 2]]))
    exported = np.random.default_rng(6).random(len(table))
    for each in (table, table.assign(exported=exported)):
        assert len(np.unique(chosen(each).units)) == rows


@pytest.mark.parametrize("classes", NAMES)
def test_subjects_and_time_are_found_where_the_classes_follow_them(classes):
    dates = pd.date_range("2020-01-01", periods=400)
    assert split_by(chosen(banded(visits(60, 6), classes))) == ("who",)
    assert split_by(chosen(banded(visits(60, 6, effect=0), classes))) is None
    assert split_by(chosen(banded(walk(400, step=0.3), classes).assign(day=dates))) == ("day",)
    assert split_by(chosen(banded(plain(400), classes).assign(day=dates))) is None


def test_rows_of_a_rare_class_that_share_an_id_by_chance_are_no_evidence():
    alarms = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = rng.choice(list("abcd"), 300, p=[0.6, 0.34, 0.03, 0.03])
        table = plain(300, seed).assign(y=y, customer_id=rng.integers(0, 150, 300))
        alarms += split_by(chosen(table)) is not None
    assert alarms <= 3


def test_a_drift_of_the_outer_classes_is_found_though_their_numbers_average_out():
    rng = np.random.default_rng(0)
    y = np.where(rng.random(600) < np.linspace(0.1, 0.9, 600), "b", rng.choice(["a", "c"], 600))
    table = plain(600).assign(y=y, day=pd.date_range("2020-01-01", periods=600))
    assert split_by(chosen(table)) == ("day",)


def test_a_table_sorted_by_class_is_no_series():
    table = banded(plain(), 3).sort_values("y", ignore_index=True).assign(t=np.arange(200))
    assert split_by(chosen(table, drop="t")) is None
    with pytest.raises(InputError, match="'t' is cut into the classes"):
        chosen(table)


@pytest.mark.parametrize("classes", NAMES)
def test_a_feature_is_described_by_its_correlation_ratio(classes):
    table = banded(plain(), classes)[["a", "y"]]
    described = structure(load_frame(table, "y"))
    means = table.groupby("y")["a"].transform("mean")
    assert described.cue_correlation == pytest.approx(means.corr(table["a"]))
    assert described.skew is None

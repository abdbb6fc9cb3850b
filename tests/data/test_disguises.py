"""Columns that keep the target's order, and formulas that hold up to rounding."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError
from tests.data.houses import load_frame
from tests.data.tied import chosen, plain, shuffled

CASES = Path(__file__).parents[1] / "cases"


def case(name, target, **options):
    return load(DatasetSpec(path=CASES / f"{name}.csv", target=target, **options))


def test_the_rank_of_the_target_stops_the_run():
    with pytest.raises(InputError, match=r"'rank' is the rank of the target 'y'.*--drop 'rank'"):
        case("target_rank", "y")
    assert list(case("target_rank", "y", drop="rank").X) == list("abcd")
    assert "rank" in case("target_rank", "y", keep="rank").X


ORDERS = {
    "ties share the best rank": lambda y: y.rank(ascending=False, method="min"),
    "ties get their mean rank": lambda y: y.rank(),
    "dense ranks": lambda y: y.rank(method="dense"),
    "a percentile": lambda y: y.rank(pct=True).round(4),
    "ranks of a longer list": lambda y: y.rank(method="first") ** 1.3 // 1,
    "an inverse": lambda y: (235.2 / y).round(3),
    "quartiles": lambda y: pd.qcut(y, 4, labels=False),
    "equal deciles": lambda y: pd.qcut(y.rank(method="first"), 10, labels=False),
    "labels": lambda y: pd.cut(y, [0, 1, 3, np.inf], labels=["low", "mid", "high"]).astype(str),
    "cut before rounding": lambda y: y + (y.index % 2 - 0.5) / 200 > y.quantile(0.4, "lower"),
    "above the median": lambda y: y > y.median(),
    "bands with gaps": lambda y: pd.qcut(y, 3, labels=False).where(y.index % 7 > 0),
}


@pytest.mark.parametrize("rows", [60, 3000])
@pytest.mark.parametrize("order", ORDERS)
def test_ranks_and_bands_of_the_target_stop_the_run(order, rows):
    table = plain(rows).assign(y=lambda f: np.exp(f["y"] / 2 + 0.3).round(2))
    with pytest.raises(InputError, match=r"'other' is .* the target 'y'.*--keep 'other'"):
        load_frame(table.assign(other=ORDERS[order](table["y"])), "y")


def test_a_rank_within_each_year_stops_the_run():
    table = plain(750).assign(year=2015 + np.arange(750) % 5)
    with pytest.raises(InputError, match="'Happiness Rank' is the rank of"):
        chosen(table.assign(**{"Happiness Rank": table.groupby("year")["y"].rank("first")}))
    honest = table.assign(rank=(table["y"] + table["b"]).rank())
    assert "rank" in load_frame(honest, "y").X


def test_whether_there_is_any_of_the_target_stops_the_run():
    table = plain().assign(y=lambda f: (f["y"] > 0) * (100 + f["y"]))
    with pytest.raises(InputError, match="'claimed' is a banding of"):
        load_frame(table.assign(claimed=table["y"] > 0), "y")


def test_honest_features_in_the_order_of_the_target_stay():
    rng = np.random.default_rng(0)
    x, tier, rising = (
        rng.uniform(1, 3, 200),
        rng.integers(0, 4, 200),
        rng.uniform(1, 2, 200).cumsum(),
    )
    months = pd.date_range("2001-01-01", periods=200, freq="MS")
    for table in [
        {"x": x, "y": x**3},
        {"tier": tier, "y": np.array([5, 9, 90, 95])[tier]},
        {"tier": tier, "y": 100 + 30 * tier**2 + rng.normal(size=200)},
        {"dose": np.arange(200) + 1, "y": rising**2},
        {"month": months, "after the reform": months.year > 2008, "y": rising},
    ]:
        assert list(table)[-2] in load_frame(shuffled(pd.DataFrame(table)), "y").X


def test_a_counter_from_any_number_is_a_row_id():
    assert list(case("sorted_counter", "y").X) == list("abcd")
    table = plain(40).sort_values("y")
    assert "lot" not in load_frame(table.assign(lot=range(940, 900, -1)), "y").X


@pytest.mark.parametrize("decimals", [1, 2, 4])
def test_a_rounded_mean_is_pointed_out(decimals):
    assert "a weighted sum of 'q1', 'q2', 'q3', 'q4'" in case("rounded_mean", "annual").notes[0]
    marks = pd.DataFrame(np.random.default_rng(0).normal(50, 4, (80, 3)), columns=list("uvw"))
    table = marks.assign(y=marks.mean(axis=1)).round(decimals)
    assert "a weighted sum of 'u', 'v', 'w'" in load_frame(table, "y").notes[0]


def test_a_close_fit_to_rows_of_unlike_sizes_is_no_formula():
    assert not any("weighted sum" in note for note in case("yearly_columns", "2007").notes)


def test_a_name_that_the_reader_gave_gets_no_hint():
    assert not any("column 1" in note for note in case("no_header", "column 3", header=0).notes)


@pytest.mark.parametrize(("name", "size"), [("y", 1e160), ("y", 1e40), ("y", 1e-50), ("b", 1e160)])
def test_numbers_that_models_cannot_compute_with_are_refused(name, size):
    with pytest.raises(InputError, match=f"'{name}' reaches .* another unit"):
        load_frame(plain().assign(**{name: plain()[name] * size}), "y")

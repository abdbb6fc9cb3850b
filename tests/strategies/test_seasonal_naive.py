"""`seasonal-naive`, and where it races."""

import numpy as np
import pandas as pd
import pytest

from racecourse.strategies.registry import resolve
from tests.data.houses import load_frame
from tests.racing import predicted, race

TABLE = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=60), "price": np.sin(range(60))})
COUNTED = TABLE.assign(t=range(60))
EVERY_THIRD = {"name": "third", "estimator": "seasonal-naive", "params": {"season": 3}}


@pytest.mark.parametrize(
    ("table", "options", "name", "season"),
    [
        (TABLE, {"strategies": ["median"]}, "seasonal-naive", 7),
        (COUNTED, {"strategies": ["median"], "lags": [1, 2, 12]}, "seasonal-naive", 12),
        (TABLE, {"strategies": [EVERY_THIRD]}, "third", 3),
    ],
)
def test_it_repeats_the_target_of_one_season_before(store, table, options, name, season):
    results = race(store, {"sales": table}, time="t", **options)
    rows = predicted(results).query("strategy == @name")
    assert len(rows) > 30
    np.testing.assert_allclose(rows["predicted"], table["price"].shift(season)[rows["row_id"]])


@pytest.mark.parametrize(
    ("table", "lags", "words"),
    [
        (TABLE, 2, "needs lag 7"),
        (COUNTED, None, "needs a season"),
        (TABLE, 0, "lags of its target"),
    ],
)
def test_it_says_what_it_lacks(table, lags, words):
    assert words in resolve("seasonal-naive").skip_reason(load_frame(table, time="t", lags=lags))

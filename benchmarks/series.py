"""Series with only `--time`: `python -m benchmarks.series errors|coverage|demand [development]`.

`errors` sets the default features against lags 1 to 4 alone, on the same test rows. `coverage`
keeps the leader of a series' first three quarters, and forecasts the rest from many starts.
`demand` races the example of docs/series.md.
"""

import sys
import tempfile
import warnings

import numpy as np
import pandas as pd

import racecourse
from benchmarks.real_series import DEVELOPMENT, REPORTED, series
from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.store import Store
from tests.racing import predicted, race

_STARTS = 12


def raced(store, table, **options):
    options = {"target": "y", "time": "time", "strategies": None, "trials": None} | options
    return race(store, {"series": table}, **options)


def errors_of(results):
    """Each strategy's MAE on the test rows."""
    rows = predicted(results)
    return (rows["predicted"] - rows["actual"]).abs().groupby(rows["strategy"].astype(str)).mean()


def lags_of(table):
    return load(DatasetSpec(frame=table, target="y", time="time")).preparer.lags


def errors(store, names):
    found = {}
    for name in names:
        table = series(name)
        new = errors_of(raced(store, table))
        # Both then race on the same rows, and so on the same splits.
        shortened = table[lags_of(table).reach - 4 :]
        old = errors_of(raced(store, shortened, lags=4, drop="time"))
        old = old.drop("seasonal-naive", errors="ignore")
        found[name] = new.min() / old.min(), new["blend"] / old["blend"], new.idxmin()
        print(name, *found[name], flush=True)
    ratios = pd.DataFrame(found, index=["leader", "blend", "name"]).T[["leader", "blend"]]
    print(ratios.astype(float).describe().round(2))


def coverage(store, names):
    found = {}
    for name in names:
        table = series(name).tail(1000).reset_index(drop=True)
        cut = len(table) * 3 // 4
        results = raced(store, table[:cut])
        leader = errors_of(results).idxmin()
        model = racecourse.load(results.manifest.id, store=store.url).model(leader)
        horizon = min(max(2 * (lags_of(table).season or 0), 12), (len(table) - cut) // 2)
        starts = np.unique(np.linspace(cut, len(table) - horizon, _STARTS).astype(int))
        shares = [_hits(model, table[cut:], np.arange(len(table) - cut)).mean()]
        for widening in (model.widening_, None):
            model.widening_ = widening
            hits = [
                _hits(model, table[cut : start + horizon], np.arange(-horizon, 0), hidden=True)
                for start in starts
            ]
            by_step = np.mean(hits, axis=0)
            shares += [by_step[1 : horizon // 2].mean(), by_step[horizon // 2 :].mean()]
        found[name] = shares
        print(name, leader, horizon, np.round(shares, 2), flush=True)
    columns = ["one step", "near", "far", "near, unwidened", "far, unwidened"]
    print(pd.DataFrame(found, index=columns).T.describe().round(2).to_string())


def _hits(model, rows, judged, hidden=False):
    """Whether the 90% interval of each judged row holds its target."""
    given = rows.astype(dict.fromkeys(rows.columns.drop("time"), float))
    if hidden:
        given.loc[given.index[judged], given.columns.drop("time")] = np.nan
    bounds = model.predict_interval(given, 0.9)
    return rows["y"].between(bounds["low"], bounds["high"]).to_numpy()[judged]


def demand(store, names):
    table, known = series("fpp2/elecdaily/Demand"), ["WorkDay", "Temperature"]
    for options in [
        {"lags": 4, "drop": "time"},
        {},
        {"known": known},
        {"known": known, "lags": [1, 2, 7]},
        {"known": known, "lags": [1, 2, 7], "drop": "time"},
    ]:
        print(options, errors_of(raced(store, table, **options)).sort_values().round(1).to_dict())


if __name__ == "__main__":
    warnings.simplefilter("ignore", racecourse.ForecastWarning)
    warnings.simplefilter("ignore", racecourse.OutsideTrainingWarning)
    measure = {"errors": errors, "coverage": coverage, "demand": demand}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        measure(Store.open(folder), DEVELOPMENT if sys.argv[2:] else REPORTED)

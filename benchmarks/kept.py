"""Whether a kept model of one trial gives that trial's stored predictions, on real tables.

Each table is raced with the default field, as a CSV file. Its leader is fitted to the training rows
of the last trial in three ways, and each way predicts the test rows from a file of their own.

    python -m benchmarks.kept [TABLES]
"""

import subprocess
import sys
import warnings
from itertools import chain, islice

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

import racecourse
from benchmarks.commands import RACECOURSE, scratch
from benchmarks.tables import frames
from tests.racing import predicted

FRESH = """
import sys, racecourse
racecourse.load("python.joblib").predict_frame("new.csv").to_csv("fresh.csv")
assert not {"prefect", "dask", "distributed"} & set(sys.modules)
"""


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def differences(entry, table):
    """The largest difference from the stored predictions, as a share of the largest of those."""
    table.to_csv("table.csv", index=False)
    options = {"target": entry.target, "task": entry.task, "bound": False, "progress": False}
    result = racecourse.run("table.csv", store="store", **options)
    leader = result.summary["strategy"].iloc[0]
    rows = predicted(result.results.only(strategies=[leader]))
    stored = rows[rows["trial"] == (trial := int(rows["trial"].max()))]
    table.iloc[stored["row_id"]].to_csv("new.csv", index=False)

    chosen = ["--strategy", leader, "--trial", trial]
    run(RACECOURSE, "fit", "--store", "store", *chosen, "--out", "model.joblib")
    run(RACECOURSE, "predict", "new.csv", "--model", "model.joblib", "--out", "cli.csv")
    model = result.model(leader, trial=trial)
    joblib.dump(model, "python.joblib")
    run(sys.executable, "-c", FRESH)
    found = {"CLI": pd.read_csv("cli.csv"), "fresh": pd.read_csv("fresh.csv")}
    dataset = result.results.dataset("table")
    if not dataset.is_timed:
        train = ~np.isin(dataset.row_ids, stored["row_id"])
        rows = table.iloc[dataset.row_ids[train]]
        units = None if dataset.units is None else dataset.units[train]
        again = clone(model).fit(rows, rows[entry.target], groups=units)
        found["clone.fit"] = again.predict_frame(table.iloc[stored["row_id"]])
    columns = [name for name in stored if name.startswith("p_")] or ["predicted"]
    expected = stored[columns].to_numpy()
    return {"leader": leader} | {
        way: f"{np.abs(frame[columns].to_numpy() - expected).max() / np.abs(expected).max():.0e}"
        for way, frame in found.items()
    }


def main(count=15):
    warnings.simplefilter("ignore", racecourse.OutsideTrainingWarning)
    classes = int(count) // 3
    chosen = chain(
        islice(frames("report", "regression"), int(count) - classes),
        islice(frames("report", "classification"), classes),
    )
    with scratch():
        for entry, table in chosen:
            print(entry.item, differences(entry, table), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

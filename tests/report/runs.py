"""Small runs in a real store, fitted and scored here with plain NumPy."""

import warnings
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from racecourse.data.dataset import Column, Dataset
from racecourse.metrics.metric import Predictions
from racecourse.report.document import walk
from racecourse.stats.structure import structure
from racecourse.store import Store, datasets, scores
from racecourse.store.manifest import (
    Cell,
    DatasetRecord,
    Manifest,
    Omission,
    Piece,
    Settings,
    StrategyRecord,
)
from racecourse.store.names import ObjectName
from racecourse.store.results import Results
from racecourse.trials.trial import HeldOut

HOSTILE = ["<script>alert(1)</script>", "=1+1", "a_b & 5%"]


def least_squares(*columns):
    def predict(X, y, new):
        def design(rows):
            return np.c_[np.ones(len(rows)), rows[:, list(columns)]]

        return design(new) @ np.linalg.lstsq(design(X), y, rcond=None)[0]

    return predict


def median(X, y, new):
    return np.full(len(new), np.median(y))


def crash(X, y, new):
    raise RuntimeError("out of <luck>")


FIELD = {"all": least_squares(0, 1, 2), "first": least_squares(0), "median": median}


def linear(name, seed, rows=60, weights=(1, 1, 0.5), noise=1.0, **fields):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, len(weights)))
    y = X @ weights + noise * rng.normal(size=rows)
    columns = (Column(name=HOSTILE[0], read_as="number", role="feature"),)
    frame = pd.DataFrame(X).add_prefix("x")
    return Dataset(name, frame, y, HOSTILE[1], np.arange(rows), columns=columns, **fields)


def several(n):
    return [linear(f"d{i}", i, rows=50 + i % 40, noise=0.5 + i % 7 / 7) for i in range(n)]


def folds(split, n, trials):
    kind, _, value = split.partition(":")
    if kind == "full":
        return [(np.arange(n), None)]
    if kind == "rolling":
        size = n // (int(value) + 1)
        starts = range(n - int(value) * size, n, size)
        return [(np.arange(start), np.arange(start, start + size)) for start in starts]
    cut = round(float(value) * n)
    if kind != "random":
        return [(np.arange(cut), np.arange(cut, n))]
    return [np.split(np.random.default_rng(t).permutation(n), [cut]) for t in range(trials)]


def score(data, split, trials, strategy, seconds):
    X, y, rows, predictions = data.X.to_numpy(), data.y, [], []
    for trial, (train, test) in enumerate(folds(split, len(y), trials)):
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                predicted = strategy(X[train], y[train], X)
            status, message = "ok", str(caught[0].message) if caught else None
        except RuntimeError as error:
            predicted, status, message = np.full(len(y), np.nan), "error", str(error)
        cohorts = {"full": train} if test is None else {"train": train, "test": test}
        for cohort, at in cohorts.items():
            misses = y[at] - predicted[at]
            rows.append(
                {
                    "trial": trial,
                    "cohort": cohort,
                    "status": status,
                    "message": message,
                    "n": len(at),
                    "mse": np.mean(misses**2),
                    "mae": np.mean(abs(misses)),
                    "r2": 1 - np.mean(misses**2) / y[at].var() if y[at].var() else np.nan,
                    "null_mse": np.mean((y[at] - y[train].mean()) ** 2),
                    "null_mae": np.mean(abs(y[at] - np.median(y[train]))),
                    "seconds": seconds,
                }
            )
        if status == "ok":
            at = np.sort(at)
            predictions.append(HeldOut(trial, at, Predictions(predicted[at])))
    table = pa.Table.from_pylist(rows)
    table = table.set_column(3, "message", table["message"].cast(pa.string()))
    return table, predictions


def make_run(
    folder,
    data,
    strategies=FIELD,
    splits=("random:0.75",),
    trials=5,
    groups=None,
    skip=(),
    bounds=(),
    omissions=(),
    floors=None,
    **settings,
):
    """Race `strategies`, which get slower down the list. `skip` holds (dataset, strategy)."""
    store = Store.open(folder)
    records, cells = [], []
    for each in data:
        digest, content = datasets.encode(each)
        store.write(datasets.object_name(digest), content)
        records.append(
            DatasetRecord(
                name=each.name,
                digest=digest,
                source="made up",
                ordering=each.ordering,
                target=each.target,
                rows=len(each.y),
                features=each.X.shape[1],
                variance=each.y.var(),
                structure=structure(each),
                columns=each.columns,
                notes=each.notes,
                true_mae=each.true_mae,
                floor=floors[each.name] if floors else None,
                rules=dict.fromkeys(list(strategies)[:1], f"if {HOSTILE[0]}\nthen 1"),
            )
        )
        for split in splits:
            for place, (name, strategy) in enumerate(strategies.items()):
                if (each.name, name) in skip:
                    continue
                table, predictions = score(each, split, trials, strategy, 0.001 * 3**place)
                content, n = scores.encode(table, predictions, None), table["trial"][-1].as_py() + 1
                key = f"{len(cells):032x}"
                stored = str(ObjectName.new(digest, key, range(n), "run", content, "parquet"))
                store.write(stored, content)
                pieces = (Piece(object=stored, trials=((0, n),)),)
                labels = {"dataset": each.name, "strategy": name, "split": split}
                cells.append(Cell(**labels, key=key, trials=n, pieces=pieces))
    defaults = {"name": "study", "seed": 0, "trials": trials, "reference": None}
    defaults |= {"metric": "mse" if floors else "mae"}
    defaults |= {"features": "binary" if floors else "raw", "anova": "repeated"}
    skipped = [Omission(dataset=d, strategy=s, reason="It does not apply.") for d, s in skip]
    manifest = Manifest(
        id="20270101-000000-0000000",
        settings=Settings(**defaults | {"alpha": 0.05, "margin": 0.02} | settings),
        study={},
        scoring={},
        versions={"numpy": "2"},
        machine={"cores": "2"},
        command="racecourse run study.toml",
        started=datetime(2027, 1, 1, tzinfo=UTC),
        outcome="done",
        datasets=records,
        strategies=[
            StrategyRecord(name=name, group=(groups or {}).get(name, ""), fingerprint={})
            for name in strategies
        ],
        cells=cells,
        bounds=bounds,
        omissions=[*skipped, *omissions],
    )
    return Results(store, manifest)


def table_of(analysis, name):
    blocks = (block for section in analysis.sections for _, block in walk(section.blocks))
    return next(block for block in blocks if block.kind == "table" and block.name == name)

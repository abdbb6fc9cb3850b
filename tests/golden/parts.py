"""What each versioned part gives on fixed tables."""

import ast
import json
import tomllib
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV

from racecourse.bounds import spec as bounds
from racecourse.bounds.race import bound_dataset
from racecourse.data.splits import Split
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.strategies import automl
from racecourse.strategies.own import resolving
from racecourse.strategies.registry import BUILTINS, resolve
from racecourse.support.fingerprint import digest
from racecourse.trials import SCORING_VERSION
from racecourse.trials.batch import Batch
from tests.strategies.conformance import as_dataset, awkward_table

RECORD = Path(__file__).with_name("recorded.json")


@cache
def tables():
    raw, rng = awkward_table()[0], np.random.default_rng(0)
    raw, cues = replace(raw, y=raw.y + 100), rng.random((60, 5)) < 0.4
    weights, units = rng.lognormal(size=160), np.arange(160) // 4

    def classes(*cuts):
        y = np.digitize(raw.y, np.quantile(raw.y, cuts)).astype(float)
        return replace(raw, y=y, task=Classification(tuple("abc"[: len(cuts) + 1])))

    return {
        "raw": raw,
        "binary": as_dataset(cues, cues @ [5, 4, 3, 2, 1] + rng.random(60), features="binary"),
        "weighted": replace(raw, weights=weights, units=units),
        "panel": replace(raw, ordering="panel", periods=units),
        "two classes": classes(0.7),
        "three classes": replace(classes(0.4, 0.8), weights=weights, units=units),
    }


def batch(dataset, split=None, trials=range(1, 2)):
    split = split or ("random:0.75" if dataset.periods is None else "rolling:3")
    return Batch(dataset, Split.parse(split), 7, trials)


def scores_of(*strategies):
    found = {}
    for strategy, (name, dataset) in product(strategies, tables().items()):
        if not strategy.skip_reason(dataset):
            scores = batch(dataset).score(strategy).scores
            assert scores["status"][0].as_py() == "ok", scores["message"][0]
            found[f"{strategy.name} on {name}"] = scores[dataset.task.usual[0].column].to_pylist()
    return found


def splits_and_encodings():
    found = {}
    for name, dataset in tables().items():
        shuffled = ["random:0.6", "kfold:3x2"] if dataset.periods is None else []
        for split in [*shuffled, "holdout:0.8", "rolling:3"]:
            last = Split.parse(split).count(dataset, 3) - 1
            (trial,) = batch(dataset, split, range(last, last + 1)).trials()
            rows = [trial.train, trial.test, *(test for _, test in trial.inner_folds(3))]
            matrix = trial.encoding(impute=True).apply(dataset.arrays, trial.test)
            sums = [np.sqrt(each).sum() for each in rows]
            found[f"{split} of {name}"] = [*sums, matrix.sum(axis=0) @ np.arange(matrix.shape[1])]
    return found


def values_of(name):
    metric, found = METRICS[name], {}
    for table, dataset in tables().items():
        if dataset.task.name == metric.task:
            (trial,) = batch(dataset).trials()
            task, y = dataset.task, dataset.y[trial.rows]
            # Right in two rows of three, and a little unsure.
            mixed = task.perfect(np.where(np.arange(len(y)) % 3, y, y[::-1]))
            if task.classes:
                mixed = mixed._replace(
                    probabilities=0.7 * mixed.probabilities + 0.3 / len(task.classes)
                )
            found[table] = [*trial.scores(metric, mixed), *trial.null_scores(metric)]
    return found


def own_models():
    search = GridSearchCV(Ridge(), {"alpha": [1, 1e4, 1e5]}, cv=3)
    return scores_of(resolve(search), resolve(RidgeClassifier()))


def bound():
    specs = [
        bounds.BoundSpec(loss=loss, slope=slope, shuffles=0)
        for loss, slope in product(["mae", "mse"], [None, 1])
    ]
    raw = tables()["raw"]
    # Its column of names makes more dummies than there are rows, which the adaptive link refuses.
    named = [
        name for name, column in raw.X.select_dtypes("category").items() if column.nunique() > 50
    ]
    plain = replace(raw, X=raw.X.drop(columns=named))
    return {
        "raw": [bound_dataset(raw if spec.slope else plain, None, spec, 0).bound for spec in specs]
    }


def code_of(tool):
    """A search ends by the clock and has no fixed scores, so its code stands in for them."""
    folder = Path(automl.__file__).parent
    pending, trees = [folder.joinpath(*tool.adapter.split(".")).with_suffix(".py")], {}
    pending.append(folder / "inputs.py")
    while pending:
        if (file := pending.pop()) not in trees:
            trees[file] = tree = ast.parse(file.read_text(encoding="utf-8"))
            near = [n for n in ast.walk(tree) if isinstance(n, ast.ImportFrom) and n.level]
            paths = (file.parents[n.level - 1] / f"{n.module}.py" for n in near)
            pending += filter(Path.exists, paths)
    names = tomllib.loads((folder / "metrics.toml").read_text(encoding="utf-8"))[tool.name]
    return {"code": digest([sorted(map(_what_runs, trees.values())), names])}


def _what_runs(tree):
    """Without comments, docstrings, layout and imports."""
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            node.body = [
                line
                for line in body
                if not isinstance(line, ast.Import | ast.ImportFrom)
                and not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    nodes = ast.walk(tree)
    return [
        [type(n).__name__, *(repr(v) for _, v in ast.iter_fields(n) if _is_plain(v))] for n in nodes
    ]


def _is_plain(value):
    return isinstance(value, str | bytes | int | float)


def parts():
    """By name: the versions in its keys, where its own is set, and how to get its results."""
    scoring = [SCORING_VERSION], "SCORING_VERSION in trials/__init__.py"
    found = {"splits and encodings": (*scoring, splits_and_encodings)}
    found |= {f"metric {name}": (*scoring, partial(values_of, name)) for name in METRICS}
    for name, definition in BUILTINS.items():
        if definition.lack():
            continue
        strategy, tool = resolve(name), definition.tool
        versions = [SCORING_VERSION, definition.version, strategy.fingerprint["libraries"]]
        results = partial(code_of, tool) if tool else partial(scores_of, strategy)
        found[f"strategy {name}"] = versions, f"the version of {name} in its catalogue", results
    own = [SCORING_VERSION, resolving.VERSION, resolve(Ridge()).fingerprint["libraries"]]
    found["own models"] = own, "VERSION in strategies/own/resolving.py", own_models
    found["bound"] = [SCORING_VERSION, bounds.VERSION], "VERSION in bounds/spec.py", bound
    return found


def recorded():
    return json.loads(RECORD.read_text(encoding="utf-8"))


def agree(found, expected):
    """To within what another processor's rounding can do to an iterative solver."""
    return found.keys() == expected.keys() and all(
        found[key] == value
        if isinstance(value, str)
        else len(found[key]) == len(value) and np.allclose(found[key], value, rtol=1e-6, atol=1e-9)
        for key, value in expected.items()
    )

"""Whether `explain` finds known effects, and how fast: `python -m benchmarks.explain`.

ranks [FIRST_SEED] [SEEDS]    simulations. Seeds below 100 were used in development
noise [FIRST_SEED] [SEEDS]    a target of pure noise, also in units, a series and a panel
speed                         CPU time beside scikit-learn's inspection functions
"""

import sys
import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import Ridge

from racecourse.errors import InputError
from racecourse.models.entrant import Entrant
from racecourse.report.explanation import explain
from racecourse.store import Store
from tests.racing import race

SIZES = (200, 1_000, 4_000)


def _levels(rng, rows, levels):
    return pd.Series(rng.integers(levels, size=rows)).map("level {}".format)


def _step(column, sizes):
    return column.str.removeprefix("level ").astype(int).map(dict(enumerate(sizes)))


#: The signal in a, b and c. Each is clearly less important than the one before, except that the
#: two sides of a product are equal.
SHAPES = {
    "linear": lambda t: 2 * t.a + t.b + 0.5 * t.c,
    "curved": lambda t: 3 * np.sin(2 * t.a) + 2 * t.b.abs() + 1.2 * (t.c > 0),
    "interaction": lambda t: 2 * t.a * t.b + 0.8 * t.c,
    "categories": lambda t: _step(t.a, [-3, -1, 0, 1, 3]) + t.b + _step(t.c, [0, 1]),
    "many-level noise": lambda t: 2 * t.a + t.b + 0.5 * t.c,
    "two classes": lambda t: 3 * t.a + 1.8 * t.b + t.c,
    "three classes": lambda t: 3 * t.a + 1.8 * t.b + t.c,
}


def simulate(shape, rows, seed):
    """Three columns with effects and seven of noise, of which two or more are categories."""
    rng = np.random.default_rng([seed, rows, *shape.encode()])
    names = ["a", "b", "c", *(f"noise {n}" for n in range(7))]
    table = pd.DataFrame(rng.normal(size=(rows, len(names))), columns=names)
    levels = {"noise 0": 2, "noise 1": 6}
    if shape == "categories":
        levels |= {"a": 5, "c": 2}
    if shape == "many-level noise":
        levels |= {"noise 2": 30, "noise 3": rows // 10, "noise 4": rows // 3}
    table = table.assign(**{name: _levels(rng, rows, n) for name, n in levels.items()})
    signal = SHAPES.get(shape, lambda _: 0)(table)
    if "classes" not in shape:
        return table.assign(y=signal + rng.normal(size=rows))
    cuts = [0] if shape == "two classes" else [-1.5, 1.5]
    codes = np.digitize(signal + rng.logistic(size=rows), cuts)
    return table.assign(y=np.array(["low", "middle", "high"])[codes])


def raced(table, strategies, strategy=None, then=explain, **options):
    keep = [name for name in table if name not in ("y", "unit", "time")]
    options = {"target": "y", "strategies": strategies, "split": "kfold:5", "keep": keep} | options
    with tempfile.TemporaryDirectory() as folder:
        return then(Entrant.of(race(Store.open(folder), table, **options), strategy))


def outcome(shape, rows, seed):
    """The leader of a linear model and of boosted trees, which overfit as nothing stops them."""
    linear, kind = ("logistic", "Classifier") if "classes" in shape else ("ridge", "Regressor")
    params = {"n_estimators": 60, "num_leaves": 15, "min_child_samples": 10}
    params |= {"verbose": -1, "n_jobs": 1}
    trees = {"name": "trees", "estimator": f"lightgbm:LGBM{kind}", "params": params}
    try:
        found = raced(simulate(shape, rows, seed), [linear, trees]).findings.ranked
    except InputError as error:
        if "has no leader" not in str(error):
            raise
        found = []
    real = "".join(column for column in found if not column.startswith("noise"))
    orders = ["abc", "bac"] if shape == "interaction" else ["abc"]
    return {
        "shape": shape,
        "rows": rows,
        "all three in order": real in orders,
        "none out of order": any(real == "".join(c for c in o if c in real) for o in orders),
        "effects found": len(real) / 3,
        "noise columns ranked": (len(found) - len(real)) / 7,
        "tables with any": len(found) > len(real),
    }


def ranks(first=100, seeds=10):
    table = pd.DataFrame(
        outcome(shape, rows, seed)
        for seed in range(first, first + seeds)
        for shape in SHAPES
        for rows in SIZES
    )
    for by in (["shape", "rows"], ["rows"]):
        print(table.groupby(by, sort=False).mean(numeric_only=True).round(3).to_string())
    print(f"{len(table)} tables", table.iloc[:, 2:].mean().round(4).to_string(), sep="\n")


def tied(units, periods, seed):
    """Ten columns and a target that have nothing to do with each other, but each of which has a
    level for each unit, and drifts in time both within each unit and in all at once."""
    rng = np.random.default_rng([seed, units, periods])

    def drift(*shape):
        return lfilter([0.5], [1, -0.9], rng.normal(size=shape), axis=1)

    values = rng.normal(size=(units, 1, 11)) + drift(units, periods, 11) + drift(1, periods, 11) / 2
    table = pd.DataFrame(values.reshape(-1, 11), columns=[*"abcdefghij", "y"])
    unit, period = np.divmod(np.arange(len(table)), periods)
    return table.assign(unit=unit, time=period)


def noise(first=100, seeds=100):
    neighbours = {"name": "knn", "estimator": "sklearn.neighbors:KNeighborsRegressor"}
    in_time = {"time": "time", "lags": 0, "split": "rolling:5"}
    cases = {
        "rows": (partial(simulate, "nothing", 200), {}),
        "units": (partial(tied, 40, 8), {"unit": "unit", "drop": ["time"]}),
        "series": (partial(tied, 1, 300), in_time | {"drop": ["unit"]}),
        "panel": (partial(tied, 40, 12), in_time | {"unit": "unit"}),
    }
    for case, (make, options) in cases.items():
        for name, strategy in {"ols": "ols", "knn": neighbours}.items():
            runs = (
                raced(make(seed), [strategy], name, **options)
                for seed in range(first, first + seeds)
            )
            found = np.array([len(set(run.findings.ranked) - {"unit", "time"}) for run in runs])
            said = (
                f"{found.sum()} of {10 * seeds} columns, in {(found > 0).sum()} of {seeds} tables"
            )
            print(f"{case}, {name}: {said}", flush=True)


def _beside_scikit_learn(estimator, entrant):
    """The same fits, rows and shuffles, and a curve for each column that `explain` draws."""
    explain(entrant)  # imports
    start = time.process_time()
    findings = explain(entrant).findings
    ours, start = time.process_time() - start, time.process_time()
    X, y = entrant.dataset.X.to_numpy(), entrant.dataset.y
    for trial in map(entrant.trial, range(findings.trials)):
        model = clone(estimator).fit(X[trial.train], y[trial.train])
        test = trial.test[: findings.rows // findings.trials]
        options = {"scoring": "neg_mean_absolute_error", "n_repeats": findings.shuffles}
        permutation_importance(model, X[test], y[test], **options)
        for column in findings.effects:
            place, rows = (
                entrant.dataset.X.columns.get_loc(column),
                X[test[: 2_000 // findings.trials]],
            )
            partial_dependence(model, rows, [place], grid_resolution=21)
    return ours, time.process_time() - start


def speed():
    forest = RandomForestRegressor(30, max_depth=8, max_features=0.2)
    estimators = Ridge(), HistGradientBoostingRegressor(max_iter=50), forest
    for rows, columns in ((1_000, 10), (20_000, 30), (2_000, 300)):
        rng = np.random.default_rng(rows)
        X = rng.normal(size=(rows, columns))
        table = (
            pd.DataFrame(X).add_prefix("x").assign(y=X[:, :5].sum(axis=1) + rng.normal(size=rows))
        )
        for estimator in estimators:
            then = partial(_beside_scikit_learn, estimator)
            split = "kfold:5" if columns == 10 else "holdout:0.5"
            name = type(estimator).__name__
            path = f"{type(estimator).__module__}:{name}"
            spec = {"name": name, "estimator": path, "params": estimator.get_params()}
            ours, theirs = raced(table, [spec], then=then, split=split)
            print(f"{rows:,} × {columns}, {name}: {ours:.2f} s against {theirs:.2f} s", flush=True)


if __name__ == "__main__":
    part, *numbers = sys.argv[1:] or ["ranks"]
    {"ranks": ranks, "noise": noise, "speed": speed}[part](*map(int, numbers))

"""Is the bound a bound, and how tight is it?

    python -m benchmarks.bound_validity [PART ...] [--loss mse]

The parts are simulations, shapes, classes, suites, tables, holdouts and shuffles. The first run
cross-validates the judges, for about 30 CPU-minutes, and caches them.

The adaptive link was developed on the even-numbered datasets of each suite, the `development`
tables, and other samples of the paper's families, the known shapes and fourteen more like them.
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks import tables as real
from benchmarks.bound_field import field_errors
from benchmarks.bound_judges import holdout_error, judge_errors, mean_loss
from benchmarks.bound_shapes import KNOWN_SHAPES, NEW_SHAPES
from racecourse import error_bound
from racecourse.bounds.features import standardise
from racecourse.bounds.race import bound_dataset
from racecourse.bounds.spec import BoundSpec
from racecourse.data.simulations import Simulation
from racecourse.data.sources import expand, load
from racecourse.data.spec import DatasetSpec

ESTIMATES = ["adaptive", "paper", "naive"]
SIZES = (200, 500, 2000, 10_000)
NOISES = (0.3, 1, 2, 4)


def estimates(X, y, error, loss):
    """Each estimate of the floor, beside an `error` that it must not pass."""
    adaptive = error_bound(X, y, loss=loss, progress=False)
    return {
        "error": error,
        "null": adaptive.null,
        "adaptive": adaptive.bound,
        "paper": error_bound(X, y, loss=loss, link="paper", progress=False).bound,
        "naive": 0.8 * adaptive.reference_error,
    }


def summary(rows):
    looseness = rows[ESTIMATES].rsub(rows["error"], axis=0).div(rows["null"], axis=0)
    counts = {"cases": len(rows)} | {f"{e} beaten": (looseness[e] < 0).sum() for e in ESTIMATES}
    medians = {f"{e} loose": looseness[e].median() for e in ESTIMATES}
    return pd.Series(counts | medians | {"ratio": (rows["adaptive"] / rows["error"]).median()})


def show(title, rows, by):
    table = rows.groupby(by, sort=False).apply(summary)
    table.loc["all"] = summary(rows)
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}")
    closest = rows.assign(ratio=rows["adaptive"] / rows["error"]).nlargest(6, "ratio")
    print("Highest bound / error:", *(f"{r.name} {r.ratio:.2f};" for r in closest.itertuples()))


def simulations(loss):
    papers, others = [], []
    for rows, noise in product(SIZES, NOISES):
        cases = [
            *(Simulation("linear", rows, features, noise) for features in (3, 4, 12)),
            *(Simulation("jumps", rows, 4, noise, jump=jump) for jump in (2, 5, 20)),
            *(Simulation("curved", rows, 4, noise, 0, a, b) for a, b in ((1, 0), (0, 1), (2, 2))),
            *(Simulation("parabola", rows, features, noise) for features in (1, 2)),
        ]
        for case, seed in product(cases, range(100, 101 if rows > 2000 else 103)):
            data = case.draw(seed)
            error = mean_loss(data.y - case.truth(data.X.to_numpy()), loss)
            found = estimates(data.X, data.y, error, loss)
            papers.append({"family": case.family, "name": case.name} | found)
        for family, shape in KNOWN_SHAPES.items():
            rng = np.random.default_rng([rows, int(10 * noise)])
            X, errors = rng.standard_normal((rows, 4)), noise * rng.standard_normal(rows)
            found = estimates(X, shape(X) + errors, mean_loss(errors, loss), loss)
            others.append({"family": family, "name": f"{family} n={rows} σ={noise}"} | found)
    show("The paper's families, against the true model", pd.DataFrame(papers), "family")
    show("Known shapes, against the true model", pd.DataFrame(others), "family")


def shapes(loss):
    rows = []
    for (number, (family, (features, shape))), size, noise in product(
        enumerate(NEW_SHAPES.items()), SIZES, NOISES
    ):
        rng = np.random.default_rng([number, size, int(10 * noise)])
        X, errors = rng.standard_normal((size, features)), noise * rng.standard_normal(size)
        found = estimates(X, shape(X) + errors, mean_loss(errors, loss), loss)
        rows.append(
            {"family": family, "rows": size, "name": f"{family} n={size} σ={noise}"} | found
        )
    for by in ("family", "rows"):
        show("New shapes, against the true model", pd.DataFrame(rows), by)


def classes(_):
    """Two classes whose log odds follow a shape, against the true probabilities' Brier score."""
    rows, plain = [], KNOWN_SHAPES | {"linear": lambda X: X.sum(axis=1)}
    every = {name: (4, shape) for name, shape in plain.items()} | NEW_SHAPES
    for (number, (family, (features, shape))), size, (spread, shift) in product(
        enumerate(every.items()), SIZES[:3], [(0.5, 0), (1.5, -2.5), (3, 0)]
    ):
        rng = np.random.default_rng([number, size, int(10 * spread), 2])
        X = rng.standard_normal((size, features))
        truth = shape(X)
        chance = expit(shift + spread * (truth - truth.mean()) / truth.std())
        y = 1.0 * (rng.random(size) < chance)
        labels = {"kind": "known" if family in plain else "new"}
        labels["name"] = f"{family} n={size} spread={spread}"
        rows.append(labels | estimates(X, y, mean_loss(y - chance, "brier"), "brier"))
    show("Two classes, against the true probabilities", pd.DataFrame(rows), "kind")


def datasets(suite):
    return [load(spec) for spec in expand(DatasetSpec(suite=suite))]


def suites(loss):
    rows, with_field = [], []
    for suite in ("environments", "economics"):
        for number, data in enumerate(datasets(suite)):
            best = min(judge_errors(standardise(data.X), data.y, loss).values())
            half = "confirmation" if number % 2 else "development"
            labels = {"half": half, "part": f"{suite}, {half}", "name": data.name}
            rows.append(labels | estimates(data.X, data.y, best, loss))
            with_field.append(rows[-1] | {"error": min(best, *field_errors(data, loss).values())})
    for by in ("part", "half"):
        show("Against the best of the four judges", pd.DataFrame(rows), by)
        show("Against them and the default field", pd.DataFrame(with_field), by)


def tables(loss):
    """Tables as users have them, with categories and gaps, against the default field."""
    rows = []
    for use in ("development", "report"):
        for data in real.tables(use):
            if len(data.task.classes) <= 2:
                own = "brier" if data.task.classes else loss
                best = min(field_errors(data, own).values())
                labels = {"part": f"{use}, {own}", "name": data.name}
                rows.append(labels | estimates(data.X, data.y, best, own))
    show("Against the default field", pd.DataFrame(rows), "part")


def holdouts(loss):
    """The bound on a race's held-out rows, against judges that trained on the other 80%."""
    rows = []
    for data in datasets("economics"):
        order = np.arange(len(data.y))
        if data.ordering == "cross_section":
            order = np.random.default_rng(1).permutation(order)
        train, test = np.split(order, [round(0.8 * len(order))])
        adaptive, paper = (
            bound_dataset(data, test, BoundSpec(loss=loss, link=link, shuffles=0), seed=0)
            for link in ("adaptive", "paper")
        )
        error = holdout_error(standardise(data.X), data.y, train, test, loss)
        found = {"adaptive": adaptive.bound, "paper": paper.bound, "null": adaptive.null}
        naive = 0.8 * adaptive.reference_error
        rows.append(
            {"kind": data.ordering, "name": data.name, "error": error, "naive": naive} | found
        )
    show("Held-out rows, against the best judge", pd.DataFrame(rows), "kind")


def shuffles(loss, repeats=3):
    """How often a target is said to leave room to improve: as it is, and shuffled."""
    rng, rows = np.random.default_rng(7), []
    for data, repeat in product(datasets("environments"), range(repeats + 1)):
        given = replace(data, y=rng.permutation(data.y)) if repeat else data
        record = bound_dataset(given, None, BoundSpec(loss=loss), seed=repeat)
        rows.append(
            {
                "target": "shuffled" if repeat else "real",
                "cases": 1,
                "φ above its shuffles": record.phi > max(record.shuffled),
                "signal": record.signal,
                "uninformative": record.uninformative,
                "given a score": record.predictive_score(record.null) is not None,
                "φ₀": record.phi0,
            }
        )
    table = pd.DataFrame(rows).groupby("target")
    print(f"\n{table.sum().assign(**{'φ₀': table['φ₀'].median()}).to_string()}")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (simulations, shapes, classes, suites, tables, holdouts, shuffles)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--loss", choices=["mae", "mse"], default="mae")
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given.loss)

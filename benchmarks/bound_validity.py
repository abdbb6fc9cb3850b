"""Is the bound a bound, and how tight is it?

    python -m benchmarks.bound_validity [simulations] [suites] [holdouts] [shuffles] [--loss mse]

The first run of `suites` cross-validates the judges, for about 5 CPU-minutes, and caches them.
The adaptive link was developed on the even-numbered datasets of each suite, and on other seeds
of the paper's families of simulations. The odd-numbered datasets only confirm it.
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.bound_judges import holdout_error, judge_errors, mean_loss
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

#: Shapes that had no part in developing the link, of four standard normal features.
OTHER_SHAPES = {
    "waves": lambda X: 3 * np.sin(3 * X[:, 0]) + X[:, 1],
    "cone": lambda X: 4 * np.linalg.norm(X, axis=1),
    "slanted jump": lambda X: 5.0 * (X[:, 0] + X[:, 1] > 0),
    "chequers": lambda X: 5.0 * (X[:, 0] * X[:, 1] > 0),
}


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
    return pd.Series(counts | {f"{e} loose": looseness[e].median() for e in ESTIMATES})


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
        for family, shape in OTHER_SHAPES.items():
            rng = np.random.default_rng([rows, int(10 * noise)])
            X, errors = rng.standard_normal((rows, 4)), noise * rng.standard_normal(rows)
            found = estimates(X, shape(X) + errors, mean_loss(errors, loss), loss)
            others.append({"family": family, "name": f"{family} n={rows} σ={noise}"} | found)
    show("The paper's families, against the true model", pd.DataFrame(papers), "family")
    show("Other shapes, against the true model", pd.DataFrame(others), "family")


def datasets(suite):
    return [load(spec) for spec in expand(DatasetSpec(suite=suite))]


def suites(loss):
    rows = []
    for suite in ("environments", "economics"):
        for number, data in enumerate(datasets(suite)):
            best = min(judge_errors(standardise(data.X), data.y, loss).values())
            half = f"{suite}, {'confirmation' if number % 2 else 'development'}"
            labels = {"suite": suite, "half": half, "name": data.name}
            rows.append(labels | estimates(data.X, data.y, best, loss))
    for by in ("half", "suite"):
        show("Against the best cross-validated judge", pd.DataFrame(rows), by)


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
    parts = {part.__name__: part for part in (simulations, suites, holdouts, shuffles)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--loss", choices=["mae", "mse"], default="mae")
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given.loss)

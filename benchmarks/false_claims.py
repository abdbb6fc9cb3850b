"""How often the tests claim a difference that is not there, and how often they find one that is.

A claim about any pair counts as false, though the verdict reports only the leader's pairs. Run as
`python -m benchmarks.false_claims [PART ...] [--scale FACTOR]`, which prints Markdown tables.
"""

import argparse
from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np

from benchmarks.quick_learners import LEARNERS, linear, neighbours
from benchmarks.simulated_tables import BLUR, Race, table
from racecourse.stats.designs import Datasets, Periods
from racecourse.stats.outlook import within_reach
from racecourse.stats.pairs import Criteria, compare_pairs
from racecourse.stats.scores import Scores

ALPHA, EQUALS = 0.05, [BLUR] * 8
#: Rows, and the number of studies of the level. Power gets a third as many.
SIZES = {50: 600, 300: 400, 2000: 150}
#: The blur of the rivals that trail the runner-up, in multiples of its gap to the best.
TRAILING = np.array([0.5, 1, 2, 3, 5, 9])
#: The problem, the metric, the split and the test, by what is special about them.
CASES = {
    "No signal": ("noise", "mae", None, "rows"),
    "Skewed target, MSE": ("skewed", "mse", None, "rows"),
    "Units of 4 rows": ("units", "mae", None, "rows"),
    "Log-normal weights": ("weights", "mae", None, "rows"),
    "Classes, log loss": ("classes", "log-loss", None, "rows"),
    "Classes, accuracy": ("classes", "accuracy", None, "rows"),
    "Classes, AUC": ("classes", "roc-auc", None, "rows"),
    "10% positive, log loss": ("rare class", "log-loss", None, "rows"),
    "10% positive, AUC": ("rare class", "roc-auc", None, "rows"),
    "No loss for each row": ("signal", "mae", None, "trials"),
    "`random:0.75` × 100": ("signal", "mae", "random:0.75", "rows"),
    "`kfold:5`": ("signal", "mae", "kfold:5", "rows"),
    "`holdout:0.8`": ("signal", "mae", "holdout:0.8", "rows"),
}


def false_claims(comparison):
    """The share of pairs of equals that would differ if raced alone, and whether any does."""
    pairs = comparison.pairs
    return np.mean([pair.p < ALPHA for pair in pairs]), any(pair.better for pair in pairs)


def level_of(learner, rows, studies, problem="signal", metric="mae", split=None, test="rows"):
    """False claims with 2 strategies and with 8."""
    rng = np.random.default_rng([1, rows])
    races = (Race.run(*table(rng, rows, problem, EQUALS), learner, split) for _ in range(studies))
    return np.mean([false_claims(race.compare(metric, test)) for race in races], axis=0)


def level(scale):
    yield "learner", "rows", "studies", "2 strategies", "0.1.0", "8 strategies", "0.1.0"
    for learner, (rows, studies) in product(LEARNERS, SIZES.items()):
        of = partial(level_of, learner, rows, studies := round(scale * studies))
        both = np.column_stack([of(), of(split="random:0.75", test="0.1.0")])
        yield learner, f"{rows:,}", studies, *(f"{share:.1%}" for share in both.ravel())


def cases(scale):
    learners = LEARNERS | {"1 neighbour": partial(neighbours, k=1)}
    yield "200 rows", *learners
    for name, case in CASES.items():
        found = (level_of(each, 200, round(200 * scale), *case) for each in learners.values())
        yield name, *(f"{two:.1%}, {eight:.1%}" for two, eight in found)


def libraries(scale):
    from lightgbm import LGBMRegressor
    from sklearn.tree import DecisionTreeRegressor

    def fit(model, X, y, train):
        return [model.fit(X[rows == 1], y[rows == 1]).predict(X) for rows in train]

    boosted = LGBMRegressor(n_estimators=20, learning_rate=0.2, n_jobs=1, verbose=-1)
    yield "200 rows", "2 strategies", "8 strategies"
    for model in (DecisionTreeRegressor(random_state=0), boosted):
        found = level_of(partial(fit, model), 200, round(100 * scale))
        yield type(model).__name__, *(f"{share:.1%}" for share in found)


def beaten(comparison):
    """Whether the truly best strategy is shown to beat each rival."""
    return [pair.better == "0" for pair in comparison.pairs if pair.a == "0"]


def power(scale):
    """One strategy has sharper features than a rival, 7 equal rivals, or 7 that trail off."""
    yield "learner", "rows", *(f"{n}, 0.1.0" for n in ("1 rival", "7 equal", "7 trailing", "all 7"))
    fields = [[0, 1], list(range(8)), [0, 1, *range(8, 14)]]
    for learner, (rows, studies) in product(LEARNERS, SIZES.items()):
        rng, gap, found = np.random.default_rng([2, rows]), 5 / rows**0.5, defaultdict(list)
        blurs = [BLUR - gap, *EQUALS[1:], *(BLUR + gap * TRAILING)]
        for _ in range(round(scale * studies / 3)):
            drawn = table(rng, rows, "signal", blurs)
            for split, test in ((None, "rows"), ("random:0.75", "0.1.0")):
                race = Race.run(*drawn, learner, split)
                shown = [beaten(race.compare("mae", test, field)) for field in fields]
                found[test].append([*map(np.mean, shown), all(shown[-1])])
        shares = np.column_stack([np.mean(each, axis=0) for each in found.values()])
        yield learner, f"{rows:,}", *(f"{new:.0%}, {old:.0%}" for new, old in shares)


def settling(scale):
    """How often the advised trials decide an undecided pair, by what the verdict said of it."""
    yield "split", "then", "said: more trials could", "said: only more rows"
    rows, blurs = 200, [BLUR - 0.3, BLUR, BLUR + 0.1]
    for split, trials in (("kfold:5x3", 100), ("kfold:5", 20), ("holdout:0.8", 20)):
        rng, decided = np.random.default_rng(3), {True: [], False: []}
        for learner, _ in product(LEARNERS, range(round(100 * scale))):
            drawn = table(rng, rows, "signal", blurs)
            first = Race.run(*drawn, learner, split).compare()
            then = Race.run(*drawn, learner, "random:0.75", trials).compare()
            reachable, pairs = within_reach(first), then.pairs_with(first.anchor)
            for rival in first.outcomes()[2]:
                decided[rival in reachable].append(pairs[rival].better is not None)
        shares = (f"{sum(each)} of {len(each)}" for each in decided.values())
        yield f"`{split}`", f"`--trials {trials}`", *shares


def over_datasets(rng, datasets, strategies=5, outliers=False):
    """Datasets differ in difficulty and in noise, and the strategies are exchangeable."""
    noise = rng.standard_t(2 if outliers else 30, (datasets, strategies))
    spread = rng.lognormal(-3, 0.5, (datasets, 1))
    return rng.uniform(size=(datasets, 1)) + spread * noise, Datasets()


def over_periods(rng, memory, rows=240):
    """Three lines under `rolling:5`, each on one of three equally useful features."""
    draws = rng.normal(size=(rows + 50, 4))
    for t in range(1, len(draws)):
        draws[t] += memory * draws[t - 1]
    X, y, fold = draws[50:, 1:], draws[50:].sum(axis=1), np.arange(rows) // (rows // 6)
    train, tested = 1.0 * (fold < np.arange(1, 6)[:, None]), np.flatnonzero(fold > 0)
    errors = [abs(y - linear(x, y, train))[fold[tested] - 1, tested] for x in X.T]
    return -np.column_stack(errors), Periods(np.arange(len(tested)))


STUDIES = {
    "50 datasets": partial(over_datasets, datasets=50),
    "50 datasets, heavy tails": partial(over_datasets, datasets=50, outliers=True),
    "3 datasets": partial(over_datasets, datasets=3),
    "1 series, autocorrelation 0.5": partial(over_periods, memory=0.5),
    "1 series, autocorrelation 0.8": partial(over_periods, memory=0.8),
}


def level_in(study, repeats):
    rng, claims, settings = np.random.default_rng(0), [], Criteria(correction="step-down")
    for _ in range(repeats):
        values, design = study(rng)
        n, k = values.shape
        scores = Scores([""] * n, list("abcde"[:k]), values, np.zeros((n, k)))
        claims.append(any(pair.better for pair in compare_pairs(scores, design, settings)))
    return np.mean(claims)


def others(scale):
    yield "study", "false claims"
    for name, study in STUDIES.items():
        yield name, f"{level_in(study, round(4000 * scale)):.1%}"


PARTS = {part.__name__: part for part in (level, power, cases, settling, libraries, others)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of studies")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        print(f"\n{name}")
        for line in PARTS[name](arguments.scale):
            print("|", " | ".join(map(str, line)), "|", flush=True)

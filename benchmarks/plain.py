"""The loop that a researcher would write: NumPy heuristics and scikit-learn, a trial at a time.

It is the baseline of the benchmarks and the oracle of the tests, and shares no code with
racecourse. Each strategy takes training cues, training criteria and the cues to predict for.
"""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor


def mean(X, y, queries):
    return np.full(len(queries), y.mean())


def median(X, y, queries):
    return np.full(len(queries), np.median(y))


def _heuristic(X, y, queries, zigzag):
    tie = 1e-9 * y.std()
    ones = X.sum(axis=0)
    usable = (ones > 0) & (ones < len(y))
    if not usable.any():
        return mean(X, y, queries)
    X, queries, ones = X[:, usable], queries[:, usable], ones[usable]
    above = y @ X
    at_one, at_zero = above / ones, (y.sum() - above) / (len(y) - ones)
    positive = at_one >= at_zero - tie
    low, high = np.where(positive, at_zero, at_one), np.where(positive, at_one, at_zero)
    go_high = zigzag and high.max() - y.mean() > y.mean() - low.min() + tie

    unused, cues, sides, answers = list(range(len(ones))), [], [], []
    keys = {False: low.tolist(), True: (-high).tolist()}
    while unused:
        key = keys[bool(go_high)]
        best = min(key[cue] for cue in unused)
        cue = next(cue for cue in unused if key[cue] <= best + tie)
        unused.remove(cue)
        cues.append(cue)
        sides.append(positive[cue] == go_high)
        answers.append(high[cue] if go_high else low[cue])
        other = low[cue] if go_high else high[cue]
        go_high = zigzag and not go_high

    rest = y[~(X[:, cues] == sides).any(axis=1)]
    exits = queries[:, cues] == sides
    last = rest.mean() if len(rest) else other
    return np.where(exits.any(axis=1), np.array(answers)[exits.argmax(axis=1)], last)


def qest(X, y, queries):
    return _heuristic(X, y, queries, zigzag=False)


def zig_qest(X, y, queries):
    return _heuristic(X, y, queries, zigzag=True)


def grnn(X, y, queries):
    distances = cdist(queries, X, "sqeuclidean")
    weights = np.exp2(distances.min(axis=1, keepdims=True) - distances)
    return weights @ y / weights.sum(axis=1)


def cart(X, y, queries):
    return DecisionTreeRegressor(min_samples_split=5, random_state=0).fit(X, y).predict(queries)


def ols(X, y, queries):
    return LinearRegression().fit(X, y).predict(queries)


def estimation_tree(X, y, queries):
    cases = {}
    for profile, value in zip(X, y.tolist(), strict=True):
        cases.setdefault(profile.tobytes(), []).append(value)
    means = {profile: sum(values) / len(values) for profile, values in cases.items()}
    otherwise = y.mean()
    return np.array([means.get(profile.tobytes(), otherwise) for profile in queries])


def on_raw(heuristic):
    """The same heuristic, on features that it first cuts at their training means."""

    def strategy(X, y, queries):
        thresholds = X.mean(axis=0)
        return heuristic(thresholds < X, y, queries > thresholds)

    return strategy


#: The seven strategies of study `heuristics`.
STRATEGIES = {
    "mean": mean,
    "qest": qest,
    "zig-qest": zig_qest,
    "grnn": grnn,
    "cart": cart,
    "ols": ols,
    "estimation-tree": estimation_tree,
}
RAW_HEURISTICS = {"qest": on_raw(qest), "zig-qest": on_raw(zig_qest)}


def race(X, y, fractions=(0.5, 0.75), trials=1000, seed=0, strategies=STRATEGIES):
    """Race the strategies on one dataset.

    Returns MSE and MAE with shape (fractions, trials, strategies + 1, 2 cohorts, 2 metrics). The
    extra last strategy is the training median, which with `mean` gives the null errors.
    """
    X, y = np.ascontiguousarray(X, dtype=float), np.asarray(y, dtype=float)
    rng = np.random.default_rng(seed)
    scores = np.empty((len(fractions), trials, len(strategies) + 1, 2, 2))
    for f, fraction in enumerate(fractions):
        size = int(fraction * len(y) + 0.5)
        for trial in range(trials):
            order = rng.permutation(len(y))
            cues, criterion = X[order], y[order]
            for s, strategy in enumerate([*strategies.values(), median]):
                errors = np.abs(strategy(cues[:size], criterion[:size], cues) - criterion)
                for c, part in enumerate((errors[:size], errors[size:])):
                    scores[f, trial, s, c] = part @ part / len(part), part.sum() / len(part)
    return scores

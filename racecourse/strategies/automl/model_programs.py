"""Symbolic regression whose functions are small models: ridge, a shallow tree and k-NN.

A node fits its model from its arguments to the target, on the leading rows of the table, and
predicts every row from that row's arguments alone. The search cuts the training rows in three:
nodes fit on half, fitness comes from a quarter, and the last quarter chooses among the
generations' champions, which by then have overfitted the fitness rows.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gplearn.functions import make_function
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.tree import DecisionTreeRegressor

from .evolution import Floats, champions

Rows = NDArray[np.int64]
Model = Callable[[Floats, Floats, Floats | None], Floats]

#: The search uses a sample of this many rows. The chosen program is then fitted to all.
_MOST_ROWS = 4_000
_CACHED_VALUES = 8_000_000


def ridge(X: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    centred, mean = X - np.average(X[: len(y)], 0, weights), np.average(y, weights=weights)
    known = centred[: len(y)]
    weighed = known if weights is None else known * weights[:, None]
    slopes = np.linalg.solve(weighed.T @ known + np.eye(X.shape[1]), weighed.T @ (y - mean))
    # Not a matrix product, whose rounding depends on a row's place in the table.
    return np.asarray(mean + (centred * slopes).sum(axis=1))


def tree(X: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    model = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5, random_state=0)
    return np.asarray(model.fit(X[: len(y)], y, weights).predict(X))


def knn(X: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    # Each distinct row is looked up once: k-d trees are slow on many equal points.
    distinct, place = np.unique(X, axis=0, return_inverse=True)
    _, neighbours = KDTree(X[: len(y)]).query(distinct, k=list(range(1, min(15, len(y)) + 1)))
    return np.asarray(np.average(y[neighbours], 1, _of(weights, neighbours))[place])


def _of(weights: Floats | None, rows: Any) -> Floats | None:
    return None if weights is None else weights[rows]


def _parts(size: int, seed: int, folds: Sequence[tuple[Rows, Rows]]) -> list[Rows]:
    """The rows that nodes fit on, those that fitness comes from, and those that choose."""
    if size < 8:
        raise ValueError(f"gplearn-models needs 8 training rows, and has {size}.")
    rng = np.random.default_rng(seed)
    if not folds:
        rows = rng.permutation(size)[:_MOST_ROWS]
        return np.split(rows, [len(rows) // 2, 3 * len(rows) // 4])
    if len(folds) < 2 or np.isin(folds[-2][0], folds[-1][1]).all():
        raise ValueError("gplearn-models has too few units or periods to cut its rows in three.")
    (fit, fitness), (_, choice) = folds[-2:]
    parts = [np.setdiff1d(fit, choice), fitness, choice]
    return [rng.permutation(part)[: 1 + len(part) * _MOST_ROWS // size] for part in parts]


class ModelPrograms:
    """The search over such programs, and their predictions."""

    def __init__(self) -> None:
        # gplearn tries a new function on ten rows.
        self._y: Floats = np.zeros(10)
        self._weights: Floats | None = None
        self._outputs: dict[tuple[Model, bytes], Floats] = {}
        self._functions = [f for model in (ridge, tree, knn) for f in self._wrap(model)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_outputs": {}}

    def search(
        self,
        X: Floats,
        y: Floats,
        seed: int,
        params: Mapping[str, Any],
        seconds_left: Callable[[], float],
        weights: Floats | None = None,
        folds: Sequence[tuple[Rows, Rows]] = (),
    ) -> Iterator[Any]:
        """After each generation, yield the program that is best so far on the choosing rows."""
        fit, _, choice = parts = _parts(len(y), seed, folds)
        rows = np.concatenate(parts)
        X, y, self._weights = X[rows], y[rows], _of(weights, fit)
        fitness_from, choice_from = len(fit), len(rows) - len(choice)
        counted = np.ones(len(y)) if weights is None else weights[rows]
        counted[:fitness_from] = counted[choice_from:] = 0
        settings = {
            "function_set": self._functions,
            "population_size": 100,
            "tournament_size": 5,
            "init_depth": (1, 2),
            "const_range": None,
            "p_crossover": 0.6,
            "p_subtree_mutation": 0.2,
            "p_hoist_mutation": 0.05,
            "p_point_mutation": 0.1,
            "random_state": seed,
        }
        self._y, self._outputs = y[:fitness_from], {}
        best, least = None, np.inf
        for champion in champions({**settings, **params}, X, y, counted, seconds_left):
            predicted = champion.execute(X)[choice_from:]
            error = champion.metric(y[choice_from:], predicted, _of(weights, choice))
            if best is None or error < least:
                best, least = champion, error
            yield best

    def predict(self, program: Any, X: Floats, y: Floats, weights: Floats | None = None) -> Floats:
        """Fit the program's nodes to the first `len(y)` rows of `X`, and predict all of them."""
        searching = self._y, self._weights, self._outputs
        self._y, self._weights, self._outputs = y, weights, {}
        try:
            return np.asarray(program.execute(X))
        finally:
            self._y, self._weights, self._outputs = searching

    def _wrap(self, model: Model) -> list[Any]:
        """The model as gplearn functions of two and of three arguments."""
        functions: dict[int, Callable[..., Floats]] = {
            2: lambda a, b: self._apply(model, a, b),
            3: lambda a, b, c: self._apply(model, a, b, c),
        }
        return [
            make_function(function=function, name=model.__name__, arity=arity, wrap=False)
            for arity, function in functions.items()
        ]

    def _apply(self, model: Model, *arguments: Floats) -> Floats:
        """A node's output. Recent ones are kept, since relatives share most of their subtrees."""
        X = np.column_stack(arguments)
        key = model, hashlib.sha1(X.tobytes(), usedforsecurity=False).digest()
        output = self._outputs.pop(key, None)
        self._outputs[key] = output = model(X, self._y, self._weights) if output is None else output
        if len(self._outputs) * max(len(X), 200) > _CACHED_VALUES:
            del self._outputs[next(iter(self._outputs))]
        return output

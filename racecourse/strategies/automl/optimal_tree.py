"""A regression tree that is optimal for its size, over thresholds guessed by boosting."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

Floats = NDArray[np.float64]
#: A feature's number, and the threshold that it may exceed.
Question = tuple[int, float]

#: What a split must save, as a share of the total squared error. Small trees come first.
_PRICES = (0.03, 0.01, 0.003, 0.001)
_MOST_ROWS_FOR_GUESSING = 10_000


@dataclass(frozen=True)
class Node:
    """The mean of its training rows and, unless it is a leaf, a question and its two branches."""

    mean: float
    split: "tuple[Question, Node, Node] | None" = None

    def predict(self, X: Floats) -> Floats:
        if self.split is None:
            return np.full(len(X), self.mean)
        (feature, threshold), low, high = self.split
        above = X[:, feature] > threshold
        predictions = np.empty(len(X))
        predictions[~above], predictions[above] = low.predict(X[~above]), high.predict(X[above])
        return predictions

    def lines(self, names: Sequence[str]) -> list[str]:
        if self.split is None:
            return [f"{self.mean:.6g}"]
        (feature, threshold), low, high = self.split
        return [
            f"if {names[feature]} > {threshold:.6g}:",
            *(f"    {line}" for line in high.lines(names)),
            "else:",
            *(f"    {line}" for line in low.lines(names)),
        ]


class OptimalTree(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The tree of least squared error for its size, found by STreeD's branch and bound.

    It may split only at the thresholds that help a boosted ensemble most. Its depth and the price
    of a split are chosen by cross-validation, going deeper while that helps and time remains.

    Parameters
    ----------
    max_depth : the greatest depth to try.
    max_thresholds : how many thresholds to take from the ensemble.
    cv : the folds that choose the size: how many shuffled ones, a splitter, or a list of them.
    time_limit : seconds for the whole fit, or None.
    random_state : seeds the folds and the ensemble.

    Attributes
    ----------
    tree_ : the root `Node`.
    timed_out_ : whether `time_limit` ended the search for a size.

    Examples
    --------
    >>> X = np.arange(40.0).reshape(-1, 1)
    >>> print(OptimalTree(random_state=0).fit(X, X[:, 0] > 9).rules(["age"]))
    if age > 9.5:
        1
    else:
        0
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "max_depth": [Interval(Integral, 1, 20, closed="both")],
        "max_thresholds": [Interval(Integral, 1, None, closed="left")],
        "cv": ["cv_object"],
        "time_limit": [Interval(Real, 0, None, closed="neither"), None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        max_depth: int = 5,
        max_thresholds: int = 30,
        cv: Any = 5,
        time_limit: float | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.max_thresholds = max_thresholds
        self.cv = cv
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to complete numbers `X` (rows, features) and `y` (rows,)."""
        for _ in self.staged_fit(X, y):
            pass
        return self

    def staged_fit(self, X: ArrayLike, y: ArrayLike) -> Iterator[Self]:
        """Fit, and yield the estimator each time that a greater depth has improved it."""
        self._validate_params()
        table, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        target = target.astype(np.float64)
        deadline = time.monotonic() + (self.time_limit or math.inf)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.tree_, self.timed_out_ = Node(float(target.mean())), False
        if len(target) < 4:
            return
        whole = _Problem(table, target, self.max_thresholds, seed)
        splitter = (
            KFold(min(int(self.cv), len(target)), shuffle=True, random_state=seed)
            if isinstance(self.cv, Integral)
            else check_cv(self.cv)
        )
        folds = [
            (_Problem(table[fit], target[fit], self.max_thresholds, seed), held)
            for fit, held in splitter.split(table)
        ]

        def error(depth: int, price: float) -> float:
            trees = ((fold.solve(depth, price, deadline), held) for fold, held in folds)
            return sum(
                float(np.square(tree.predict(table[held]) - target[held]).sum())
                for tree, held in trees
            )

        least, chosen_depth = error(0, 0), 0
        try:
            for depth in range(1, self.max_depth + 1):
                errors = {price: error(depth, price) for price in _PRICES}
                price = min(errors, key=errors.__getitem__)
                if errors[price] < least * (1 - 1e-9):
                    self.tree_ = whole.solve(depth, price, deadline)
                    least, chosen_depth = errors[price], depth
                    yield self
                elif depth > chosen_depth + 1:  # an interaction takes two more levels to show
                    return
        except TimeoutError:
            if depth == 1:
                raise
            self.timed_out_ = True

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.tree_.predict(validate_data(self, X, dtype=np.float64, reset=False))

    def rules(self, names: Sequence[str] | None = None) -> str:
        """The fitted tree as nested conditions."""
        check_is_fitted(self)
        numbered = [f"x{feature}" for feature in range(self.n_features_in_)]
        known = getattr(self, "feature_names_in_", numbered)
        return "\n".join(self.tree_.lines(known if names is None else names))


class _Problem:
    """Some rows, as their answers to the questions guessed from them."""

    def __init__(self, X: Floats, y: Floats, most: int, seed: int) -> None:
        self.y = y
        self.scaled = (y - y.mean()) / (y.std() or 1.0)
        self.questions = guess_questions(X, self.scaled, most, seed)
        self.answers = np.array([X[:, f] > t for f, t in self.questions], dtype=np.intc).T

    def solve(self, depth: int, price: float, deadline: float) -> Node:
        """The tree of least error plus `price` a split, or `TimeoutError` if it is not proven."""
        if depth == 0 or not self.questions:
            return Node(float(self.y.mean()))
        if (seconds := min(deadline - time.monotonic(), 1e6)) > 0:
            solver = _solver(max_depth=depth, cost_complexity=price, time_limit=seconds)
            if solver.fit(self.answers, self.scaled).fit_result.is_optimal():
                return self._read(solver.get_tree(), np.arange(len(self.y)))
        raise TimeoutError(f"No tree of depth {depth} was found within the time limit.")

    def _read(self, found: Any, rows: NDArray[np.int64]) -> Node:
        mean = float(self.y[rows].mean())
        if found.is_leaf_node():
            return Node(mean)
        yes = self.answers[rows, found.feature] == 1
        low, high = (
            self._read(found.left_child, rows[~yes]),
            self._read(found.right_child, rows[yes]),
        )
        return Node(mean, (self.questions[found.feature], low, high))


def guess_questions(X: Floats, y: Floats, most: int, seed: int) -> list[Question]:
    """The splits that save most squared error over all trees of a boosted ensemble."""
    rows = np.random.default_rng(seed).permutation(len(y))[:_MOST_ROWS_FOR_GUESSING]
    # The ensemble works in single precision, which would blur a column far from zero.
    centres = np.median(X[rows], axis=0)
    ensemble = GradientBoostingRegressor(
        n_estimators=30, learning_rate=0.3, max_depth=3, random_state=seed
    ).fit(X[rows] - centres, y[rows])
    savings: dict[Question, float] = defaultdict(float)
    for tree in (member.tree_ for member in ensemble.estimators_[:, 0]):
        loss = tree.impurity * tree.weighted_n_node_samples
        for node in np.flatnonzero(tree.children_left >= 0):
            feature = int(tree.feature[node])
            question = feature, float(tree.threshold[node] + centres[feature])
            left, right = tree.children_left[node], tree.children_right[node]
            savings[question] += loss[node] - loss[left] - loss[right]
    return sorted(savings, key=lambda question: -savings[question])[:most]


def _solver(**settings: Any) -> Any:
    try:
        from pystreed import STreeDRegressor
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "OptimalTree needs pystreed, which has no wheels past Python 3.12. Build it with "
            "`pip install --no-deps pystreed scikit-survival`, or race the strategy optimal-tree, "
            "which brings its own."
        ) from error
    return STreeDRegressor(**settings)

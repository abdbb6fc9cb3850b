"""The built-in strategies. Each is one entry here, in the order in which a default field races."""

from math import log2, sqrt
from typing import TYPE_CHECKING, Any

from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.definition import Definition, Kernel
from racecourse.strategies.kernels.profiles import distinct
from racecourse.strategies.libraries import CATBOOST, LIGHTGBM, XGBOOST

if TYPE_CHECKING:
    from racecourse.data.dataset import Dataset

#: GRNN weighs every training row for every prediction, so its time grows with the square.
GRNN_MAX_ROWS = 20_000
_LEARNER = "machine learning"


def forest_cost(rows: int, columns: int) -> float:
    return 0.07 + 2e-7 * log2(rows + 2) ** 2 * min(rows, 50_000) * columns + 1e-5 * rows


def _too_large_for_grnn(dataset: Dataset, params: dict[str, Any]) -> str | None:
    what, size = "rows", len(dataset.y)
    if size > GRNN_MAX_ROWS and dataset.features == "binary":
        what, size = "distinct cue profiles", len(distinct(dataset.X.to_numpy())[0])
    if size <= GRNN_MAX_ROWS:
        return None
    return (
        f"grnn takes at most {GRNN_MAX_ROWS:,} {what}, as its time grows with their "
        f"square, and this dataset has {size:,}."
    )


def _lacks_last_value(dataset: Dataset, params: dict[str, Any]) -> str | None:
    lack = "last-value needs the target of the period before as a raw feature."
    return lack if dataset.last_value is None else None


def _lacks_season(dataset: Dataset, params: dict[str, Any]) -> str | None:
    if not dataset.target_lags:
        return "seasonal-naive needs a table of your own with lags of its target as raw features."
    if (season := params.get("season", dataset.season)) is None:
        return (
            "seasonal-naive needs a season, and the spacing of time gives none. Name it among the "
            "lags, as --lags 1,2,12 does, or set the strategy's parameter 'season'."
        )
    if not isinstance(season, int) or season < 1:
        return f"The season of seasonal-naive is a whole number of periods, not {season!r}."
    if season not in dataset.target_lags:
        return f"seasonal-naive needs lag {season}, which is one season. Add it to --lags."
    return None


def _linear_cost(rows: int, columns: int) -> float:
    return 0.02 + 3e-7 * min(rows, 200_000) * (10 + columns)


def _boosting_cost(rows: int, columns: int) -> float:
    """Five fits on a short table, and fewer on a long one."""
    return 0.1 + (4.5e-5 * min(rows, 10_000) + 7e-6 * rows) * sqrt(columns)


def _learner(name: str, summary: str, group: str = _LEARNER, **rest: Any) -> Definition:
    return Definition(name, group, summary, inputs="raw", is_learner=True, **rest)


_DEFINITIONS = [
    Definition(
        "mean",
        "baseline",
        "Always guesses the training rows' mean",
        regressor="racecourse.strategies:Mean",
        libraries=(),
        kernel=Kernel("mean", takes_raw=True),
        guesses="the mean",
    ),
    Definition(
        "median",
        "baseline",
        "Always guesses the training rows' median",
        regressor="racecourse.strategies:Median",
        libraries=(),
        kernel=Kernel("median", takes_raw=True),
        guesses="the median",
    ),
    Definition(
        "prior",
        "baseline",
        "Always guesses each class's share of the training rows",
        classifier="racecourse.strategies:Prior",
        libraries=(),
        guesses="each class's share",
    ),
    Definition(
        "last-value",
        "baseline",
        "Repeats the target of the period before",
        regressor="racecourse.strategies:LastValue",
        libraries=(),
        inputs="raw",
        parameters_for=lambda dataset: {"column": dataset.last_value},
        objection=_lacks_last_value,
        always=True,
    ),
    Definition(
        "seasonal-naive",
        "baseline",
        "Repeats the target of one season before",
        regressor="racecourse.strategies:SeasonalNaive",
        libraries=(),
        inputs="raw",
        parameters_for=lambda dataset: {"season": dataset.season, "lags": dataset.target_lags},
        objection=_lacks_season,
        always=True,
    ),
    Definition(
        "qest",
        "heuristic",
        "Yes-or-no questions that pick off the lowest rows first",
        regressor="racecourse.strategies:QEst",
        libraries=(),
        inputs="unimputed",
        kernel=Kernel("qest", takes_raw=True),
        rules={"zigzag": False, "rounded": False},
    ),
    Definition(
        "quickest",
        "heuristic",
        "qest, with estimates rounded to 1, 1.5, 2, 3, 5 or 7 times a power of ten",
        regressor="racecourse.strategies:QuickEst",
        libraries=(),
        inputs="unimputed",
        kernel=Kernel("quickest", takes_raw=True),
        rules={"zigzag": False, "rounded": True},
    ),
    Definition(
        "zig-qest",
        "heuristic",
        "Yes-or-no questions that pick off low and high rows in turn",
        regressor="racecourse.strategies:ZigQEst",
        libraries=(),
        inputs="unimputed",
        kernel=Kernel("zig-qest", takes_raw=True),
        by_default=True,
        rules={"zigzag": True, "rounded": False},
    ),
    _learner(
        "one-rule",
        "Each class's share among the rows that are alike in the one best feature",
        group="heuristic",
        classifier="racecourse.strategies:OneRule",
        cost=lambda rows, columns: 8e-3 + 2e-4 * columns + 2e-7 * min(rows, 100_000) * columns,
        by_default=True,
    ),
    Definition(
        "ols",
        _LEARNER,
        "Linear regression by least squares",
        regressor="racecourse.strategies:OLS",
        libraries=(),
        cost=lambda rows, columns: 1e-3 + 2e-9 * rows * columns * (columns + 10),
        kernel=Kernel("ols", cost=lambda rows, columns: 1e-10 * columns**2),
    ),
    Definition(
        "lad",
        _LEARNER,
        "Linear regression by least absolute error",
        regressor="racecourse.strategies:LAD",
        libraries=(),
        cost=lambda rows, columns: 4e-3 + 1e-8 * rows * columns * (columns + 10),
    ),
    Definition(
        "grnn",
        _LEARNER,
        "General regression neural network: a mean weighted by closeness",
        regressor="racecourse.strategies:GRNN",
        libraries=(),
        parameters_for=lambda dataset: {"standardise": dataset.features == "raw"},
        objection=_too_large_for_grnn,
        cost=lambda rows, columns: 1e-3 + 4e-9 * rows**2 * (1 + columns / 100),
        kernel=Kernel("grnn", cost=lambda rows, columns: 1e-10 * rows),
    ),
    Definition(
        "estimation-tree",
        _LEARNER,
        "The mean of the training rows with the same yes-or-no features",
        regressor="racecourse.strategies:EstimationTree",
        libraries=(),
        inputs="unimputed",
        kernel=Kernel("estimation-tree"),
    ),
    Definition(
        "cart",
        _LEARNER,
        "One unpruned decision tree",
        regressor="racecourse.strategies:CART",
        classifier="racecourse.strategies:CARTClassifier",
        cost=lambda rows, columns: 1e-3 + 4e-8 * rows * columns * log2(rows + 2),
        kernel=Kernel("cart", cost=lambda rows, columns: 4e-9 * columns),
    ),
    Definition(
        "random-forest",
        _LEARNER,
        "The average of 100 trees, each grown on a sample of the rows",
        regressor="racecourse.strategies:RandomForest",
        classifier="racecourse.strategies:RandomForestClassifier",
        cost=forest_cost,
    ),
    Definition(
        "gradient-boosting",
        _LEARNER,
        "Small trees, each mending the errors of those before",
        regressor="sklearn.ensemble:HistGradientBoostingRegressor",
        classifier="racecourse.strategies:GradientBoostingClassifier",
        cost=lambda rows, columns: 0.04 + 0.006 * columns + 8e-7 * rows * columns,
    ),
    _learner(
        "ridge",
        "Linear regression, with the penalty that suits the table",
        regressor="racecourse.strategies:Ridge",
        cost=_linear_cost,
        by_default=True,
    ),
    _learner(
        "logistic",
        "Logistic regression, with the penalty that suits the table",
        classifier="racecourse.strategies:Logistic",
        version=2,
        cost=_linear_cost,
        by_default=True,
    ),
    _learner(
        "additive",
        "The sum of a smooth curve for each feature",
        regressor="racecourse.strategies:Additive",
        classifier="racecourse.strategies:AdditiveClassifier",
        cost=lambda rows, columns: 0.03 + 1e-6 * min(rows, 100_000) * (10 + columns) + 4e-6 * rows,
        by_default=True,
    ),
    _learner(
        "kernel",
        "A smooth surface over all features, on which like rows get like answers",
        regressor="racecourse.strategies:KernelRegressor",
        classifier="racecourse.strategies:KernelClassifier",
        cost=lambda rows, columns: 0.05 + 1.5e-4 * min(rows, 30_000) + 1.5e-5 * rows,
        by_default=True,
    ),
    _learner(
        "extra-trees",
        "The average of 80 trees that split at random points",
        regressor="racecourse.strategies:ExtraTrees",
        classifier="racecourse.strategies:ExtraTreesClassifier",
        cost=lambda rows, columns: 0.04 + 3e-5 * (min(rows, 40_000) * sqrt(columns) + rows),
        by_default=True,
    ),
    _learner(
        "lightgbm",
        "LightGBM's boosted trees, stopped when more no longer help",
        regressor="racecourse.strategies:LightGBM",
        classifier="racecourse.strategies:LightGBMClassifier",
        needs=LIGHTGBM,
        cost=_boosting_cost,
        by_default=True,
    ),
    _learner(
        "xgboost",
        "XGBoost's boosted trees, stopped when more no longer help",
        regressor="racecourse.strategies:XGBoost",
        classifier="racecourse.strategies:XGBoostClassifier",
        needs=XGBOOST,
        cost=lambda rows, columns: 3 * _boosting_cost(rows, columns),
    ),
    _learner(
        "catboost",
        "CatBoost's boosted symmetric trees, stopped when more no longer help",
        regressor="racecourse.strategies:CatBoost",
        classifier="racecourse.strategies:CatBoostClassifier",
        needs=CATBOOST,
        cost=lambda rows, columns: 6 * _boosting_cost(rows, columns),
    ),
    _learner(
        "blend",
        "Smooth and tree learners, weighted by how they predict held-out training rows",
        regressor="racecourse.strategies:Blend",
        classifier="racecourse.strategies:BlendClassifier",
        members=("ridge", "additive", "kernel", "extra-trees", "lightgbm"),
        cost=lambda rows, columns: 5e-3 + 3e-7 * rows,
        by_default=True,
    ),
    *(
        Definition(tool.name, tool.group, tool.summary, tool=tool, version=tool.version)
        for tool in TOOLS.values()
    ),
]
BUILTINS = {definition.name: definition for definition in _DEFINITIONS}

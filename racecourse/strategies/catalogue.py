"""The built-in strategies: what each is, and which code its scores depend on."""

from dataclasses import dataclass

from racecourse.strategies.automl.catalogue import TOOLS, Tool
from racecourse.strategies.spec import Inputs

_HERE = "racecourse.strategies"


@dataclass(frozen=True)
class Builtin:
    name: str
    group: str
    summary: str
    #: Its class, as "module:Class". A tool has an adapter instead.
    estimator: str = ""
    #: The modules of this package that it runs.
    modules: tuple[str, ...] = ()
    inputs: Inputs = "encoded"
    tool: Tool | None = None


def _ours(
    name: str, group: str, summary: str, path: str, *modules: str, inputs: Inputs = "encoded"
) -> Builtin:
    names = ("base", "kernels.__init__", path.partition(":")[0], *modules)
    full = tuple(f"{_HERE}.{module}" for module in names)
    return Builtin(name, group, summary, f"{_HERE}.{path}", full, inputs)


_EXITS = ("rules", "kernels.exits", "kernels.profiles")
_EXEMPLARS = ("kernels.exits", "kernels.neighbours", "kernels.profiles")
_LINEAR = ("kernels.gram", "kernels.linear", "kernels.profiles")
_TREES = ("kernels.tree", "kernels.profiles")
_LEARNER = "machine learning"

_BUILTINS = [
    _ours("mean", "baseline", "The training mean", "baselines:Mean"),
    _ours("median", "baseline", "The training median", "baselines:Median"),
    _ours(
        "last-value",
        "baseline",
        "The criterion of the period before, in a series or a panel with lags",
        "baselines:LastValue",
        inputs="raw",
    ),
    _ours(
        "qest",
        "heuristic",
        "Look up cues in order; the first negative one gives the estimate",
        "heuristics:QEst",
        *_EXITS,
        inputs="unimputed",
    ),
    _ours(
        "quickest",
        "heuristic",
        "qest, with estimates rounded to 1, 1.5, 2, 3, 5 or 7 times a power of ten",
        "heuristics:QuickEst",
        *_EXITS,
        inputs="unimputed",
    ),
    _ours(
        "zig-qest",
        "heuristic",
        "Look up cues that pick out the lowest and the highest cases in turn",
        "heuristics:ZigQEst",
        *_EXITS,
        inputs="unimputed",
    ),
    _ours("ols", _LEARNER, "Linear regression by least squares", "linear:OLS", *_LINEAR),
    _ours("lad", _LEARNER, "Linear regression by least absolute error", "linear:LAD", *_LINEAR),
    _ours(
        "grnn",
        _LEARNER,
        "General regression neural network: a mean weighted by closeness",
        "exemplars:GRNN",
        *_EXEMPLARS,
    ),
    _ours(
        "estimation-tree",
        _LEARNER,
        "The mean of the training cases with the same cue profile",
        "exemplars:EstimationTree",
        *_EXEMPLARS,
        inputs="unimputed",
    ),
    _ours("cart", _LEARNER, "An unpruned regression tree", "trees:CART", *_TREES),
    _ours(
        "random-forest",
        _LEARNER,
        "100 trees, each of at most 50,000 drawn rows",
        "trees:RandomForest",
        *_TREES,
    ),
    Builtin(
        "gradient-boosting",
        _LEARNER,
        "scikit-learn's histogram gradient boosting",
        "sklearn.ensemble:HistGradientBoostingRegressor",
    ),
    *(Builtin(tool.name, tool.group, tool.summary, tool=tool) for tool in TOOLS.values()),
]
BUILTINS = {builtin.name: builtin for builtin in _BUILTINS}

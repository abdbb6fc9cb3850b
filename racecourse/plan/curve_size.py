"""How much work a learning curve gets: enough for a forecast, and little beside the race."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil, sqrt

from racecourse.data.splits import Split
from racecourse.plan.forecast import TASK_SECONDS
from racecourse.plan.units import Unit
from racecourse.store.manifest import DatasetRecord
from racecourse.study.spec import Study

#: A larger share forecasts better. This is the largest whose fits stay a small part of a race.
_LARGEST_SHARE = 1 / 4
#: Up to this many rows, a learner's fit costs little more than its fixed part. A share is halved
#: to leave no more, but only as far as `_SMALL_SHARE`.
_CHEAP_ROWS, _SMALL_SHARE = 1_250, 1 / 32
#: It is halved further to leave these, since most learners fit only a sample of a long table, and
#: the race then costs less for each row than the curve would.
_MOST_ROWS = 16_000
#: Fits to fewer rows than this say more of how a learner breaks down than of how it improves.
FEWEST_ROWS = 20
#: One round of the default folds, which tests every row once.
_TRIALS = 5


def curve_share(study: Study, dataset: DatasetRecord) -> float | None:
    """The share of the training rows for the curves of a study's only dataset, if it gets any."""
    share = _LARGEST_SHARE
    while share * dataset.rows > (_CHEAP_ROWS if share > _SMALL_SHARE else _MOST_ROWS):
        share /= 2
    is_wanted = study.curve and study.races and not dataset.is_built_in
    return share if is_wanted and share * dataset.rows >= FEWEST_ROWS else None


def curve_trials(split: Split, trials: int) -> int:
    """How many of a split's first trials are fitted again. Early rolling ones are not typical."""
    return trials if split.kind == "rolling" else min(trials, _TRIALS)


def fit_seconds(whole: float, share: float) -> float:
    """Roughly what a fit to a share of the rows takes, since part of its cost is fixed."""
    return whole * sqrt(share)


def curve_seconds(missing: Iterable[Unit], share: float | None, workers: int) -> float:
    """Roughly what a curve adds to a run, if the costliest strategy that is left to fit leads."""
    fits = [unit for unit in missing if unit.fits and not unit.limits and unit.split != "full"]
    if share is None or not fits:
        return 0.0
    # A blend costs what its whole family does.
    families: dict[str | None, dict[str | None, float]] = defaultdict(dict)
    for unit in fits:
        families[unit.family or unit.strategy][unit.strategy] = unit.cost
    each = fit_seconds(max(sum(costs.values()) for costs in families.values()), share)
    trials = min(max(unit.trials.stop for unit in fits), _TRIALS)
    return ceil(trials / workers) * each + TASK_SECONDS

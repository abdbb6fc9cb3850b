"""From the scores of single fits to a dataset's errors, with failed fits penalised."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from racecourse.metrics.metric import Metric
from racecourse.stats.arrays import Counts, Flags, Floats


@dataclass(frozen=True, eq=False)
class Fits:
    """One cohort of one dataset and split, as trials × strategies, by the metric's name.

    An error is how far a value lies from that of perfect predictions, such as 1 − AUC. NaN marks a
    skipped strategy, and a trial on whose rows the metric is undefined.
    """

    trials: Counts
    #: A failed fit holds the worse of the null model's error and its trial's worst finisher's.
    errors: dict[str, Floats]
    failed: Flags
    seconds: Floats
    #: For each trial: the null model's error, the perfect value, and the number of rows scored.
    null: dict[str, Floats]
    best: dict[str, Floats]
    sizes: Floats
    #: What R² divides by: the variance of the scored rows for a lone trial, else of all rows.
    variance: float


@dataclass(frozen=True, eq=False)
class Means:
    """`Fits` averaged over trials: a value for each strategy."""

    trials: int
    errors: dict[str, Floats]
    #: With trials weighted by their rows, as a bound weights them.
    pooled: dict[str, Floats]
    failed: Floats
    seconds: Floats
    null: dict[str, float]
    best: dict[str, float]
    #: The trials that are left out, since the metric is undefined on their rows.
    undefined: dict[str, int]
    variance: float

    def values(self, metric: Metric) -> Floats:
        """The metric itself, for each strategy."""
        return self.best[metric.name] + metric.sign * self.errors[metric.name]

    def null_value(self, metric: Metric) -> float:
        return self.best[metric.name] + metric.sign * self.null[metric.name]


def fits_by_cohort(
    scores: pd.DataFrame, variance: float, metrics: Sequence[Metric]
) -> dict[str, Fits]:
    """Arrange one dataset and split's score rows. Strategies come in their categories' order."""
    strategy, cohort = pd.Categorical(scores["strategy"]), pd.Categorical(scores["cohort"])
    trial_at, trials = pd.factorize(scores["trial"].to_numpy(), sort=True)
    shape = len(cohort.categories), len(strategy.categories), len(trials)
    cell = np.ravel_multi_index((cohort.codes, strategy.codes, trial_at), shape)

    def spread(values: pd.Series) -> Floats:
        table = np.full(shape, np.nan)
        table.ravel()[cell] = values.to_numpy()
        return table.transpose(0, 2, 1)

    failed = spread(scores["status"] != "ok")
    columns = [f"{prefix}{m.column}" for m in metrics for prefix in ("", "null_", "best_")]
    tables = {name: spread(scores[name]) for name in (*columns, "n", "seconds") if name in scores}
    r2 = spread(scores["r2"]) if len(trials) == 1 and "r2" in scores else None
    cohorts = {}
    for at, name in enumerate(cohort.categories):
        if np.isnan(failed[at]).all():
            continue
        lost, errors, null, best = failed[at] == 1, {}, {}, {}
        for metric in metrics:
            key, column = metric.name, metric.column
            guess = np.fmax.reduce(tables[f"null_{column}"][at], axis=1)
            best[key] = np.full(len(trials), metric.best)
            if metric.own_code is not None and f"best_{column}" in tables:
                best[key] = np.fmax.reduce(tables[f"best_{column}"][at], axis=1)
            null[key] = metric.sign * (guess - best[key])
            found = metric.sign * (tables[column][at] - best[key][:, None])
            found[np.isnan(guess)] = np.nan
            errors[key] = penalise(found, lost, null[key])
        cohorts[str(name)] = Fits(
            trials=np.asarray(trials, dtype=np.int64),
            errors=errors,
            failed=lost,
            seconds=tables["seconds"][at],
            null=null,
            best=best,
            sizes=np.fmax.reduce(tables["n"][at], axis=1),
            variance=variance if r2 is None else _variance_behind(tables["mse"][at], r2[at]),
        )
    return cohorts


def penalise(errors: Floats, failed: Flags, null: Floats) -> Floats:
    """Give each failed fit the worse of the null model and its trial's worst finisher."""
    if not failed.any():
        return errors
    worst = np.fmax.reduce(np.where(failed, np.nan, errors), axis=1)
    return np.where(failed, np.fmax(worst, null)[:, None], errors)


def _variance_behind(mse: Floats, r2: Floats) -> float:
    """Recover the scored rows' variance from R² = 1 − MSE / variance, at the fit of least R²."""
    usable = np.isfinite(r2) & (r2 < 1)
    if not usable.any():
        # Any divisor gives perfect fits their R² of 1.
        return 1.0 if (r2 == 1).any() else np.nan
    at = r2[usable].argmin()
    return float(mse[usable][at] / (1 - r2[usable][at]))


def average(fits: Fits) -> Means:
    """Average over trials. Scores divide these means; they never average ratios."""

    def mean(name: str, values: Floats, weights: Floats | None = None) -> Floats:
        defined = ~np.isnan(fits.null[name])
        if not defined.any():
            return np.asarray(values[0] * np.nan)
        kept = slice(None) if defined.all() else defined
        if weights is None:
            return np.asarray(values[kept].mean(axis=0))
        return np.asarray(weights[kept] @ values[kept] / weights[kept].sum())

    return Means(
        trials=len(fits.trials),
        errors={name: mean(name, errors) for name, errors in fits.errors.items()},
        pooled={name: mean(name, errors, fits.sizes) for name, errors in fits.errors.items()},
        failed=fits.failed.mean(axis=0),
        seconds=fits.seconds.mean(axis=0),
        null={name: float(mean(name, null)) for name, null in fits.null.items()},
        best={name: float(mean(name, best)) for name, best in fits.best.items()},
        undefined={name: int(np.isnan(null).sum()) for name, null in fits.null.items()},
        variance=fits.variance,
    )

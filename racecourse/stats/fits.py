"""From the scores of single fits to a dataset's errors, with failed fits penalised."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from racecourse.stats.arrays import Counts, Flags, Floats

Loss = Literal["mae", "mse"]
LOSSES: tuple[Loss, ...] = ("mae", "mse")


@dataclass(frozen=True, eq=False)
class Fits:
    """One cohort of one dataset and split, as trials × strategies. NaN marks a skipped strategy."""

    trials: Counts
    #: A failed fit holds the worse of the null model's error and its trial's worst finisher's.
    errors: dict[Loss, Floats]
    failed: Flags
    seconds: Floats
    #: For each trial, the null model's error and the number of rows scored.
    null: dict[Loss, Floats]
    sizes: Floats
    #: What R² divides by: the variance of the scored rows for a lone trial, else of all rows.
    variance: float


@dataclass(frozen=True, eq=False)
class Means:
    """`Fits` averaged over trials: a value for each strategy."""

    trials: int
    errors: dict[Loss, Floats]
    #: With trials weighted by their rows, as a bound weights them.
    pooled: dict[Loss, Floats]
    failed: Floats
    seconds: Floats
    null: dict[Loss, float]
    variance: float


def fits_by_cohort(scores: pd.DataFrame, variance: float) -> dict[str, Fits]:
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
    columns = ["mae", "mse", "null_mae", "null_mse", "n", "seconds"]
    tables = {name: spread(scores[name]) for name in columns}
    r2 = spread(scores["r2"]) if len(trials) == 1 else None
    cohorts = {}
    for at, name in enumerate(cohort.categories):
        if np.isnan(failed[at]).all():
            continue
        lost = failed[at] == 1
        null = {loss: np.fmax.reduce(tables[f"null_{loss}"][at], axis=1) for loss in LOSSES}
        cohorts[str(name)] = Fits(
            trials=np.asarray(trials, dtype=np.int64),
            errors={loss: penalise(tables[loss][at], lost, null[loss]) for loss in LOSSES},
            failed=lost,
            seconds=tables["seconds"][at],
            null=null,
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
    return Means(
        trials=len(fits.trials),
        errors={loss: errors.mean(axis=0) for loss, errors in fits.errors.items()},
        pooled={loss: fits.sizes @ e / fits.sizes.sum() for loss, e in fits.errors.items()},
        failed=fits.failed.mean(axis=0),
        seconds=fits.seconds.mean(axis=0),
        null={loss: float(null.mean()) for loss, null in fits.null.items()},
        variance=fits.variance,
    )


def row_losses(
    fits: Fits, predictions: pd.DataFrame, strategies: list[str], loss: Loss
) -> tuple[Counts, Floats, Flags] | None:
    """Each test row's id, its loss under each strategy, and whether that fit failed.

    Losses are weighted so that their mean is the mean of the trials' errors. Every row of a
    failed fit has that fit's penalty. Gives None unless all finished fits have predictions.
    """
    by_fit = dict(iter(predictions.groupby(["trial", "strategy"], observed=True)))
    ids, losses = [], []
    for at, trial in enumerate(fits.trials.tolist()):
        finished = np.flatnonzero(~fits.failed[at] & ~np.isnan(fits.errors[loss][at]))
        if not len(finished) or any((trial, strategies[j]) not in by_fit for j in finished):
            return None
        table = np.tile(fits.errors[loss][at], (int(fits.sizes[at]), 1))
        for j in finished:
            rows = by_fit[trial, strategies[j]]
            misses = np.abs(rows["actual"].to_numpy() - rows["predicted"].to_numpy())
            table[:, j] = misses if loss == "mae" else misses**2
        ids.append(rows["row_id"].to_numpy())
        losses.append(table * (fits.sizes.mean() / fits.sizes[at]))
    failed = np.repeat(fits.failed, fits.sizes.astype(np.int64), axis=0)
    return np.concatenate(ids), np.concatenate(losses), failed

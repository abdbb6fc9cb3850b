"""Making the model of a race's strategy, with its card."""

import shlex
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from racecourse.analysis.tally import tally_scores
from racecourse.data.dataset import Dataset
from racecourse.data.preparer import Preparer
from racecourse.errors import InputError
from racecourse.metrics.metric import Predictions
from racecourse.models.card import LIBRARIES, Card, versions_here
from racecourse.models.entrant import Entrant
from racecourse.models.horizons import Widening
from racecourse.models.model import ClassificationModel, Model, Recipe, RegressionModel
from racecourse.support.wording import Notation

#: With this many held-out rows, a 90% interval's coverage is off by about 0.2 points.
_MOST_HELD_OUT = 20_000


def keep(entrant: Entrant, trial: int | None = None) -> Model:
    """Fit the strategy to all rows; or else to those of one trial, just as it was there."""
    dataset, manifest = entrant.dataset, entrant.results.manifest
    if (preparer := dataset.preparer) is None:
        raise InputError(
            f"Run {manifest.id} does not record how it read {dataset.name}, so new rows cannot be "
            f"read alike. Run it again: {manifest.command}"
        )
    rows = entrant.trial(trial)
    recipe = Recipe(
        entrant.strategy,
        entrant.metric,
        entrant.record.limits,
        manifest.settings.seed,
        preparer,
        replace(dataset.take(rows.train[:0]), X=dataset.X.iloc[:0, :0]),
        _card(entrant, preparer, trial),
    )
    model = (ClassificationModel if dataset.task.classes else RegressionModel)(recipe, rows.number)
    which = "all" if trial is None else f"the training rows of trial {trial}"
    model.fit_trial(rows, f"{which} of {dataset.name}, in run {manifest.id}")
    # Other trials' fits have seen a trial's test rows, so a model of that trial goes without.
    if trial is None and (held_out := _held_out(entrant)):
        model.calibrate(*held_out)
        if preparer.lags and model.intervals_:
            error = float(np.abs(held_out[0].y - held_out[1].values).mean())
            model.widening_ = Widening.learn(entrant.strategy, rows, preparer, error)
    return model


def _held_out(entrant: Entrant) -> tuple[Dataset, Predictions] | None:
    """Rows that the race held out, each with its first prediction."""
    if not (fits := list(entrant.held_out().values())):
        return None
    every = entrant.dataset.rows_with(np.concatenate([fit.row_ids for fit in fits]))
    rows, firsts = np.unique(every, return_index=True)
    kept = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MOST_HELD_OUT])
    pooled = Predictions.joined([fit.predictions for fit in fits])
    return entrant.dataset.take(rows[kept]), pooled.take(firsts[kept])


def _card(entrant: Entrant, preparer: Preparer, trial: int | None) -> Card:
    manifest, dataset, strategy = entrant.results.manifest, entrant.dataset_record, entrant.record
    error, guess_error, expected = _expected(entrant)
    return Card(
        run=manifest.id,
        dataset=dataset.name,
        source=dataset.source,
        digest=dataset.digest,
        target=dataset.target,
        classes=tuple(dataset.classes),
        columns=tuple(preparer.notation.columns),
        strategy=strategy.name,
        summary=strategy.summary,
        parameters=strategy.parameters,
        metric=manifest.metric.name,
        split=entrant.cell.split,
        error=error,
        guess_error=guess_error,
        expected=expected,
        rows=0,
        fitted_to="not yet fitted",
        fitted=datetime.now(UTC),
        versions=versions_here([*LIBRARIES, *entrant.strategy.fingerprint["libraries"]]),
        recipe=_recipe(entrant, trial),
    )


def _expected(entrant: Entrant) -> tuple[float | None, float | None, str]:
    """The leaderboard's error, the constant guess's, and both in words."""
    results, cell = entrant.results, entrant.cell
    if entrant.split.kind == "full":
        return None, None, "Unknown: the race held no row out"
    manifest, metric = results.manifest, results.manifest.metric
    rivals = tuple(c for c in manifest.cells if (c.dataset, c.split) == (cell.dataset, cell.split))
    tally = tally_scores(replace(results, manifest=manifest.model_copy(update={"cells": rivals})))
    means, place = (
        tally.means[cell.split, "test"][cell.dataset],
        tally.strategies.index(cell.strategy),
    )
    error, guess = float(means.values(metric)[place]), means.null_value(metric)
    if not np.isfinite(error):
        return None, None, f"Unknown: the {metric.title} was undefined on the race's test rows"
    text = Notation(abs(error) or abs(guess), metric.unit == "percent").text
    said = (
        f"It {metric.reading.replace('{}', text(error))} under {cell.split}, against {text(guess)} "
        f"for guessing {entrant.dataset.task.guess_name(metric)}."
    )
    if failed := means.failed[place]:
        said += f" That counts the {failed:.0%} of its fits that failed."
    asked = (q for q in manifest.questions if (q.dataset, q.split) == (cell.dataset, cell.split))
    return (
        error,
        guess,
        " ".join([said, *(f"The test was on {q.about}. {q.leak}" for q in asked)]).strip(),
    )


def _recipe(entrant: Entrant, trial: int | None) -> str:
    manifest, cell = entrant.results.manifest, entrant.cell
    options = [
        "--strategy",
        cell.strategy,
        *["--dataset", cell.dataset] * (len(manifest.datasets) > 1),
    ]
    options += [] if trial is None else ["--trial", str(trial)]
    command = shlex.join(["racecourse", "fit", manifest.id, *options, "--out", "model.joblib"])
    return (
        f"`{command}`, with the run's store. Without that, first race again: `{manifest.command}`"
    )

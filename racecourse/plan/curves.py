"""The further fits that give the leaders their learning curves: planning them, and scoring them."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.splits import TRAIN, Split
from racecourse.errors import InputError
from racecourse.metrics.metric import Metric, Predictions
from racecourse.metrics.own import for_task
from racecourse.plan.curve_size import FEWEST_ROWS, curve_trials, fit_seconds
from racecourse.plan.planner import Plan
from racecourse.plan.record import claimed
from racecourse.plan.survey import Survey, survey
from racecourse.plan.units import Unit
from racecourse.secrecy.text import hide, secrets_in_environment
from racecourse.store.manifest import Cell, Curve, CurvePoint, curve_key
from racecourse.store.predictions import first_held_out
from racecourse.store.results import Results
from racecourse.trials.trial import HeldOut

#: Whole units or periods can make a share larger than was asked. Past this it shows no slope.
_LARGEST_PART = 0.6


def plan_curves(plan: Plan, leaders: Mapping[str, str]) -> Plan:
    """A plan of those fits alone, given the strategy that leads on each split."""
    units = [unit for split, leader in leaders.items() if (unit := _unit(plan, split, leader))]
    cells = tuple(unit.cell for unit in units)
    manifest = plan.manifest.model_copy(update={"cells": cells, "bounds": ()})
    stored = Survey(missing=units) if plan.fresh else survey(plan.store, units)
    return claimed(replace(plan, manifest=manifest, stored=stored))


def _unit(plan: Plan, label: str, leader: str) -> Unit | None:
    share, strategy = plan.manifest.curve_share, plan.strategies[leader]
    # Those that always race repeat an earlier value, and learn nothing from more rows.
    if share is None or strategy.budgeted or (strategy.definition and strategy.definition.always):
        return None
    every = [*plan.stored.missing, *(receipt.unit for receipt in plan.stored.found)]
    raced = [unit for unit in every if (unit.strategy, unit.split) == (leader, label)]
    split, dataset = Split.parse(label), plan.datasets[0].dataset()
    trials = range(curve_trials(split, sum(unit.fits for unit in raced)))
    if not _is_enough(dataset, split, share, plan.manifest.settings.seed, trials):
        return None
    cost = sum(each.cost(dataset) for each in (strategy, *strategy.members_for(dataset.task.name)))
    return replace(
        raced[0],
        split=str(replace(split, share=share)),
        key=curve_key(raced[0].key, share),
        trials=trials,
        cost=fit_seconds(cost, share),
        family=None,
    )


def _is_enough(dataset: Dataset, split: Split, share: float, seed: int, trials: range) -> bool:
    """Whether the share has rows to learn from, is smaller than the whole, and loses no class."""
    whole, part = (
        replace(split, share=s).roles(dataset, seed, trials) == TRAIN for s in (1, share)
    )
    if part.sum(axis=0).mean() < FEWEST_ROWS or part.sum() > _LARGEST_PART * whole.sum():
        return False
    strata = dataset.task.strata(dataset.y)
    return strata is None or all(
        len(np.unique(strata[few])) == len(np.unique(strata[many]))
        for few, many in zip(part.T, whole.T, strict=True)
    )


def measure(cell: Cell, parts: Results, raced: Results, dataset: Dataset, metric: Metric) -> Curve:
    """Score a `cell` of the `parts`, and the race's own fits, on the same test rows."""
    split, seed = Split.from_label(cell.split), raced.manifest.settings.seed
    whole, metric = replace(split, share=1.0), for_task(metric, dataset.task)
    curve = Curve(split=str(whole), cell=cell, is_timed=dataset.is_timed)
    try:
        fits = _fits(parts, cell, cell.split, dataset), _fits(raced, cell, curve.split, dataset)
        pairs = list(zip(*fits, strict=True))
        errors = np.array(
            [[_error(f, few, dataset, metric) for f in (few, many)] for few, many in pairs]
        )
    except InputError as error:
        return curve.model_copy(update={"failure": hide(str(error), secrets_in_environment())})
    # As on the leaderboard, a trial is left out if the metric is undefined on its rows.
    kept = ~np.isnan(errors).all(axis=1)
    if not kept.any() or not np.isfinite(errors[kept]).all():
        return curve.model_copy(
            update={"failure": f"The {metric.title} is undefined for its fits."}
        )
    points = tuple(
        CurvePoint(
            rows=(each.roles(dataset, seed, range(cell.trials)) == TRAIN).sum(axis=0)[kept].mean(),
            errors=tuple(own),
        )
        for each, own in zip((split, whole), errors[kept].T.tolist(), strict=True)
    )
    tested = sum(len(few.row_ids) for few, _ in compress(pairs, kept))
    return curve.model_copy(update={"points": points, "test_rows": tested})


def _fits(results: Results, cell: Cell, split: str, dataset: Dataset) -> list[HeldOut]:
    """The predictions of the cell's strategy and trials on this split. A failed fit raises."""
    results = results.only(strategies=[cell.strategy])
    fits = first_held_out(results, dataset, split, cell.trials)[cell.strategy]
    if len(fits) < cell.trials:
        scores = next(block.scores for block in results.blocks() if block.split == split)
        messages = scores["message"][scores["status"] != "ok"].dropna()
        raise InputError(f"A fit failed: {next(iter(messages), 'it left no predictions.')}")
    return [fits[trial] for trial in range(cell.trials)]


def _error(fit: HeldOut, scope: HeldOut, dataset: Dataset, metric: Metric) -> float:
    """How far from perfect `fit` is on the rows that `scope` predicts, which are among its own."""
    rows, kept = dataset.rows_with(scope.row_ids), np.isin(fit.row_ids, scope.row_ids)
    actual, weights = dataset.y[rows], dataset.weights_of(rows)
    values, shares = fit.predictions
    predictions = Predictions(values[kept], None if shares is None else shares[kept])
    best = metric.value(actual, dataset.task.perfect(actual), weights)
    return metric.sign * (metric.value(actual, predictions, weights) - best)

"""One table's bound: the link, the solve, and the shuffles that say what chance alone gives."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from racecourse.bounds import adaptive
from racecourse.bounds.features import standardise
from racecourse.bounds.limits import check_rows
from racecourse.bounds.pairs import Neighbourhood, Progress, neighbourhood, rule_delta
from racecourse.bounds.program import best_predictions
from racecourse.bounds.references import ReferencePredictions, References, predicts
from racecourse.bounds.spanning_tree import Floats, Ints
from racecourse.bounds.spec import POWERS, BoundRecord, BoundSpec
from racecourse.errors import InputError


@dataclass(frozen=True, eq=False)
class Link:
    """Predictions less `baseline` may differ by `slope` × distance. The paper's baseline is 0."""

    slope: float
    baseline: Floats | float = 0.0


class Problem:
    """The bound on `rows` of a table, by default all of them.

    The reference models learn from the other rows too, as did the strategies that are compared
    with the bound. Inside, the target is centred and scaled to a spread near 1.
    """

    def __init__(
        self,
        X: pd.DataFrame,
        y: Floats,
        spec: BoundSpec,
        seed: int,
        progress: Progress,
        rows: Ints | None = None,
    ) -> None:
        self._started = time.perf_counter()
        self._table, self._spec, self._seed, self._progress = X, spec, seed, progress
        self._rows = np.arange(len(y)) if rows is None else rows
        check_rows(len(self._rows))
        self._X = standardise(X.iloc[self._rows])
        self._centre = float(np.median(y[self._rows]))
        deviations = np.abs(y[self._rows] - self._centre)
        if deviations.max() > 1e150:
            raise InputError("The target's values pass 1e150 and would overflow. Rescale it.")
        self._scale = float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0
        self._y = (y - self._centre) / self._scale
        reach = adaptive.REACH if spec.link == "adaptive" else 1
        delta = reach * self.rule_delta if spec.delta is None else spec.delta
        self._near = neighbourhood(self._X, spec.distance, delta, progress)

    @cached_property
    def rule_delta(self) -> float:
        """The δ of the paper's rule."""
        return rule_delta(self._X, self._spec.distance, self._progress)

    @cached_property
    def predictions(self) -> Floats:
        """Predictions that reach the bound."""
        return self._centre + self._scale * self._optimum

    @property
    def bound(self) -> float:
        return self._error(self._optimum, self._y)

    def bound_at(self, delta: float) -> float:
        """The bound at another δ, with the same link."""
        near = replace(self._near, delta=delta)
        return self._error(self._solve(self._y, self._own_link, near, f"δ = {delta:.3g}"), self._y)

    def record(self) -> BoundRecord:
        """Solve for the target and for its shuffles."""
        spec, null = self._spec, self._null
        phi = self._phi(self.bound)
        shuffled = [self._shuffled_phi(shuffle) for shuffle in range(spec.shuffles)]
        signal = reference_error = None
        if shuffled:
            # One target in six passes five shuffles by chance, so that alone is no evidence.
            signal = phi > max(shuffled) and predicts(self._own_references.out_of_sample, self._y)
        if shuffled or spec.link == "adaptive":
            on_rows = self._own_references.take(self._rows).out_of_sample
            reference_error = min(self._error(reference, self._y) for reference in on_rows)
        return BoundRecord(
            loss=spec.loss,
            link=spec.link_label,
            distance=spec.distance,
            rows=len(self._rows),
            bound=min(self.bound, null),
            null=null,
            phi=phi,
            phi0=float(np.mean(shuffled)) if shuffled else None,
            shuffled=tuple(shuffled),
            signal=signal,
            delta=self._near.delta,
            slope=self._own_link.slope * self._scale if spec.slope is None else spec.slope,
            pairs=self._near.pairs,
            reference_error=reference_error,
            seconds=time.perf_counter() - self._started,
        )

    @cached_property
    def _optimum(self) -> Floats:
        return self._solve(self._y, self._own_link, self._near, "the target")

    @cached_property
    def _null(self) -> float:
        y = self._y[self._rows]
        return self._error(np.median(y) if self._spec.loss == "mae" else y.mean(), self._y)

    @cached_property
    def _references(self) -> References:
        return References(standardise(self._table), self._seed)

    @cached_property
    def _own_references(self) -> ReferencePredictions:
        self._progress("fitting reference models")
        return self._references.predict(self._y)

    @cached_property
    def _own_link(self) -> Link:
        if self._spec.link == "paper":
            return self._paper_link(self._y)
        return self._adaptive_link(self._y, self._own_references)

    def _paper_link(self, y: Floats) -> Link:
        if self._spec.slope is not None:
            return Link(self._spec.slope / self._scale)
        y = y[self._rows]
        return Link(float(np.abs(np.linalg.lstsq(self._X, y - y.mean())[0]).max()))

    def _adaptive_link(self, y: Floats, references: ReferencePredictions) -> Link:
        spec, rows = self._spec, self._rows
        start, residual = adaptive.baseline(
            references.take(rows), y[rows], self._near.nodes, spec.loss
        )
        if spec.slope is not None:
            return Link(spec.slope / self._scale, start)
        return Link(adaptive.SLACK * residual / (self.rule_delta or 1.0), start)

    def _shuffled_phi(self, shuffle: int) -> float:
        # The bounded rows are shuffled among themselves, which keeps the null error as it is.
        rng, y = np.random.default_rng([self._seed, shuffle]), self._y.copy()
        for part in (self._rows, np.setdiff1d(np.arange(len(y)), self._rows)):
            y[part] = rng.permutation(y[part])
        stage = f"shuffle {shuffle + 1} of {self._spec.shuffles}"
        if self._spec.link == "paper":
            link = self._paper_link(y)
        else:
            self._progress(f"{stage}: fitting reference models")
            link = self._adaptive_link(y, self._references.predict(y, shuffled=True))
        return self._phi(self._error(self._solve(y, link, self._near, stage), y))

    def _solve(self, y: Floats, link: Link, near: Neighbourhood, stage: str) -> Floats:
        def report(activity: str) -> None:
            self._progress(f"{stage}: {activity}")

        rest = y[self._rows] - link.baseline
        return link.baseline + best_predictions(near, rest, self._spec.loss, link.slope, report)

    def _error(self, predictions: Floats | float, y: Floats) -> float:
        """The loss on the bounded rows, in the target's own units."""
        power = POWERS[self._spec.loss]
        return float(np.mean(np.abs(predictions - y[self._rows]) ** power) * self._scale**power)

    def _phi(self, bound: float) -> float:
        return max(0.0, 1 - bound / self._null) if self._null else 0.0

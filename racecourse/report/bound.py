"""`error_bound`: the public call and its result."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from racecourse.bounds.features import width
from racecourse.bounds.pairs import Progress
from racecourse.bounds.problem import Problem
from racecourse.bounds.progress import on_stderr
from racecourse.bounds.spanning_tree import Floats
from racecourse.bounds.spec import (
    LOSS_NAMES,
    BoundRecord,
    BoundSpec,
    Distance,
    Link,
    Loss,
    row_limit,
)
from racecourse.errors import InputError
from racecourse.tables.reading import feature_frame


class ErrorBound(BoundRecord):
    """A bound, with the predictions that reach it and whatever else was asked for."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    #: Columns `row` (position in X), `actual` and `predicted`, for each row with a target.
    fitted: pd.DataFrame = Field(exclude=True, repr=False)
    #: Pairs of δ and the bound there, with the link held as it is.
    curve: tuple[tuple[float, float], ...] = ()
    #: For each feature, how far the bound rises when it is left out; the largest first.
    left_out: dict[str, float] = Field(default_factory=dict)

    def hardest(self, count: int = 10) -> pd.DataFrame:
        """The rows that even the bound's predictions miss by most: outliers, or faulty entries."""
        errors = self.fitted.assign(error=(self.fitted["actual"] - self.fitted["predicted"]).abs())
        missed: pd.DataFrame = errors[errors["error"] > 1e-9 * errors["actual"].std()]
        return missed.nlargest(count, "error").reset_index(drop=True)

    def curve_svg(self) -> str:
        """The figure of the bound against δ, as SVG text."""
        from racecourse.report.figures import line_chart

        if not self.curve:
            raise InputError("This bound has no curve. Call error_bound with curve=True.")
        levels = {"null": self.null, "best reference": self.reference_error}
        return line_chart(
            {"": self.curve},
            x_label=f"δ, in standard deviations (the reported bound is at {self.delta:.3g})",
            y_label=f"Lower bound on {LOSS_NAMES[self.loss]}",
            levels={name: level for name, level in levels.items() if level is not None},
        )


def error_bound(
    X: Any,
    y: Any,
    *,
    loss: Loss | None = None,
    link: Link | None = None,
    distance: Distance = "l2",
    delta: float | None = None,
    slope: float | None = None,
    shuffles: int = 0,
    seed: int = 0,
    curve: bool | Sequence[float] = False,
    leave_out: bool = False,
    progress: bool = True,
) -> ErrorBound:
    """Estimate how low the error in predicting `y` from `X` could go.

    `X` is an array, a sparse matrix or a pandas or polars frame of shape (rows, features), and
    may have categories and missing values. `y` has shape (rows,); rows where it is missing are
    left out.

    `loss` is "mae" by default, or "mse". For two labels it is "brier", which also reads any two
    numbers as classes; the later in sorted order counts as 1.

    `link` is "adaptive" by default, or "paper"; a `slope` alone gives slope × distance. `delta`
    follows the paper's rule by default. `shuffles` of the target give φ₀. `curve` (True, or the
    values of δ) and `leave_out` fill the result's `curve` and `left_out`. Unless `progress` is
    off, a solve of more than a few seconds reports on stderr.

    >>> error_bound([[0], [0], [1], [1]], [1, 3, 5, 7], slope=10).bound
    1.0
    """
    target, loss = _target(y, loss)
    options = {"loss": loss, "link": link, "distance": distance, "delta": delta, "slope": slope}
    spec = BoundSpec.parse(options | {"shuffles": shuffles})
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
    given = () if curve is None or isinstance(curve, bool | np.bool_) else np.ravel(curve).tolist()
    deltas = [BoundSpec.parse({"delta": value}, where="curve").delta or 0.0 for value in given]

    known = np.flatnonzero(~np.isnan(target))
    _check_rows(len(known), spec.loss)  # before any time goes into reading the features
    features = feature_frame(X)
    if len(features) != len(target):
        raise InputError(f"X has {len(features):,} rows and y has {len(target):,}.")
    features, target = features.iloc[known], target[known]
    _check_rows(len(known), spec.loss, width(features))

    with on_stderr() if progress else nullcontext(lambda _: None) as report:
        problem = Problem(features, target, spec, seed, report)
        record = problem.record()
        if isinstance(curve, bool | np.bool_) and curve:
            # Where identical rows alone meet the rule, δ is 0 and gives the curve no scale.
            unit = (problem.rule_delta if spec.delta is None else spec.delta) or features.shape[
                1
            ] ** 0.5
            deltas = [unit * step / 4 for step in range(13)]
        changes = {
            str(name): _without(name, features, target, spec, seed, report) - problem.bound
            for name in (features.columns if leave_out else ())
        }
        return ErrorBound(
            **dict(record),
            fitted=pd.DataFrame({"row": known, "actual": target, "predicted": problem.predictions}),
            curve=tuple((value, problem.bound_at(value)) for value in deltas),
            left_out=dict(sorted(changes.items(), key=lambda change: -change[1])),
        )


def _check_rows(rows: int, loss: Loss, features: int = 1) -> None:
    if rows > (limit := row_limit(loss, features)):
        wide = f" of {features:,} features" if limit < row_limit(loss, 1) else ""
        raise InputError(
            f"The {LOSS_NAMES[loss]} bound takes up to {limit:,} rows{wide}, and this table has "
            f"{rows:,}. Bound a random sample of the rows."
        )


def _without(
    name: str, X: pd.DataFrame, y: Floats, spec: BoundSpec, seed: int, progress: Progress
) -> float:
    def report(activity: str) -> None:
        progress(f"without {name}: {activity}")

    return Problem(X.drop(columns=[name]), y, spec, seed, report).bound


def _target(y: Any, loss: Loss | None) -> tuple[Floats, Loss]:
    """The target as numbers, with NaN where it is missing, and its loss."""
    values = np.asarray(y)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(f"y must be one column, and its shape is {values.shape}.")
    column = pd.Series(values.ravel()).mask(np.broadcast_to(np.ma.getmask(y), values.shape).ravel())
    if loss != "brier":
        try:
            target = pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan)
        except (ValueError, TypeError) as error:
            if loss or column.nunique() != 2:
                raise InputError(
                    f"y must be numeric, or have two classes for the loss 'brier': {error}."
                ) from None
        else:
            if values.dtype.kind in "mM" or np.isinf(target).any():
                raise InputError("y must hold finite numbers, with no dates or infinities.")
            return target, loss or "mae"
    codes, classes = pd.factorize(column, sort=True)
    if len(classes) > 2:
        raise InputError(f"The Brier score is bounded for two classes, and y has {len(classes):,}.")
    return np.where(codes < 0, np.nan, codes), "brier"

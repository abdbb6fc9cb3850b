"""The record of one run: what was asked for, and the exact objects that answer it."""

import math
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import AliasChoices, Field, field_validator

from racecourse.bounds.spec import BoundRecord, BoundSpec
from racecourse.budget.limits import Limits
from racecourse.data.dataset import Column, Features, Ordering
from racecourse.data.dependence.question import Question
from racecourse.data.preparer import Preparer
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.metrics.own import own_metric
from racecourse.metrics.task import Regression, Task, task_of
from racecourse.stats.structure import Structure
from racecourse.strategies.catalogue import BUILTINS
from racecourse.strategies.definition import Definition
from racecourse.support.fingerprint import digest
from racecourse.support.plurals import count
from racecourse.support.schema import Record

#: `partial` is done, but with failed fits or datasets; `stopped` was cut short by a fault.
Outcome = Literal["running", "done", "partial", "interrupted", "stopped"]


class OwnMetric(Record):
    """What a report must know of a user's own function, whose values the run keeps."""

    function: str
    needs: Literal["values", "probabilities"]
    higher_is_better: bool


class Settings(Record):
    """The study's choices, other than its datasets and strategies."""

    name: str
    seed: int
    trials: int
    features: Features
    metric: str
    own_metric: OwnMetric | None = None
    reference: str | None
    alpha: float
    margin: float
    anova: Literal["repeated", "one-way"]
    #: A manifest that lacks these two was tested as their defaults say.
    correction: Literal["step-down", "bonferroni"] = "bonferroni"
    variance: Literal["rows", "trials"] = "trials"


class DatasetRecord(Record):
    """One prepared dataset, which the store keeps under its `digest`."""

    name: str
    digest: str
    source: str
    target: str
    ordering: Ordering = Field(validation_alias=AliasChoices("ordering", "kind"))
    rows: int
    features: int
    #: Em, the target's population variance.
    variance: float
    #: The share of rows whose target is its median.
    median_share: float = 0.0
    #: Et, the estimation tree's MSE on all rows. Binary features only.
    floor: float | None = None
    true_mae: float | None = None
    structure: Structure
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    #: Each heuristic fitted to all rows, as text, by strategy name.
    rules: dict[str, str] = {}
    #: Each class's rows, in the order of the classes' numbers. Empty for a numeric target.
    classes: dict[str, int] = {}
    is_weighted: bool = False
    #: Without its levels, which `with_levels_of` takes from the stored dataset.
    preparer: Preparer | None = None

    @field_validator("ordering", mode="before")
    @classmethod
    def _read_format_1(cls, ordering: str) -> str:
        return "cross_section" if ordering == "regression" else ordering

    @property
    def task(self) -> Task:
        return task_of(tuple(self.classes))

    @property
    def is_built_in(self) -> bool:
        return self.source.startswith("suite ")

    @property
    def accuracy_span(self) -> float | None:
        """Em − Et, or None where accuracy is undefined: on raw features, or if they are equal."""
        if self.floor is None or self.variance - self.floor <= 1e-12 * self.variance:
            return None
        return self.variance - self.floor


class StrategyRecord(Record):
    """One strategy, with the `code`, `params` and `libraries` that its keys cover."""

    name: str
    group: str
    fingerprint: dict[str, Any]
    #: The built-in strategy that this is, whatever its name.
    builtin: str | None = None
    limits: Limits | None = None
    #: Its parameters, without their secrets.
    parameters: dict[str, Any] = {}
    #: Why none of its stored scores were reused, such as "uses open".
    refit_reason: str | None = None
    #: What an own model is, in a line.
    own_summary: str = ""
    #: The metric that it searched for the best value of, if it searches.
    optimises: str | None = None

    @property
    def definition(self) -> Definition | None:
        return BUILTINS.get(self.builtin or "")

    @property
    def summary(self) -> str:
        return self.definition.summary if self.definition else self.own_summary


class Piece(Record):
    """The trials that a run takes from one stored object, as (start, stop) ranges."""

    object: str
    trials: tuple[tuple[int, int], ...]


class Cell(Record):
    """All trials of one strategy on one dataset and split."""

    dataset: str
    strategy: str
    split: str
    key: str
    trials: int
    pieces: tuple[Piece, ...] = ()


class CurvePoint(Record):
    """A strategy's fits to one share of the training rows, a fit for each trial."""

    #: The mean number of training rows.
    rows: float
    #: How far each fit's value of the run's metric lies from that of perfect predictions.
    errors: tuple[float, ...]


class Curve(Record):
    """The learning curve of the strategy that leads on a split of a run's only dataset."""

    split: str
    #: Its fits to a share of the training rows, which no leaderboard, export or diff shows.
    cell: Cell
    #: Whether that share is the latest rows.
    is_timed: bool = False
    #: Those fits, then the race's own fits in the same trials. None after a `failure`.
    points: tuple[CurvePoint, CurvePoint] | None = None
    #: The rows on which both are scored, summed over the trials.
    test_rows: int = 0
    failure: str | None = None


def curve_key(key: str, share: float) -> str:
    """The key of the fits that differ from those under `key` only in their share of the rows."""
    return digest([key, share])


class Omission(Record):
    """What was not raced, and why: a whole dataset if `strategy` is None."""

    dataset: str
    strategy: str | None = None
    split: str | None = None
    reason: str
    #: Whether this is a fault, as opposed to a strategy that does not apply.
    failed: bool = False


class BoundEntry(Record):
    """One error bound: on all rows, or on the held-out rows of `split`."""

    dataset: str
    split: str | None
    spec: BoundSpec
    key: str
    object: str | None = None
    record: BoundRecord | None = None


class Cost(Record):
    """The core-hours of one strategy's fits, of the learning curve, or of the error bounds."""

    work: Literal["fits", "curve", "bounds"]
    strategy: str | None = None
    #: Of the results that the run computed, and of those that earlier runs had.
    computed: float = 0.0
    reused: float = 0.0


class Manifest(Record):
    """A run. Once finished it never changes, and neither do the objects that it names."""

    id: str
    #: That of the store when the run began, which says where its objects lie.
    format: int = 1
    settings: Settings
    #: The resolved study, as a study file would hold it.
    study: dict[str, Any]
    #: The shell command, or Python call, that runs this study again.
    command: str
    #: The study file's folder, where its own models are looked for again.
    folder: str | None = None
    started: datetime
    finished: datetime | None = None
    outcome: Outcome = "running"
    versions: dict[str, str]
    machine: dict[str, str]
    #: The version of splitting, encoding and scoring.
    scoring: dict[str, Any]
    #: The same for the error bounds, if there are any.
    bounding: dict[str, Any] = {}
    #: Choices that were made for the user.
    notes: tuple[str, ...] = ()
    datasets: tuple[DatasetRecord, ...]
    strategies: tuple[StrategyRecord, ...]
    cells: tuple[Cell, ...]
    #: What each split of each of the user's own tables asks.
    questions: tuple[Question, ...] = ()
    bounds: tuple[BoundEntry, ...] = ()
    #: The share of the training rows to which leaders are fitted again, if they get curves.
    curve_share: float | None = None
    curves: tuple[Curve, ...] = ()
    #: The other counts of fits leave these out.
    curve_fits_computed: int = 0
    omissions: tuple[Omission, ...] = ()
    fits_computed: int = 0
    fits_reused: int = 0
    fits_failed: int = 0
    #: None until the run has finished, and in format 1.
    costs: tuple[Cost, ...] | None = None
    #: Whether the run keeps values of its metric that its score objects lack.
    rescored: bool = False
    #: Those found in a manifest of 0.1.0 as it was read, which its fits' messages may quote.
    secrets: frozenset[str] = Field(default=frozenset(), exclude=True, repr=False)

    @property
    def task(self) -> Task:
        """The task of its first dataset. The others differ only in their classes."""
        return self.datasets[0].task if self.datasets else Regression()

    @property
    def metric(self) -> Metric:
        """What the verdict is about. The formula of a user's own is not kept."""
        if (own := self.settings.own_metric) is None:
            return METRICS[self.settings.metric]
        metric = own_metric(own.function, self.task.name, own.needs, lambda *_: math.nan)
        return replace(metric, higher_is_better=own.higher_is_better)

    @property
    def metrics(self) -> list[Metric]:
        """Its metric, then the others that every report on its task compares."""
        return list(dict.fromkeys([self.metric, *self.task.usual]))

    @property
    def core_hours(self) -> float | None:
        """Those of what the run computed itself, where it has recorded them."""
        return None if self.costs is None else math.fsum(cost.computed for cost in self.costs)

    @property
    def objects(self) -> set[str]:
        """The result objects that it names."""
        cells = [*self.cells, *(curve.cell for curve in self.curves)]
        named = {piece.object for cell in cells for piece in cell.pieces}
        return named | {entry.object for entry in self.bounds if entry.object}

    @property
    def possible_keys(self) -> set[str]:
        """All under which it may use a result, whichever strategies turn out to lead."""
        keys, share = {cell.key for cell in self.cells}, self.curve_share
        curves = {curve_key(key, share) for key in keys} if share else set()
        return keys | curves | {entry.key for entry in self.bounds}

    @property
    def failures(self) -> str:
        """Count what failed, in a sentence; empty if nothing did."""
        datasets = len({omission.dataset for omission in self.omissions if omission.failed})
        counts = {"fit": self.fits_failed, "dataset": datasets}
        parts = [count(n, noun) for noun, n in counts.items() if n]
        return f"{' and '.join(parts)} failed." if parts else ""

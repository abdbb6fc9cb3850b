"""`racecourse.run` and `racecourse.load`, and what they return."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from racecourse import report as reporting
from racecourse.flows.launch import launch, plan_for
from racecourse.models.entrant import Entrant
from racecourse.models.rebuilding import InMemory
from racecourse.plan.units import TaskPer
from racecourse.progress.terminal import Terminal
from racecourse.progress.watcher import Watcher
from racecourse.report.publish import Published, stored
from racecourse.services.cluster import ClusterLike
from racecourse.store import Store
from racecourse.store.manifest import Manifest
from racecourse.store.results import Results
from racecourse.study.request import describe_call, make_study

if TYPE_CHECKING:
    from racecourse.models.model import Model
    from racecourse.report.explanation import Explanation


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run."""

    results: Results
    published: Published
    in_memory: InMemory = field(default_factory=InMemory)

    @property
    def manifest(self) -> Manifest:
        """All that the store records of the run, such as `fits_failed` and `omissions`."""
        return self.results.manifest

    @property
    def run(self) -> str:
        """The run's id."""
        return self.manifest.id

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per fit and cohort, as `racecourse export` writes them."""
        return self.results.scores()

    @property
    def summary(self) -> pd.DataFrame:
        """The leaderboard: a row per split and strategy."""
        return self.published.analysis.summary

    @property
    def tests(self) -> pd.DataFrame:
        """The pairwise tests."""
        return self.published.analysis.tests

    @property
    def verdict(self) -> str:
        return "\n\n".join(self.published.analysis.verdict)

    @property
    def leader(self) -> str | None:
        """The strategy that leads in the first verdict. None if nothing beats guessing."""
        return self.published.analysis.verdicts[0].outcome.leader

    @property
    def report(self) -> str:
        """The path or URL of the HTML report."""
        return self.published.report

    def model(
        self, strategy: Any = None, *, dataset: str | None = None, trial: int | None = None
    ) -> Model:
        """Fit the leader to all rows, as a scikit-learn estimator that takes rows like the table's.

        Parameters
        ----------
        strategy
            Another of the run's strategies. One that raced as a Python object in another process
            is given as that object again.
        dataset
            Which one, if the run has several.
        trial
            Fit only to this trial's training rows, as the race did.
        """
        from racecourse.models.keeping import keep

        return keep(self._entrant(strategy, dataset), trial)

    def explain(
        self, strategy: Any = None, *, dataset: str | None = None, by: str | Sequence[str] = ()
    ) -> Explanation:
        """Find which columns the leader relies on, how they act, and where it errs.

        Parameters
        ----------
        strategy, dataset
            As for `model`.
        by
            Columns by which the explanation's page breaks the error down.
        """
        from racecourse.report.explanation import explain

        return explain(self._entrant(strategy, dataset), [by] if isinstance(by, str) else by)

    def _entrant(self, strategy: Any, dataset: str | None) -> Entrant:
        contests = self.published.analysis.contests
        return Entrant.of(self.results, strategy, dataset, self.in_memory, contests)

    def __repr__(self) -> str:
        return f"Run {self.run}\n\n{self.verdict}\n\nReport: {self.report}"

    def _repr_html_(self) -> str:
        return reporting.notebook_html(self.published.analysis)


def run(
    study: Any,
    /,
    *,
    store: str | os.PathLike[str] | None = None,
    cluster: ClusterLike | None = None,
    task_per: TaskPer = "auto",
    fresh: bool = False,
    progress: bool = True,
    **options: Any,
) -> Result:
    """Race strategies on datasets, computing only what the store lacks.

    Parameters
    ----------
    study
        A built-in study's name, a study file or a `Study`. With `target=`, instead a table (a
        path, a URL, or a pandas or polars frame), a list of tables, or a dict of them by name.
    store
        A folder or an fsspec URL. The default is `RACECOURSE_STORE` or `./racecourse-store`.
    cluster
        A Dask scheduler's address, a `Client` or a `Cluster`, which is left open. By default the
        run starts a cluster on this machine.
    task_per
        "dataset", "strategy" or "trial" forces one task for each; "auto" packs by cost.
    fresh
        Compute everything again.
    progress
        Show the plan, the progress and provisional standings, on standard error.
    **options
        The options of `racecourse run`, such as `trials=100`, `splits=["kfold:5"]`,
        `strategies=["ols", Ridge()]`, `budget="5m"` or `bound=False`.

    Examples
    --------
    >>> run("heuristics", trials=100).summary  # doctest: +SKIP
    """
    chosen, where = make_study(study, options), Store.open(store)
    plan = plan_for(chosen, where, describe_call(study, options), cluster, task_per, fresh)
    with Terminal() if progress else Watcher() as watcher:
        watcher.planned(plan)
        published = launch(plan, cluster, watcher)
    in_memory = InMemory(plan.strategies, plan.metric)
    return Result(Results(where, published.manifest), published, in_memory)


def load(
    source: str | os.PathLike[str] | None = None, /, *, store: str | os.PathLike[str] | None = None
) -> Any:
    """Open a finished run as a `Result`, or a model's file as a `Model`.

    Parameters
    ----------
    source
        A run's id or its start, by default the latest; or a file from `racecourse fit`. Such a file
        is a pickle and can run code, so load only those that you trust.
    store
        As for `run`.
    """
    from racecourse.models import files

    if source is not None and files.is_model_file(source):
        return files.load(source)
    results = Results.open(Store.open(store, must_exist=True), str(source) if source else None)
    return Result(results, stored(results))

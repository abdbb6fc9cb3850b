"""`racecourse.run`, and what it returns."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from racecourse import report as reporting
from racecourse.flows.launch import launch, plan_for
from racecourse.plan.units import TaskPer
from racecourse.progress.terminal import Terminal
from racecourse.progress.watcher import Watcher
from racecourse.report.publish import Published
from racecourse.store import Store
from racecourse.store.manifest import Manifest
from racecourse.store.results import Results
from racecourse.study.request import describe_call, make_study


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run."""

    results: Results
    published: Published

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

    def __repr__(self) -> str:
        return f"Run {self.run}\n\n{self.verdict}\n\nReport: {self.report}"

    def _repr_html_(self) -> str:
        return reporting.notebook_html(self.published.analysis)


def run(
    study: Any,
    /,
    *,
    store: str | os.PathLike[str] | None = None,
    cluster: str | None = None,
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
        The address of a Dask scheduler. By default the run starts a cluster on this machine.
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
    return Result(Results(where, published.manifest), published)

"""TPOT's genetic search, with each pipeline scored in a fork that can be killed.

TPOT scores pipelines on a Dask cluster. In version 1.1.0 its limit on one pipeline holds only for
the first of each generation, so a slow one blocks its worker for the rest of the search. `Scorer`
takes the place of that one function; what is searched, bred and chosen stays TPOT's.
"""

import math
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np
import psutil
import update_checker
from threadpoolctl import threadpool_limits

from .exchange import Predict, ToolJob, serve_tool
from .scoring import Loss, Splitter

#: In less time than this, pipelines with models inside them leave room for hardly any others.
_LONG_SEARCH = 600


class Scorer:
    """Scores a generation, `cores` pipelines at a time, and offers the best so far."""

    def __init__(self, job: ToolJob, goal: str) -> None:
        self.job, self.goal = job, goal
        self.best: Any = None
        self.offered: Any = None
        self.best_score = -math.inf
        self.tried = self.scored = 0

    def __call__(
        self,
        individuals: list[Any],
        objectives: list[Callable[..., Any]],
        *,
        max_eval_time_mins: float,
        scheduled_timeout_time: float,
        n_expected_columns: int,
        X: Any,
        y: Any,
        budget: float | None = None,
        **_: Any,
    ) -> tuple[list[Any], list[float], list[float], list[str | None]]:
        (objective,) = objectives
        if self.job.folds:
            budget = None  # it would score on a sample of the rows, which the folds do not fit
        scores: list[Any] = [[math.nan] * n_expected_columns for _ in individuals]
        faults: list[str | None] = [None] * len(individuals)
        starts, ends = [time.time()] * len(individuals), [time.time()] * len(individuals)
        waiting = list(range(len(individuals)))
        running: dict[Connection, tuple[int, Any]] = {}
        forks = multiprocessing.get_context("fork")

        def evaluate(individual: Any, pipe: Connection) -> None:
            self._limit_memory()
            try:
                if self.job.classes and not hasattr(individual.export_pipeline(), "predict_proba"):
                    raise TypeError("It gives no probabilities.")
                pipe.send(np.asarray(objective(individual, X=X, y=y, budget=budget), dtype=float))
            except Exception as error:
                print(f"A pipeline failed: {' '.join(repr(error).split())[:200]}")

        while running or (waiting and time.time() < scheduled_timeout_time):
            if waiting and len(running) < self.job.cores and time.time() < scheduled_timeout_time:
                place, (ours, theirs) = waiting.pop(), forks.Pipe(duplex=False)
                fork = forks.Process(target=evaluate, args=(individuals[place], theirs))
                starts[place], running[ours] = time.time(), (place, fork)
                fork.start()
                theirs.close()
                continue
            done = wait(list(running), timeout=0.1)
            for pipe, (place, fork) in list(running.items()):
                limit = min(starts[place] + 60 * max_eval_time_mins, scheduled_timeout_time)
                if pipe in done:
                    score = _receive(pipe)
                    if score is None:
                        faults[place] = "INVALID"
                    else:
                        scores[place] = score
                        self._note(individuals[place], score[0])
                elif time.time() < limit:
                    continue
                elif limit < scheduled_timeout_time:
                    faults[place] = "TIMEOUT"
                fork.kill()
                fork.join()
                pipe.close()
                del running[pipe]
                ends[place] = time.time()
                self.tried += 1
            if not running and self.best is not self.offered and self.job.offer(self._refit):
                self.offered = self.best
        if self.best is None and time.time() >= scheduled_timeout_time:
            raise TimeoutError(f"None of {self.tried} pipelines was scored in time.")
        return scores, starts, ends, faults

    def _note(self, individual: Any, score: float) -> None:
        self.scored += 1
        if score > self.best_score:
            self.best, self.best_score = individual, score
            print(f"{self.job.seconds_left():.0f} s left: best cross-validated score {score:.6g}")

    def _limit_memory(self) -> None:
        """Make a pipeline that wants more than its share fail alone."""
        if sys.platform == "linux":
            held = psutil.Process().memory_info()
            share = int(0.8 * (self.job.memory - held.rss) / self.job.cores)
            resource.setrlimit(resource.RLIMIT_DATA, (held.data + share, held.data + share))

    def _refit(self) -> tuple[Predict, str]:
        pipeline = self.best.export_pipeline().fit(self.job.X[: len(self.job.y)], self.job.y)
        return partial(self.job.ask, pipeline), self.describe(pipeline)

    def describe(self, pipeline: Any) -> str:
        steps = pipeline.__repr__(N_CHAR_MAX=10_000)  # the default cuts out the middle steps
        return (
            f"Best of {self.scored} pipelines scored, of {self.tried} tried, "
            f"with {self.best_score:.6g} on {self.goal}:\n{steps}"
        )


def _receive(pipe: Connection) -> Any:
    try:
        score = pipe.recv()
    except EOFError:
        return None
    return score if np.isfinite(score).all() else None


def _scorer(job: ToolJob) -> Callable[..., float]:
    def score(pipeline: Any, X: Any, y: Any) -> float:
        return -Loss(job.metric)(y, job.ask(pipeline, X))

    score.__name__ = f"neg_{job.metric}"
    return score


def main() -> None:
    import tpot

    warnings.simplefilter("ignore")
    threadpool_limits(1)  # the cores go to pipelines side by side, and thread pools do not fork
    job = ToolJob()
    # It would search without the classes that have fewer rows than there are folds.
    tpot.tpot_estimator.estimator.remove_underrepresented_classes = lambda X, y, _: (X, y)
    # The reserve must cover a refit of the slowest pipeline allowed.
    minutes = max(min(job.search_seconds(caution=0.7), 0.96 * job.seconds_left()), 1) / 60
    settings: dict[str, Any] = {
        "search_space": "linear",
        "allow_inner_regressors": job.seconds >= _LONG_SEARCH,
        "allow_inner_classifiers": job.seconds >= _LONG_SEARCH,
        "scorers": [job.native_metric or _scorer(job)],
        "scorers_weights": [1],
        "cv": min(5, len(job.y)),
        "max_eval_time_mins": minutes / 10,
        "random_state": job.seed,
        "verbose": 0,
        **job.params,
    }
    del settings["allow_inner_regressors" if job.classes else "allow_inner_classifiers"]
    if job.folds:
        settings["cv"] = Splitter(job.folds)
    goal = np.ravel(settings["scorers"])[0]
    scorer = Scorer(job, getattr(goal, "__name__", goal))
    tpot.utils.eval_utils.parallel_eval_objective_list = scorer
    search = (tpot.TPOTClassifier if job.classes else tpot.TPOTRegressor)(
        **settings,
        max_time_mins=minutes,
        n_jobs=job.cores,
        client="unused",  # anything but None, for which TPOT starts a cluster
        scatter=False,
    )
    search.fit(job.X[: len(job.y)], job.y)
    job.answer(partial(job.ask, search.fitted_pipeline_), scorer.describe(search.fitted_pipeline_))


if __name__ == "__main__":
    # Importing TPOT would ask a server for its latest version.
    update_checker.update_check = lambda *_, **__: None
    serve_tool(main)

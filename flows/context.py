"""What a race flow needs beyond its parameters.

Parameters are stored by Prefect and travel with every task, so they are only a run's id and
its store. The plan, which may hold a user's estimators, and the live services come this way.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from racecourse.plan.planner import Plan
from racecourse.progress.watcher import Watcher
from racecourse.services.cluster import Cluster
from racecourse.services.prefect_api import Api


@dataclass(frozen=True)
class RunContext:
    plan: Plan
    api: Api
    cluster: Cluster
    watcher: Watcher

    @staticmethod
    def current() -> RunContext:
        return _current.get()

    @contextmanager
    def as_current(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[RunContext] = ContextVar("run")

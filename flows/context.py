"""What a race flow needs beyond its parameters.

Parameters are stored by Prefect and travel with every task, so they only name a run, its store
and its command. The plan, which may hold a user's estimators, and the live services come this way.
"""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from racecourse.flows.outage import seconds_to_wait
from racecourse.plan.planner import Plan
from racecourse.progress.watcher import Watcher
from racecourse.report.publish import Published
from racecourse.services.cluster import Cluster
from racecourse.services.prefect_api import Api


@dataclass(frozen=True)
class RunContext:
    plan: Plan
    api: Api
    cluster: Cluster
    watcher: Watcher
    prefect_wait: int = field(default_factory=seconds_to_wait)
    #: How the race ended, which Prefect may be unable to record.
    outcome: Future[Published] = field(default_factory=Future)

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

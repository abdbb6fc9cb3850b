"""The driver's questions to an outside cluster: can its scheduler and each worker take part?"""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, cast

from racecourse.errors import InputError
from racecourse.plan.versions import check_versions
from racecourse.services.cluster import Cluster, Worker
from racecourse.store import Store
from racecourse.tasks import checks
from racecourse.tasks.context import WorkerSettings


@dataclass(frozen=True)
class Inspection:
    cluster: Cluster
    versions: Mapping[str, str]
    store: Store
    settings: WorkerSettings

    def check_scheduler(self) -> None:
        """It unpickles each task, so it too must be able to import racecourse."""
        try:
            self.cluster.client.run_on_scheduler(check_versions, {})  # type: ignore[no-untyped-call]
        except OSError:
            raise self.cluster.lost() from None
        except Exception as error:
            raise InputError(self._cannot_run("The scheduler", error)) from None

    def fault_of(self, worker: Worker) -> Future[str | None]:
        """Why a worker cannot take part, or None if it can."""
        run: Any = self.cluster.client.run
        question = self.versions, self.store, self.settings

        async def ask() -> str | None:
            try:
                faults = await run(checks.inspect, *question, workers=[worker.address])
            except OSError:
                return f"The scheduler cannot reach a worker on {worker.host}."
            except Exception as error:
                return self._cannot_run(f"A worker on {worker.host}", error)
            return cast(str | None, faults[worker.address])

        return self.cluster.in_background(ask)

    def _cannot_run(self, who: str, error: Exception) -> str:
        return (
            f"{who} cannot run racecourse {self.versions['racecourse']} "
            f"({type(error).__name__}: {error}). Install the driver's versions on it."
        )

"""Making a plan of a study, which changes nothing in the store."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import get_args

from racecourse.bounds import spec as bounds
from racecourse.budget.limits import Limits, size_text, this_machine
from racecourse.errors import InputError, unknown
from racecourse.metrics.metric import Metric
from racecourse.plan.curve_size import curve_seconds, curve_share
from racecourse.plan.entries import UnitPlanner, resolve_metric, resolve_strategies
from racecourse.plan.forecast import overhead
from racecourse.plan.intake import Prepared, name_datasets, read_datasets
from racecourse.plan.packing import Queue
from racecourse.plan.survey import Survey, refit_lines, survey
from racecourse.plan.units import Job, TaskPer, Unit
from racecourse.store import Store, runs
from racecourse.store.manifest import (
    BoundEntry,
    Manifest,
    Omission,
    OwnMetric,
    Settings,
    StrategyRecord,
)
from racecourse.store.objects import FORMAT
from racecourse.strategies.registry import Strategy
from racecourse.study.spec import Study
from racecourse.support.fingerprint import CORE, library_versions
from racecourse.support.plurals import count
from racecourse.support.wording import rough_duration
from racecourse.trials import SCORING_VERSION


@dataclass(frozen=True)
class Plan:
    """A run that has not started: its manifest, its data, and what is stored or left to do."""

    manifest: Manifest
    store: Store
    task_per: TaskPer
    fresh: bool
    strategies: dict[str, Strategy]
    metric: Metric
    datasets: list[Prepared]
    stored: Survey
    #: The cores and memory against which the budget was resolved.
    machine: tuple[int, int] | None
    #: How many tasks an outside cluster runs at once. None on this machine, or with nothing to do.
    cluster_workers: int | None = None

    def queue(self) -> Queue:
        return Queue(self.stored.missing, self.task_per, self.manifest.settings.seed)

    def job(self, units: Sequence[Unit], versions: Mapping[str, str]) -> Job:
        """What a worker needs to compute these units."""
        strategies = {u.strategy: self.strategies[u.strategy] for u in units if u.strategy}
        run, seed = self.manifest.id, self.manifest.settings.seed
        return Job(run, self.store, seed, tuple(units), strategies, self.metric, versions)

    @cached_property
    def limits(self) -> Limits | None:
        """What each budgeted fit that is left to do gets."""
        return next((unit.limits for unit in reversed(self.stored.missing) if unit.limits), None)

    @property
    def fits_stored(self) -> int:
        return sum(receipt.unit.fits for receipt in self.stored.found)

    @property
    def fits_left(self) -> int:
        return sum(unit.fits for unit in self.stored.missing)

    @property
    def bounds_left(self) -> int:
        return sum(unit.bound is not None for unit in self.stored.missing)

    @property
    def machine_hours(self) -> float:
        """The hours that the budgeted fits take on one machine if each uses all its time."""
        if self.limits is None:
            return 0.0
        return self.budgeted_left * self.limits.seconds / 3600 / self._budgeted_on_a_machine

    @property
    def _budgeted_on_a_machine(self) -> int:
        if self.limits is None or self.machine is None:
            return 0
        cores, memory = self.machine
        return min(cores // self.limits.cores, memory // self.limits.memory)

    @property
    def workers(self) -> int:
        """How many unbudgeted tasks run at once. A cluster with no worker yet counts as one."""
        if self.cluster_workers is not None:
            return max(self.cluster_workers, 1)
        cores, memory = this_machine()
        largest = max((unit.memory for unit in self.stored.missing), default=0)
        return max(min(cores, memory // max(largest, 1)), 1)

    @cached_property
    def seconds(self) -> float:
        """Roughly how long the run takes from here, if each budgeted fit uses all its time."""
        if not self.stored.missing:
            return 0.0
        machines = max((self.cluster_workers or 0) // self.machine[0], 1) if self.machine else 1
        work = self.queue().seconds_left(self.workers, machines * self._budgeted_on_a_machine)
        curves = curve_seconds(self.stored.missing, self.manifest.curve_share, self.workers)
        return overhead(len(self.manifest.cells)) + (work or 0.0) + curves

    @property
    def budgeted_left(self) -> int:
        return sum(unit.fits for unit in self.stored.missing if unit.limits)

    @property
    def how_to_resume(self) -> str:
        if self.fresh:
            return "The same command starts over. Without --fresh, it reuses old and new results."
        again = ", ".join(s.name for s in self.strategies.values() if s.refit_reason)
        but = f", but fits {again} from the start" if again else ""
        return f"What is stored is kept: the same command resumes the run{but}."

    def outline(self) -> list[str]:
        """What is stored, what is left and how long it can take, in sentences."""
        manifest = self.manifest
        splits = ", ".join(dict.fromkeys(cell.split for cell in manifest.cells))
        parts = [count(len(manifest.datasets), "dataset")]
        parts += (
            [count(len(manifest.strategies), "strategy", "strategies"), splits] if splits else []
        )
        lines = [f"Study {manifest.settings.name}: {' × '.join(parts)}"]
        if manifest.cells:
            total = count(self.fits_stored + self.fits_left, "fit")
            lines.append(f"{total}: {self.fits_stored:,} stored, {self.fits_left:,} to compute")
        if total_bounds := len(manifest.bounds):
            left, total = self.bounds_left, count(total_bounds, "bound")
            lines.append(f"{total}: {total_bounds - left:,} stored, {left:,} to compute")
        if self.stored.missing:
            where = "this machine" if self.cluster_workers is None else "the cluster"
            lines.append(
                f"Time: {'up to about' if self.limits else 'about'} {rough_duration(self.seconds)} "
                f"on {where}, with {count(self.workers, 'worker')}"
            )
        if self.limits:
            budgeted = count(self.budgeted_left, "budgeted fit")
            lines.append(
                f"{budgeted} of {self.limits}: at worst {self.machine_hours:.4g} machine-hours"
            )
        return lines + refit_lines(self.strategies.values())


def make_plan(
    study: Study,
    store: Store,
    command: str,
    task_per: TaskPer = "auto",
    fresh: bool = False,
    machine: Callable[[], tuple[int, int]] = this_machine,
    workers: Callable[[], int | None] = lambda: None,
) -> Plan:
    """Read the datasets, work out every key, and look them up in the store.

    `machine` gives the cores and memory against which a budget is resolved, and `workers` the
    number of tasks that an outside cluster runs at once.
    """
    if task_per not in get_args(TaskPer):
        raise unknown("task_per", task_per, get_args(TaskPer))
    strategies, specs = resolve_strategies(study), name_datasets(study)
    host = machine() if any(strategy.budgeted for strategy in strategies.values()) else None
    limits, planner = study.budget.resolve(*host) if host else None, None
    datasets, entries = [], list[Unit | Omission]()
    for item in read_datasets(study, specs):
        if isinstance(item, Omission):
            entries.append(item)
        else:
            dataset, prepared = item
            planner = planner or UnitPlanner(
                study, strategies, limits, resolve_metric(study, dataset), len(specs) == 1
            )
            datasets.append(prepared)
            entries += planner.enter(dataset, prepared.record)
    units = [entry for entry in entries if isinstance(entry, Unit)]
    omissions = [entry for entry in entries if isinstance(entry, Omission)]
    if planner is None or not any(unit.fits or not strategies for unit in units):
        reasons = [omission.reason for omission in sorted(omissions, key=lambda o: not o.failed)]
        raise InputError(reasons[0] if reasons else "No bound applies to any of the datasets.")
    if study.reference is not None and study.reference not in strategies:
        raise unknown("reference strategy", study.reference, strategies)
    manifest = _manifest(planner, command, datasets, units, omissions)
    stored = Survey(missing=units) if fresh else survey(store, units)
    outside = workers() if stored.missing else None
    plan = Plan(
        manifest,
        store,
        task_per,
        fresh,
        strategies,
        planner.metric,
        datasets,
        stored,
        host,
        outside,
    )
    plan.queue()  # Refuses a plan of too many tasks.
    return plan


def _manifest(
    planner: UnitPlanner,
    command: str,
    datasets: Sequence[Prepared],
    units: Sequence[Unit],
    omissions: Sequence[Omission],
) -> Manifest:
    study, metric = planner.study, planner.metric
    cores, memory = this_machine()
    settings = {key: value for key, value in study if key in Settings.model_fields}
    settings["trials"] = study.random_trials
    settings["metric"] = study.metric if isinstance(study.metric, str) else metric.title
    if metric.own_code is None:
        settings["metric"] = metric.name
    else:
        settings["own_metric"] = OwnMetric(
            function=metric.title, needs=metric.needs, higher_is_better=metric.higher_is_better
        )
    return Manifest(
        id=runs.new_id(),
        format=FORMAT,
        settings=Settings(**settings),
        study=study.model_dump(mode="json", exclude_defaults=True),
        command=command,
        folder=None if "://" in (study.base or "") else study.base,
        started=datetime.now(UTC),
        versions={"python": platform.python_version(), **library_versions(*CORE)},
        machine={
            "system": f"{platform.system()} {platform.machine()}",
            "cores": str(cores),
            "memory": size_text(memory),
        },
        scoring={"code": f"scoring {SCORING_VERSION}"},
        bounding=bounds.fingerprint() if study.bound_specs(metric) else {},
        notes=tuple(planner.notes),
        datasets=tuple(prepared.record for prepared in datasets),
        strategies=tuple(
            StrategyRecord(
                name=strategy.name,
                group=strategy.group,
                fingerprint=strategy.fingerprint,
                builtin=strategy.builtin,
                limits=planner.limits if strategy.budgeted else None,
                parameters=strategy.parameters,
                refit_reason=strategy.refit_reason,
                own_summary="" if strategy.builtin else strategy.summary_for(metric.task),
                optimises=strategy.goal(metric).name if strategy.optimises_metric else None,
            )
            for strategy in planner.strategies.values()
        ),
        cells=tuple(unit.cell for unit in units if unit.fits),
        bounds=tuple(
            BoundEntry(dataset=u.dataset, split=u.split, spec=u.bound, key=u.key)
            for u in units
            if u.bound
        ),
        curve_share=curve_share(study, datasets[0].record) if planner.has_one_dataset else None,
        omissions=tuple(omissions),
        questions=tuple(planner.questions),
    )

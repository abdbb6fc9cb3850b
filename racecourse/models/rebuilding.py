"""A finished run's strategy and metric, made again from their names in its manifest.

The store holds no code. So a user's own model is imported again, or given again, and must be the
one that raced.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from racecourse.data.dataset import Dataset
from racecourse.errors import InputError
from racecourse.metrics.metric import Metric
from racecourse.metrics.own import for_task
from racecourse.store.manifest import Manifest, StrategyRecord
from racecourse.strategies.registry import resolve
from racecourse.strategies.spec import StrategySpec
from racecourse.strategies.strategy import Strategy


@dataclass(frozen=True)
class InMemory:
    """The strategies and the metric of a run that this process made."""

    strategies: dict[str, Strategy] = field(default_factory=dict)
    metric: Metric | None = None


def strategy_of(manifest: Manifest, record: StrategyRecord) -> Strategy:
    """Resolve a strategy as its study did, and refuse it if it is no longer the one that raced."""
    spec = _specs(manifest).get(record.name) or StrategySpec(name=record.name)
    source = spec.name if spec.estimator is None else spec.estimator
    remedy = "In Python, pass the estimator: racecourse.load(RUN).model(estimator)."
    if not record.builtin:
        if not _is_import_path(source):
            raise InputError(
                f"{record.name} was given as a Python object, and a store keeps no code. {remedy}"
            )
        _refuse_installed_function(source, _base(manifest), remedy)
    strategy = resolve(spec, _base(manifest))
    if not _is_same(strategy, record):
        raise InputError(
            f"The code or the parameters of {record.name} are not those of run {manifest.id}, so "
            f"its scores would not describe the model. Run the study again. If a parameter is a "
            f"secret or an object, the store lacks it. {remedy}"
        )
    _warn_of_versions(strategy, record, manifest)
    return strategy


def matching(manifest: Manifest, estimator: Any) -> Strategy:
    """The run's strategy that has this estimator's code and parameters."""
    specs = _specs(manifest)
    for record in manifest.strategies:
        if spec := specs.get(record.name):
            given = {"name": spec.name, "inputs": spec.inputs, "reads": spec.reads}
            again = estimator if isinstance(estimator, dict) else {"estimator": estimator}
            if _is_same(strategy := resolve(given | again), record):
                _warn_of_versions(strategy, record, manifest)
                return replace(strategy, name=record.name)
    raise InputError(
        f"No strategy of run {manifest.id} has that estimator's code and parameters. Race it first."
    )


def metric_of(manifest: Manifest, dataset: Dataset, known: Metric | None) -> Metric | None:
    """The run's metric. None if it is the user's own function, and that cannot be had here."""
    if known or manifest.settings.own_metric is None:
        return for_task(known or manifest.metric, dataset.task)
    from racecourse.study.own_metric import resolve_own_metric

    if _is_import_path(source := manifest.settings.metric):
        with suppress(InputError):
            return resolve_own_metric(source, dataset, _base(manifest))
    return None


def _base(manifest: Manifest) -> Path | None:
    return Path(manifest.folder) if manifest.folder else None


def _specs(manifest: Manifest) -> dict[str, StrategySpec]:
    specs = map(StrategySpec.model_validate, manifest.study.get("strategies") or ())
    return {spec.name: spec for spec in specs}


def _is_import_path(source: str) -> bool:
    return ":" in source and "(" not in source


def _refuse_installed_function(source: str, base: Path | None, remedy: str) -> None:
    """A store may be someone else's, and must not have just any installed function called."""
    from racecourse.strategies.own.loading import find, importing_from, is_own

    folders = [*filter(None, [base]), Path.cwd()]
    with importing_from(folders, source):
        found = find(source, folders)
        if not hasattr(found, "fit") and not is_own(getattr(found, "__module__", "builtins")):
            raise InputError(f"A stored run cannot have the function {source} called. {remedy}")


def _is_same(strategy: Strategy, record: StrategyRecord) -> bool:
    parts = ["params"] if record.builtin else ["params", "code"]
    same = all(strategy.fingerprint[part] == record.fingerprint[part] for part in parts)
    return same and strategy.builtin == record.builtin


def _warn_of_versions(strategy: Strategy, record: StrategyRecord, manifest: Manifest) -> None:
    if any(strategy.fingerprint[p] != record.fingerprint[p] for p in ("code", "libraries")):
        warnings.warn(
            f"{record.name} or its libraries have changed since run {manifest.id}, so it may "
            "predict a little differently than it did there. To be sure, run the study again.",
            stacklevel=2,
        )

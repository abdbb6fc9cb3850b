"""Reading a study's datasets, one at a time, into what the planner and the store need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from tempfile import SpooledTemporaryFile

import numpy as np

from racecourse.data import sources
from racecourse.data.dataset import Dataset
from racecourse.data.spec import DatasetSpec
from racecourse.data.splits import Split
from racecourse.errors import InputError, UnknownName
from racecourse.metrics.catalogue import METRICS, mean
from racecourse.metrics.metric import Metric
from racecourse.metrics.task import Task
from racecourse.stats.structure import structure
from racecourse.store import datasets
from racecourse.store.manifest import DatasetRecord, Omission
from racecourse.study.spec import Study
from racecourse.tables.locations import redact

MAX_DATASETS = 10_000
#: A prepared dataset above this many bytes waits for its upload on disk, not in memory.
_SPOOL = 4_000_000


@dataclass(frozen=True)
class Prepared:
    """A dataset's record, and the Parquet bytes of its objects in the store, by their names."""

    record: DatasetRecord
    spools: dict[str, SpooledTemporaryFile[bytes]]

    def content(self, name: str) -> bytes:
        self.spools[name].seek(0)
        return self.spools[name].read()

    def dataset(self) -> Dataset:
        content = self.content(datasets.object_name(self.record.digest))
        dataset = datasets.decode(content, self.record.digest, self.record.name)
        return replace(dataset, target=self.record.target)


def name_datasets(study: Study) -> list[DatasetSpec]:
    """One spec for each dataset of the study. No table is read."""
    specs = [named for spec in study.datasets for named in sources.expand(spec, study.base)]
    by_name: dict[str, DatasetSpec] = {}
    for spec in specs:
        if (other := by_name.setdefault(str(spec.name), spec)) != spec:
            raise InputError(
                f"Two datasets are named {spec.name!r}: {source_of(other)} and {source_of(spec)}. "
                "Rename a file, or give each a name in a study file."
            )
    chosen = sources.chosen(list(by_name), study.only, f"study {study.name!r}")
    if len(chosen) > MAX_DATASETS:
        raise InputError(f"A study takes at most {MAX_DATASETS:,} datasets, not {len(chosen):,}.")
    return [by_name[name] for name in chosen]


def read_datasets(
    study: Study, specs: Sequence[DatasetSpec]
) -> Iterator[tuple[Dataset, Prepared] | Omission]:
    """Yield each dataset, or why it cannot be read.

    One bad table fails alone. But a column name that is right for no table is a mistake in the
    request, and raises once all have been tried.
    """
    folds = [column for split in study.splits if (column := Split.parse(split).column)]
    misnamed: dict[tuple[object, ...], InputError] = {}
    found, first = set(), None
    # A metric of numbers says that a 0/1 target is a number, and one of classes that codes are not.
    implied = study.named_metric and study.named_metric.task
    implied = implied if study.races else "regression"  # only numbers have a bound
    for spec in specs:
        names = (spec.target, spec.drop, spec.keep, spec.known, spec.time, spec.unit, spec.weight)
        try:
            dataset = sources.load(
                spec if spec.suite else spec.model_copy(update={"task": spec.task or implied}),
                features=study.features,
                fold_columns=folds,
                choose_split=study.chooses_split,
            )
            _check_task(dataset, first, study.named_metric)
        except InputError as error:
            if len(specs) == 1:
                raise
            if isinstance(error, UnknownName):
                misnamed.setdefault(names, error)
            yield Omission(dataset=str(spec.name), reason=str(error), failed=True)
        else:
            found.add(names)
            first = first or (dataset.name, dataset.task)
            yield dataset, _prepare(dataset, spec)
    for used, mistake in misnamed.items():
        if used not in found:
            raise mistake


def _check_task(dataset: Dataset, first: tuple[str, Task] | None, metric: Metric | None) -> None:
    """One metric judges all datasets of a study, so they have one task."""
    task, target = dataset.task, f"{dataset.target!r} in {dataset.name}"
    if metric and metric.task != task.name:
        others = ", ".join(name for name, each in METRICS.items() if each.task == task.name)
        raise InputError(
            f"{target} holds {task.noun}, which {metric.name} does not judge. Use one of {others}."
        )
    if metric and (objection := metric.objection(dataset.y)):
        raise InputError(f"{metric.name} cannot judge {target}: {objection}. Use another --metric.")
    if first and first[1].name != task.name:
        raise InputError(
            f"{target} holds {task.noun}, and the target of {first[0]} {first[1].noun}. "
            "Race them apart, or say what both are with --task."
        )


def source_of(spec: DatasetSpec) -> str:
    return f"suite {spec.suite}" if spec.suite else redact(spec.path) if spec.path else "a frame"


def _prepare(dataset: Dataset, spec: DatasetSpec) -> Prepared:
    digest, content = datasets.encode(dataset)
    spools = {datasets.object_name(digest): _spooled(content)}
    preparer = dataset.preparer and dataset.preparer.without_levels()
    if preparer and preparer.history:
        history, content = datasets.encode_history(preparer.history)
        spools[datasets.history_name(history)] = _spooled(content)
        preparer = preparer.model_copy(update={"history": None, "history_digest": history})
    record = DatasetRecord(
        name=dataset.name,
        digest=digest,
        source=source_of(spec),
        target=dataset.target,
        ordering=dataset.ordering,
        rows=len(dataset.y),
        features=dataset.X.shape[1],
        variance=mean((dataset.y - mean(dataset.y, dataset.weights)) ** 2, dataset.weights),
        median_share=float(np.mean(dataset.y == np.median(dataset.y))),
        true_mae=dataset.true_mae,
        structure=structure(dataset),
        columns=dataset.columns,
        notes=dataset.notes,
        classes={
            name: int(np.sum(dataset.y == at)) for at, name in enumerate(dataset.task.classes)
        },
        is_weighted=dataset.weights is not None,
        preparer=preparer,
    )
    return Prepared(record, spools)


def _spooled(content: bytes) -> SpooledTemporaryFile[bytes]:
    spool = SpooledTemporaryFile(_SPOOL)  # noqa: SIM115 (lives as long as the plan)
    spool.write(content)
    return spool

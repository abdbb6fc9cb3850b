"""A finished run's scores, predictions and fit details, read from the store alone."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from racecourse.budget.details import FitDetails
from racecourse.data.dataset import Dataset
from racecourse.data.sources import chosen
from racecourse.errors import InputError, unknown
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.store import Store, datasets, runs, scores
from racecourse.store.manifest import Cell, DatasetRecord, Manifest, Piece
from racecourse.trials.trial import HeldOut

_PLACE = ["dataset", "strategy", "split", "trial", "cohort", "status", "n"]


@dataclass(frozen=True)
class SplitScores:
    """Every strategy's scores on one dataset and split.

    `scores` has a row per fit and cohort, by strategy and then by trial, with the categorical
    columns strategy, cohort, status and message. Its numeric columns are trial, n, seconds, the
    task's exported ones, and for each metric asked for NAME and null_NAME: the values of the fit
    and of the constant guess. Where that of perfect predictions varies, it is best_NAME.
    """

    dataset: DatasetRecord
    split: str
    scores: pd.DataFrame


@dataclass(frozen=True)
class Results:
    """One run of a store."""

    store: Store
    manifest: Manifest
    #: What `runs.rescored` would give, for a run that has not yet stored it.
    rescored: pd.DataFrame | None = field(default=None, compare=False, repr=False)

    @classmethod
    def open(cls, store: Store, run: str | None = None) -> Results:
        """Open `run`, or the store's latest finished run."""
        return cls(store, runs.finished(store, run))

    @cached_property
    def cells(self) -> dict[tuple[str, str], list[Cell]]:
        """The run's cells, by dataset and split."""
        cells = defaultdict(list)
        for cell in self.manifest.cells:
            cells[cell.dataset, cell.split].append(cell)
        return dict(cells)

    def blocks(self, metrics: Sequence[Metric] = ()) -> Iterator[SplitScores]:
        """Stream the scores, a dataset and split at a time. By default, in the run's metrics."""
        manifest, metrics = self.manifest, metrics or self.manifest.metrics
        records = {dataset.name: dataset for dataset in manifest.datasets}
        names = [strategy.name for strategy in manifest.strategies]
        measured = {METRICS[m.root_of].column if m.root_of else m.column for m in metrics}
        wanted = {*measured, *(f"null_{column}" for column in measured), *manifest.task.exported}
        columns = [*scores.COLUMNS, *sorted(wanted.difference(scores.COLUMNS))]
        for (name, split), cells in self.cells.items():
            dataset = records[name]
            tables = list(map(self._with_rescored, cells, self._read(cells, columns), strict=True))
            table = pa.concat_tables(tables, promote_options="default")
            codes = np.repeat([names.index(c.strategy) for c in cells], list(map(len, tables)))
            table = table.append_column("strategy", pa.DictionaryArray.from_arrays(codes, names))
            table = _completed(scores.hiding(table, manifest.secrets), dataset, metrics)
            yield SplitScores(dataset, split, table.to_pandas(use_threads=False, split_blocks=True))

    @property
    def _exported(self) -> list[str]:
        manifest = self.manifest
        return list(dict.fromkeys([*_PLACE, *manifest.task.exported, manifest.metric.column]))

    def exported(self) -> Iterator[pd.DataFrame]:
        """Stream the scores in their public form. Every frame has the same categories."""
        labels = {
            "dataset": [dataset.name for dataset in self.manifest.datasets],
            "split": list(dict.fromkeys(split for _, split in self.cells)),
            "cohort": ["train", "test", "full"],
            "status": ["ok", "timeout", "memory", "error"],
        }
        types = {column: pd.CategoricalDtype(known) for column, known in labels.items()}
        for block in self.blocks():
            frame = block.scores
            for column, value in (("dataset", block.dataset.name), ("split", block.split)):
                codes = np.full(len(frame), labels[column].index(value))
                frame[column] = pd.Categorical.from_codes(codes, dtype=types[column])
            for column in ("cohort", "status"):
                frame[column] = frame[column].cat.set_categories(labels[column])
            yield frame[self._exported]

    def scores(self) -> pd.DataFrame:
        """All the scores, in their public form."""
        frames = list(self.exported())
        return (
            pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=self._exported)
        )

    def only(self, datasets: Sequence[str] = (), strategies: Sequence[str] = ()) -> Results:
        """The same run, with only the cells of these names or patterns; none means all."""
        manifest, where = self.manifest, f"run {self.manifest.id}"
        kept = set(chosen([dataset.name for dataset in manifest.datasets], datasets, where))
        known = [strategy.name for strategy in manifest.strategies]
        if wrong := [name for name in strategies if name not in known]:
            raise unknown("strategy", wrong[0], known, where)
        cells = [
            c for c in manifest.cells if c.dataset in kept and c.strategy in (strategies or known)
        ]
        return replace(self, manifest=manifest.model_copy(update={"cells": tuple(cells)}))

    def dataset(self, name: str) -> Dataset:
        """A dataset as the strategies saw it."""
        (record,) = (record for record in self.manifest.datasets if record.name == name)
        return replace(datasets.load(self.store, record.digest, name), target=record.target)

    def held_out(self, cell: Cell) -> dict[int, HeldOut]:
        """A cell's stored predictions by trial, with rows in the dataset's order."""
        (table,) = self._read([cell], ["trial", *scores.PREDICTIONS])
        return {each.trial: each for each in scores.held_out(table)}

    def holds(self, cell: Cell, metric: Metric) -> bool:
        """Whether all of a cell's objects have a column for the metric."""
        return all(metric.column in scores.columns_of(each) for each in self._fetch(cell.pieces))

    def details(self) -> Iterator[tuple[Cell, int, FitDetails]]:
        """Yield each budgeted fit's cell, trial and details."""
        budgeted = {strategy.name for strategy in self.manifest.strategies if strategy.limits}
        for cell in self.manifest.cells:
            if cell.strategy in budgeted:
                for piece, content in zip(cell.pieces, self._fetch(cell.pieces), strict=True):
                    if details := scores.details(content):
                        yield cell, piece.trials[0][0], details.hiding(self.manifest.secrets)

    def fits(self) -> Iterator[pd.DataFrame]:
        """Stream the details of each budgeted fit, a row at a time."""
        for cell, trial, details in self.details():
            place = cell.model_dump(include={"dataset", "strategy", "split"}) | {"trial": trial}
            versions = ", ".join(f"{name} {number}" for name, number in details.versions.items())
            yield pd.DataFrame([place | details.model_dump() | {"versions": versions}])

    @cached_property
    def _rescored(self) -> dict[Hashable, pd.DataFrame]:
        frame = self.rescored
        if frame is None:
            frame = runs.rescored(self.store, self.manifest.id)
        return dict(iter(frame.groupby(["dataset", "split", "strategy"])))

    def _with_rescored(self, cell: Cell, table: pa.Table) -> pa.Table:
        place = cell.dataset, cell.split, cell.strategy
        if not self.manifest.rescored or place not in self._rescored:
            return table
        name, frame = self.manifest.metric.column, self._rescored[place]
        columns = dict(zip(table.column_names, table.columns, strict=True))
        added = {name: "value", f"null_{name}": "null", f"best_{name}": "best"}
        return pa.table(columns | {to: frame[of].to_numpy() for to, of in added.items()})

    def _read(self, cells: list[Cell], columns: list[str]) -> list[pa.Table]:
        contents = self._fetch(piece for cell in cells for piece in cell.pieces)
        tables = []
        for cell in cells:
            parts = [scores.read(next(contents), columns, piece.trials) for piece in cell.pieces]
            # Some of a cell's objects may hold predictions, and others none.
            table = pa.concat_tables(parts, promote_options="default")
            tables.append(table.sort_by("trial") if len(parts) > 1 else table)
        return tables

    def _fetch(self, pieces: Iterable[Piece]) -> Iterator[bytes]:
        for name, content in self.store.read_objects([piece.object for piece in pieces]):
            if content is None:
                raise InputError(
                    f"Run {self.manifest.id} uses {name}, which is missing or damaged. "
                    "Run the study again: only what is missing is computed."
                )
            yield content


def _completed(table: pa.Table, dataset: DatasetRecord, metrics: Sequence[Metric]) -> pa.Table:
    """Add the columns that follow from stored ones, and NaN for a metric that is not stored."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for metric in METRICS.values():
        for prefix in ("", "null_") if metric.root_of else ():
            if (squares := columns.get(f"{prefix}{metric.root_of}")) is not None:
                columns[prefix + metric.column] = np.sqrt(squares.to_numpy())
    if "mse" in columns:  # the accuracy of Woike et al.
        span = dataset.accuracy_span or np.nan
        columns["accuracy"] = (dataset.variance - columns["mse"].to_numpy()) / span
    for name in (prefix + metric.column for metric in metrics for prefix in ("", "null_")):
        if name not in columns:
            columns[name] = np.full(len(table), np.nan)
    return pa.table(columns)

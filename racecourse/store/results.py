"""A finished run's scores, predictions and fit details, read from the store alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from racecourse.budget.details import FitDetails
from racecourse.data.dataset import Dataset
from racecourse.data.sources import chosen
from racecourse.errors import InputError, unknown
from racecourse.store import Store, datasets, runs, scores
from racecourse.store.manifest import Cell, DatasetRecord, Manifest, Piece

EXPORTED = ["dataset", "strategy", "split", "trial", "cohort", "status", "n"]
EXPORTED += ["mse", "mae", "r2", "accuracy", "seconds"]


@dataclass(frozen=True)
class SplitScores:
    """Every strategy's scores on one dataset and split.

    `scores` has a row per fit and cohort, by strategy and then by trial, with the categorical
    columns strategy, cohort, status and message, and the numeric columns trial, n, mse, mae, r2,
    accuracy, null_mse, null_mae and seconds.
    """

    dataset: DatasetRecord
    split: str
    scores: pd.DataFrame


@dataclass(frozen=True)
class Results:
    """One run of a store."""

    store: Store
    manifest: Manifest

    @classmethod
    def open(cls, store: Store, run: str | None = None) -> "Results":
        """Open `run`, or the store's latest finished run."""
        return cls(store, runs.finished(store, run))

    @cached_property
    def cells(self) -> dict[tuple[str, str], list[Cell]]:
        """The run's cells, by dataset and split."""
        cells = defaultdict(list)
        for cell in self.manifest.cells:
            cells[cell.dataset, cell.split].append(cell)
        return dict(cells)

    def blocks(self) -> Iterator[SplitScores]:
        """Stream the scores, a dataset and split at a time."""
        records = {dataset.name: dataset for dataset in self.manifest.datasets}
        names = [strategy.name for strategy in self.manifest.strategies]
        for (name, split), cells in self.cells.items():
            dataset = records[name]
            tables = self._read(cells, scores.COLUMNS)
            table = scores.hiding(pa.concat_tables(tables), self.manifest.secrets)
            frame = table.to_pandas(use_threads=False)
            codes = [names.index(cell.strategy) for cell in cells]
            sizes = [len(table) for table in tables]
            frame["strategy"] = pd.Categorical.from_codes(np.repeat(codes, sizes), pd.Index(names))
            span = dataset.accuracy_span
            frame["accuracy"] = (dataset.variance - frame["mse"]) / span if span else np.nan
            yield SplitScores(dataset, split, frame)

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
            yield frame[EXPORTED]

    def scores(self) -> pd.DataFrame:
        """All the scores, in their public form."""
        frames = list(self.exported())
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=EXPORTED)

    def only(self, datasets: Sequence[str] = (), strategies: Sequence[str] = ()) -> "Results":
        """The same run, with only the cells of these names or patterns; none means all."""
        manifest, where = self.manifest, f"run {self.manifest.id}"
        kept = set(chosen([dataset.name for dataset in manifest.datasets], datasets, where))
        known = [strategy.name for strategy in manifest.strategies]
        if wrong := [name for name in strategies if name not in known]:
            raise unknown("strategy", wrong[0], known, where)
        cells = [
            c for c in manifest.cells if c.dataset in kept and c.strategy in (strategies or known)
        ]
        return Results(self.store, manifest.model_copy(update={"cells": tuple(cells)}))

    def dataset(self, name: str) -> Dataset:
        """A dataset as the strategies saw it."""
        (record,) = (record for record in self.manifest.datasets if record.name == name)
        return replace(datasets.load(self.store, record.digest, name), target=record.target)

    def predictions(self, dataset: str, split: str) -> pd.DataFrame:
        """Stored test predictions: strategy, trial, row_id, actual, predicted.

        Stock strategies keep none on a `random` split of several trials. Within a trial the
        rows come in the dataset's order, which for a series is time order.
        """
        cells = self.cells[dataset, split]
        tables = self._read(cells, ["trial", *scores.PREDICTIONS])
        frames: list[pd.DataFrame] = [
            scores.flatten_predictions(table).to_pandas().assign(strategy=cell.strategy)
            for cell, table in zip(cells, tables, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)[["strategy", "trial", *scores.PREDICTIONS]]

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

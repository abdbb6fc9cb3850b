"""From what a study names to datasets: `expand` lists them and `load` prepares one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

import numpy as np

from racecourse.data.binary import choose_cues
from racecourse.data.builtin import prepare_entry
from racecourse.data.dataset import Dataset, Features
from racecourse.data.history import History
from racecourse.data.lags import Lags
from racecourse.data.preparer import Input, Preparer
from racecourse.data.spec import SUITES, DatasetSpec
from racecourse.data.suites import catalogue, source_table
from racecourse.errors import InputError, unknown
from racecourse.tables import locations
from racecourse.tables.notation import Notation, TableNotation

__all__ = ["SUITES", "chosen", "expand", "load"]


def expand(spec: DatasetSpec, base: str | Path | None = None) -> list[DatasetSpec]:
    """Return one named spec for each dataset of a suite or a glob, reading no table.

    A relative path starts from `base`, a folder or its URL, or else from the working directory.
    """
    if spec.suite is not None:
        names = chosen(_suite_names(spec.suite), spec.only, f"suite {spec.suite!r}")
        return [spec.model_copy(update={"name": name, "only": (name,)}) for name in names]
    if spec.path is None:
        return [spec.model_copy(update={"name": spec.name or "data"})]
    found = locations.find(spec.path, base)
    paths = dict(zip(_file_names(found, spec.name), found, strict=True))
    return [
        spec.model_copy(update={"name": name, "path": paths[name], "only": ()})
        for name in chosen(list(paths), spec.only, locations.redact(spec.path))
    ]


def load(
    spec: DatasetSpec,
    *,
    features: Features = "raw",
    fold_columns: Sequence[str] = (),
    choose_split: bool = False,
) -> Dataset:
    """Read and prepare the one dataset that `spec` names.

    With `choose_split`, a user's table gets the periods or units that its rows call for.
    """
    first, *others = expand(spec)
    if others:
        raise InputError(f"This names {len(others) + 1} datasets, where one is needed.")
    dataset = _prepare(first, fold_columns, choose_split)
    preparer = dataset.preparer or _preparer_of_suite(dataset, first)
    if spec.drop_many_valued:
        dataset, preparer = _without_many_valued(dataset, preparer)
    if features == "binary":
        preparer = preparer.model_copy(update={"cues": choose_cues(dataset.X), "dtypes": {}})
        X = preparer.select(dataset.X)
        dataset = replace(dataset, X=X, features="binary", last_value=None, dtypes={})
        dataset = replace(dataset, target_lags={})
    return replace(dataset, preparer=preparer)


def _suite_names(suite: str) -> list[str]:
    if suite == "simulations":
        from racecourse.data import simulations

        return simulations.names()
    return [entry.name for entry in catalogue(suite)]


def _file_names(paths: list[str], given: str | None) -> list[str]:
    """Name files by their stems, or where those clash, by what differs in their paths."""
    if given and len(paths) == 1:
        return [given]
    names = [locations.stem(path) for path in paths]
    if len(set(names)) < len(names):
        shown = [PurePath(locations.redact(path)) for path in paths]
        names = [path.relative_to(os.path.commonpath(shown)).as_posix() for path in shown]
    return [f"{given}/{name}" if given else name for name in names]


def chosen(names: list[str], patterns: Sequence[str], where: str) -> list[str]:
    wanted: set[str] = set()
    for pattern in patterns:
        if pattern in names:
            wanted.add(pattern)
        elif matches := [name for name in names if fnmatchcase(name.lower(), pattern.lower())]:
            wanted.update(matches)
        else:
            raise unknown("dataset", pattern, names, where)
    return [name for name in names if name in wanted or not patterns]


def _prepare(spec: DatasetSpec, fold_columns: Sequence[str], choose_split: bool) -> Dataset:
    if spec.suite is None:
        from racecourse.data.preparation import prepare_table

        return prepare_table(spec, fold_columns, choose_split)
    if spec.suite == "simulations":
        from racecourse.data import simulations

        return simulations.load(spec.only[0])
    (entry,) = (entry for entry in catalogue(spec.suite) if entry.name == spec.name)
    return prepare_entry(entry, fold_columns)


def _preparer_of_suite(dataset: Dataset, spec: DatasetSpec) -> Preparer:
    """A built-in table has plain numbers and exact levels, and a series is oldest first."""
    entries = () if spec.suite in (None, "simulations") else catalogue(spec.suite)
    series = next((entry for entry in entries if entry.name == spec.name and entry.lags), None)
    text = tuple(column.name for column in dataset.columns if column.read_as == "category")
    notations = {
        column.name: Notation(kind="text" if column.name in text else "number")
        for column in dataset.columns
    }
    lags = history = None
    if series:
        back = tuple(range(1, series.lags + 1))
        lags = Lags(back=back, of_others=back, target=dataset.target)
        past = source_table(series)[list(notations)].astype(np.float64)
        history = History(past, np.arange(len(past)))
    preparer = Preparer(
        notation=TableNotation(columns=notations),
        inputs=tuple(Input(name=name, lags=lags.back if lags else ()) for name in notations),
        exact=text,
        lags=lags,
        history=history,
    )
    return preparer.with_levels_of(dataset.X).keeping(list(dataset.X.columns))


def _without_many_valued(dataset: Dataset, preparer: Preparer) -> tuple[Dataset, Preparer]:
    numbers = dataset.X.select_dtypes("number")
    many = list(numbers.columns[numbers.nunique() > len(numbers) / 4])
    if len(many) == dataset.X.shape[1]:
        raise InputError(
            f"Every feature of {dataset.name} has more than n/4 distinct values, "
            "so drop_many_valued leaves none. Turn it off."
        )
    if not many:
        return dataset, preparer
    preparer = preparer.keeping([name for name in preparer.features if name not in many])
    dataset = replace(
        dataset,
        X=preparer.select(dataset.X),
        last_value=None if dataset.last_value in many else dataset.last_value,
        target_lags={lag: name for lag, name in dataset.target_lags.items() if name not in many},
        columns=tuple(
            column.model_copy(update={"role": "left out: over n/4 distinct values"})
            if column.name in many
            else column
            for column in dataset.columns
        ),
        notes=(*dataset.notes, f"Left out, with over n/4 distinct values: {', '.join(many)}."),
    )
    return dataset, preparer

"""The values to break the error down by: of any column of the user's table, or their own."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from racecourse.analysis.errors import Errors
from racecourse.errors import InputError
from racecourse.models.entrant import Entrant
from racecourse.tables.categories import as_category
from racecourse.tables.names import find_column
from racecourse.tables.options import ReadOptions
from racecourse.tables.reading import read_table


def values_by(entrant: Entrant, errors: Errors, by: Any) -> pd.Series:
    """A value for each of `errors.rows`, from a name or from values for the table's rows."""
    if not isinstance(by, str):
        return _of_rows(pd.Series(by, name=getattr(by, "name", None) or "group"), errors)
    dataset, record, dates = entrant.dataset, entrant.dataset_record, errors.columns.dates
    features = {dates.get(name, name): name for name in map(str, dataset.X.columns)}
    roles = {column.name: column.role for column in record.columns}
    name = find_column(by, dict.fromkeys([*roles, *features, dataset.target]), record.name)
    if name in features:
        return errors.values(features[name])
    if name == dataset.target:
        labels = dataset.task.classes
        codes = errors.actual.astype(np.int64) if labels else None
        target = (
            errors.actual if codes is None else pd.Categorical.from_codes(codes, pd.Index(labels))
        )
        return pd.Series(target, name=name)
    if roles[name] == "weight" and dataset.weights is not None:
        return pd.Series(dataset.weights[errors.rows], name=name)
    return _of_rows(_read_again(entrant, errors, name, roles[name]), errors)


def _of_rows(column: pd.Series, errors: Errors) -> pd.Series:
    """Pick the held-out rows by their position, whatever the index."""
    ids = errors.dataset.row_ids
    if len(column) <= ids.max():
        raise InputError(
            f"Give a value for each row of the table that raced, in its order: at least "
            f"{ids.max() + 1:,}, and not {len(column):,}."
        )
    column = column.take(ids[errors.rows]).reset_index(drop=True)
    if column.dtype.kind in "iuf":
        return column.astype(np.float64)
    if column.dtype.kind == "M":
        return pd.Series(column.dt.tz_localize(None))
    return as_category(column.astype("str"))[0].rename(str(column.name))


def _read_again(entrant: Entrant, errors: Errors, name: str, role: str) -> pd.Series:
    """The store keeps only features. The file serves while those are still in the same rows."""
    dataset, source = entrant.dataset, entrant.dataset_record.source
    lack = f"The store does not keep {name!r}, which is no feature as it stands,"
    remedy = f"In Python, pass its values, as in explanation.error_by(table[{name!r}])."
    if features := errors.columns.features.get(name):
        remedy = f"Name a feature of it, such as {features[0]!r}. {remedy}"
    if dataset.preparer is None or not Path(source).is_file():
        raise InputError(f"{lack} and its table cannot be read again from here. {remedy}")
    now = dataset.preparer.transform(source)
    if len(now) <= dataset.row_ids.max() or not _same(now.take(dataset.row_ids), dataset.X):
        raise InputError(f"{lack} and {source} has changed since the run. {remedy}")
    specs = entrant.results.manifest.study.get("datasets", ())
    spec: dict[str, Any] = next((each for each in specs if each.get("path") == source), {})
    options = dataset.preparer.notation.options.model_dump(exclude_defaults=True)
    options |= {key: spec[key] for key in ReadOptions.model_fields if key in spec}
    if "unit" in role:
        options["categorical"] = [*options.get("categorical", ()), name]
    return read_table(source, wanted=dataset.target, **options).column(name).rename(name)


def _same(now: pd.DataFrame, then: pd.DataFrame) -> bool:
    """Levels of rows that did not race follow the known ones, so codes can be compared."""

    def numbers(column: pd.Series) -> Any:
        return column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else column

    return all(np.array_equal(numbers(now[n]), numbers(then[n]), equal_nan=True) for n in then)

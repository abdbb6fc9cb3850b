"""From the arguments of `racecourse run`, in the shell or in Python, to a study."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError, unknown
from racecourse.secrecy.text import hide
from racecourse.secrecy.values import secrets_in, spelled
from racecourse.study.builtin import BUILT_IN
from racecourse.study.spec import Study
from racecourse.tables.locations import redact

_TABLE = [key for key in DatasetSpec.model_fields if key not in ("path", "suite", "frame", "only")]
_TABLE.remove("name")
_STUDY = ["name", "seed", "splits", "trials", "features", "metric", "reference"]
_STUDY += ["alpha", "margin", "anova", "correction", "variance", "bound", "curve"]
_BUDGET = {"budget": "time", "cores": "cores", "memory": "memory"}
OPTIONS = [*_TABLE, *_STUDY, *_BUDGET, "split", "strategies", "datasets"]


def make_study(source: Any, options: Mapping[str, Any]) -> Study:
    """Build the study that `source` names or holds, changed by those `options` that are not None.

    `source` is a `Study`, a built-in study's name or a study file; or else, with a `target`, one
    table, a list of tables or a dict of them by name.
    """
    for key in options:
        if key not in OPTIONS:
            raise unknown("option", key, OPTIONS)
    given = {key: value for key, value in options.items() if value is not None}
    if "split" in given:
        given["splits"] = given.pop("split")
    if "datasets" in given:
        given["only"] = given.pop("datasets")
    table = {key: given.pop(key) for key in _TABLE if key in given}
    study = _of_tables(source, table) if "target" in table else _named(source, table)
    if budget := {field: given.pop(key) for key, field in _BUDGET.items() if key in given}:
        given["budget"] = dict(study.budget) | budget
    if (chosen := given.pop("strategies", None)) is not None:
        study = study.with_strategies(chosen if isinstance(chosen, list | tuple) else [chosen])
    return study.changed(**given)


def _named(source: Any, table: Mapping[str, Any]) -> Study:
    first, *others = _listed(source)
    if others or not (isinstance(first, Study) or _names_a_study(first)):
        raise InputError("Name the column to predict, with --target COLUMN (in Python, target=).")
    if table:
        raise InputError(
            f"Option {next(iter(table))!r} goes with tables and a target. "
            "In a study, put it under [[datasets]]."
        )
    return first if isinstance(first, Study) else Study.load(first)


def _names_a_study(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    text = redact(os.fspath(source))
    return Path(text).suffix.lower() == ".toml" or not (Path(text).suffix or ":" in text)


def _of_tables(source: Any, table: Mapping[str, Any]) -> Study:
    named = source.items() if isinstance(source, Mapping) else [(None, s) for s in _listed(source)]
    specs = []
    for name, item in named:
        is_path = isinstance(item, str | os.PathLike)
        if isinstance(item, Study) or (
            is_path and (item in BUILT_IN or os.fspath(item).lower().endswith(".toml"))
        ):
            raise InputError("A study names its own targets. --target goes with tables.")
        specs.append(
            DatasetSpec.parse({"name": name, "path" if is_path else "frame": item, **table})
        )
    return Study.parse({"name": _title(specs), "datasets": specs})


def _title(specs: list[DatasetSpec]) -> str:
    """Such as "price in houses": the same from night to night, as files come and go."""
    first = specs[0]
    path = Path(redact(first.path or "")).absolute()
    is_one = len(specs) == 1 and not set(path.name) & set("*?[")
    where = (first.name or path.stem if is_one else path.parent.name) if first.path else first.name
    return f"{first.target} in {where}" if where else str(first.target)


def _listed(source: Any) -> Sequence[Any]:
    if isinstance(source, list | tuple) and not source:
        raise InputError("Name a study, or at least one table.")
    return source if isinstance(source, list | tuple) else [source]


def describe_call(source: Any, options: Mapping[str, Any]) -> str:
    """The Python call that makes this request again. A frame appears as `table`."""

    def named(item: Any) -> str:
        if isinstance(item, str | os.PathLike):
            return repr(redact(os.fspath(item)))
        if isinstance(item, list | tuple):
            return f"[{', '.join(map(named, item))}]"
        return (
            "study"
            if isinstance(item, Study)
            else "tables"
            if isinstance(item, Mapping)
            else "table"
        )

    secrets = secrets_in(options)
    given = [f"{k}={spelled(value, secrets)}" for k, value in options.items() if value is not None]
    return f"racecourse.run({', '.join([named(source), *given])})"


def describe_command(arguments: Sequence[str]) -> str:
    return shlex.join(["racecourse", *(hide(redact(argument)) for argument in arguments)])

"""Resolve a user's own model to a `Strategy`."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer

from racecourse.errors import InputError
from racecourse.secrecy.values import parameters_of
from racecourse.strategies.own.checking import construct, tasks_of
from racecourse.strategies.own.describing import counterpart, summary
from racecourse.strategies.own.loading import find, importing_from
from racecourse.strategies.own.nesting import needs_groups, searches, validators
from racecourse.strategies.own.recording import recorded
from racecourse.strategies.own.shipping import pack
from racecourse.strategies.own.tracing import Trace
from racecourse.strategies.seeding import parts
from racecourse.strategies.spec import Inputs, StrategySpec
from racecourse.strategies.strategy import Strategy
from racecourse.support.fingerprint import digest

#: Raise it with any change to what an own model is given, so that no stored score is reused.
VERSION = 1
_ENCODERS = {"ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
_FRAME_CALLS = {"get_dummies", "iloc", "make_column_transformer"}
_BY_DTYPE = {"make_column_selector", "select_dtypes"}
_FRAME_PACKAGES = {"skrub", "category_encoders", "feature_engine", "sklearn_pandas"}


def resolve_own(spec: StrategySpec, source: Any, base: Path | None) -> Strategy:
    folders = [Path.cwd()] if base is None else [base, Path.cwd()]
    named = isinstance(source, str)
    with importing_from(folders, source) if named else nullcontext():
        model = construct(find(source, folders) if named else source, spec.params, spec.name)
        trace = Trace()
        try:
            kind, whole = trace.describe(type(model)), trace.describe(model)
            state = vars(model) if isinstance(model, BaseEstimator) else {"(state)": digest(whole)}
            params = {key: trace.summarise(value) for key, value in state.items()}
            pickled = pack(model, trace.modules, trace.imported)
        except Exception as error:
            raise InputError(
                f"{spec.name} cannot be sent to workers: {error}. Open files, locks and "
                "connections inside fit, and keep them out of parameters and globals."
            ) from error
        code = digest([kind, trace.code_digest(), VERSION])
    inputs = spec.inputs or _inputs(trace)
    stated = {"(inputs)": spec.inputs} if spec.inputs else {}
    splitters = (part.cv for part in validators(model))
    strategy = Strategy(
        spec.name,
        spec.group or "own",
        bool(spec.budgeted),
        {"code": code, "params": params | stated, "libraries": trace.libraries()},
        tasks=tasks_of(model, spec.name),
        pickled=pickled,
        inputs=inputs,
        may_need_frame=not spec.inputs and inputs != "raw",
        texts=frozenset(trace.texts),
        picks_by=frozenset(_ways_of_picking(model, trace)),
        optimises_metric=any(search.scoring is None for search in searches(model)),
        unit_splitter=next((type(cv).__name__ for cv in splitters if needs_groups(cv)), None),
        lacks_probabilities=not hasattr(model, "predict_proba"),
        counterpart=counterpart(model),
    )
    given = {name: value for name, value in spec.params.items() if "__" not in name}
    strategy = recorded(
        strategy, trace, given | parameters_of(model) | stated, _reads(spec, model), model
    )
    return replace(strategy, summary=summary(model, strategy.secrets))


def _reads(spec: StrategySpec, model: Any) -> tuple[str, ...] | None:
    """What the study, or else the model's class, says it reads. A subclass may read more."""
    declared = vars(type(model)).get("racecourse_reads") if spec.reads is None else spec.reads
    return StrategySpec.parse({"name": spec.name, "reads": declared}, spec.name).reads


def _ways_of_picking(model: Any, trace: Trace) -> Iterator[Literal["dtype", "position"]]:
    """Either would go wrong with no error, on a frame that differs from the user's own."""
    if trace.names & {"dtypes", *_BY_DTYPE}:
        yield "dtype"
    transformers = (part for part in parts(model) if isinstance(part, ColumnTransformer))
    for *_, columns in (entry for part in transformers for entry in part.transformers):
        places = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
        if any(isinstance(place, int | np.integer | np.bool_) for place in places):
            yield "position"
        if any(
            getattr(columns, key, None) is not None for key in ("dtype_include", "dtype_exclude")
        ):
            yield "dtype"


def _inputs(trace: Trace) -> Inputs:
    """Leave to a model the preparation that it is seen to do itself."""
    used = trace.names | {path.rpartition(":")[2] for path in trace.installed}
    if used & (_BY_DTYPE | _ENCODERS | _FRAME_CALLS) or trace.packages & _FRAME_PACKAGES:
        return "raw"
    imputes = any(path.startswith("sklearn.impute") for path in trace.installed)
    return "unimputed" if imputes else "encoded"

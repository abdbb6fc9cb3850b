"""From what a study says about a strategy to a checked `Strategy`."""

from collections import ChainMap
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from racecourse.errors import InputError, unknown
from racecourse.metrics.metric import TaskName
from racecourse.secrecy.text import hide
from racecourse.secrecy.values import safe_repr
from racecourse.strategies.catalogue import BUILTINS
from racecourse.strategies.definition import Definition
from racecourse.strategies.spec import StrategySpec
from racecourse.strategies.strategy import Strategy
from racecourse.support.fingerprint import digest, library_versions

__all__ = ["BUILTINS", "Strategy", "resolve"]


def resolve(spec: StrategySpec | Any, base: Path | None = None) -> Strategy:
    """Check a strategy's name and parameters now, so that no fit fails on them later.

    A "module:Class" is looked for in `base`, then in the working directory, then as installed.
    """
    spec = spec if isinstance(spec, StrategySpec) else StrategySpec.parse(spec, "strategy")
    try:
        return _resolve(spec, base)
    except InputError as error:
        if (message := hide(str(error), spec.secrets)) == str(error):
            raise
    # Out here, so that no traceback shows the error that quotes the secret.
    raise InputError(message)


def _resolve(spec: StrategySpec, base: Path | None) -> Strategy:
    source = spec.name if spec.estimator is None else spec.estimator
    if not isinstance(source, str) or ":" in source:
        from racecourse.strategies.own.resolving import resolve_own

        return resolve_own(spec, source, base)
    if source in BUILTINS:
        return _resolve_builtin(spec, BUILTINS[source])
    if "." in source:
        module, _, name = source.rpartition(".")
        example = f"{module}:Class" if name == "py" else f"{module}:{name}"
        raise InputError(f"Unknown strategy {source!r}. Name a model with a colon: {example!r}.")
    raise unknown("strategy", source, BUILTINS)


def _resolve_builtin(spec: StrategySpec, definition: Definition) -> Strategy:
    name, tool, inputs = definition.name, definition.tool, spec.inputs or definition.inputs
    params, faults = dict(spec.params), {}
    if lack := definition.lack():
        raise InputError(lack)
    if tool is not None:
        if spec.inputs:
            raise InputError(f"{name} chooses its own inputs. Remove 'inputs'.")
        if spec.budgeted is False:
            raise InputError(f"{name} runs only under a budget. Remove 'budgeted = false'.")
        tool.check_params(spec.params)
        params = to_jsonable_python(spec.params, fallback=safe_repr)
    elif params:
        faults = _faults(definition, params, spec.name)
    members = _members(definition, params)
    libraries = tool.versions() if tool else library_versions(*_distributions(definition))
    strategy = Strategy(
        spec.name,
        spec.group or definition.group,
        bool(tool or spec.budgeted),
        {
            "code": ", ".join(
                [f"{name} {definition.version}", *(each.fingerprint["code"] for each in members)]
            ),
            "params": {},
            "libraries": dict(ChainMap(libraries, *(m.fingerprint["libraries"] for m in members))),
        },
        name,
        params,
        members,
        definition.summary,
        tuple(
            task
            for task in definition.tasks
            if task not in faults and (not members or any(task in m.tasks for m in members))
        ),
        faults,
        optimises_metric=(
            tool.optimises_metric if tool else definition.is_learner and "metric" not in params
        ),
        inputs=inputs,
    )
    stated = {} if inputs == definition.inputs else {"(inputs)": inputs}
    return _with_params(strategy, stated | params, spec.reads)


def _distributions(definition: Definition) -> list[str]:
    return [*definition.libraries, *([definition.needs.installed()] if definition.needs else [])]


def _members(definition: Definition, params: dict[str, Any]) -> tuple[Strategy, ...]:
    """Those that the study names, or else those of the usual ones that can run here."""
    usual = [name for name in definition.members if not BUILTINS[name].lack()]
    names = params.get("members", usual) if usual else []
    learners = [d.name for d in BUILTINS.values() if d.is_learner and not d.members]
    if usual and not names:
        raise InputError(f"Give {definition.name} at least one member.")
    for name in names:
        if name not in learners:
            raise unknown("member", str(name), learners, definition.name)
    return tuple(resolve(name) for name in names)


def _faults(definition: Definition, params: dict[str, Any], name: str) -> dict[TaskName, str]:
    """Say for which tasks the parameters will not do, or raise if they will do for none."""
    from racecourse.strategies.own.checking import construct
    from racecourse.strategies.own.loading import find

    faults = {}
    for task, estimator in definition.estimators.items():
        try:
            construct(find(estimator), params, name)
        except InputError as error:
            faults[task] = str(error)
    if len(faults) == len(definition.estimators):
        raise InputError(next(iter(faults.values())))
    return faults


def _with_params(
    strategy: Strategy, params: dict[str, Any], reads: tuple[str, ...] | None
) -> Strategy:
    if not params and not reads:
        return strategy

    from racecourse.strategies.own.recording import recorded
    from racecourse.strategies.own.tracing import Trace

    trace = Trace()
    summary = {name: trace.summarise(value) for name, value in params.items()}
    fingerprint = strategy.fingerprint | {"params": summary}
    if trace.code:
        fingerprint["code"] = digest([fingerprint["code"], trace.code_digest()])
    return recorded(replace(strategy, fingerprint=fingerprint), trace, params, reads)

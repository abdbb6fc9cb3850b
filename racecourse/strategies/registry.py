"""From what a study says about a strategy to a checked `Strategy`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from racecourse.errors import InputError, unknown
from racecourse.secrecy.text import hide
from racecourse.secrecy.values import safe_repr
from racecourse.strategies.catalogue import BUILTINS, Builtin
from racecourse.strategies.spec import StrategySpec
from racecourse.strategies.strategy import Strategy
from racecourse.support.fingerprint import code_digest, digest, library_versions

__all__ = ["BUILTINS", "Builtin", "Strategy", "resolve"]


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


def _resolve_builtin(spec: StrategySpec, builtin: Builtin) -> Strategy:
    group = spec.group or builtin.group
    if builtin.tool is not None:
        if spec.inputs:
            raise InputError(f"{builtin.name} chooses its own inputs. Remove 'inputs'.")
        if spec.budgeted is False:
            raise InputError(f"{builtin.name} runs only under a budget. Remove 'budgeted = false'.")
        builtin.tool.check_params(spec.params)
        params = to_jsonable_python(spec.params, fallback=safe_repr)
        known = {**builtin.tool.fingerprint(), "params": {}}
        strategy = Strategy(spec.name, group, True, known, builtin.name, builtin.tool, params)
        return _with_params(strategy, params, spec.reads)

    inputs = spec.inputs or builtin.inputs
    fingerprint: dict[str, Any] = {
        "code": digest([builtin.estimator, builtin.inputs, code_digest(*builtin.modules)]),
        "params": {},
        "libraries": library_versions("numpy", "scipy", "scikit-learn"),
    }
    params = dict(spec.params)
    if params:
        from racecourse.strategies.own.checking import construct
        from racecourse.strategies.own.loading import find

        construct(find(builtin.estimator), params, spec.name)
    strategy = Strategy(
        spec.name,
        group,
        bool(spec.budgeted),
        fingerprint,
        builtin.name,
        None,
        params,
        inputs=inputs,
    )
    stated = {} if inputs == builtin.inputs else {"(inputs)": inputs}
    return _with_params(strategy, stated | params, spec.reads)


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

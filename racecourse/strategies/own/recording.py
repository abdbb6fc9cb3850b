"""What a strategy's key covers of the user's own values, and what is shown of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from racecourse.secrecy.text import secrets_in_text
from racecourse.secrecy.values import secrets_in, shown
from racecourse.strategies.own.reading import declared_reads, possible_reads
from racecourse.strategies.own.sealing import sealed
from racecourse.strategies.own.tracing import Trace
from racecourse.strategies.strategy import Strategy
from racecourse.support.fingerprint import digest


def recorded(
    strategy: Strategy,
    trace: Trace,
    parameters: Mapping[str, Any],
    reads: Sequence[str] | None,
    model: Any = None,
) -> Strategy:
    """Complete a strategy whose values `trace` has followed, leaving no secret in its record."""
    # Docstrings, which run over lines, describe secrets and hold none.
    literals = (secrets_in_text(text) for text in trace.texts if "\n" not in text)
    secrets = secrets_in([parameters, model, trace.variables]).union(*literals)
    reason = next(possible_reads(trace), None) if reads is None else None
    fingerprint = strategy.fingerprint | {"params": digest(strategy.fingerprint["params"])}
    if secrets:
        # A secret can be in the code too, as a global or a default.
        fingerprint |= {part: sealed(fingerprint[part]) for part in ("code", "params")}
    if reads:
        fingerprint["reads"] = declared_reads(reads, strategy.name)
    if secrets or reads:
        fingerprint["seal"] = sealed("")
    if reason:
        # So that no later run takes these scores, even if it finds nothing to read.
        fingerprint["refit"] = True
    return replace(
        strategy,
        fingerprint=fingerprint,
        parameters=shown(parameters, secrets),
        secrets=secrets,
        refit_reason=reason,
    )

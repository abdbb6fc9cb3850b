"""Which strategies race when a study names none."""

from racecourse.metrics.metric import Metric
from racecourse.strategies.catalogue import BUILTINS


def default_field(metric: Metric, reference: str | None = None) -> list[str]:
    """The constant guess, the others that can run here, and the `reference` if it is built in."""
    usable = [d for d in BUILTINS.values() if metric.task in d.tasks and not d.lack()]
    guesses = {d.guesses: d.name for d in usable if d.guesses}
    # Where a metric has a guess of its own, the mean is beaten even if no feature tells anything.
    guess = guesses["the median"] if metric.guess else next(iter(guesses.values()))
    named = [d.name for d in usable if d.by_default or d.name == reference]
    return list(dict.fromkeys([guess, *named]))

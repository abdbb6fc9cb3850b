"""Which strategies race when a study names none."""

from racecourse.metrics.metric import Metric
from racecourse.strategies.catalogue import BUILTINS


def default_field(metric: Metric, reference: str | None = None) -> list[str]:
    """The constant guess, the others that can run here, and the `reference` if it is built in."""
    usable = [d for d in BUILTINS.values() if metric.task in d.tasks and not d.lack()]
    guesses = {d.guesses: d.name for d in usable if d.guesses}
    # A guess that does not suit the metric is beaten even where no feature tells anything.
    guess = guesses.get(metric.guess.name if metric.guess else "") or next(iter(guesses.values()))
    named = [d.name for d in usable if d.by_default or d.name == reference]
    return list(dict.fromkeys([guess, *named]))

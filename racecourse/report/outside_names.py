"""What the names in someone else's results table say about its scores."""

import re
from collections.abc import Sequence

import pandas as pd

from racecourse.errors import InputError
from racecourse.report.wording import listed

_ERROR = re.compile(
    r"[nrsw]?(?:mae|mse|rmse|mape)|r?msle|mase|wape|medae|mdae|rmsd|rmspe|sse|rss|crps|brier|nll"
    r"|err|errors?|(?:log)?loss(?:es)?|deviance"
)
_COST = re.compile(r"ranks?|(?:run)?time|seconds|duration|latency")
_QUALIFIER = re.compile(
    r"test|train|val|valid|validation|cv|mean|avg|median|root|abs|absolute|squared|percentage|log"
    r"|score|rate"
)
_GENERIC = re.compile(r"(?:score|value|result|estimate|performance)s?|mean")
_STATISTIC = re.compile(r"average|avg|(?:geo)?mean|median|overall|all|total|sum|sd|std|ranks?|wins")
_DETAIL = re.compile(r"geo|geometric|dev|of|no|datasets|tasks|accuracy|acc|auc|r")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def _only(words: Sequence[str], *kinds: re.Pattern[str]) -> bool:
    return all(any(kind.fullmatch(word) for kind in kinds) for word in words)


def is_generic(name: str) -> bool:
    """Whether a column of scores is named like "value", and leaves their metric to another."""
    return _only(_words(name), _GENERIC, _QUALIFIER)


def is_summary(label: str) -> bool:
    """Whether a label is like "Avg. rank" or "Mean RMSE", and unlike "mean temperature"."""
    words = _words(label)
    is_statistic = any(map(_STATISTIC.fullmatch, words))
    return is_statistic and _only(words, _STATISTIC, _DETAIL, _QUALIFIER, _ERROR)


def shared_words(names: Sequence[str]) -> str:
    """What all of a wide table's columns have in their names, such as "rmse"."""
    first, *others = map(_words, names)
    return " ".join(word for word in first if all(word in other for other in others))


def lower_is_better(metrics: Sequence[str], scores: pd.Series, said: bool | None) -> bool:
    """What the user said; or else what the names of the table's metrics say."""
    directions = {_direction(metric) for metric in metrics}
    if {True, False} <= directions and scores.max() > 0:
        raise InputError(
            f"The scores are of {listed(metrics)}, which do not all count the same way. "
            "Compare the rows of one at a time, or negate the errors."
        )
    # Errors that are all below zero have been negated, as scikit-learn's scorers do.
    if said is not None or directions <= {False} or scores.max() <= 0:
        return bool(said)
    if directions == {True} and scores.min() >= 0:
        return True
    raise InputError(
        f"Is a lower {metrics[0]!r} better? Say --lower-is-better or --higher-is-better."
    )


def _direction(metric: str) -> bool | None:
    """True for an error or a cost, None for a name such as "mae_skill", and else False."""
    words = _words(metric)
    if any(map(_ERROR.fullmatch, words)) and not words[0].startswith("neg"):
        return _only(words, _ERROR, _QUALIFIER) or None
    return bool(words) and _COST.fullmatch(words[-1]) is not None

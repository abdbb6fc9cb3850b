"""What the names in someone else's results table say about its scores."""

import re
from collections.abc import Sequence

import pandas as pd

from racecourse.errors import InputError
from racecourse.report.wording import listed

_ERROR = re.compile(
    r"[nrsw]?(?:mae|mse|rmse|mape)|r?msle|mase|wape|(?:me?d)?ae|rmsd|rmspe|sse|rss|crps|brier|nll"
    r"|err|errors?|(?:log)?loss(?:es)?|deviance"
)
#: Strategies are named for these too, as "huber_loss" is.
_VAGUE_ERROR = re.compile(r"err|errors?|loss(?:es)?")
_COST = re.compile(r"ranks?|(?:run)?time|seconds|duration|latency")
_GAIN = re.compile(r"auc|acc|accuracy|r2|f1")
_QUALIFIER = re.compile(
    r"test|train|val|valid|validation|cv|mean|avg|med|median|root|abs|absolute|squared|percentage"
    r"|log|score|rate|fit|predict|wall|cpu|m?s"
)
_GENERIC = re.compile(r"(?:score|value|result|estimate|performance)s?|mean")
_STATISTIC = re.compile(r"average|avg|(?:geo)?mean|median|overall|all|total|sum|sd|std|ranks?|wins")
_DETAIL = re.compile(r"geo|geometric|dev|of|no|datasets|tasks")


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|\(\d+\)", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())


def _only(words: Sequence[str], *kinds: re.Pattern[str]) -> bool:
    return all(any(kind.fullmatch(word) for kind in kinds) for word in words)


def is_generic(name: str) -> bool:
    """Whether a column of scores is named like "value", and leaves their metric to another."""
    return _only(_words(name), _GENERIC, _QUALIFIER)


def is_metric(name: str) -> bool:
    """Whether a name is that of a known error or gain, unlike a k-NN's metric."""
    return any(kind.fullmatch(word) for word in _words(name) for kind in (_ERROR, _GAIN))


def is_summary(label: str) -> bool:
    """Whether a label is like "Avg. rank" or "Mean RMSE", and unlike "mean temperature"."""
    words = _words(label)
    is_statistic = any(map(_STATISTIC.fullmatch, words))
    return is_statistic and _only(words, _STATISTIC, _DETAIL, _QUALIFIER, _ERROR, _GAIN)


def shared_metric(names: Sequence[str]) -> str:
    """The error that all of a wide table's columns are named for, such as "rmse"."""
    first, *others = map(_words, names)
    shared = [word for word in first if _ERROR.fullmatch(word) and all(word in o for o in others)]
    if not shared:
        return "score"
    return f"score of {names[0]}" if _only(shared, _VAGUE_ERROR) else shared[0]


def lower_is_better(metrics: Sequence[str], scores: pd.Series, said: bool | None) -> bool:
    """What the user said; or else what the names of the table's metrics say."""
    directions = {_direction(metric) for metric in metrics}
    has_gain = any(_GAIN.fullmatch(word) for metric in metrics for word in _words(metric))
    if True in directions and has_gain and scores.min() >= 0:
        raise InputError(
            f"The scores are of {listed(metrics)}, which do not all count the same way. "
            "Compare the rows of one at a time, or negate the errors."
        )
    if said is not None or directions == {False}:
        return bool(said)
    if directions == {True} and scores.min() >= 0:
        return True
    raise InputError(
        f"Is a lower {metrics[0]!r} better? Say --lower-is-better or --higher-is-better."
    )


def _direction(metric: str) -> bool | None:
    """True for an error or a cost, None for a name such as "mae_skill", and else False."""
    words = _words(metric)
    if any(map(_ERROR.fullmatch, words)) and not {"neg", "negative"} & set(words):
        return _only(words, _ERROR, _QUALIFIER) or None
    return any(map(_COST.fullmatch, words)) and _only(words, _COST, _QUALIFIER)

"""What the names in someone else's results table say about its columns and its scores."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

_ERROR = re.compile(
    r"[nrsw]?(?:mae|mse|rmse|mape)|r?msle|mase|wape|(?:me?d)?ae|rmsd|rmspe|sse|rss|crps|brier|nll"
    r"|err|errors?|(?:m?log)?loss(?:es)?|deviance|perplexity|wer"
)
#: Strategies are named for these too, as "huber_loss" is.
_VAGUE_ERROR = re.compile(r"err|errors?|loss(?:es)?")
_COST = re.compile(r"ranks?|(?:run)?time|seconds|secs?|duration|latency")
_CLASS_LOSS = re.compile(r"logloss|brier|crossentropy")
_CLASS_GAIN = re.compile(
    r"auc|auroc|auprc?|(?:b|bal)?acc|accuracy|f1|precision|recall|sensitivity|specificity|kappa|mcc"
)
_GAIN = re.compile(rf"{_CLASS_GAIN.pattern}|r2|rsq|rsquared|bleu|rouge|ndcg|psnr|ssim|iou")
#: Figures that stand beside scores: their spread, and the size of a dataset or a model.
_ASIDE = re.compile(r"sd|std|stdev|stderr|memory|size|params|parameters|rows|samples|features")
_COHORT = re.compile(r"test|train|training|val|valid|validation")
_QUALIFIER = re.compile(
    rf"{_COHORT.pattern}|cv|mean|avg|med|median|root|abs|absolute|squared|percentage"
    r"|log|score|rate|fit|predict|inference|wall|cpu|m?s|[mg]b|n|num|roc|balanced|macro|micro"
)
_NEGATED = re.compile(r"neg|negative")
_GENERIC = re.compile(r"(?:score|value|result|estimate|performance)s?|mean")
_STATISTIC = re.compile(r"average|avg|(?:geo)?mean|median|overall|all|total|sum|sd|std|ranks?|wins")
_DETAIL = re.compile(r"geo|geometric|dev|of|no|datasets|tasks")

#: What a column of labels may be named for.
LABELS = {
    "dataset": re.compile(r"(?:data|dataset|task|problem|benchmark|corpus)s?"),
    "strategy": re.compile(
        r"(?:model|algo|algorithm|method|framework|learner|estimator|classifier|regressor|system"
        r"|approach|solver|pipeline)s?|params"
    ),
    "metric": re.compile(r"metric|measure|scoring|scorer"),
    "cohort": re.compile(r"cohort|split|set|subset|phase"),
    "fold": re.compile(r"k?folds?|cv|split|resample|bootstrap"),
    "repeat": re.compile(r"rep|repeat|repetition|replicate|replication|run|seed|iter|iteration"),
}
_NUMBERING = re.compile(
    r"id|name|no|nr|num|number|idx|index|\d+|k|cv|outer|inner|random|eval|evaluation|test"
)

Direction = Literal["lower", "higher", "doubtful", "unknown"]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|\(\d+\)", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def _only(words: Sequence[str], *kinds: re.Pattern[str]) -> bool:
    return all(any(kind.fullmatch(word) for kind in kinds) for word in words)


def _those(words: Sequence[str], *kinds: re.Pattern[str]) -> list[str]:
    return [word for word in words if _only([word], *kinds)]


def is_named_for(name: str, *labels: str) -> bool:
    """Whether a column is named for any of these `LABELS`, as "Task ID" is for "dataset"."""
    words = _words(re.sub("(?i)random.?state", "seed", name))
    kinds = [LABELS[label] for label in labels]
    return bool(_those(words, *kinds)) and _only(words, *kinds, _NUMBERING)


def is_generic(name: str) -> bool:
    """Whether a column of scores is named like "value", and leaves their metric to another."""
    return _only(_words(name), _GENERIC, _QUALIFIER)


def is_metric(name: str) -> bool:
    """Whether a name is that of a known error or gain, unlike a k-NN's metric."""
    return bool(_those(_words(name), _ERROR, _GAIN))


def measure_in(name: str) -> frozenset[str]:
    """The words of a name that say what is measured, and on which rows."""
    words = _those(_words(name), _ERROR, _GAIN, _COST, _ASIDE, _COHORT)
    return frozenset("error" if _VAGUE_ERROR.fullmatch(word) else word for word in words)


def is_measure(name: str) -> bool:
    """Whether a name is a measure's and no more, as "fit_time" is and "forest_rmse" is not."""
    words, kinds = _words(name), (_ERROR, _GAIN, _COST, _ASIDE, _QUALIFIER, _NEGATED)
    # By itself, AE is more often an autoencoder than an absolute error.
    return bool(measure_in(name)) and _only(words, *kinds) and words != ["ae"]


def is_measure_of(name: str, strategy: str) -> bool:
    """Whether a name is another's with a cost or a spread, as "forest_std" is for "forest"."""
    words, own = set(_words(name)), set(_words(strategy))
    return bool(own) and own < words and _only(list(words - own), _COST, _ASIDE)


def is_summary(label: str) -> bool:
    """Whether a label is like "Avg. rank" or "Mean RMSE", and unlike "mean temperature"."""
    words = _words(label)
    is_statistic = any(map(_STATISTIC.fullmatch, words))
    return is_statistic and _only(words, _STATISTIC, _DETAIL, _QUALIFIER, _ERROR, _GAIN)


def shared_metric(names: Sequence[str]) -> str:
    """The error or gain that all of a wide table's columns are named for, such as "rmse"."""
    first, *others = map(_words, names)
    shared = [word for word in _those(first, _ERROR, _GAIN) if all(word in o for o in others)]
    if not shared:
        return "score"
    return f"score of {names[0]}" if _only(shared, _VAGUE_ERROR) else shared[0]


def direction(metric: str) -> Direction:
    """Which scores a metric's name calls better. A name such as "mae_skill" is doubtful."""
    words = _words(metric)
    if _those(words, _ERROR):
        if _those(words, _NEGATED):
            return "higher"
        return "lower" if _only(words, _ERROR, _QUALIFIER) else "doubtful"
    if _those(words, _COST) and _only(words, _COST, _QUALIFIER):
        return "lower"
    return "higher" if _those(words, _GAIN) else "unknown"


def kind_of_class_score(name: str) -> Literal["loss", "ranks or hits"] | None:
    """What a score measures, if its name is one for classifiers."""
    words = _words(name)
    if _CLASS_LOSS.search("".join(words)):
        return "loss"
    return "ranks or hits" if _those(words, _CLASS_GAIN) else None

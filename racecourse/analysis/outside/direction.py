"""Whether a table's lower or higher scores are better, and whether that holds on every dataset."""

import numpy as np
import pandas as pd

from racecourse.analysis.outside.names import direction
from racecourse.errors import InputError
from racecourse.support.wording import listed

ONE_WAY = "Compare the rows of one at a time, or negate the scores for which lower is better."
_SAY = "--lower-is-better or --higher-is-better"
#: Two sets of datasets rank the strategies in reverse if their mean rank correlation is below this.
_REVERSED = -0.7
#: Chance reverses the ranks too easily with fewer datasets in a set, or fewer free ranks in all.
_MIN_DATASETS, _MIN_FREE_RANKS = 3, 14


def lower_is_better(rows: pd.DataFrame, score: str, said: bool | None) -> bool:
    """What the user said; or else what the names of the table's metrics say."""
    ranges = rows.dropna().groupby("metric", sort=False)["score"].agg(["min", "max"])
    ways = {str(metric): _way(str(metric), *ends) for metric, *ends in ranges.itertuples()}
    found, metrics = set(ways.values()), list(ways)
    if "lower" in found and found & {"higher", "negated"}:
        raise InputError(
            f"{score!r} is {listed(metrics)} on different datasets, and those do not all count "
            f"the same way. {ONE_WAY}"
        )
    if said is not None:
        return said
    if found in ({"lower"}, {"higher"}, {"higher", "negated"}):
        return found == {"lower"}
    if found == {"unknown"} and len(metrics) == 1:
        _ask_if_reversed(rows)
        return False
    if len(metrics) <= 1:
        raise InputError(f"Is a lower {[*metrics, score][0]!r} better? Say {_SAY}.")
    raise InputError(
        f"{score!r} is {listed(metrics)} on different datasets. If those all count the same way, "
        f"say {_SAY}. If not: {ONE_WAY}"
    )


def _way(metric: str, least: float, most: float) -> str:
    """The direction of a metric's name, unless the signs of its scores speak against that."""
    named = direction(metric)
    if named == "lower" and least < 0:
        return "negated" if most <= 0 else "doubtful"
    return named


def _ask_if_reversed(rows: pd.DataFrame) -> None:
    """Look for scores like an AUC on some datasets and like an error on the rest."""
    means = rows.groupby(["dataset", "strategy"], sort=False)["score"].mean().unstack().dropna()
    if len(means) * (means.shape[1] - 1) < _MIN_FREE_RANKS:
        return
    ranks = means.rank(axis=1).to_numpy() - (means.shape[1] + 1) / 2
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(min=1e-9)
    # An R² lies between 0 and 1, and an AUC or an accuracy mostly in the upper half of that.
    for floor in (0, 0.5):
        inside = ((means >= floor) & (means <= 1)).all(axis=1).to_numpy()
        if min(inside.sum(), (~inside).sum()) < _MIN_DATASETS:
            continue
        if ranks[inside].mean(axis=0) @ ranks[~inside].mean(axis=0) < _REVERSED:
            raise InputError(
                f"The scores on {listed(means.index[inside], 3)} lie between {floor} and 1, and "
                f"those on {listed(means.index[~inside], 3)} rank the strategies in reverse, as "
                f"another metric would. If they are all of one metric, say {_SAY}. "
                f"If not: {ONE_WAY}"
            )

"""Giving each side of a split its share of every stratum, such as a class."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def members(strata: Indices, groups: Indices) -> list[Indices]:
    """List the groups of each stratum, from the rarest. A group is of its rows' rarest stratum.

    How the strata are numbered does not matter, so another positive class gives the same split.
    """
    sizes = np.bincount(strata)
    first = np.full(len(sizes), len(strata))
    np.minimum.at(first, strata, np.arange(len(strata)))
    # NumPy sorts 16-bit numbers in linear time.
    ranks = np.argsort(np.lexsort((first, sizes))).astype(np.int16)
    rarest = np.full(groups.max() + 1, len(sizes), np.int16)
    np.minimum.at(rarest, groups, ranks[strata])
    parts = np.split(np.argsort(rarest, kind="stable"), np.cumsum(np.bincount(rarest)))
    return [part for part in parts if len(part)]


@lru_cache(maxsize=256)
def quotas(sizes: tuple[int, ...], total: int) -> tuple[int, ...]:
    """Share `total` training places among strata, in proportion to their sizes.

    As far as the total allows, each stratum gets a place, and keeps a member back for the test.

    >>> quotas((1, 2, 17), 15)
    (1, 1, 13)
    """
    whole = np.array(sizes)
    exact = whole * total / whole.sum()
    most = np.maximum(whole - 1, 1)
    given = np.clip(exact.astype(np.int64), 1, most)
    while left := total - int(given.sum()):
        step = 1 if left > 0 else -1
        has_room = given < most if left > 0 else given > 1
        if has_room.any():
            given[np.where(has_room, step * (exact - given), -np.inf).argmax()] += step
        else:
            # The smallest stratum that is still on both sides, or in training, gives way.
            can = given < whole if left > 0 else given > 0
            given[np.where(can, whole, np.inf).argmin()] += step
    return tuple(given.tolist())

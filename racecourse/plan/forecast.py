"""How long work takes on some workers, from the seconds that its parts are expected to take."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

#: What Prefect and Dask spend on each task.
TASK_SECONDS = 0.2
#: Starting the servers and the workers, and writing the report; and what each cell adds to that.
_RUN_SECONDS, _CELL_SECONDS = 7.0, 0.001
#: An untried estimate is no guide once its task has taken this many times as long, and the
#: seconds in which a worker loads its code besides.
_OVERDUE, _LOADING = 2.0, 5.0
#: A task that is late is taken to need this share of its delay again.
_FURTHER_DELAY = 0.5
#: With more pieces than this for each worker, it hardly matters how they divide.
_MANY = 20


@dataclass(frozen=True)
class Work:
    """Work that no task has taken yet."""

    seconds: float
    #: The seconds of its longest pieces, which no two workers can share, and how many of each.
    pieces: Sequence[tuple[float, int]]


def overhead(cells: int) -> float:
    """The seconds of a run that go to neither fits nor bounds."""
    return _RUN_SECONDS + _CELL_SECONDS * cells


def still_to_run(expected: float, elapsed: float, is_measured: bool) -> float | None:
    """The seconds that a running task has left, or None if there is no telling."""
    if not is_measured and elapsed > _OVERDUE * expected + _LOADING:
        return None
    left = expected + TASK_SECONDS - elapsed
    return left if left > 0 else -left * _FURTHER_DELAY


def seconds_until_done(work: Work, busy: Sequence[float], workers: int) -> float:
    """When the last worker ends, given the seconds for which some are `busy` already."""
    ends = [0.0] * workers
    few = [[each] * times for each, times in work.pieces if times <= _MANY * workers]
    for seconds in chain(busy, *sorted(few, reverse=True)):
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(*ends, (work.seconds + sum(busy)) / workers)

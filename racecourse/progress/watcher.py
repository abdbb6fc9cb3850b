"""How a run tells whoever started it what it is doing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from racecourse.metrics.metric import Metric
    from racecourse.plan.planner import Plan


@dataclass(frozen=True)
class Place:
    strategy: str
    #: On one dataset the metric's mean, which is infinite if every fit failed. Else the mean rank.
    value: float
    #: The failed fits among those compared, which are penalised as in the report.
    failed: int


@dataclass(frozen=True)
class Board:
    """The provisional standings on one split."""

    split: str
    metric: Metric
    #: The title of the study's metric, if that is worked out only at the end.
    in_place_of: str | None
    #: The best first.
    places: tuple[Place, ...]
    #: The strategies that share no finished trial with those yet, and those that skip a dataset.
    waiting: tuple[str, ...]
    skipping: tuple[str, ...]
    #: How many are compared, and how many there are.
    trials: tuple[int, int]
    datasets: tuple[int, int]


@dataclass(frozen=True)
class Progress:
    #: How many are finished, and how many the run has to compute.
    fits: tuple[int, int]
    bounds: tuple[int, int]
    #: None while there is no telling.
    seconds_left: float | None = None
    standings: tuple[Board, ...] = ()
    #: The same for the learning curves, which come last.
    curve_fits: tuple[int, int] = (0, 0)

    @property
    def is_finished(self) -> bool:
        return all(done == total for done, total in (self.fits, self.bounds, self.curve_fits))

    @property
    def percent(self) -> int:
        """Of the fits, else the bounds, else the curves' fits. It is 100 only when all is done."""
        counts = (self.fits, self.bounds, self.curve_fits)
        done, total = next((each for each in counts if each[1]), (0, 0))
        return min(100 * done // total, 100 if self.is_finished else 99) if total else 0


class Watcher:
    """Ignores everything, for runs that nobody watches. `Terminal` overrides it."""

    def planned(self, plan: Plan) -> None:
        """The datasets are read, and nothing has started."""

    def tell(self, message: str) -> None:
        """Something takes time or went wrong, and the run goes on."""

    def advanced(self, progress: Progress) -> None:
        """A task has finished, or a moment has passed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """The run is over, one way or another."""

"""How a run tells whoever started it what it is doing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from racecourse.plan.planner import Plan


@dataclass(frozen=True)
class Progress:
    #: The finished share of the expected time, from 0 to 1.
    share: float
    fits_done: int
    fits: int
    seconds_left: float | None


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

"""What to do again when a task ends early, and when to stop trying.

Only a crash that a living worker has seen counts against a strategy. A lost worker never does.
"""

from collections import Counter, deque
from dataclasses import dataclass, replace

from racecourse.errors import RunStopped
from racecourse.plan.packing import Pack
from racecourse.plan.units import Unit

#: A fit has failed once it has crashed this often in a task of its own.
_CRASHES = 3
#: Once this many of a strategy's fits have failed so, a range of its trials fails whole.
_HOPELESS = 5
#: A fit that has lost this many workers may be what brings their machines down.
_LOSSES = 20


@dataclass(frozen=True)
class Try:
    """The units of a task, and how often just these have crashed, or lost their worker."""

    pack: Pack
    crashes: int = 0
    losses: int = 0


class Retries:
    def __init__(self) -> None:
        self.waiting: deque[Try] = deque()
        self._failed: Counter[str | None] = Counter()

    def after_loss(self, tried: Try, left: Pack) -> None:
        """Try again. Work that is lost twice is divided, so that less is lost the next time."""
        if not left:
            return
        if tried.losses and len(parts := _parts(left)) > 1:
            self.waiting.extend(Try(part, losses=1) for part in parts)
        elif tried.losses + 1 < _LOSSES:
            self.waiting.append(replace(tried, pack=left, losses=tried.losses + 1))
        else:
            raise RunStopped(
                f"{_LOSSES} workers were lost in turn while they had {left[0].name}. Either it "
                "brings its machine down, perhaps for lack of memory, or it takes longer than "
                "these machines last."
            )

    def after_crash(self, tried: Try, left: Pack, crashed: Unit) -> bool:
        """Narrow a crash down to one fit. Returns whether `crashed` is to be recorded as failed."""
        if others := [unit for unit in left if unit is not crashed]:
            self.waiting.append(Try(others))
        is_hopeless = self._failed[crashed.strategy] >= _HOPELESS
        crashes = tried.crashes + 1 if len(tried.pack) == 1 else 0
        if crashes >= (1 if is_hopeless else _CRASHES):
            self._failed[crashed.strategy] += 1
            return True
        parts = [[crashed]] if is_hopeless else _parts([crashed])
        # These go first, so that a strategy that always crashes is soon known for one.
        self.waiting.extendleft(Try(part, crashes * (len(parts) == 1)) for part in parts[::-1])
        return False


def _parts(pack: Pack) -> list[Pack]:
    """Each unit alone; or the halves of a lone unit's trials, if it has several."""
    if len(pack) > 1:
        return [[unit] for unit in pack]
    (unit,) = pack
    half = len(unit.trials) // 2
    return [[unit.over(trials)] for trials in (unit.trials[:half], unit.trials[half:]) if trials]

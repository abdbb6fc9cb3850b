"""The sections of the page, a module for each topic."""

from collections.abc import Callable, Sequence

from racecourse.report.document import Block, Group
from racecourse.report.race import Race


def by_split(races: Sequence[Race], build: Callable[[Race], Sequence[Block]]) -> list[Block]:
    """Build each race's blocks, and leave out a race that has none."""
    return [Group("split", race.split, blocks) for race in races if (blocks := build(race))]

"""The sections of the page, a module for each topic."""

from collections.abc import Callable, Sequence

from racecourse.analysis.race import Race
from racecourse.report.document import Element, Group


def by_split(races: Sequence[Race], build: Callable[[Race], Sequence[Element]]) -> list[Element]:
    """Build each race's blocks, and leave out a race that has none."""
    return [Group("split", race.split, blocks) for race in races if (blocks := build(race))]

"""The parts that a report is made of. The page, the CSV and the LaTeX are all drawn from them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from racecourse.report.figures.canvas import NARROW, WIDE
from racecourse.support.wording import NOTHING, Phrase, number, p_value, say

#: The page shows at most this many cells of a table. Its CSV file has them all.
MAX_CELLS = 15_000


class TableCell(NamedTuple):
    """A table cell: what it shows, the value that it sorts and exports as, and its look."""

    text: str
    value: float | str | None = None
    style: str = ""
    #: An interval to draw: its low end, its point and its high end, in percent of the column.
    bar: tuple[float, float, float] | None = None
    #: A line that explains the text, such as what a strategy is.
    aside: str = ""


def words(text: str, style: str = "") -> TableCell:
    return TableCell(text, text, f"text {style}".strip())


def figure(
    value: float | None, show: Callable[[float], str] = number, style: str = ""
) -> TableCell:
    value = math.nan if value is None else value
    return TableCell(show(value), None if math.isnan(value) else value, style)


def whole(value: int | None) -> TableCell:
    return figure(value, lambda n: number(n, 0))


def probability(p: float) -> TableCell:
    return figure(p, p_value)


@dataclass(frozen=True, eq=False)
class ReportTable:
    """A table on the page, and in tables/ under `name` if it has one."""

    kind: ClassVar[str] = "table"
    name: str
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    note: str = ""
    style: str = ""
    sortable: bool = True
    #: What the CSV holds, where the cells' values are not enough.
    data: pd.DataFrame | None = None
    #: The headers of the columns that a narrow terminal can do without, the least needed last.
    optional: Sequence[str] = ()

    @property
    def texts(self) -> list[list[str]]:
        """Each cell as one line."""
        return [[f"{c.text} ({c.aside})" if c.aside else c.text for c in row] for row in self.rows]

    @property
    def shown(self) -> Sequence[Sequence[TableCell]]:
        return self.rows[: MAX_CELLS // len(self.headers)]

    def without_blank_columns(self) -> ReportTable:
        columns = zip(self.headers, *self.rows, strict=True)
        kept = [c for c in columns if any(cell.text not in ("", NOTHING) for cell in c[1:])]
        headers, *rows = zip(*kept, strict=True)
        return replace(self, headers=headers, rows=rows, data=self.frame)

    @property
    def frame(self) -> pd.DataFrame:
        if self.data is not None:
            return self.data
        values = [[cell.value for cell in row] for row in self.rows]
        return pd.DataFrame(values, columns=list(self.headers), dtype=object)


@dataclass(frozen=True, eq=False)
class Figure:
    """A figure on the page, and in figures/ under `name`. `draw` takes a width in pixels."""

    kind: ClassVar[str] = "figure"
    name: str
    caption: str
    draw: Callable[[int], str]
    #: False for a figure that the page shows in another form.
    on_page: bool = True
    #: A heading, for a figure among many.
    title: str = ""

    @cached_property
    def wide(self) -> str:
        return self.draw(WIDE)

    @property
    def narrow(self) -> str:
        return self.draw(NARROW)


@dataclass(frozen=True)
class Prose:
    kind: ClassVar[str] = "prose"
    text: Phrase


def prose(text: str | Phrase) -> Prose:
    return Prose(say("{}", text))


@dataclass(frozen=True)
class Listing:
    """Text whose line breaks matter: a rule list, a command, a model."""

    kind: ClassVar[str] = "listing"
    title: str
    text: str


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    items: Mapping[str, str]


@dataclass(frozen=True)
class Group:
    """Blocks that belong together.

    A `fold` opens on a click. A `split` is shown while that split is chosen. A `pair` has the
    `data` from which the page's script redraws it for any two strategies.
    """

    kind: str
    title: str
    blocks: Sequence[Element]
    data: Mapping[str, Any] = field(default_factory=dict)


Element = ReportTable | Figure | Prose | Listing | Facts | Group


def fold(title: str, *blocks: Element) -> Group:
    return Group("fold", title, blocks)


@dataclass(frozen=True)
class Section:
    """A section of the page. One with no blocks is left out."""

    id: str
    title: str
    blocks: Sequence[Element]
    introduction: str = ""

    @property
    def splits(self) -> list[str]:
        return [b.title for b in self.blocks if isinstance(b, Group) and b.kind == "split"]


def walk(blocks: Sequence[Element], split: str = "") -> Iterator[tuple[str, Element]]:
    """Yield every block, with the split that it belongs to, if any."""
    for block in blocks:
        yield split, block
        if isinstance(block, Group):
            yield from walk(block.blocks, block.title if block.kind == "split" else split)

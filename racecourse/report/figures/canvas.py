"""A list of marks that becomes an SVG, with the axes and legends that all figures share."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from racecourse.report.figures.scales import Scale
from racecourse.report.templating import fill

#: Figures are drawn at both widths, so that text stays readable on a phone.
WIDE, NARROW = 760, 340
#: Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes differ as well.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
INK, MUTED, FAINT, GRID = "#1c2530", "#5b6673", "#a9b3bd", "#e4e7eb"
#: A generous mean width of a character, in pixels.
CHARACTER = 7.0

_SHAPES = (
    "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "m-4-4h8v8h-8z",
    "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z",
    "m0-5.5l5 9h-10z",
    "m0 5.5l5-9h-10z",
)


@dataclass(frozen=True)
class Path:
    d: str
    stroke: str
    fill: str
    width: float
    #: What hovering shows, and the name by which the page's script finds the path.
    title: str = ""
    part: str = ""


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    anchor: str
    colour: str
    part: str = ""


def colour_of(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def shape_of(series: int) -> str:
    """A marker's outline, as path commands that start from its centre."""
    return _SHAPES[series % len(_SHAPES)]


def shorten(text: str, pixels: float) -> str:
    """Cut the middle out of a name that is wider than `pixels`."""
    most = max(5, int(pixels / CHARACTER))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


@dataclass
class Canvas:
    """A figure in the making. Labels are drawn over paths."""

    width: int
    title: str
    paths: list[Path] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    #: The scales of a figure that the page's script redraws.
    geometry: list[float] = field(default_factory=list)

    def line(self, points: Sequence[tuple[float, float]], colour: str, width: float = 1) -> None:
        d = "M" + "L".join(f"{x:g} {y:g}" for x, y in points)
        self.paths.append(Path(d, colour, "none", width))

    def marker(
        self, x: float, y: float, series: int = 0, hollow: bool = False, title: str = ""
    ) -> None:
        colour = colour_of(series)
        d = f"M{x:g} {y:g}{shape_of(series)}"
        self.paths.append(Path(d, colour, "#fff" if hollow else colour, 1.5, title))

    def text(self, x: float, y: float, text: str, anchor: str = "start", colour: str = INK) -> None:
        """Write text whose middle is at height `y`."""
        self.labels.append(Label(round(x, 1), round(y + 4.5, 1), _printable(text), anchor, colour))

    def note(self, x: float, y: float, text: str, anchor: str = "start") -> float:
        """Write muted text over as many lines as it needs, and give the height below it."""
        room = self.width - x if anchor == "start" else 2 * min(x, self.width - x)
        for line in textwrap.wrap(text, int(room / (0.92 * CHARACTER))):
            self.text(x, y + 8, line, anchor, MUTED)
            y += 17
        return y

    def legend(self, y: float, entries: Sequence[tuple[str, int, bool]]) -> float:
        """Draw (name, series, hollow) entries in rows, and give the height below them."""
        x = 0.0
        for name, series, hollow in entries:
            shown = shorten(name, self.width - 24)
            needed = 20 + CHARACTER * len(shown)
            if x and x + needed > self.width:
                x, y = 0, y + 20
            self.marker(x + 7, y + 10, series, hollow)
            self.text(x + 18, y + 10, shown)
            x += needed + 10
        return y + 26 if entries else y

    def x_axis(
        self,
        scale: Scale,
        top: float,
        bottom: float,
        title: str,
        label: Callable[[float], str] | None = None,
    ) -> float:
        """Draw upright grid lines, their labels and a title, and give the height below them."""
        for value, text in scale.ticks(44 if self.width < WIDE else 64, label):
            x = scale(value)
            self.line([(x, top), (x, bottom)], GRID if value else "#9aa4af")
            inside = min(x, self.width - CHARACTER * len(text) / 2)
            self.text(inside, bottom + 12, text, "middle", MUTED)
        middle = (scale.start + scale.end) / 2 if self.width >= WIDE else self.width / 2
        return self.note(middle, bottom + 24, title, "middle") + 4

    def y_axis(self, scale: Scale) -> float:
        """Draw level grid lines with labels, and give the x at which the plot can start."""
        ticks = scale.ticks(36)
        left = 12 + CHARACTER * max((len(text) for _, text in ticks), default=1)
        for value, text in ticks:
            y = scale(value)
            self.line([(left, y), (self.width - 4, y)], GRID if value else "#9aa4af")
            self.text(left - 7, y, text, "end", MUTED)
        return left

    def svg(self, height: float) -> str:
        return fill("figure.svg", canvas=self, height=round(height), printable=_printable)


def _printable(text: str) -> str:
    """Control characters would make an SVG file invalid XML."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)

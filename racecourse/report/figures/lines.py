"""Line charts and labelled scatter plots."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from racecourse.report.figures.canvas import (
    CHARACTER,
    FAINT,
    MUTED,
    WIDE,
    Canvas,
    Path,
    colour_of,
    shorten,
)
from racecourse.report.figures.scales import Scale, without_extremes


def line_chart(
    lines: Mapping[str, Iterable[tuple[float, float]]],
    *,
    x_label: str,
    y_label: str,
    levels: Mapping[str, float] | None = None,
    dots: Sequence[tuple[float, float]] = (),
    log_x: bool = False,
    diagonal: bool = False,
    one_marker: bool = False,
    width: int = WIDE,
) -> str:
    """Draw named lines through (x, y) points, as SVG text.

    `levels` are named horizontal lines, such as the null error, and the `diagonal` is y = x. With
    `one_marker`, a line is marked at one of its points only. A lone line named "" gets no legend.
    `dots` lie faintly behind the lines.
    """
    series = {
        name: sorted((x, y) for x, y in points if math.isfinite(x + y))
        for name, points in lines.items()
    }
    everywhere = [point for points in (*series.values(), dots) for point in points]
    ends = (
        [(v, v) for v in (min(map(min, everywhere)), max(map(max, everywhere)))] if diagonal else []
    )
    everywhere += ends
    levels = levels or {}
    canvas = Canvas(width, f"{y_label} against {x_label}")
    top = canvas.legend(0, [(name, i, False) for i, name in enumerate(series) if name])
    top = canvas.note(0, top, y_label) + 12
    bottom = top + (250 if width >= WIDE else 200)
    y = Scale.covering([*(y for _, y in everywhere), *levels.values()], bottom, top)
    left = canvas.y_axis(y)
    x = Scale.covering((x for x, _ in everywhere), left, width - 4, log_x)
    height = canvas.x_axis(x, top, bottom, x_label)
    for name, level in levels.items():
        canvas.line([(left, y(level)), (width - 4, y(level))], MUTED)
        canvas.text(left + 6, y(level) - 9, name, "start", MUTED)
    if dots:
        marks = "".join(f"M{x(a):g} {y(b):g}h0" for a, b in dots)
        canvas.paths.append(Path(marks, FAINT, "none", 4))
    if ends:
        canvas.line([(x(a), y(b)) for a, b in ends], MUTED)
    for i, (name, points) in enumerate(series.items()):
        if points:
            canvas.line([(x(a), y(b)) for a, b in points], colour_of(i), 2)
        at = len(points) * (i + 1) // (len(series) + 1)
        for a, b in points[at : at + 1] if one_marker else points:
            canvas.marker(x(a), y(b), i, title=f"{name} ({a:.4g}, {b:.4g})".strip())
    return canvas.svg(height)


@dataclass(frozen=True)
class Point:
    name: str
    x: float
    y: float
    hollow: bool = False


def labelled_scatter(
    points: Sequence[Point],
    x_label: str,
    y_label: str,
    tick: Callable[[float], str],
    width: int = WIDE,
) -> str:
    """Draw named points over a logarithmic x axis."""
    canvas = Canvas(width, f"{y_label} against {x_label}")
    top = canvas.note(0, 0, y_label) + 12
    bottom = top + max(260, 18 * len(points))
    y = Scale.covering(without_extremes(point.y for point in points), bottom, top)
    x = Scale.covering((point.x for point in points), canvas.y_axis(y), width - 4, log=True)
    height = canvas.x_axis(x, top, bottom, x_label, tick)
    taken = [(x(p.x) - 6, x(p.x) + 6, y(p.y)) for p in points]
    for point in sorted(points, key=lambda point: -point.y):
        name = shorten(point.name, width / 3) + ("" if y.holds(point.y) else " (off scale)")
        at = x(point.x), y(point.y)
        left, level = _free_place(at, CHARACTER * len(name), taken, x, y)
        taken.append((left, left + CHARACTER * len(name), level))
        edge = left if left > at[0] else left + CHARACTER * len(name)
        if level != at[1]:
            canvas.line([at, (edge, level)], "#9aa4af")
        canvas.text(edge, level, name, "start" if left > at[0] else "end")
        canvas.marker(*at, hollow=point.hollow, title=f"{point.name}: {point.y:.3g}")
    return canvas.svg(height)


def _free_place(
    at: tuple[float, float],
    length: float,
    taken: list[tuple[float, float, float]],
    x: Scale,
    y: Scale,
) -> tuple[float, float]:
    """The nearest left edge and level beside a point at which its label covers nothing."""
    places = [
        (left, at[1] + 14 * step)
        for step in sorted(range(-20, 21), key=abs)
        for left in (at[0] + 10, at[0] - 10 - length)
        if x.start <= left <= x.end - length and y.end <= at[1] + 14 * step <= y.start
    ]
    for left, level in places:
        if not any(a < left + length and left < b and abs(level - c) < 13 for a, b, c in taken):
            return left, level
    return at[0] + 10, at[1]

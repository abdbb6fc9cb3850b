"""Figures with a row for each strategy: intervals, training against test rows, and ranks."""

import math
from collections.abc import Mapping, Sequence

from racecourse.report.figures.canvas import (
    CHARACTER,
    GRID,
    INK,
    MUTED,
    WIDE,
    Canvas,
    colour_of,
    shorten,
)
from racecourse.report.figures.scales import Scale, without_extremes
from racecourse.support.wording import significant

ROW = 28


def interval_chart(
    rows: Sequence[tuple[str, float, float, float]],
    x_label: str,
    width: int = WIDE,
    from_zero: bool = False,
) -> str:
    """Draw (name, mean, low, high) rows. `from_zero`, the axis holds 0 and even extreme values."""
    canvas = Canvas(width, x_label)
    left, levels = _name_rows(canvas, [row[0] for row in rows], 4, ROW)
    values = [value for row in rows for value in row[1:]]
    x = Scale.covering([0, *values] if from_zero else without_extremes(values), left, width - 8)
    height = canvas.x_axis(x, 4, 4 + ROW * len(rows), x_label)
    for (_, mean, low, high), y in zip(rows, levels, strict=True):
        if not math.isnan(low):
            canvas.line([(x(low), y), (x(high), y)], colour_of(0), 2)
        _point(canvas, x, mean, y, 0, hollow=False)
    return canvas.svg(height)


def fitting_chart(
    names: Sequence[str],
    splits: Mapping[str, Sequence[tuple[float, float]]],
    x_label: str,
    width: int = WIDE,
) -> str:
    """Join each strategy's scores on training and on test rows, on a line for each split."""
    canvas = Canvas(width, "Training against test rows")
    top = canvas.legend(
        0,
        [
            (f"{cohort}, {split}" if len(splits) > 1 else cohort, i, cohort == "training rows")
            for i, split in enumerate(splits)
            for cohort in ("test rows", "training rows")
        ],
    )
    pitch = 16 + 13 * len(splits)
    left, levels = _name_rows(canvas, names, top, pitch)
    values = [value for pairs in splits.values() for pair in pairs for value in pair]
    x = Scale.covering(without_extremes(values), left, width - 8)
    height = canvas.x_axis(x, top, top + pitch * len(names), x_label)
    for i, pairs in enumerate(splits.values()):
        for (fitting, prediction), level in zip(pairs, levels, strict=True):
            if not math.isnan(fitting + prediction):
                y = level + 13 * (i - (len(splits) - 1) / 2)
                canvas.line([(x(fitting), y), (x(prediction), y)], colour_of(i), 1.5)
                _point(canvas, x, fitting, y, i, hollow=True)
                _point(canvas, x, prediction, y, i, hollow=False)
    return canvas.svg(height)


def rank_diagram(
    ranks: Mapping[str, float], runs: Sequence[tuple[int, int]], width: int = WIDE
) -> str:
    """Draw mean ranks, best first, with a bar beside each (first, last) run of rows."""
    canvas = Canvas(width, "Mean ranks")
    left, levels = _name_rows(canvas, list(ranks), 4, ROW)
    spacing = min(9.0, width / 6 / max(1, len(runs)))
    for i, (first, last) in enumerate(runs):
        at = left + spacing * i + 2
        canvas.line([(at, levels[first] - 7), (at, levels[last] + 7)], INK, min(4, spacing / 2))
    x = Scale(0.75, len(ranks) + 0.25, left + spacing * len(runs) + 8, width - 34)
    bottom = 4 + ROW * len(ranks)
    height = canvas.x_axis(x, 4, bottom, "Mean rank over datasets (1 is best)")
    for rank, y in zip(ranks.values(), levels, strict=True):
        canvas.line([(x.start, y), (x(rank), y)], GRID)
        canvas.marker(x(rank), y)
        canvas.text(x(rank) + 10, y, f"{rank:.2f}", "start", MUTED)
    return canvas.svg(height)


def _name_rows(
    canvas: Canvas, names: Sequence[str], top: float, pitch: float
) -> tuple[float, list[float]]:
    """Write the names, and give the x at which the plot can start and the level of each row."""
    shown = [shorten(name, 0.4 * canvas.width) for name in names]
    right = 4 + CHARACTER * max(map(len, shown), default=0)
    levels = [top + pitch * (i + 0.5) for i in range(len(names))]
    for name, y in zip(shown, levels, strict=True):
        canvas.text(right, y, name, "end")
    return right + 12, levels


def _point(canvas: Canvas, x: Scale, value: float, y: float, series: int, hollow: bool) -> None:
    """Mark a value. One that is off the scale sits at the edge, with its number."""
    canvas.marker(x(value), y, series, hollow, significant(value, 3))
    if value < x.low:
        canvas.text(x.start + 8, y - 8, f"← {significant(value, 3)}", "start", MUTED)
    elif value > x.high:
        canvas.text(x.end - 8, y - 8, f"{significant(value, 3)} →", "end", MUTED)

"""Figures with a mark for each dataset: the heat map, and two strategies side by side."""

from dataclasses import replace

import numpy as np

from racecourse.report.figures.canvas import (
    CHARACTER,
    INK,
    WIDE,
    Canvas,
    Label,
    Path,
    colour_of,
    shorten,
)
from racecourse.report.figures.scales import Scale, without_extremes
from racecourse.stats.arrays import Counts
from racecourse.stats.scores import Scores

#: From orange through white to blue. Shades from `DARK` on carry white text.
SHADES = ("#eda15f", "#f8d5b0", "#f7f7f5", "#e0edf6", "#bcd9ec", "#8fbfde", "#2f77ab", "#13527f")
DARK = 6


def heat_map(scores: Scores, texts: list[list[str]], shades: Counts) -> str:
    """Draw a cell for each dataset and strategy, with its text on its shade."""
    canvas = Canvas(WIDE, "Scores by dataset and strategy")
    datasets = [shorten(name, 260) for name in scores.rows]
    strategies = [shorten(name, 140) for name in scores.strategies]
    left = round(12 + CHARACTER * max(map(len, datasets)))
    pitch = round(12 + CHARACTER * max(7, *map(len, strategies)))
    canvas.width = left + pitch * len(strategies)
    for j, name in enumerate(strategies):
        canvas.text(left + pitch * (j + 0.5), 10, name, "middle")
    for i, name in enumerate(datasets):
        canvas.text(left - 8, 31 + 18 * i, name, "end")
    for shade, colour in enumerate(SHADES):
        cells = np.argwhere(shades == shade).tolist()
        d = "".join(f"M{left + pitch * j} {22 + 18 * i}h{pitch}v18h-{pitch}z" for i, j in cells)
        canvas.paths.append(Path(d, "#fff", colour, 1))
        ink = "#fff" if shade >= DARK else INK
        canvas.labels += [
            Label(left + pitch * (j + 0.5), 35.5 + 18 * i, texts[i][j], "middle", ink)
            for i, j in cells
        ]
    return canvas.svg(26 + 18 * len(datasets))


def pair_chart(scores: Scores, a: str, b: str, y_label: str, width: int = WIDE) -> str:
    """Two strategies' scores on each dataset, by falling difference (Woike et al.'s Figure 3).

    The scale holds every strategy's scores, so that the page's script can redraw the paths named
    a, b and gaps for any other pair.
    """
    canvas = Canvas(width, f"{y_label} of two strategies on each dataset")
    for i, name in enumerate((a, b)):
        canvas.paths.append(Path(f"M7 {10 + 18 * i}h0", colour_of(i), "none", 9))
        canvas.text(18, 10 + 18 * i, name)
        canvas.labels[-1] = replace(canvas.labels[-1], part=f"name-{'ab'[i]}")
    top = canvas.note(0, 44, y_label) + 12
    bottom = top + (280 if width >= WIDE else 220)
    y = Scale.covering(without_extremes(scores.values.ravel().tolist()), bottom, top)
    left = canvas.y_axis(y)
    first, second = scores.column(a), scores.column(b)
    both = np.flatnonzero(~np.isnan(first - second))
    order = both[np.argsort((second - first)[both], kind="stable")].tolist()
    pitch = (width - 4 - left) / max(1, len(order))
    marks = [
        (f"{left + pitch * (i + 0.5):.1f}", y(first[r]), y(second[r])) for i, r in enumerate(order)
    ]
    size = round(min(8.0, max(2.5, 0.85 * pitch)), 1)
    gaps = "".join(f"M{x} {ya:g}V{yb:g}" for x, ya, yb in marks)
    canvas.paths.append(Path(gaps, "#9aa4af", "none", min(1.0, round(pitch / 2, 2)), part="gaps"))
    for i in (1, 0):
        dots = "".join(f"M{mark[0]} {mark[1 + i]:g}h0" for mark in marks)
        canvas.paths.append(Path(dots, colour_of(i), "none", size, part="ab"[i]))
    canvas.geometry = [left, width - 4, y.low, y.high, y.start, y.end]
    height = canvas.note(width / 2, bottom + 8, "Datasets, by falling difference", "middle")
    return canvas.svg(height + 4)

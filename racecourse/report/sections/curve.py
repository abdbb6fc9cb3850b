"""The leader's learning curve, and its forecast for twice the rows."""

from collections.abc import Mapping, Sequence

from racecourse.analysis.more_rows import Forecast
from racecourse.analysis.race import Race
from racecourse.report.document import (
    Element,
    Figure,
    ReportTable,
    Section,
    figure,
    prose,
    whole,
    words,
)
from racecourse.report.figures.lines import line_chart
from racecourse.report.sections import by_split
from racecourse.store.manifest import Curve
from racecourse.support.plurals import count
from racecourse.support.wording import Name, say

_INTRODUCTION = (
    "The leader was fitted again to a part of its training rows, and scored on the same test rows. "
    "The forecast carries that curve on. It is for more rows of the same kind: more subjects, if "
    "the split keeps subjects together, and older rows in a series."
)


def curve(
    races: Sequence[Race], curves: Sequence[Curve], forecasts: Mapping[str, Forecast | None]
) -> Section:
    def blocks(race: Race) -> list[Element]:
        if forecast := forecasts.get(race.split):
            return [prose(forecast.in_words), _figure(forecast), _table(forecast)]
        return [
            prose(say("{} has no curve. {}", Name(each.cell.strategy), each.failure))
            for each in curves
            if each.split == race.split and each.failure
        ]

    return Section("curve", "What more rows would gain", by_split(races, blocks), _INTRODUCTION)


def _figure(forecast: Forecast) -> Figure:
    (few, many), gain = forecast.rows, forecast.gain
    now = (many, forecast.value(0))
    low, expected, high = (
        (2 * many, forecast.value(g)) for g in (gain.low, gain.expected, gain.high)
    )
    lines = {
        "Forecast": [now, expected],
        "Likely range": [low, high],
        # Last, so that its marker is the one that shows where it meets the forecast.
        "Measured": [(few, forecast.value(1 - forecast.earlier)), now],
    }
    label = f"{forecast.units.tested.metric.heading} of {forecast.strategy}"
    return Figure(
        "learning-curve",
        "",
        lambda width: line_chart(
            lines, x_label="Training rows", y_label=label, log_x=True, width=width
        ),
    )


def _table(forecast: Forecast) -> ReportTable:
    (few, many), gain, tested = forecast.rows, forecast.gain, forecast.units.tested
    points = [
        ("Measured", few, 1 - forecast.earlier),
        ("Measured", many, 0.0),
        ("Forecast", 2 * many, gain.expected),
        ("Worse end of the range", 2 * many, gain.low),
        ("Better end of the range", 2 * many, gain.high),
    ]
    rows = [
        [words(kind), whole(round(size)), figure(forecast.value(share), tested.notation.text)]
        for kind, size, share in points
    ]
    note = (
        f"The second row is the leaderboard's. The first is that times the ratio of the two errors "
        f"in {count(forecast.curve.cell.trials, 'trial')}."
    )
    caption = f"The learning curve of {forecast.strategy} ({forecast.curve.split})"
    headers = ["Point", "Training rows", tested.metric.heading]
    return ReportTable("learning-curve", caption, headers, rows, note, sortable=False)

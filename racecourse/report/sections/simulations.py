"""Bounds on their own, and how loose they are where the true model is known."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import mean, median

from racecourse.analysis.verdict import Verdict
from racecourse.bounds.spec import BoundRecord, BoundSpec
from racecourse.data.simulations import SIMULATIONS, Simulation
from racecourse.report.document import (
    Element,
    Figure,
    ReportTable,
    Section,
    figure,
    fold,
    whole,
    words,
)
from racecourse.report.figures import line_chart
from racecourse.report.sections.room import remark
from racecourse.store.manifest import Manifest
from racecourse.support.plurals import count
from racecourse.support.wording import (
    Name,
    Phrase,
    number,
    percent,
    say,
    sentences,
    significant,
)

LOOSENESS = "Looseness (below 0, the bound is invalid)"
_two_decimals = partial(number, decimals=2)


@dataclass(frozen=True)
class Solved:
    """One bound on all rows of a dataset."""

    dataset: str
    spec: BoundSpec
    record: BoundRecord
    looseness: float | None


def solved_bounds(manifest: Manifest) -> list[Solved]:
    truths = {dataset.name: dataset.true_mae for dataset in manifest.datasets}
    solved = []
    for entry in manifest.bounds:
        if entry.record and entry.split is None:
            truth = truths[entry.dataset] if entry.record.loss == "mae" else None
            looseness = None if truth is None else entry.record.looseness(truth)
            solved.append(Solved(entry.dataset, entry.spec, entry.record, looseness))
    return solved


def _by_link(bounds: Sequence[Solved]) -> dict[str, dict[str, float]]:
    """Each link's looseness on each simulation, with δ set by the rule."""
    links: dict[str, dict[str, float]] = defaultdict(dict)
    for each in bounds:
        if each.looseness is not None and each.spec.delta is None:
            links[each.spec.label][each.dataset] = each.looseness
    return links


def bounds_verdict(bounds: Sequence[Solved]) -> Verdict:
    """The verdict of a study that has bounds and no strategies."""
    findings: dict[str, Phrase] = {}
    headline = say(
        "{} on {}", count(len(bounds), "bound"), count(len({b.dataset for b in bounds}), "dataset")
    )
    for link, values in _by_link(bounds).items():
        valid = f"{sum(v >= 0 for v in values.values())} of {count(len(values), 'simulation')}"
        if not findings:
            headline = say("The {} link gives a true lower bound in {}", Name(link), valid)
        findings[f"Link: {link}"] = say(
            "With the {} link, the bound is at or below the true model's MAE in {}, with a median "
            "looseness of {}.",
            *(Name(link), valid, _two_decimals(median(values.values()))),
        )
    real = [b for b in bounds if b.looseness is None and b.spec.delta is None]
    for each in real[:6]:
        lead = say("On {}, with the {} link:", Name(each.dataset), Name(each.spec.label))
        findings[f"{each.dataset}, {each.spec.label}"] = sentences(lead, each.record.reading)
    return Verdict("", "", headline, findings or {"Bounds": say("There are {}.", headline)})


def looseness(bounds: Sequence[Solved]) -> Section:
    rows = []
    for link, values in _by_link(bounds).items():
        families = defaultdict(list, {"all": list(values.values())})
        for name in values.keys() & SIMULATIONS.keys():
            families[SIMULATIONS[name].family].append(values[name])
        rows += [
            [
                *(words(link, "name"), words(family), whole(len(each))),
                figure(mean(value >= 0 for value in each), percent),
                *(figure(median(each)), figure(min(each))),
            ]
            for family, each in sorted(families.items())
        ]
    headers = ["Link", "Family", "Simulations", "Valid", "Median looseness", "Least"]
    blocks: list[Element] = []
    if rows:
        blocks.append(ReportTable("looseness", "Each link, with δ set by the rule", headers, rows))
    introduction = (
        "In a simulation the true model is known. Looseness is (its MAE − the bound) / the null "
        "error: near 0 the bound is tight, and below 0 it is no lower bound. N is the number "
        "of rows, M that of features, and σ the SD of the noise."
    )
    return Section("looseness", "How tight the bound is", blocks + _plots(bounds), introduction)


@dataclass(frozen=True)
class Plot:
    """One of the paper's figures: which simulations it takes, and what it varies."""

    name: str
    caption: str
    x: str
    lines: str
    takes: Callable[[Simulation, float | None], bool]
    shows_bound: bool = False


_AXES = {
    "delta": "δ, the distance within which rows are linked",
    "rows": "Rows, N (logarithmic)",
    "jump": "Size of the jump",
    "squares": "Weight of the squares",
}
_SYMBOLS = {"noise": "σ", "features": "M", "interactions": "interactions"}


def _over_delta(s: Simulation, delta: float | None) -> bool:
    return delta is not None and (s.family, s.rows) == ("linear", 750)


_PLOTS = (
    Plot(
        *("bound-by-delta", "The bound against δ, for N = 750 and M = 4", "delta", "noise"),
        lambda s, delta: _over_delta(s, delta) and s.features == 4,
        shows_bound=True,
    ),
    Plot(
        *("delta-by-noise", "Looseness against δ, for N = 750 and M = 4", "delta", "noise"),
        lambda s, delta: _over_delta(s, delta) and s.features == 4,
    ),
    Plot(
        *("delta-by-features", "Looseness against δ, for N = 750 and σ = 3", "delta", "features"),
        lambda s, delta: _over_delta(s, delta) and s.noise == 3,
    ),
    Plot(
        *("rows-by-features", "Looseness against N, for δ = 3 and σ = 3", "rows", "features"),
        lambda s, delta: (s.family, s.noise, delta) == ("linear", 3, 3),
    ),
    Plot(
        *("rows-by-noise", "Looseness against N, for M = 4 and δ by the rule", "rows", "noise"),
        lambda s, delta: (s.family, s.features, delta) == ("linear", 4, None),
    ),
    Plot(
        *("jumps", "Looseness where the truth jumps", "jump", "noise"),
        lambda s, delta: (s.family, delta) == ("jumps", None),
    ),
    Plot(
        *("curves", "Looseness where the truth curves", "squares", "interactions"),
        lambda s, delta: (s.family, delta) == ("curved", None),
    ),
)

Lines = dict[str, list[tuple[float, float]]]


def _plots(bounds: Sequence[Solved]) -> list[Element]:
    figures: list[Element] = []
    for plot in _PLOTS:
        points: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
        for each in bounds:
            s, delta = SIMULATIONS.get(each.dataset), each.spec.delta
            y = each.record.bound if plot.shows_bound else each.looseness
            if s and y is not None and plot.takes(s, delta):
                x = delta if plot.x == "delta" else getattr(s, plot.x)
                points[_link(each.spec)].append((getattr(s, plot.lines), float(x or 0), y))
        for link, found in points.items():
            lines: Lines = defaultdict(list)
            for line, x, y in sorted(found):
                lines[f"{_SYMBOLS[plot.lines]} = {line:g}"].append((x, y))
            y_label = "Bound on the MAE" if plot.shows_bound else LOOSENESS
            caption = f"{plot.caption} ({link} link)"
            figures += _chart(f"{plot.name}-{link}", caption, lines, plot.x, y_label)
    return figures


def _link(spec: BoundSpec) -> str:
    return spec.model_copy(update={"delta": None}).label


def _chart(name: str, caption: str, lines: Lines, x: str, y_label: str) -> list[Element]:
    if all(len(points) < 2 for points in lines.values()):
        return []
    levels = {"": 0.0} if y_label == LOOSENESS else {}

    def draw(width: int) -> str:
        return line_chart(
            lines, x_label=_AXES[x], y_label=y_label, levels=levels, log_x=x == "rows", width=width
        )

    return [Figure(name, "", draw, title=caption)]


def all_bounds(bounds: Sequence[Solved]) -> Section:
    curves: dict[tuple[str, str], Lines] = defaultdict(lambda: defaultdict(list))
    for each in bounds:
        record = each.record
        if each.looseness is None and record.delta is not None and record.bound is not None:
            curves[each.dataset, record.loss][_link(each.spec)].append((record.delta, record.bound))
    blocks: list[Element] = []
    for (dataset, loss), lines in curves.items():
        caption, y_label = f"The bound on {dataset} against δ", f"Bound on the {loss.upper()}"
        blocks += _chart(f"bound-{dataset}", caption, lines, "delta", y_label)
    rows = [
        [
            *(words(b.dataset, "name"), words(b.spec.label)),
            *(figure(v, significant) for v in (b.record.delta, b.record.null, b.record.bound)),
            *(figure(v, _two_decimals) for v in (b.record.phi, b.record.phi0, b.looseness)),
            words(remark(b.record), "long"),
        ]
        for b in bounds
    ]
    headers = ["Dataset", "Link", "δ", "Null", "Bound", "φ", "φ₀", "Looseness", "Remark"]
    if rows:
        table = ReportTable("all-bounds", "Every bound on all rows of a dataset", headers, rows)
        table = table.without_blank_columns()
        blocks.append(fold(f"All {len(rows):,} bounds", table) if len(rows) > 20 else table)
    return Section("bounds", "The bounds", blocks)

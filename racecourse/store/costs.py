"""The core-hours behind a run's results: the time that each took, times the cores that it had."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from racecourse.store import scores
from racecourse.store.manifest import Cell, Cost, Manifest, Piece
from racecourse.store.names import ObjectName
from racecourse.store.objects import Store
from racecourse.support.wording import NOTHING

HOUR = 3600


def costs_of(
    store: Store, manifest: Manifest, seconds: Mapping[str, float] | None = None
) -> tuple[Cost, ...]:
    """Each strategy's cost, then that of the learning curve and of the bounds, if it has any.

    `seconds` has the times of those objects that need not be read.
    """
    costs = [
        _of_cells(store, manifest, cells, seconds or {}, Cost(work="fits", strategy=name))
        for name, cells in _by_strategy(manifest.cells).items()
    ]
    if curves := [curve.cell for curve in manifest.curves]:
        costs.append(_of_cells(store, manifest, curves, seconds or {}, Cost(work="curve")))
    if bounds := [(b.object, b.record.seconds / HOUR) for b in manifest.bounds if b.record]:
        costs.append(_summed(manifest, bounds, Cost(work="bounds")))
    return tuple(costs)


def cores_of(manifest: Manifest, strategy: str) -> int:
    """A budgeted fit has all the cores that are booked for it, whether or not it uses them."""
    limits = next(each.limits for each in manifest.strategies if each.name == strategy)
    return limits.cores if limits else 1


def hours_text(hours: float | None) -> str:
    """Two digits at least, and never an exponent.

    >>> [hours_text(hours) for hours in (0, 0.0000312, 0.5, 12.34, 4321.6, 1e-9)]
    ['0', '0.000031', '0.50', '12', '4,322', '<0.000001']
    """
    if hours is None:
        return NOTHING
    if hours < 1e-6:
        return "<0.000001" if hours else "0"
    return f"{hours:,.{max(1 - math.floor(math.log10(hours)), 0)}f}"


def _by_strategy(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    grouped = defaultdict(list)
    for cell in cells:
        grouped[cell.strategy].append(cell)
    return grouped


def _of_cells(
    store: Store, manifest: Manifest, cells: list[Cell], known: Mapping[str, float], cost: Cost
) -> Cost:
    pieces = [(cell, piece) for cell in cells for piece in cell.pieces]
    unknown = store.read_objects({piece.object for _, piece in pieces} - known.keys())
    read = {name: scores.seconds(content) for name, content in unknown if content}

    def hours(cell: Cell, piece: Piece) -> float:
        seconds = known.get(piece.object, read.get(piece.object, 0.0))
        return seconds * _share(piece) * cores_of(manifest, cell.strategy) / HOUR

    return _summed(manifest, [(piece.object, hours(cell, piece)) for cell, piece in pieces], cost)


def _share(piece: Piece) -> float:
    """The part of its object's trials that the run takes."""
    name = ObjectName.parse(piece.object)
    return sum(stop - start for start, stop in piece.trials) / len(name.trials) if name else 1.0


def _summed(manifest: Manifest, hours: Iterable[tuple[str | None, float]], cost: Cost) -> Cost:
    sums = {"computed": 0.0, "reused": 0.0}
    for stored, part in hours:
        name = ObjectName.parse(stored or "")
        sums["reused" if name and name.run != manifest.id else "computed"] += part
    return cost.model_copy(update=sums)

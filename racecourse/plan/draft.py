"""A plan's results, to be read before its run has closed."""

from collections import defaultdict
from collections.abc import Sequence

from racecourse.plan.planner import Plan
from racecourse.plan.rescoring import rescored
from racecourse.plan.units import Receipt
from racecourse.store.manifest import Cell, Manifest, Piece
from racecourse.store.results import Results


def draft_results(plan: Plan, receipts: Sequence[Receipt]) -> Results:
    """What was stored and what the `receipts` add, in the run's metric. Nothing is written."""
    manifest = answered(plan, receipts)
    values = rescored(Results(plan.store, manifest), plan.strategies, plan.metric)
    return Results(plan.store, manifest.model_copy(update={"rescored": values is not None}), values)


def answered(plan: Plan, receipts: Sequence[Receipt]) -> Manifest:
    """The plan's manifest, whose cells now name the one object that answers each trial."""
    by_place = defaultdict(list)
    for receipt in (*plan.stored.found, *receipts):
        unit = receipt.unit
        by_place[unit.dataset, unit.strategy, unit.split].append(receipt)
    cells = (_with_pieces(c, by_place[c.dataset, c.strategy, c.split]) for c in plan.manifest.cells)
    return plan.manifest.model_copy(update={"cells": tuple(cells)})


def _with_pieces(cell: Cell, receipts: Sequence[Receipt]) -> Cell:
    objects = defaultdict(list)
    for receipt in sorted(receipts, key=lambda receipt: receipt.unit.trials.start):
        objects[str(receipt.object)].append((receipt.unit.trials.start, receipt.unit.trials.stop))
    edges = sorted(edge for spans in objects.values() for edge in spans)
    if [0, *(stop for _, stop in edges)] != [*(start for start, _ in edges), cell.trials]:
        raise RuntimeError(f"The results do not hold each trial once, in {cell}: {edges}")
    pieces = tuple(Piece(object=name, trials=tuple(spans)) for name, spans in objects.items())
    return cell.model_copy(update={"pieces": pieces})

"""What moved between two runs, and why: data, version or parameter."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from racecourse.metrics.metric import Metric
from racecourse.store.manifest import BoundEntry, Cell, Manifest, StrategyRecord
from racecourse.store.results import Results

#: Scores closer than this, relatively, are the same.
_SAME = 1e-10

_Place = tuple[str, str, str]


@dataclass(frozen=True)
class Change:
    """One strategy's results, or one bound, on one dataset and split."""

    dataset: str
    strategy: str
    split: str
    #: Some of data, version and parameter; or else one of added, removed and recomputed.
    causes: tuple[str, ...]
    detail: str
    #: The metric's mean on the test rows over the fits that finished, or the bound.
    before: float | None
    after: float | None

    @property
    def moved(self) -> bool:
        if self.before is None or self.after is None:
            return self.before != self.after
        return bool(relative_change(self.before, self.after))

    @property
    def percent(self) -> float | None:
        """None unless there was a value other than 0, and is one."""
        if not self.before or self.after is None:
            return None
        return 100 * relative_change(self.before, self.after)


def relative_change(before: float, after: float) -> float:
    """As a share of the earlier value's size. Rounding is no change."""
    if abs(after - before) <= _SAME * max(abs(before), abs(after)):
        return 0.0
    return (after - before) / abs(before) if before else math.copysign(math.inf, after)


@dataclass(frozen=True)
class Changes:
    before: Manifest
    after: Manifest
    #: Every result that is not the very same in both runs, the largest relative move first.
    changes: list[Change]
    unchanged: int

    def sentences(self) -> list[str]:
        """What changed, cause by cause."""
        head = f"From run {self.before.id} to run {self.after.id}"
        if not self.changes:
            return [f"{head}, nothing changed."]
        moved = sum(change.moved for change in self.changes)
        lines = [
            f"{head}, {len(self.changes):,} of {len(self.changes) + self.unchanged:,} results "
            f"changed, and the {self.after.metric.title} moved in {moved:,} of those."
        ]
        by_cause: dict[tuple[str, str], dict[str, None]] = {}
        for change in self.changes:
            cause = (" and ".join(change.causes), change.detail)
            by_cause.setdefault(cause, {})[change.dataset] = None
        for (causes, detail), names in sorted(by_cause.items()):
            where = ", ".join(sorted(names)) if len(names) <= 8 else f"{len(names):,} datasets"
            lines.append(f"{causes.capitalize()}: {detail} ({where}).")
        return lines

    def table(self, most: int) -> tuple[list[str], list[list[str]]]:
        """The headers and rows of the `most` largest moves."""
        rows = [
            [
                c.dataset,
                c.strategy,
                c.split,
                _text(c.before),
                _text(c.after),
                "–" if c.percent is None else f"{c.percent:+.1f}%",
                ", ".join(c.causes),
            ]
            for c in self.changes
            if c.moved
        ]
        return ["dataset", "strategy", "split", "before", "after", "change", "cause"], rows[:most]

    def to_dict(self) -> dict[str, Any]:
        changes = [
            vars(change) | {"moved": change.moved, "percent": change.percent}
            for change in self.changes
        ]
        runs = {"before": self.before.id, "after": self.after.id}
        return runs | {
            "metric": self.after.settings.metric,
            "unchanged": self.unchanged,
            "changes": changes,
        }


def between(before: Results, after: Results) -> Changes:
    old, new = _entries(before.manifest), _entries(after.manifest)
    places = [p for p in {**new, **old} if p not in old or p not in new or old[p] != new[p]]
    metric = after.manifest.metric
    values = [_values(results, set(places), metric) for results in (before, after)]
    changes = []
    for place in places:
        if place in old and place in new:
            reasons = list(_reasons(old[place], new[place])) or [_recomputed(new[place].strategy)]
        else:
            cause, state = ("added", "new") if place in new else ("removed", "gone")
            reasons = [(cause, f"{place[1]} on {place[2]} is {state}")]
        causes = tuple(dict.fromkeys(cause for cause, _ in reasons))
        detail = "; ".join(detail for _, detail in reasons)
        changes.append(Change(*place, causes, detail, values[0].get(place), values[1].get(place)))
    changes.sort(key=_size, reverse=True)
    return Changes(before.manifest, after.manifest, changes, len({**new, **old}) - len(places))


@dataclass(frozen=True)
class _Entry:
    """All that went into one result."""

    key: str
    data: str
    versions: Mapping[str, Any]
    parameters: Mapping[str, Any]
    objects: object
    strategy: StrategyRecord | None = field(default=None, compare=False)


def _entries(manifest: Manifest) -> dict[_Place, _Entry]:
    digests = {dataset.name: dataset.digest for dataset in manifest.datasets}
    strategies = {strategy.name: strategy for strategy in manifest.strategies}
    settings = {"seed": manifest.settings.seed, "features": manifest.settings.features}
    scoring = _versions(manifest.scoring, "splitting and scoring")

    def of_cell(cell: Cell) -> _Entry:
        strategy = strategies[cell.strategy]
        own = {"budget": strategy.limits and str(strategy.limits), "trials": cell.trials}
        own |= {"metric": strategy.optimises} if strategy.optimises else {}
        versions = scoring | strategy.fingerprint["libraries"]
        data = digests[cell.dataset]
        return _Entry(cell.key, data, versions, settings | own, cell.pieces, strategy)

    entries = {(cell.dataset, cell.strategy, cell.split): of_cell(cell) for cell in manifest.cells}
    for entry in manifest.bounds:
        parameters = settings | entry.spec.model_dump(exclude={"datasets"})
        versions = scoring | _versions(manifest.bounding, "the bound")
        entries[_bound_place(entry)] = _Entry(
            entry.key, digests[entry.dataset], versions, parameters, entry.object
        )
    return entries


def _bound_place(entry: BoundEntry) -> _Place:
    return entry.dataset, f"bound ({entry.spec.label})", entry.split or "all rows"


def _versions(fingerprint: Mapping[str, Any], owner: str) -> dict[str, Any]:
    return {f"the code of {owner}": fingerprint.get("code"), **fingerprint.get("libraries", {})}


def _reasons(old: _Entry, new: _Entry) -> Iterator[tuple[str, str]]:
    if old.data != new.data and old.parameters["features"] == new.parameters["features"]:
        yield "data", "the prepared rows or columns changed"
    for cause, was, now in (
        ("version", old.versions, new.versions),
        ("parameter", old.parameters, new.parameters),
    ):
        for name in was:
            if was[name] != now.get(name, was[name]):
                is_digest = name.startswith("the code of")
                yield (
                    cause,
                    f"{name} changed" if is_digest else f"{name} {was.get(name)} → {now.get(name)}",
                )
    if old.strategy and new.strategy:
        yield from _strategy_reasons(old.strategy, new.strategy)


def _strategy_reasons(old: StrategyRecord, new: StrategyRecord) -> Iterator[tuple[str, str]]:
    was, now, name = old.fingerprint, new.fingerprint, new.name
    moves = [
        f"{key} {old.parameters.get(key, 'unset')} → {new.parameters.get(key, 'unset')}"
        for key in {**old.parameters, **new.parameters}
        if repr(old.parameters.get(key)) != repr(new.parameters.get(key))
    ]
    if moves and was["params"] != now["params"]:
        yield "parameter", f"{name}'s parameters changed: {', '.join(moves)}"
    if was.get("seal") != now.get("seal"):
        yield "version", f"{name}'s secrets or 'reads' are new, gone or sealed with another key"
        return
    if not moves and was["params"] != now["params"]:
        yield "parameter", f"a secret of {name}, or another value that is not shown, changed"
    if was["code"] != now["code"]:
        yield "version", f"the code of {name} changed"
    read, reads = was.get("reads", {}), now.get("reads", {})
    for source in {**read, **reads}:
        if read.get(source) != reads.get(source):
            yield "data", f"{source}, which {name} reads, changed"


def _recomputed(strategy: StrategyRecord | None) -> tuple[str, str]:
    if strategy and (why := strategy.refit_reason):
        return "recomputed", f"{strategy.name} {why}, and what it reads may have changed"
    return "recomputed", "computed again from the same inputs"


def _values(results: Results, places: set[_Place], metric: Metric) -> dict[_Place, float | None]:
    manifest = results.manifest
    values = {_bound_place(entry): entry.record.bound for entry in manifest.bounds if entry.record}
    cells = tuple(c for c in manifest.cells if (c.dataset, c.strategy, c.split) in places)
    for block in replace(results, manifest=manifest.model_copy(update={"cells": cells})).blocks(
        [metric]
    ):
        scores = block.scores[
            (block.scores["cohort"] != "train") & (block.scores["status"] == "ok")
        ]
        for strategy, mean in (
            scores.groupby("strategy", observed=True)[metric.column].mean().dropna().items()
        ):
            values[block.dataset.name, str(strategy), block.split] = float(mean)
    return values


def _size(change: Change) -> float:
    if change.before is None or change.after is None:
        return 0.0
    return abs(change.after - change.before) / (max(abs(change.before), abs(change.after)) or 1)


def _text(value: float | None) -> str:
    return "–" if value is None else f"{value:.6g}"

"""How much room the error bound leaves the strategies of a race."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from racecourse.analysis.race import Race
from racecourse.analysis.tally import Tally
from racecourse.analysis.units import InUnits
from racecourse.bounds.spec import BoundRecord
from racecourse.report.document import Element, ReportTable, Section, figure, prose, words
from racecourse.report.sections import by_split
from racecourse.support.plurals import count
from racecourse.support.wording import (
    Name,
    Phrase,
    listed,
    number,
    say,
    sentences,
    share,
    significant,
)

_two_decimals = partial(number, decimals=2)


@dataclass(frozen=True)
class BoundedErrors:
    """A dataset's bound, beside the test errors of the strategies that never failed on it."""

    dataset: str
    record: BoundRecord
    errors: dict[str, float]

    @property
    def best(self) -> str:
        return min(self.errors, key=self.errors.__getitem__)

    @property
    def beaten(self) -> bool:
        return bool(self.errors) and self.record.beaten_by(self.errors[self.best])

    def score(self, strategy: str) -> float | None:
        error = self.errors.get(strategy)
        return None if error is None else self.record.predictive_score(error)


def rooms_of(race: Race, tally: Tally) -> list[BoundedErrors]:
    """Set each dataset's test errors beside the bound on the same rows, if there is one."""
    if race.cohort != "test":
        return []
    tested = tally.means[race.split, "test"]
    # One held-out cohort is only comparable with a bound on its own rows.
    resampled = not race.split.startswith("rolling") and all(m.trials > 1 for m in tested.values())
    metric = tally.manifest.metric.bound
    records: dict[str, BoundRecord] = {}
    for entry in sorted(
        tally.manifest.bounds, key=lambda entry: (entry.split is None, entry.spec.loss != metric)
    ):
        if entry.record and (entry.split == race.split or (entry.split is None and resampled)):
            records.setdefault(entry.dataset, entry.record)
    rooms = []
    for dataset in race.by_dataset.rows:
        if record := records.get(dataset):
            means = tested[dataset]
            fits = zip(tally.strategies, means.pooled[record.loss], means.failed, strict=True)
            errors = {s: float(e) for s, e, failed in fits if not failed and not math.isnan(e)}
            rooms.append(BoundedErrors(dataset, record, errors))
    return rooms


def median_predictive_scores(race: Race, rooms: Sequence[BoundedErrors]) -> dict[str, float]:
    scores = {s: [v for room in rooms if (v := room.score(s)) is not None] for s in race.order}
    return {strategy: median(each) for strategy, each in scores.items() if each}


def room_left(race: Race, rooms: Sequence[BoundedErrors]) -> Phrase | None:
    """The verdict's sentences on the bound."""
    leader = Name(race.order[0])
    if not rooms:
        return None
    if race.units:
        return _room_in_units(rooms[0], leader, race.units)
    scores = [score for room in rooms if (score := room.score(leader)) is not None]
    said = say("On no dataset does the bound say how much room {} has left.", leader)
    if scores:
        failed = " and it never failed" * any(leader not in room.errors for room in rooms)
        said = say(
            f"On the {{}} where the bound is informative{failed}, {{}} typically gets {{}} of the "
            "way from guessing to the best that any model could do (its median predictive score).",
            count(len(scores), "dataset") + f" of {len(rooms):,}" * (len(scores) < len(rooms)),
            leader,
            share(race.predictive_scores[leader]),
        )
    beaten = [room.dataset for room in rooms if room.beaten]
    warning = "A strategy beat the bound on {}: it is an estimate, and does not hold there."
    return sentences(said, say(warning, listed(beaten, 5)) if beaten else None)


def _room_in_units(room: BoundedErrors, leader: Name, units: InUnits) -> Phrase:
    """The bound is on a loss of its own, which may be the square of the race's metric."""
    record, tested = room.record, units.tested
    is_root = tested.metric.root_of == record.loss
    shown = (each for each in (tested, *units.others) if each.metric.name == record.loss)
    values, power = (tested, 0.5) if is_root else (next(shown), 1)
    if record.bound is None or (record.objection and not room.beaten):
        return sentences(record.objection)
    title, least = values.metric.title, values.notation.text(record.bound**power)
    if room.beaten or record.beaten_by(record.reference_error or math.inf):
        return say(
            "{} beats the bound, which is an estimate and does not hold here: it puts the least "
            "possible {} at {}.",
            *(Name(room.best) if room.beaten else "A reference model", title, least),
        )
    said = say("With these features, no model is expected to get its {} below {}.", title, least)
    if not (error := room.errors.get(leader)):
        return said
    own = values.notation.text(error**power)
    # The leaderboard has the mean of the trials' errors, and a bound pools their rows.
    own += "" if own == values.text(leader) else " over all test rows together"
    gain = share(max(0, 1 - (record.bound / error) ** power))
    return say("{} {} is at {}, so it could gain {} at most.", said, leader, own, gain)


def bound_figures(race: Race, rooms: Sequence[BoundedErrors]) -> Phrase | None:
    """The figures behind the room that is left on one dataset."""
    if not (race.single and rooms and rooms[0].record.phi is not None):
        return None
    record, leader = rooms[0].record, Name(race.order[0])
    said = say("The bound on the {} has {}.", record.loss.upper(), record.figures)
    if (score := rooms[0].score(leader)) is None:
        return said
    return say(
        "{} Against it, {} has a predictive score of {}.", said, leader, _two_decimals(score)
    )


def room(races: Sequence[Race], rooms: dict[str, list[BoundedErrors]]) -> Section:
    introduction = (
        "The bound estimates the least error that any model could reach with these features. φ is "
        "the most of the error of guessing (Null) that could be predicted away. It is a ceiling, "
        "not a finding: φ₀ is what shuffled targets give. A predictive score runs from 0 for "
        "guessing to 1 at the bound."
    )
    blocks = by_split(races, lambda race: _blocks(race, rooms[race.split]))
    return Section("room", "How good could any model get", blocks, introduction)


def _blocks(race: Race, rooms: Sequence[BoundedErrors]) -> list[Element]:
    if not rooms:
        return []
    blocks: list[Element] = (
        [prose(said)] if race.single and (said := room_left(race, rooms)) else []
    )
    if all(room.record.skipped for room in rooms) and race.single:
        return blocks
    rows = [
        [
            words(room.dataset, "name"),
            words(room.record.loss.upper()),
            words("" if room.record.link == "adaptive" else room.record.link),
            figure(room.record.null, significant),
            figure(room.errors[room.best] if room.errors else None, significant),
            figure(room.record.bound, significant),
            figure(room.record.phi, _two_decimals),
            figure(room.record.phi0, _two_decimals),
            words(remark(room.record, room.best if room.beaten else None), "long"),
        ]
        for room in rooms
    ]
    headers = ["Dataset", "Error", "Link", "Null", "Best strategy", "Bound", "φ", "φ₀", "Remark"]
    table = ReportTable("bounds", f"The bound on each dataset ({race.split})", headers, rows)
    return [*blocks, table.without_blank_columns(), *_predictive_scores(race, rooms)]


def remark(record: BoundRecord, beaten_by: str | None = None) -> str:
    if record.skipped:
        return f"Skipped: {record.skipped}"
    remarks = [
        f"{beaten_by} beat the bound" if beaten_by else "",
        "uninformative" if record.uninformative else "",
        "no signal shows" if record.signal is False else "",
    ]
    return "; ".join(filter(None, remarks))


def _predictive_scores(race: Race, rooms: Sequence[BoundedErrors]) -> list[Element]:
    scored = [room for room in rooms if any(room.score(name) is not None for name in race.order)]
    if not scored:
        return []
    caption = f"Predictive scores ({race.split})"
    note = "Above 1, a strategy beat the bound. One with failed fits has no predictive score."
    if race.single:
        rows = [
            [words(race.marked[name], "name"), figure(scored[0].score(name), _two_decimals)]
            for name in race.order
        ]
        return [
            ReportTable("predictive-scores", caption, ["Strategy", "Predictive score"], rows, note)
        ]
    rows = [
        [words(room.dataset, "name"), *(figure(room.score(s), _two_decimals) for s in race.order)]
        for room in scored
    ]
    return [ReportTable("predictive-scores", caption, ["Dataset", *race.order], rows, note)]

"""How much room the error bound leaves the strategies of a race."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from racecourse.analysis.race import Race
from racecourse.analysis.tally import Tally
from racecourse.analysis.units import InUnits
from racecourse.bounds.spec import LOSS_NAMES, BoundRecord
from racecourse.data.dependence.question import Question
from racecourse.metrics.catalogue import METRICS
from racecourse.report.document import Element, ReportTable, Section, figure, prose, words
from racecourse.report.sections import by_split
from racecourse.store.manifest import DatasetRecord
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
#: A bound below this share of an error that has been reached is too loose to act on.
_LOOSEST = 0.5
#: A reference model is the best of several and learns from more rows than a trial has, so a
#: smaller gain than this on a strategy, or one on fewer rows, shows no room.
_CLEAR_GAIN, _ENOUGH_ROWS = 0.1, 200


@dataclass(frozen=True)
class BoundedErrors:
    """A dataset's bound, beside the test errors of the strategies that never failed on it."""

    dataset: str
    record: BoundRecord
    errors: dict[str, float]
    #: The best reference model's error, if it was asked the same question as the strategies.
    reached: float | None = None

    @property
    def best(self) -> str:
        return min(self.errors, key=self.errors.__getitem__)

    @property
    def beaten(self) -> bool:
        return bool(self.errors) and self.record.beaten_by(self.errors[self.best])

    def score(self, strategy: str) -> float | None:
        error = self.errors.get(strategy)
        return None if error is None else self.record.predictive_score(error)

    def gain(self, strategy: str, power: float = 1) -> tuple[float, float] | None:
        """The least and the most share of a strategy's error that a better model might remove.

        The errors are raised to `power`. None where the bound is no guide.
        """
        record, error = self.record, self.errors.get(strategy)
        if not error or record.bound is None or record.objection or self.beaten:
            return None
        if record.beaten_by(record.reference_error or math.inf):
            return None
        shown = 1 - ((self.reached or error) / error) ** power
        least = shown if shown >= _CLEAR_GAIN else 0.0
        most = max(0.0, 1 - (record.bound / error) ** power)
        return (least, most) if 1 - most >= _LOOSEST * (1 - least) else None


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
            is_fair = _is_at_random(race.split, tally.datasets[dataset], tally.manifest.questions)
            reached = record.reference_error if is_fair and record.rows >= _ENOUGH_ROWS else None
            rooms.append(BoundedErrors(dataset, record, errors, reached))
    return rooms


def _is_at_random(split: str, dataset: DatasetRecord, questions: Sequence[Question]) -> bool:
    """Whether the strategies were tested as the references are: blind to time and to units."""
    has_units = any("unit" in column.role for column in dataset.columns)
    keeps_apart = any(q.reason for q in questions if (q.dataset, q.split) == (dataset.name, split))
    is_tied = dataset.ordering != "cross_section" or has_units or keeps_apart
    return not is_tied and split.startswith(("kfold", "random", "holdout"))


def median_predictive_scores(race: Race, rooms: Sequence[BoundedErrors]) -> dict[str, float]:
    scores = {s: [v for room in rooms if (v := room.score(s)) is not None] for s in race.order}
    return {strategy: median(each) for strategy, each in scores.items() if each}


def room_left(race: Race, rooms: Sequence[BoundedErrors]) -> Phrase | None:
    """What a better model might gain on the leader, or None if the bound is no guide to that."""
    if not rooms:
        return None
    leader = Name(race.order[0])
    if race.units:
        return _room_in_units(rooms[0], leader, race.units)
    said, beaten = None, [room.dataset for room in rooms if room.beaten]
    # One sentence speaks of one loss.
    alike = [room for room in rooms if room.record.loss == rooms[0].record.loss]
    if gains := [gain for room in alike if (gain := room.gain(leader))]:
        said = say(
            "On the {} where the error bound is a guide, a better model might typically lower the "
            "{} of {} by {}.",
            count(len(gains), "dataset") + f" of {len(rooms):,}" * (len(gains) < len(rooms)),
            *(METRICS[alike[0].record.loss].title, leader),
            _between(*map(median, zip(*gains, strict=True))),
        )
    warning = "A strategy beat the bound on {}: it is an estimate, and does not hold there."
    return sentences(said, say(warning, listed(beaten, 5)) if beaten else None) or None


def _room_in_units(room: BoundedErrors, leader: Name, units: InUnits) -> Phrase | None:
    """The bound is on a loss of its own: maybe the square of the race's metric, or another one."""
    record, tested = room.record, units.tested
    power = 0.5 if tested.metric.root_of == record.loss else 1
    metric = tested.metric if power < 1 else METRICS[record.loss]
    shown = next((each for each in (tested, *units.others) if each.metric is metric), None)
    text = shown.notation.text if shown else partial(significant, digits=3)
    if record.bound is None:
        return None
    least = text(record.bound**power)
    if room.beaten:
        return say(
            "{} beats the bound of {} on the {}, which is an estimate and does not hold here.",
            *(Name(room.best), least, metric.title),
        )
    if (gain := room.gain(leader, power)) is None:
        return None
    own = text(room.errors[leader] ** power)
    # The leaderboard has the mean of the trials' errors, and a bound pools their rows.
    own += " over all test rows together" if shown and own != shown.text(leader) else ""
    return say(
        "With these features, a better model might lower the {} by {}: {} is at {}, and the "
        "error bound, an estimate, at {}.",
        *(metric.title, _between(*gain), leader, own, least),
    )


def _between(least: float, most: float) -> str:
    return f"anything from {share(least) if least else 'nothing'} to {share(most)}"


def bound_figures(race: Race, rooms: Sequence[BoundedErrors]) -> Phrase | None:
    """The figures behind the room that is left on one dataset."""
    if not (race.single and rooms and rooms[0].record.phi is not None):
        return None
    record, leader = rooms[0].record, Name(race.order[0])
    said = say("The bound on the {} has {}.", LOSS_NAMES[record.loss], record.figures)
    if (score := rooms[0].score(leader)) is None:
        return said
    return say(
        "{} Against it, {} has a predictive score of {}.", said, leader, _two_decimals(score)
    )


def room(races: Sequence[Race], rooms: dict[str, list[BoundedErrors]]) -> Section:
    introduction = (
        "The bound is a cautious estimate of how low the error could go with these features, and "
        "no model need reach it. φ is the share of the error of guessing (Null) that lies above "
        "it. That is a ceiling, not a finding: φ₀ is what shuffled targets give. A predictive "
        "score runs from 0 for guessing to 1 at the bound."
    )
    blocks = by_split(races, lambda race: _blocks(race, rooms[race.split]))
    return Section("room", "Room for a better model", blocks, introduction)


def _blocks(race: Race, rooms: Sequence[BoundedErrors]) -> list[Element]:
    if not rooms:
        return []
    no_guide = rooms[0].record.objection or "The bound is no guide to what could be gained here."
    blocks: list[Element] = [prose(room_left(race, rooms) or say("{}", no_guide))] * race.single
    if all(room.record.skipped for room in rooms) and race.single:
        return blocks
    rows = [
        [
            words(room.dataset, "name"),
            words(LOSS_NAMES[room.record.loss]),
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

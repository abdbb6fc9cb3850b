"""How well one strategy did, in a practitioner's words."""

import math

from racecourse.analysis.race import Race
from racecourse.analysis.units import InUnits, MetricValues
from racecourse.stats.comparison import Standing
from racecourse.support.plurals import count
from racecourse.support.wording import Name, Phrase, listed, say, sentences, share


def performance(race: Race, standing: Standing) -> Phrase:
    """Its error or score, set against guessing, and how sure that is."""
    if race.units:
        return _in_units(race, race.units, standing)
    measure = race.measure
    claim = say("{} {}", Name(standing.strategy), measure.claim(standing.mean))
    said = say("{} on {}.", claim, Name(race.by_dataset.rows[0]))
    if not race.single:
        said = say("{}, on average over {}.", claim, count(standing.n, "dataset"))
    ends = measure.text(standing.low), measure.text(standing.high)
    median = None if race.single else f"The median is {measure.text(standing.median)}."
    return sentences(said, _interval(race, standing, *ends), median)


def _interval(race: Race, standing: Standing, low: str, high: str) -> str | None:
    if math.isnan(standing.low):
        return None
    return f"The {race.level_in_words} interval is {low} to {high}."


def _in_units(race: Race, units: InUnits, standing: Standing) -> Phrase:
    name, tested = Name(standing.strategy), units.tested
    metric, reading = tested.metric, _reading(tested, name)
    claim = say("{} {} ({} of {})", name, reading, metric.title, units.target)
    if metric.title in metric.reading or units.task.classes:
        claim = say("Predicting {}, {} {}", units.target, name, reading)
    guess = units.task.guess_name(metric)
    against = _against_guess(units, tested)
    if not metric.higher_is_better and units.best == 0 and tested.of_guess > 0:
        against = f"{_less_than(1 - tested.of[name] / tested.of_guess)} guessing {guess}"
    ends = map(tested.notation.text, units.interval(standing.low, standing.high))
    return sentences(
        say("{}, {}.", claim, against),
        _interval(race, standing, *ends),
        _other_readings(units, name) if units.task.classes else None,
    )


def _reading(values: MetricValues, strategy: str) -> str:
    return values.metric.reading.replace("{}", values.text(strategy))


def _against_guess(units: InUnits, values: MetricValues) -> str:
    guess = units.task.guess_name(values.metric)
    return f"against {values.notation.text(values.of_guess)} for guessing {guess}"


def _less_than(removed: float) -> str:
    if removed < -1:
        return "over twice as much as"
    if abs(removed) < 1e-9:
        return "the same as"
    return f"{share(abs(removed))} {'less' if removed > 0 else 'more'} than"


def _other_readings(units: InUnits, strategy: str) -> Phrase | None:
    """A metric of classes says little alone, and a share that is right nothing without a guess."""
    readings = [
        _reading(values, strategy)
        + (f", {_against_guess(units, values)}" if values.metric.needs == "values" else "")
        for values in units.others
        if not math.isnan(values.of[strategy])
    ]
    return say("It {}.", str(listed(readings))) if readings else None

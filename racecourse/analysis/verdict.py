"""A race's result in plain words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from racecourse.analysis import caveats
from racecourse.analysis.questions import asked_in_brief, asked_in_words, leak_in_words
from racecourse.analysis.race import Guess, Race
from racecourse.data.dependence.question import Question
from racecourse.stats.designs import Datasets, Periods, Rows, Trials
from racecourse.support.plurals import count
from racecourse.support.wording import (
    Name,
    Phrase,
    duration,
    is_are,
    listed,
    p_equals,
    routine,
    say,
    sentences,
    significant,
)


@dataclass(frozen=True)
class Verdict:
    """A headline, and the findings behind it by topic."""

    split: str
    setting: str
    headline: Phrase
    findings: dict[str, Phrase]

    def __str__(self) -> str:
        said = " ".join(map(str, self.findings.values()))
        return f"{self.setting}: {said}" if self.setting else said


def judge(race: Race, room: Phrase | None = None, questions: Sequence[Question] = ()) -> Verdict:
    """State what a race shows.

    `room` says how much better any model could do, and `questions` are those of the race's split.
    """
    comparison = race.comparison
    setting = ", ".join(filter(None, [race.split, asked_in_brief(race, questions)]))
    if all(standing.never_finished for standing in comparison.standings):
        failed = say("Every fit failed, so there is nothing to compare.")
        return Verdict(race.split, setting, say("No strategy finished"), {"Failures": failed})
    ahead, behind, undecided = comparison.outcomes()
    anchor = Name(comparison.anchor)
    by_ranks = comparison.decided_by_ranks_alone()
    undecided = [rival for rival in undecided if rival not in by_ranks]
    leak = leak_in_words(race, questions)
    between_strategies = {
        "Shown": sentences(
            say("{} {} shown to beat {}.", listed(ahead), is_are(ahead), anchor) if ahead else None,
            say("{} is shown to beat {}.", anchor, listed(behind)) if behind else None,
        ),
        "Undecided": _undecided(anchor, undecided),
        "Not ranked": _unranked(race),
    }
    if race.guess and not race.has_leader:
        headline, unbeaten = _unbeaten(race, race.guess)
        lead: dict[str, Phrase | None] = {"No leader": unbeaten}
        lead |= {topic: routine(text) for topic, text in between_strategies.items() if text}
    else:
        headline = _headline(race)
        lead = {
            "Leader": _leader(race) if race.cohort == "full" else routine(_leader(race)),
            **between_strategies,
            "Guessing": _against_guessing(race),
            "Cheapest": _cheapest(race),
            "Rank tests": caveats.rank_tests(comparison),
            "Outlier": caveats.outlier(race),
        }
    findings = {
        "Leak": leak,
        **lead,
        "Question": asked_in_words(race, questions),
        "Failures": caveats.failures(race),
        "Room left": room,
        "Basis": _basis(race),
    }
    said = {topic: text for topic, text in findings.items() if text}
    headline = say("On a split that leaks: {}", headline) if leak else headline
    return Verdict(race.split, setting, headline, said)


def _unbeaten(race: Race, guess: Guess) -> tuple[Phrase, Phrase]:
    """The headline and the finding of a race in which the constant guess holds its own."""
    verb = "beats" if guess.gain <= 0 else "is shown to beat"
    headline = say(f"Nothing {verb} guessing {guess.name}")
    best = next(s for s in race.comparison.ranked if s.strategy == guess.rival)
    score = f"{race.measure.name} {race.measure.text(best.mean)}"
    nearest = say("Of those that use the features, {} scores most: {}.", Name(best.strategy), score)
    hint = (
        "Most values of the target are the same, so the median is hard to beat on absolute error. "
        "To predict its average, pass --metric rmse."
    )
    return headline, sentences(say("{}.", headline), nearest, hint if guess.is_usual else None)


def _against_guessing(race: Race) -> Phrase | None:
    if (guess := race.guess) is None or guess.shown or race.comparison.design is None:
        return None
    return say("{} is not shown to beat guessing {}.", Name(guess.rival), guess.name)


def _headline(race: Race) -> Phrase:
    comparison = race.comparison
    leader, anchor = Name(race.order[0]), Name(comparison.anchor)
    ahead, behind, undecided = comparison.outcomes()
    rivals = len(ahead) + len(behind) + len(undecided)
    leaders = [standing.strategy for standing in comparison.ranked if standing.place == 1]
    leads = "fits best" if race.cohort == "full" else "leads"
    if len(race.order) == 1:
        return say("{} ran alone", leader)
    if anchor != leader and rivals:
        shown = f"{len(ahead)} of {rivals} {is_are(ahead)}" if ahead else "none is"
        return say("{} {}; {} shown to beat the reference, {}", leader, leads, shown, anchor)
    if above := [s for s, pair in comparison.pairs_with(leader).items() if pair.better == s]:
        beats = "{} {} over all datasets, but is beaten by {} where that applies"
        return say(beats, leader, leads, listed(above, 2))
    if len(leaders) > 1:
        return say("{} share the lead", listed(leaders, 3))
    if not rivals:
        return say("{} {}, but that is not tested", leader, leads)
    if by_ranks := comparison.decided_by_ranks_alone():
        won = [rival for rival, winner in by_ranks.items() if winner == leader]
        if won and len(won) == len(by_ranks):
            shown = f"{len(behind)} of {rivals} rivals, and {len(won)} more"
            shown = shown if behind else f"{len(won)} of {count(rivals, 'rival')}"
            return say("{} {}, and is shown to beat {} by ranks alone", leader, leads, shown)
        return say("{} {} on average, but the rank tests disagree", leader, leads)
    if not behind:
        return say("{} {}, but is not shown to beat any rival", leader, leads)
    if len(behind) < rivals:
        return say(f"{{}} {leads}, and is shown to beat {len(behind)} of {rivals} rivals", leader)
    if rivals == 1:
        return say("{} {}, and is shown to beat {}", leader, leads, Name(behind[0]))
    which = "ranked rivals" if rivals + 1 == len(comparison.ranked) else "tested rivals"
    which = "rivals" if rivals + 1 == len(race.order) else which
    every = "both" if rivals == 2 else f"all {rivals}"
    return say(f"{{}} {leads}, and is shown to beat {every} {which}", leader)


def _leader(race: Race) -> Phrase:
    comparison, measure = race.comparison, race.measure
    best = comparison.standings[0]
    leaders = [standing.strategy for standing in comparison.ranked if standing.place == 1]
    verb = "has" if len(race.order) == 1 else "leads with" if len(leaders) == 1 else "lead with"
    notes = []
    if not math.isnan(best.low):
        level = f"{100 * (1 - comparison.settings.alpha):g}%"
        notes.append(f"{level} interval {measure.text(best.low)} to {measure.text(best.high)}")
    if not race.single:
        notes.append(f"median {measure.text(best.median)}")
    elif "MAE" in race.errors:
        notes.append(f"MAE {significant(race.errors['MAE'][best.strategy])}")
    score = f"{measure.name} {measure.text(best.mean)}"
    where = say("{} on {}", score, Name(race.by_dataset.rows[0]))
    if not race.single:
        where = say("a mean {} of {}", measure.name, measure.text(best.mean))
        where = say("{} over {}", where, count(best.n, "dataset"))
    aside = f" ({'; '.join(notes)})" if notes else ""
    fitted = "That is how well it fits rows that it has seen, not how well it predicts."
    return sentences(
        say("{} {} {}{}.", listed(leaders), verb, where, aside),
        fitted if race.cohort == "full" else None,
    )


def _undecided(anchor: Name, undecided: list[str]) -> Phrase | None:
    if not undecided:
        return None
    return say(
        "Against {} the result is undecided: the data do not show whether {} is better or worse.",
        listed(undecided),
        anchor,
    )


def _unranked(race: Race) -> Phrase:
    comparison, said = race.comparison, []
    anchor = Name(comparison.anchor)
    pairs = comparison.pairs_with(anchor)
    for standing in comparison.standings[len(comparison.ranked) :]:
        name, pair = Name(standing.strategy), pairs.get(standing.strategy)
        unit = comparison.design.unit if comparison.design else "dataset"
        ran = f"{standing.n:,} of {count(len(comparison.scores.rows), unit)}"
        said.append(say("{} applies to only {}, so it has no place.", name, ran))
        if pair is None or not pair.tested:
            continue
        if pair.better is None:
            said.append(say("On those, it is undecided against {}.", anchor))
        else:
            winner, loser = Name(pair.better), Name(pair.other(pair.better))
            said.append(say("On those, {} is shown to beat {}.", winner, loser))
    return sentences(*said)


def _cheapest(race: Race) -> Phrase | None:
    comparison, seconds = race.comparison, race.seconds
    anchor, margin = Name(comparison.anchor), comparison.settings.margin
    sound = {s.strategy for s in comparison.ranked if not s.failures}
    pairs = {s: p for s, p in comparison.pairs_with(anchor).items() if p.tested and s in sound}
    if not seconds or not pairs:
        return None
    own = duration(seconds[anchor])
    cheaper = [rival for rival in race.order if seconds[rival] < seconds[anchor]]
    if not cheaper:
        return routine(say("No rival is cheaper than {}, at {} a fit.", anchor, own))
    as_good = [
        s for s, pair in pairs.items() if s in cheaper and (pair.within(margin) or pair.better == s)
    ]
    if not as_good:
        none = "No cheaper strategy is shown to be within {} of {}, which takes {} a fit."
        return routine(say(none, f"{margin:g}", anchor, own))
    pick = min(as_good, key=seconds.__getitem__)
    return say(
        "{} is the cheapest strategy shown to be as good as {}, to within {}: {} a fit against {}.",
        Name(pick),
        anchor,
        f"{margin:g}",
        duration(seconds[pick]),
        own,
    )


def _basis(race: Race) -> Phrase:
    comparison = race.comparison
    if comparison.untested:
        return say("{}", comparison.untested)
    tested = [pair for pair in comparison.pairs if pair.tested]
    tests, sizes = len(tested), {pair.n for pair in tested}
    design = comparison.design
    assert design is not None
    size = "up to " * (len(sizes) > 1) + count(max(sizes), design.unit)
    over, name = f"over {size} at α = {comparison.settings.alpha:g}", comparison.test
    left_out, subject = None, "This"
    if not any(pair.tested for pair in comparison.pairs_with(comparison.anchor).values()):
        left_out = say("{} could not be tested against any rival.", Name(comparison.anchor))
        subject = "The comparison of the others"
    basis = f"{subject} rests on {tests} {name}s {over}, with Bonferroni's correction."
    if tests == 1:
        basis = f"{subject} rests on one {name} {over} ({p_equals(tested[0].p)})."
    scope = {
        Datasets: None,
        Trials: "It holds for this dataset only.",
        Rows: "It holds for these fits only: other training rows could give another result.",
        Periods: "It holds for these fits only: another period could give another result.",
    }
    said = sentences(left_out, basis, scope[type(design)])
    return routine(said) if isinstance(design, Datasets) else said

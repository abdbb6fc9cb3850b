"""A race's result in plain words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from racecourse.analysis import caveats
from racecourse.analysis.more_rows import Forecast
from racecourse.analysis.performance import performance
from racecourse.analysis.questions import asked_in_brief, asked_in_words, leak_in_words
from racecourse.analysis.race import Guess, Race
from racecourse.analysis.settling import what_could_settle
from racecourse.data.dependence.question import Question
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
)

#: The topics of the findings that change what a reader should believe.
_CAVEATS = {"Leak", "Not ranked", "Guessing", "Rank tests", "Outlier", "Failures", "Weights"}
_CAVEATS |= {"Left out", "Rare class", "Scope"}


@dataclass(frozen=True)
class Outcome:
    """What a verdict's sentences say of its leader, for programs. Empty if there is none."""

    leader: str | None = None
    #: The metric's own value, on one dataset.
    error: float | None = None
    beats: Sequence[str] = ()
    undecided: Sequence[str] = ()


@dataclass(frozen=True)
class Verdict:
    """A headline, the findings behind it by topic, and how they were reached."""

    split: str
    setting: str
    headline: Phrase
    findings: dict[str, Phrase]
    method: Sequence[Phrase] = ()
    metric: str | None = None
    outcome: Outcome = field(default_factory=Outcome)
    more_rows: Forecast | None = None

    @property
    def how_tested(self) -> Phrase:
        return sentences(*self.method)

    @property
    def caveats(self) -> list[str]:
        return [str(text) for topic, text in self.findings.items() if topic in _CAVEATS]

    def __str__(self) -> str:
        method = say("How this was tested: {}", self.how_tested) if self.method else None
        said = str(sentences(*self.findings.values(), method))
        return f"{self.setting}: {said}" if self.setting else said


def judge(
    race: Race,
    questions: Sequence[Question] = (),
    room: Phrase | None = None,
    bound: Phrase | None = None,
    more_rows: Forecast | None = None,
) -> Verdict:
    """State what a race shows.

    `questions` are those of the race's split. `room` says how much a better model might gain, and
    `bound` gives the figures behind that. `more_rows` is what the leader's learning curve says.
    """
    comparison = race.comparison
    setting = ", ".join(filter(None, [race.split, asked_in_brief(race, questions)]))
    if all(standing.never_finished for standing in comparison.standings):
        failed = {"Failures": say("Every fit failed, so there is nothing to compare.")}
        return Verdict(race.split, setting, say("No strategy finished"), failed, (), race.metric)
    leak, ranks = leak_in_words(race, questions), caveats.rank_tests(comparison)
    between_strategies = {
        "Shown": _shown(race),
        "Undecided": _undecided(race),
        "Not ranked": _unranked(race),
    }
    if race.guess and not race.has_leader:
        headline, unbeaten = _unbeaten(race, race.guess)
        lead: dict[str, Phrase | None] = {"No leader": unbeaten}
        lead |= {topic: routine(text) for topic, text in between_strategies.items() if text}
    else:
        headline = _headline(race)
        lead = {
            "Leader": performance(race, comparison.standings[0]),
            **between_strategies,
            "Guessing": _against_guessing(race),
            "Cheapest": _cheapest(race),
            "Rank tests": None if ranks and ranks.routine else ranks,
            "Outlier": caveats.outlier(race),
        }
    findings = {
        "Leak": leak,
        **lead,
        "Question": asked_in_words(race, questions),
        "Failures": caveats.failures(race),
        "Weights": caveats.weights(race),
        "Left out": caveats.trials_left_out(race),
        "Rare class": caveats.rare_class(race),
        "More rows": more_rows.in_words if more_rows else None,
        "Room left": room,
        "Scope": caveats.scope(race),
    }
    details = [ranks if ranks and ranks.routine else None, sentences(race.measure.meaning), bound]
    return Verdict(
        race.split,
        setting,
        say("On a split that leaks: {}", headline) if leak else headline,
        {topic: text for topic, text in findings.items() if text},
        [*filter(None, [_tests(race)]), *map(routine, filter(None, details))],
        race.metric,
        _outcome(race) if race.has_leader else Outcome(),
        more_rows,
    )


def _outcome(race: Race) -> Outcome:
    """A rival that only the rank tests tell from the leader is neither beaten nor undecided."""
    comparison = race.comparison
    best, ranked = comparison.standings[0], {standing.strategy for standing in comparison.ranked}
    pairs = comparison.pairs_with(best.strategy)
    pairs = {rival: pair for rival, pair in pairs.items() if pair.tested and rival in ranked}
    return Outcome(
        best.strategy,
        error if math.isfinite(error := race.error(best)) else None,
        [rival for rival, pair in pairs.items() if pair.better == best.strategy],
        [rival for rival, pair in pairs.items() if not (pair.better or pair.better_by_ranks)],
    )


def _unbeaten(race: Race, guess: Guess) -> tuple[Phrase, Phrase]:
    """The headline and the finding of a race in which the constant guess holds its own."""
    verb = "beats" if guess.gain <= 0 else "is shown to beat"
    headline = say(f"Nothing {verb} guessing {guess.name}")
    best = next(s for s in race.comparison.ranked if s.strategy == guess.rival)
    nearest = say("{}. Of those that use the features, {} does best.", headline, Name(guess.rival))
    return headline, sentences(nearest, performance(race, best), guess.advice)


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


def _shown(race: Race) -> Phrase:
    comparison = race.comparison
    anchor, (ahead, behind, _) = Name(comparison.anchor), comparison.outcomes()
    pairs = comparison.pairs_with(anchor)

    def with_gaps(rivals: list[str], template: str) -> Phrase:
        if not race.units:
            return listed(rivals)
        return listed(say(template, Name(r), race.gap(abs(pairs[r].difference))) for r in rivals)

    winners, losers = with_gaps(ahead, "{} ({} better)"), with_gaps(behind, "{} (by {})")
    return sentences(
        say("{} {} shown to beat {}.", winners, is_are(ahead), anchor) if ahead else None,
        say("{} is shown to beat {}.", anchor, losers) if behind else None,
    )


def _undecided(race: Race) -> Phrase | None:
    comparison = race.comparison
    anchor, by_ranks = Name(comparison.anchor), comparison.decided_by_ranks_alone()
    rivals = [rival for rival in comparison.outcomes()[2] if rival not in by_ranks]
    if not rivals:
        return None
    said = say(
        "Against {} the result is undecided: the data do not show whether {} is better or worse.",
        listed(rivals),
        anchor,
    )
    pair = comparison.pairs_with(anchor)[rivals[0]]
    if race.units and pair.high > pair.low:
        gap, reach = race.gap(abs(pair.difference)), race.gap((pair.high - pair.low) / 2)
        said = say("{} The gap to {} is {}, give or take {}.", said, Name(rivals[0]), gap, reach)
    return sentences(said, what_could_settle(race, rivals))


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
        return routine(say(none, race.gap(margin), anchor, own))
    pick = min(as_good, key=seconds.__getitem__)
    return say(
        "{} is the cheapest strategy shown to be as good as {}, to within {}: {} a fit against {}.",
        Name(pick),
        anchor,
        race.gap(margin),
        duration(seconds[pick]),
        own,
    )


def _tests(race: Race) -> Phrase | None:
    comparison = race.comparison
    if comparison.untested or comparison.design is None:
        return None
    tested = [pair for pair in comparison.pairs if pair.tested]
    sizes = {pair.n for pair in tested}
    size = "up to " * (len(sizes) > 1) + count(max(sizes), comparison.design.unit)
    over, name = f"over {size} at α = {comparison.settings.alpha:g}", comparison.test
    if len(tested) == 1:
        return say(f"One {name} {over} ({p_equals(tested[0].p)}).")
    return say(f"{len(tested)} {name}s {over}, with {comparison.correction}'s correction.")

"""A race's result in plain words."""

import math
from collections import Counter
from dataclasses import dataclass

from racecourse.report.race import Race, split_in_words
from racecourse.report.wording import (
    FAILED,
    Name,
    Text,
    count,
    duration,
    is_are,
    listed,
    p_equals,
    say,
    sentences,
    significant,
)
from racecourse.stats.comparison import Comparison
from racecourse.stats.designs import Datasets, Periods, Rows, Trials
from racecourse.stats.influence import datasets_behind
from racecourse.stats.pairs import Pair

#: The most datasets that the verdict names as behind a disagreement between the tests.
MAX_NAMED = 5


@dataclass(frozen=True)
class Verdict:
    """A headline, and the findings behind it by topic."""

    split: str
    setting: str
    headline: Text
    findings: dict[str, Text]

    def __str__(self) -> str:
        said = " ".join(map(str, self.findings.values()))
        return f"{self.setting}: {said}" if self.setting else said


def judge(race: Race, room: Text | None = None) -> Verdict:
    """State what a race shows. `room` says how much better any model could do."""
    comparison = race.comparison
    setting = ", ".join(filter(None, [race.split, split_in_words(race.split)]))
    if all(standing.never_finished for standing in comparison.standings):
        failed = say("Every fit failed, so there is nothing to compare.")
        return Verdict(race.split, setting, say("No strategy finished"), {"Failures": failed})
    ahead, behind, undecided = outcomes(comparison)
    anchor = Name(comparison.anchor)
    findings = {
        "Leader": _leader(race),
        "Shown": sentences(
            say("{} {} shown to beat {}.", listed(ahead), is_are(ahead), anchor) if ahead else None,
            say("{} is shown to beat {}.", anchor, listed(behind)) if behind else None,
        ),
        "Undecided": _undecided(anchor, undecided),
        "Not ranked": _unranked(race),
        "Cheapest": _cheapest(race),
        "Rank tests": _rank_tests(comparison),
        "Failures": _failures(race),
        "Room left": room,
        "Basis": _basis(race),
    }
    said = {topic: text for topic, text in findings.items() if text}
    return Verdict(race.split, setting, _headline(race), said)


def outcomes(comparison: Comparison) -> tuple[list[str], list[str], list[str]]:
    """The ranked strategies shown to beat the anchor, those shown to lose to it, and the rest."""
    anchor, ranked = comparison.anchor, {standing.strategy for standing in comparison.ranked}
    pairs = {s: p for s, p in comparison.pairs_with(anchor).items() if p.tested and s in ranked}
    return (
        [rival for rival, pair in pairs.items() if pair.better == rival],
        [rival for rival, pair in pairs.items() if pair.better == anchor],
        [rival for rival, pair in pairs.items() if pair.better is None],
    )


def _headline(race: Race) -> Text:
    comparison = race.comparison
    leader, anchor = Name(race.order[0]), Name(comparison.anchor)
    ahead, behind, undecided = outcomes(comparison)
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


def _leader(race: Race) -> Text:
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


def _undecided(anchor: Name, undecided: list[str]) -> Text | None:
    if not undecided:
        return None
    return say(
        "Against {} the result is undecided: the data do not show whether {} is better or worse.",
        listed(undecided),
        anchor,
    )


def _unranked(race: Race) -> Text:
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


def _cheapest(race: Race) -> Text | None:
    comparison, seconds = race.comparison, race.seconds
    anchor, margin = Name(comparison.anchor), comparison.settings.margin
    sound = {s.strategy for s in comparison.ranked if not s.failures}
    pairs = {s: p for s, p in comparison.pairs_with(anchor).items() if p.tested and s in sound}
    if not seconds or not pairs:
        return None
    own = duration(seconds[anchor])
    cheaper = [rival for rival in pairs if seconds[rival] < seconds[anchor]]
    if not cheaper:
        return say("No rival is cheaper than {}, at {} a fit.", anchor, own)
    as_good = [s for s in cheaper if pairs[s].within(margin) or pairs[s].better == s]
    if not as_good:
        return say(
            "No cheaper strategy is shown to be within {} of {}, which takes {} a fit.",
            f"{margin:g}",
            anchor,
            own,
        )
    pick = min(as_good, key=seconds.__getitem__)
    return say(
        "{} is the cheapest strategy shown to be as good as {}, to within {}: {} a fit against {}.",
        Name(pick),
        anchor,
        f"{margin:g}",
        duration(seconds[pick]),
        own,
    )


def _rank_tests(comparison: Comparison) -> Text | None:
    anchor = comparison.anchor
    pairs = [p for p in comparison.pairs_with(anchor).values() if not math.isnan(p.p_holm)]
    if not pairs:
        return None
    family = sum(pair.tested for pair in comparison.pairs)
    disputed = [pair for pair in pairs if pair.better != pair.better_by_ranks]
    if family * 2.0 ** (1 - max(pair.n for pair in pairs)) >= comparison.settings.alpha:
        said = [say("There are too few datasets for the rank tests to show any difference.")]
    elif disputed:
        said = [say("The rank tests disagree in part."), *_disagreements(comparison, disputed)]
    else:
        said = [say("The rank tests, which no outlying dataset can sway, agree.")]
    by_rank = min(comparison.ranked, key=lambda standing: standing.mean_rank)
    if by_rank.mean_rank < comparison.standings[0].mean_rank:
        said.append(say("By mean rank, the leader is {}.", Name(by_rank.strategy)))
    return sentences(*said)


def _disagreements(comparison: Comparison, disputed: list[Pair]) -> list[Text]:
    """Say what the rank tests find instead, and on which datasets the gaps are unusual."""
    losers: dict[tuple[str, str], list[str]] = {}
    for pair in disputed:
        winner = pair.better_by_ranks or pair.better or pair.a
        verb = "show" if pair.better_by_ranks else "do not confirm"
        losers.setdefault((verb, winner), []).append(pair.other(winner))
    said = [
        say("They {} that {} beats {}.", verb, Name(winner), listed(beaten))
        for (verb, winner), beaten in losers.items()
    ]
    behind = Counter(d for p in disputed for d in datasets_behind(comparison.scores, p.a, p.b))
    most = [dataset for dataset, _ in behind.most_common(MAX_NAMED)]
    weigh = "The t-tests give more weight to the most unusual gaps, which are on {}."
    return [*said, say(weigh, listed(most))]


def _failures(race: Race) -> Text | None:
    complete = race.complete_case
    if complete is None:
        return None
    failing = listed(s.strategy for s in race.comparison.standings if s.failures)
    if race.fits:
        lost = f"{sum(race.fits_failed.values()):,} of {count(sum(race.fits.values()), 'fit')}"
        rule = "Each scores the worse of the null model and the worst finisher"
        said = say(f"{lost} failed, in {{}}. {rule}, and is marked {FAILED}.", failing)
    else:
        lost = count(int((race.comparison.scores.failed == 1).sum()), "missing cell")
        rule = f"filled with the worst score beside it, and marked {FAILED}"
        said = say(f"The table has {lost}, in {{}}. Each is {rule}.", failing)
    if not complete.standings:
        return sentences(said, "Nothing is left to compare without them.")
    return sentences(said, say("{}, {}.", _complete_cases(race, complete), _in_brief(complete)))


def _complete_cases(race: Race, complete: Comparison) -> str:
    kept = len(complete.scores.rows)
    if kept == len(race.comparison.scores.rows):
        return "Among the other strategies"
    unit = "trial" if race.single else "dataset"
    return f"On the {count(kept, unit)} without any"


def _in_brief(comparison: Comparison) -> Text:
    ahead, behind, undecided = outcomes(comparison)
    leader, anchor = Name(comparison.standings[0].strategy), Name(comparison.anchor)
    if not ahead + behind + undecided:
        return say("{} leads", leader)
    if anchor != leader:
        return say(
            "{} leads, and {} {} shown to beat {}",
            leader,
            listed(ahead),
            is_are(ahead),
            anchor,
        )
    return say("{} leads and is shown to beat {}", leader, listed(behind))


def _basis(race: Race) -> Text:
    comparison = race.comparison
    if comparison.untested:
        return say("{}", comparison.untested)
    tested = [pair for pair in comparison.pairs if pair.tested]
    tests, n = len(tested), len(comparison.scores.rows)
    design = comparison.design
    assert design is not None
    over = f"over {count(n, design.unit)} at α = {comparison.settings.alpha:g}"
    name = comparison.test
    basis = f"This rests on {tests} {name}s {over}, with Bonferroni's correction."
    if tests == 1:
        basis = f"This rests on one {name} {over} ({p_equals(tested[0].p)})."
    scope = {
        Datasets: None,
        Trials: "It holds for this dataset only.",
        Rows: "It holds for these fits only: other training rows could give another result.",
        Periods: "It holds for these fits only: another period could give another result.",
    }
    return sentences(basis, scope[type(design)])

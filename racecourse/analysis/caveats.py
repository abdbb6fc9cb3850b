"""What qualifies a verdict: its scope, the rank tests, an outlying dataset, and failures."""

import math
from collections import Counter

import numpy as np

from racecourse.analysis.measures import ErrorMeasure
from racecourse.analysis.race import Race
from racecourse.stats.comparison import Comparison
from racecourse.stats.designs import Periods, Rows, Trials
from racecourse.stats.influence import datasets_behind, dominant_datasets
from racecourse.stats.pairs import Pair
from racecourse.stats.pooled import PooledRows
from racecourse.support.plurals import count
from racecourse.support.wording import (
    FAILED,
    Name,
    Phrase,
    is_are,
    listed,
    routine,
    say,
    sentences,
)

#: The most datasets that the verdict names as behind a disagreement between the tests.
MAX_NAMED = 5
#: Below this many degrees of freedom, a 95% interval is over a sixth wider than with many.
_FEW_DEGREES = 9
_HOLDS_FOR: dict[type, str] = {
    Trials: "This holds for this dataset only.",
    PooledRows: "This holds for this dataset only.",
    Rows: "This holds for these fits only: other training rows could give another result.",
    Periods: "This holds for these fits only: another period could give another result.",
}


def scope(race: Race) -> Phrase:
    """What was not tested, and how far the result reaches."""
    comparison = race.comparison
    fitted = "This is how well they fit rows that they have seen, not how well they predict."
    said: list[str | Phrase | None] = [fitted if race.cohort == "full" else None]
    if comparison.untested:
        return sentences(*said, comparison.untested)
    if not any(pair.tested for pair in comparison.pairs_with(comparison.anchor).values()):
        said.append(say("{} could not be tested against any rival.", Name(comparison.anchor)))
    return sentences(*said, _HOLDS_FOR.get(type(comparison.design)))


def weights(race: Race) -> Phrase | None:
    if not race.weighted:
        return None
    if len(race.weighted) == len(race.by_dataset.rows):
        return say("Every score counts each row by its weight.")
    return say("On {}, every score counts each row by its weight.", listed(race.weighted, 5))


def trials_left_out(race: Race) -> Phrase | None:
    if not race.trials_left_out or not isinstance(race.measure, ErrorMeasure):
        return None
    return say(
        "This leaves out {}, on whose rows the {} is undefined.",
        f"{race.trials_left_out:,} of {count(race.trials, 'trial')}",
        race.measure.metric.title,
    )


def rare_class(race: Race) -> Phrase | None:
    most_df = getattr(race.comparison.design, "most_df", None)
    if race.rarest is None or most_df is None or most_df >= _FEW_DEGREES:
        return None
    name, rows = race.rarest
    return say(
        "The class {} has only {}, so the intervals are wide and the tests can show little.",
        Name(name),
        count(rows, "row"),
    )


def rank_tests(comparison: Comparison) -> Phrase | None:
    anchor = comparison.anchor
    pairs = [p for p in comparison.pairs_with(anchor).values() if not math.isnan(p.p_holm)]
    if not pairs:
        return None
    family = sum(pair.tested for pair in comparison.pairs)
    disputed = [pair for pair in pairs if pair.better != pair.better_by_ranks]
    powered = family * 2.0 ** (1 - max(pair.n for pair in pairs)) < comparison.settings.alpha
    if not powered:
        said = [say("There are too few datasets for the rank tests to show any difference.")]
    elif disputed:
        said = _disagreements(comparison, disputed)
    else:
        said = [say("The rank tests, which no outlying dataset can sway, agree.")]
    by_rank = min(comparison.ranked, key=lambda standing: standing.mean_rank)
    if by_rank.mean_rank < comparison.standings[0].mean_rank:
        return sentences(*said, say("By mean rank, the leader is {}.", Name(by_rank.strategy)))
    return sentences(*said) if disputed and powered else routine(sentences(*said))


def _disagreements(comparison: Comparison, disputed: list[Pair]) -> list[Phrase]:
    """Say what the rank tests find instead, and on which datasets the gaps are unusual."""
    losers: dict[tuple[str, str], list[str]] = {}
    for pair in disputed:
        winner = pair.better_by_ranks or pair.better or pair.a
        verb = "show" if pair.better_by_ranks else "do not confirm"
        losers.setdefault((verb, winner), []).append(pair.other(winner))
    said = [
        say("The rank tests {} that {} beats {}.", verb, Name(winner), listed(beaten))
        for (verb, winner), beaten in losers.items()
    ]
    behind = Counter(d for p in disputed for d in datasets_behind(comparison.scores, p.a, p.b))
    most = [dataset for dataset, _ in behind.most_common(MAX_NAMED)]
    weigh = "The t-tests differ, since they give more weight to unusual gaps, which are on {}."
    return [*said, say(weigh, listed(most))]


def failures(race: Race) -> Phrase | None:
    complete = race.complete_case
    if complete is None:
        return None
    failing = listed(s.strategy for s in race.comparison.standings if s.failures)
    if race.fits:
        lost = f"{sum(race.fits_failed.values()):,} of {count(sum(race.fits.values()), 'fit')}"
        rule = "Each scores the worse of guessing and the worst finisher"
        said = say(f"{lost} failed, in {{}}. {rule}, and is marked {FAILED}.", failing)
    else:
        lost = count(int((race.comparison.scores.failed == 1).sum()), "missing cell")
        rule = f"filled with the worst score beside it, and marked {FAILED}"
        said = say(f"The table has {lost}, in {{}}. Each is {rule}.", failing)
    if not complete.standings:
        return sentences(said, "Nothing is left to compare without them.")
    leads = "leads" if race.has_leader else "comes first"
    return sentences(
        said, say("{}, {}.", _complete_cases(race, complete), _in_brief(complete, leads))
    )


def _complete_cases(race: Race, complete: Comparison) -> str:
    kept = len(complete.scores.rows)
    if kept == len(race.comparison.scores.rows):
        return "Among the other strategies"
    unit = "trial" if race.single else "dataset"
    return f"On the {count(kept, unit)} without any"


def _in_brief(comparison: Comparison, leads: str) -> Phrase:
    ahead, behind, undecided = comparison.outcomes()
    leader, anchor = Name(comparison.standings[0].strategy), Name(comparison.anchor)
    if not ahead + behind + undecided:
        return say("{} {}", leader, leads)
    if anchor == leader and not behind:
        return say("{} {} but is not shown to beat any rival", leader, leads)
    if anchor != leader:
        return say(
            "{} {}, and {} {} shown to beat {}",
            leader,
            leads,
            listed(ahead),
            is_are(ahead),
            anchor,
        )
    return say("{} {} and is shown to beat {}", leader, leads, listed(behind))


def outlier(race: Race) -> Phrase | None:
    """Name the dataset that pulls a mean most, if it changes that strategy's place."""
    scores = race.by_dataset.block()
    for pull in dominant_datasets(scores):
        at = scores.strategies.index(pull.strategy)
        rest = np.delete(scores.merit, scores.rows.index(pull.dataset), axis=0)
        before, after = (1 + np.sum(m > m[at]) for m in (scores.merit.mean(0), rest.mean(0)))
        if before != after:
            return say(
                "One dataset, {}, decides the place of {}. Without it, that mean would be {} "
                "instead of {}, for place {}.",
                *(Name(pull.dataset), Name(pull.strategy)),
                *map(race.measure.text, (pull.mean_without, pull.mean)),
                str(after),
            )
    return None

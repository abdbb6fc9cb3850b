"""What a verdict says of its split: the question that it answers, and what it leaks."""

from collections.abc import Mapping, Sequence

from racecourse.analysis.race import Race, split_in_words
from racecourse.data.dependence.question import Question
from racecourse.support.wording import Name, Phrase, listed, routine, say, sentences

#: The verdict on several datasets spells out the question, or the leak, of this many.
_MOST_DESCRIBED = 3


def leak_in_words(race: Race, questions: Sequence[Question]) -> Phrase:
    leaks = _of_each(race, {question.dataset: question.leak for question in questions})
    return leaks and say("This split leaks. {}", leaks)


def asked_in_brief(race: Race, questions: Sequence[Question]) -> str:
    """Such as "for new patients", or else what the split does."""
    abouts = {question.about for question in questions}
    if len(abouts) == 1 and any(question.reason for question in questions):
        return f"for {abouts.pop()}"
    return split_in_words(race.split)


def asked_in_words(race: Race, questions: Sequence[Question]) -> Phrase | None:
    told = {q.dataset: f"This is for {q.about}. {q.reason}" for q in questions if q.reason}
    if told or not questions or any(question.leak for question in questions):
        return _of_each(race, told)
    other = "For new subjects or later dates, name their column as --unit or --time."
    return routine(say("This is for {}. {}", questions[0].about, other))


def _of_each(race: Race, texts: Mapping[str, str]) -> Phrase:
    """Say what holds for each dataset, with its name if the race has others."""
    texts = {dataset: text for dataset, text in texts.items() if text}
    if race.single:
        return sentences(*texts.values())
    named, rest = list(texts)[:_MOST_DESCRIBED], list(texts)[_MOST_DESCRIBED:]
    others = say("The data notes have the like for {}.", listed(rest, 5)) if rest else None
    return sentences(*(say("{}: {}", Name(dataset), texts[dataset]) for dataset in named), others)

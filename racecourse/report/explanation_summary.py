"""An explanation in a few sentences."""

from racecourse.analysis.errors import FEW_LEVELS, Errors
from racecourse.analysis.race import split_in_words
from racecourse.analysis.related import STRONG
from racecourse.analysis.verdict import Verdict
from racecourse.models.explain import Findings
from racecourse.models.importance import MOST_COLUMNS
from racecourse.report.sections.errors import notation_of
from racecourse.report.sections.importance import level_of, worth
from racecourse.support.plurals import count
from racecourse.support.wording import Name, Phrase, is_are, listed, routine, say, sentences

#: The summary gives figures for this many columns, and speaks of this many related sets.
_MOST_COLUMNS, _MOST_SETS = 5, 3
#: A group of fewer rows is too noisy to be named as the best or the worst.
_FEWEST_ROWS = 10


def summarise(findings: Findings) -> Verdict:
    cell, ranked = findings.entrant.cell, findings.ranked
    strategy, target = Name(cell.strategy), findings.entrant.dataset.target
    headline = say("No single column is shown to help {} predict {}", strategy, target)
    if ranked:
        # A column whose interval reaches the first one's importance may as well be the first.
        top = findings.importances[ranked[0]].value
        first = [column for column in ranked if findings.importances[column].high >= top]
        headline = say("To predict {}, {} relies most on {}", target, strategy, listed(first, 3))
    topics = {
        "Matters": _matters(findings),
        "Not shown": _not_shown(findings),
        "Related": _related(findings),
        "Errors": _errors(findings.errors),
        "Caveats": _caveats(findings),
    }
    setting = ", ".join(filter(None, [cell.split, split_in_words(cell.split)]))
    said = {topic: text for topic, text in topics.items() if text}
    return Verdict(cell.split, setting, headline, said, _method(findings))


def _matters(findings: Findings) -> Phrase | None:
    if not (ranked := findings.ranked):
        return None
    metric, measured = findings.entrant.metric, findings.importances
    each = [say("{} by {}", Name(c), worth(findings, measured[c])) for c in ranked[:_MOST_COLUMNS]]
    rest = ranked[_MOST_COLUMNS:]
    return sentences(
        say(
            "Shuffling a column {} the {} from {}: {}.",
            "lowers" if metric.higher_is_better else "raises",
            metric.title,
            notation_of(metric, findings.unshuffled).text(findings.unshuffled),
            listed(each),
        ),
        say("Then come{} {}.", "s" * (len(rest) == 1), listed(rest)) if rest else None,
    )


def _not_shown(findings: Findings) -> Phrase:
    others = [column for column, each in findings.importances.items() if not each.matters]
    unmoved, total = findings.unmoved, len(findings.errors.columns.features)
    unranked = "{} {} not shown to matter, and so unranked."
    constant = "{} cannot be measured, having one value throughout each trial's test rows."
    screened = (
        f"Of {total:,} columns, only the {MOST_COLUMNS} that move the predictions most were "
        "measured."
    )
    return sentences(
        say(unranked, listed(others), is_are(others)) if others else None,
        say(constant, listed(unmoved)) if unmoved else None,
        screened if total > MOST_COLUMNS else None,
    )


def _related(findings: Findings) -> Phrase:
    ranked, said = set(findings.ranked), []
    for members, each in findings.related.items():
        if each.matters or ranked.intersection(members):
            joint = "Together they are not shown to matter."
            if each.matters:
                joint = f"Shuffled together, they are worth {worth(findings, each)}."
            relation = "{} are strongly related, so they can share or hide each other's importance."
            said.append(sentences(say(relation, listed(members, 5)), joint))
    more = len(said) - _MOST_SETS
    return sentences(*said[:_MOST_SETS], f"The page has {more:,} more." if more > 0 else None)


def _errors(errors: Errors) -> Phrase | None:
    if not errors.uneven:
        return None
    column, metric = errors.values(errors.uneven[0]), errors.metric
    groups = errors.by(column, FEW_LEVELS).query(f"rows >= {_FEWEST_ROWS}")
    if len(groups) < 2:
        return None
    notation, ordered = notation_of(metric, errors.overall), groups.sort_values(metric.column)
    ends = [
        f"{notation.text(row[metric.column])} where it is {row['group']}"
        for row in (ordered.iloc[0], ordered.iloc[-1])
    ]
    return say("The {} differs most by {}: {}, and {}.", metric.title, Name(column.name), *ends)


def _caveats(findings: Findings) -> Phrase:
    entrant, target = findings.entrant, findings.entrant.dataset.target
    asked = entrant.results.manifest.metric
    other_metric = (
        f"Your metric {asked.title} cannot be loaded here, so {entrant.metric.title} stands in."
    )
    other_model = (
        "Fitted again, the strategy does not give the race's predictions, as happens under a time "
        "budget or other versions. Importance and effects are the new fit's."
    )
    in_time = "Values are shuffled within each test period, so a slow trend counts for little."
    return sentences(
        other_metric if asked.name != entrant.metric.name else None,
        None if findings.repeats_the_race else other_model,
        in_time if entrant.dataset.is_timed else None,
        f"As a column, {target} means its earlier values."
        if target in findings.importances
        else None,
    )


def _method(findings: Findings) -> list[Phrase]:
    basis = (
        f"Permutation importance on {count(findings.rows, 'held-out row')} of "
        f"{count(findings.trials, 'trial')}, with {count(findings.shuffles, 'shuffle')} and "
        f"{level_of(findings)} intervals."
    )
    details = (
        "A date's parts and a column's lags move together. The t-tests count each row as a "
        "receiver and as a donor of values, keep units and periods together, and are corrected by "
        f"Holm's method. Columns are strongly related from a correlation of {STRONG}."
    )
    return [say("{}", basis), routine(say("{}", details))]

"""What a strategy relies on, how each column moves its predictions, and where it errs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from racecourse.analysis.columns import UserColumns
from racecourse.analysis.errors import Errors, sample
from racecourse.analysis.pooling import fits_at_hand, pool_fits
from racecourse.analysis.related import related_sets
from racecourse.errors import InputError
from racecourse.models.effects import Effect, effects_of
from racecourse.models.entrant import Entrant
from racecourse.models.explain_refits import Refit, refit_trials
from racecourse.models.importance import Importance, Shuffling, most_moving
from racecourse.stats.pairs import MIN_OBSERVATIONS

#: Effects are shown for this many of the most important columns.
MOST_EFFECTS = 8
#: Of a column with many features, such as lags, the first few are tried and the strongest shown.
_FEATURES_TRIED, _FEATURES_SHOWN = 14, 2
#: So many rows give a strong correlation to within about 0.02.
_ROWS_FOR_RELATIONS = 1_000
_MORE_TEST_ROWS = "Run the study with more test rows in each trial, as --split kfold:5 gives."


@dataclass(frozen=True, eq=False)
class Findings:
    entrant: Entrant
    errors: Errors
    #: The columns that were measured, from the largest importance on.
    importances: dict[str, Importance]
    #: Sets of strongly related columns, each shuffled as one.
    related: dict[tuple[str, ...], Importance]
    #: The columns that have one value throughout each trial's test rows.
    unmoved: list[str]
    effects: dict[str, list[Effect]]
    #: What the importances rest on, and the metric there with nothing shuffled.
    trials: int
    rows: int
    shuffles: int
    unshuffled: float
    repeats_the_race: bool

    @property
    def ranked(self) -> list[str]:
        return [column for column, each in self.importances.items() if each.matters]


def errors_of(entrant: Entrant) -> Errors:
    """What needs no further fit."""
    cell, dataset = entrant.cell, entrant.dataset
    if cell.split == "full":
        raise InputError(f"This run held no rows out. {_MORE_TEST_ROWS}")
    pool = pool_fits(fits_at_hand(entrant.results, cell, dataset), dataset)
    if (pool := pool or pool_fits(entrant.held_out().values(), dataset)) is None:
        raise InputError(
            f"{cell.strategy} has no predictions on {cell.dataset}: its fits failed, or no longer "
            "give the run's scores. Name another strategy, or run the study again."
        )
    return Errors(pool, UserColumns(dataset, entrant.dataset_record), entrant.metric)


def examine(entrant: Entrant, errors: Errors, tell: Callable[[str], None]) -> Findings:
    """Fit a few trials again. `tell` is told first if that takes a budget's time."""
    settings, features = entrant.results.manifest.settings, errors.columns.features
    testable = [fit for fit in errors.pool.fits if len(fit.row_ids) > 1]
    if not testable:
        raise InputError(f"A trial's one test row cannot be shuffled. {_MORE_TEST_ROWS}")
    if limits := entrant.record.limits:
        tell(f"Fitting {entrant.cell.strategy} again for one trial, with its budget: {limits}.")
    refits = refit_trials(entrant, testable)
    columns = most_moving(refits[0], features)
    shuffling = Shuffling(refits, entrant.metric, len(columns), settings.seed)
    if len(np.unique(shuffling.clusters)) < MIN_OBSERVATIONS:
        raise InputError(
            f"Too few independent test rows have a {entrant.metric.title} to test a column on. "
            + _MORE_TEST_ROWS
        )
    X = entrant.dataset.X
    sets = related_sets(X.take(sample(len(X), _ROWS_FOR_RELATIONS)), features, columns)
    members = [(column,) for column in columns] + [tuple(each) for each in sets]
    shuffled = [[name for column in each for name in features[column]] for each in members]
    measured = zip(members, shuffling.measure(shuffled, settings.alpha), strict=True)
    ordered = sorted(measured, key=lambda pair: -pair[1].value)
    alone = {names[0]: each for names, each in ordered if len(names) == 1}
    unmoved = [c for c in columns if not alone[c].value and not shuffling.can_move(features[c])]
    importances = {column: each for column, each in alone.items() if column not in unmoved}
    leading = [column for column, each in importances.items() if each.matters][:MOST_EFFECTS]
    return Findings(
        entrant,
        errors,
        importances,
        {each: importance for each, importance in ordered if len(each) > 1},
        unmoved,
        _strongest_effects(refits, errors.columns, leading),
        len(shuffling.fits),
        len(np.unique(shuffling.rows)),
        shuffling.shuffles,
        shuffling.unshuffled,
        all(refit.repeats_the_race for refit in refits),
    )


def _strongest_effects(
    refits: Sequence[Refit], columns: UserColumns, leading: Sequence[str]
) -> dict[str, list[Effect]]:
    features = {column: columns.features[column] for column in leading}
    dates = [columns.features[column] for column in columns.dates.values()]
    tried = [name for names in features.values() for name in names[:_FEATURES_TRIED]]
    effects = sorted(effects_of(refits, tried, dates), key=lambda effect: -effect.span)
    return {
        column: [effect for effect in effects if effect.feature in names][:_FEATURES_SHOWN]
        for column, names in features.items()
    }

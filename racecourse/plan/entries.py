"""Who races where: a study's strategies, each dataset's splits, and the key of every result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from racecourse.bounds import spec as bounds
from racecourse.budget.limits import Limits, duration_text
from racecourse.data.dataset import Dataset
from racecourse.data.default_splits import AT_RANDOM, default_split
from racecourse.data.dependence.question import Question, question_of
from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.plan.bounded import bound_cost
from racecourse.plan.units import Unit
from racecourse.store.manifest import DatasetRecord, Omission
from racecourse.strategies.catalogue import BUILTINS
from racecourse.strategies.field import default_field
from racecourse.strategies.registry import Strategy, resolve
from racecourse.study.spec import Study
from racecourse.support.fingerprint import digest
from racecourse.trials import SCORING_VERSION

#: Splits whose test rows are not a fair sample of all rows, and so get a bound of their own.
_HELD_OUT = ("holdout", "ordered", "rolling")
_FUTURE = (
    "The split {} ignores time: a fold is predicted from later rows too, so its scores are not "
    "those of forecasts. rolling:5 gives forecasts."
)
_TIED = (
    "A table whose default split keeps copies, subjects or times apart gets no error bound: the "
    "bound would take tied rows for a signal."
)
#: The share of rows that may be tied to others before the bound is misled.
_FEW_TIED = 0.05


def _memory(dataset: Dataset) -> int:
    """Roughly the most bytes that an unbudgeted fit holds: a dozen copies of the table."""
    return 12 * 8 * dataset.X.size


def resolve_strategies(study: Study) -> dict[str, Strategy]:
    """The strategies that the study names. A wrong one, or too short a budget for one, raises."""
    strategies: dict[str, Strategy] = {}
    for spec in study.strategies or ():
        strategy = resolve(spec, _base(study))
        if strategy.name in strategies:
            raise InputError(f"Two strategies are named {strategy.name!r}. Give each its own name.")
        if strategy.tool and strategy.tool.min_seconds > study.budget.seconds:
            raise InputError(
                f"{strategy.name} needs a budget of at least "
                f"{duration_text(strategy.tool.min_seconds)}, not "
                f"{duration_text(study.budget.seconds)}. Raise --budget, or race without it."
            )
        strategies[strategy.name] = strategy
    return strategies


def resolve_metric(study: Study, dataset: Dataset) -> Metric:
    """The study's metric, given its first dataset."""
    if study.metric is None:
        is_cued = study.features == "binary" and not dataset.task.classes
        return METRICS["mse"] if is_cued else dataset.task.usual[0]
    if study.named_metric:
        return study.named_metric
    from racecourse.study.own_metric import resolve_own_metric

    return resolve_own_metric(study.metric, dataset, _base(study))


def _base(study: Study) -> Path | None:
    return Path(study.base) if study.base else None


@dataclass
class UnitPlanner:
    """Works out the units that a study needs of each dataset, as the datasets are read."""

    study: Study
    strategies: dict[str, Strategy]
    #: What each budgeted fit gets.
    limits: Limits | None
    metric: Metric
    has_one_dataset: bool
    notes: dict[str, None] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)

    def __post_init__(self) -> None:
        metric = self.metric
        if self.study.strategies is None:
            field = default_field(metric, self.study.reference)
            self.strategies |= {name: resolve(name) for name in field}
        self._chosen = list(self.strategies.values())
        self.notes |= dict.fromkeys(_absent_members(self._chosen))
        if metric.own_code is not None:
            self.notes[_describe_own(metric)] = None

    def enter(self, dataset: Dataset, record: DatasetRecord) -> Iterator[Unit | Omission]:
        """Yield all the work on `dataset`, and what is left out."""
        data, splits = record.digest, []
        for split in self._splits(dataset):
            try:
                split.check(dataset)
            except InputError as error:
                yield Omission(
                    dataset=dataset.name, split=str(split), reason=str(error), failed=True
                )
            else:
                splits.append(split)
                if not record.is_built_in and split.kind != "full":
                    named = bool(self.study.splits)
                    self.questions.append(question_of(dataset, split, self.study.seed, named))
                elif split.column and dataset.ordering != "cross_section":
                    self.notes[_FUTURE.format(split)] = None
        if self.strategies and not splits:
            return
        # A blend comes after its members, so that each fit's time is booked to the same strategy.
        for strategy in sorted(self._field(dataset), key=lambda each: bool(each.members)):
            if reason := strategy.skip_reason(dataset):
                yield Omission(dataset=dataset.name, strategy=strategy.name, reason=reason)
            else:
                yield from self._fits(dataset, data, strategy, splits)
        if not self.study.bound_specs(self.metric) or len(dataset.task.classes) > 2:
            return
        if dataset.weights is not None:
            self.notes["A table with weights gets no error bound."] = None
        elif self._has_chosen_ties(dataset):
            self.notes[_TIED] = None
        else:
            yield from self._bounds(dataset, data, splits)

    def _has_chosen_ties(self, dataset: Dataset) -> bool:
        """Whether a default split keeps tied rows apart, and the study has no bounds of its own."""
        if not self.study.chooses_split or self.study.bounds:
            return False
        if any(dependence.named for dependence in dataset.dependences) or not dataset.dependences:
            return False
        units = len(dataset.y) if dataset.units is None else int(dataset.units.max()) + 1
        return dataset.periods is not None or units < (1 - _FEW_TIED) * len(dataset.y)

    def _splits(self, dataset: Dataset) -> list[Split]:
        if not self.study.chooses_split:
            return [Split.parse(split) for split in self.study.splits]
        split = default_split(dataset, self.has_one_dataset, self.metric.own_code is None)
        if any(strategy.tool for strategy in self.strategies.values()):
            split, why = Split.parse("holdout:0.8"), "an AutoML tool races"
        elif dataset.ordering != "cross_section":
            why = "the rows are ordered in time"
        else:
            return [Split.parse(AT_RANDOM) if self.study.trials else split]
        self.notes[f"The split is {split}, since {why}; --split chooses another."] = None
        return [split]

    def _field(self, dataset: Dataset) -> list[Strategy]:
        field = list(self._chosen)
        taken = {name for strategy in field for name in (strategy.name, strategy.builtin)}
        for name in (d.name for d in BUILTINS.values() if d.always and d.name not in taken):
            if self._chosen and not (strategy := resolve(name)).skip_reason(dataset):
                self.notes[f"{name} races too, on the datasets to which it applies."] = None
                field.append(self.strategies.setdefault(name, strategy))
        return field

    def _fits(
        self, dataset: Dataset, data: str, strategy: Strategy, splits: list[Split]
    ) -> Iterator[Unit]:
        limits = self.limits if strategy.budgeted else None
        family, extra = self._sharing(strategy)
        cost = limits.seconds if limits else sum(each.cost(dataset) for each in (strategy, *extra))
        metric = strategy.goal(self.metric)
        goal = strategy.optimises_metric and (metric.own_code or metric.name)
        if goal and self.metric.own_code and not metric.own_code:
            who = f"{strategy.name} cannot" if strategy.tool else "No built-in learner can"
            self.notes[f"{who} optimise your metric. It takes {goal} instead."] = None
        if dataset.weights is not None and not _takes_weights(strategy, dataset):
            note = f"{strategy.name} takes no weights: it is fitted without, and scored with them."
            self.notes[note] = None
        for split in splits:
            key = self._key(data, split, strategy.fingerprint, limits and limits.model_dump(), goal)
            trials = range(split.count(dataset, self.study.random_trials))
            yield Unit(
                dataset.name,
                data,
                str(split),
                key,
                trials,
                cost,
                strategy.name,
                limits,
                memory=_memory(dataset),
                reusable=not strategy.refit_reason,
                family=family,
                is_guess=strategy.definition is None,
            )

    def _sharing(self, strategy: Strategy) -> tuple[str | None, Sequence[Strategy]]:
        """The family whose fits it shares, if any, and the members that it must fit itself."""
        sharing = [each for each in self._chosen if each.shares_fits]
        blended = {member.builtin for each in sharing for member in each.members}
        members = strategy.members_for(self.metric.task)
        if not strategy.shares_fits or not (members or strategy.builtin in blended):
            return None, members
        alone = {each.builtin for each in sharing}
        return "blend", [member for member in members if member.builtin not in alone]

    def _bounds(self, dataset: Dataset, data: str, splits: list[Split]) -> Iterator[Unit]:
        cohorts = [None, *(split for split in splits if split.kind in _HELD_OUT)]
        for spec in self.study.bound_specs(self.metric):
            for split in cohorts if spec.applies_to(dataset.name) else ():
                settings = spec.model_dump(exclude={"datasets"})
                key = self._key(data, split, bounds.fingerprint(), settings)
                try:
                    cost = bound_cost(dataset, split, self.study.seed, spec)
                except InputError as error:
                    where = f"the test rows of {split}" if split else "all its rows"
                    self.notes[f"{dataset.name} gets no error bound on {where}. {error}"] = None
                    continue
                rows = str(split) if split else None
                yield Unit(
                    dataset.name,
                    data,
                    rows,
                    key,
                    range(1),
                    cost,
                    bound=spec,
                    memory=_memory(dataset),
                )

    def _key(self, data: str, split: Split | None, *method: object) -> str:
        """Cover all that can change a result, and nothing else: no name, trial count or packing."""
        return digest([data, str(split), self.study.seed, SCORING_VERSION, *method])


def _absent_members(field: Sequence[Strategy]) -> Iterator[str]:
    for strategy in field:
        if strategy.definition and "members" not in strategy.params:
            for member in strategy.definition.members:
                if lack := BUILTINS[member].lack():
                    yield f"The race, and {strategy.name} in it, goes without {member}: {lack}"


def _takes_weights(strategy: Strategy, dataset: Dataset) -> bool:
    from racecourse.trials.own.weights import takes_weights

    tool = strategy.tool
    return tool.takes_weights if tool else takes_weights(strategy.prototype(dataset))


def _describe_own(metric: Metric) -> str:
    better = "Higher" if metric.higher_is_better else "Lower"
    said = f"{better} is better on {metric.title}, since perfect predictions score so."
    if metric.task == "regression":
        return said
    if metric.needs == "probabilities":
        return f"{said} It gets probabilities."
    return (
        f"{said} It gets predicted classes. For probabilities, name its second parameter y_proba."
    )

"""A study: which strategies race on which datasets, and how they are judged."""

import os
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from racecourse.bounds.spec import BoundSpec
from racecourse.budget.limits import Budget
from racecourse.data.dataset import Features
from racecourse.data.spec import DatasetSpec
from racecourse.data.splits import MAX_TRIALS, Split
from racecourse.errors import InputError, unknown
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.strategies.spec import StrategySpec
from racecourse.study.builtin import BUILT_IN
from racecourse.support.schema import Spec
from racecourse.tables.locations import fetch, redact
from racecourse.tables.options import Names

#: Those of a named random split, unless the study says otherwise.
_RANDOM_TRIALS = 100


class Study(Spec):
    """What a study file holds.

    >>> study = Study(datasets=[{"suite": "environments"}], strategies=["ols", "cart"], trials=50)
    """

    name: str = Field(default="race", min_length=1)
    description: str = ""
    seed: int = Field(default=0, ge=0, lt=2**63)
    #: None at all gives each dataset the split that suits it.
    splits: Names = ()
    #: Of each random split. With no `splits`, giving it asks for a random split.
    trials: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    features: Features = "raw"
    #: A built-in metric, a "module:function" or a function. By default, the task's; but on binary
    #: features MSE, which accuracy is made of.
    metric: str | Callable[..., Any] | None = None
    reference: str | None = None
    alpha: float = Field(default=0.05, gt=0, lt=1)
    margin: float = Field(default=0.02, ge=0, allow_inf_nan=False)
    anova: Literal["repeated", "one-way"] = "repeated"
    correction: Literal["step-down", "bonferroni"] = "step-down"
    #: Where the test of a single dataset takes its variance from.
    variance: Literal["rows", "trials"] = "rows"
    #: Whether to bound the error of each dataset with raw features.
    bound: bool = True
    #: Whether to forecast, on a lone table, what the leader would gain from more rows.
    curve: bool = True
    budget: Budget = Budget()
    bounds: tuple[BoundSpec, ...] = ()
    datasets: tuple[DatasetSpec, ...] = Field(min_length=1)
    #: Names or patterns of the datasets to race, out of those above; none at all means all.
    only: Names = ()
    #: By default, the built-in field for the task.
    strategies: tuple[StrategySpec, ...] | None = None
    #: The folder or URL at which relative paths start.
    base: str | None = Field(default=None, exclude=True)

    @field_validator("splits")
    @classmethod
    def _spell_splits_one_way(cls, splits: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(Split.parse(split)) for split in splits))

    @field_validator("metric")
    @classmethod
    def _spell_metric_one_way(cls, metric: Any) -> Any:
        if not isinstance(metric, str) or ":" in metric:
            return metric
        name = metric.strip().casefold().replace("_", "-")
        if name not in METRICS:
            raise unknown("metric", metric, METRICS)
        return name

    @field_serializer("metric", when_used="json-unless-none")
    def _metric_as_text(self, metric: Any) -> str:
        return metric if isinstance(metric, str) else getattr(metric, "__name__", "a function")

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.races and not (self.bound and self.features == "raw"):
            raise ValueError("The study has no strategy to race and no bound to compute.")
        return self

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Study:
        """Read a built-in study by its name, or a study file by its path or URL."""
        location, shown = locate(source), redact(os.fspath(source))
        _, content = fetch(str(BUILT_IN.get(location, location)))
        try:
            fields = tomllib.loads(content.decode("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{shown} is not valid TOML: {error}.") from None
        defaults = {"name": Path(shown).stem, "base": os.path.dirname(location) or None}
        return cls.parse(defaults | fields, where=shown)

    @property
    def races(self) -> bool:
        return self.strategies != ()

    @property
    def random_trials(self) -> int:
        return self.trials or _RANDOM_TRIALS

    @property
    def named_metric(self) -> Metric | None:
        """The built-in metric that it names, if it names one."""
        return METRICS.get(self.metric) if isinstance(self.metric, str) else None

    @property
    def chooses_split(self) -> bool:
        """Whether each table gets the split that its rows call for."""
        return self.races and not self.splits

    def bound_specs(self, metric: Metric) -> tuple[BoundSpec, ...]:
        if not self.bound or self.features == "binary":
            return ()
        if metric.task == "classification":
            given = self.bounds or (BoundSpec(),)
            return tuple(dict.fromkeys(each.model_copy(update={"loss": "brier"}) for each in given))
        return self.bounds or ((BoundSpec(loss=metric.bound),) if metric.bound else ())

    def changed(self, **changes: Any) -> Study:
        """A copy with other values, validated anew."""
        return self.parse(dict(self) | changes)

    def with_strategies(self, chosen: Sequence[Any]) -> Study:
        """Race `chosen` instead. A name that the study defines keeps its definition."""
        own = {spec.name: spec for spec in self.strategies or ()}
        return self.changed(strategies=[own.get(s, s) if isinstance(s, str) else s for s in chosen])


def locate(source: str | os.PathLike[str]) -> str:
    """A built-in study's name, or a study file's absolute path or URL."""
    text = os.fspath(source)
    if text in BUILT_IN or "://" in text:
        return text
    path = Path(text).expanduser().absolute()
    if not path.is_file():
        nearby = [os.path.join(os.path.dirname(text), f.name) for f in path.parent.glob("*.toml")]
        raise unknown("study", text, [*BUILT_IN, *nearby])
    return str(path)

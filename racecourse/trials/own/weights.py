"""Getting a trial's weights to the learners in a model, through whatever is around them."""

import dis
import inspect
from functools import cache
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from racecourse.strategies.own.nesting import learners, lineage, members, searches
from racecourse.support import signatures

_WEIGHTS = "sample_weight"


def takes_weights(model: Any) -> bool:
    """Whether every learner in the model can be fitted with weights. If not, none is."""
    return all(_hands_on(part) if members(part) else _uses_weights(part) for part in lineage(model))


def prepare_for_weights(model: Any) -> bool:
    """Let `model.fit` take `sample_weight`, and say whether anything in it wants that.

    A search judges its candidates with the weights even where they are fitted without.
    """
    if not takes_weights(model):
        if not searches(model) or not all(map(_hands_on, filter(members, lineage(model)))):
            return False
        for learner in learners(model):
            learner.__class__ = _naming_weights(learner.__class__, uses=False)
    for part in lineage(model):
        if type(part) is Pipeline:
            part.__class__ = WeightedPipeline
    for part in lineage(model):
        # It gives weights only to a `fit` that names them, as that of a search does not.
        if isinstance(part, CalibratedClassifierCV) and members(inner := part.estimator):
            inner.__class__ = _naming_weights(inner.__class__, uses=True)
    return True


class WeightedPipeline(Pipeline):  # type: ignore[misc]
    """Gives weights to its last step, and to the steps that ask with `set_fit_request`."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        *earlier, (last, _) = self.steps
        asking = [name for name, step in earlier if _request(step) is True]
        names = [] if sample_weight is None else [*asking, last]
        return super().fit(X, y, **{f"{n}__{_WEIGHTS}": sample_weight for n in names}, **params)


@cache
def _naming_weights(kind: Any, uses: bool) -> type:
    """A subclass whose `fit` has the parameter `sample_weight`."""

    def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return kind.fit(self, X, y, **({_WEIGHTS: sample_weight} if uses else {}))

    return type(kind.__name__, (kind,), {"fit": fit})


def _hands_on(part: Any) -> bool:
    # Another kind of pipeline may resample its rows, which the weights would then not match.
    return type(part) is Pipeline if isinstance(part, Pipeline) else _has_parameter(part.fit)


def _uses_weights(learner: Any) -> bool:
    if _request(learner) is False:
        return False
    if _WEIGHTS in signatures.parameters(learner.fit):
        return _has_parameter(learner.fit)
    # scikit-learn's other estimators refuse keywords unless its metadata routing is on.
    return not learner.fit.__module__.startswith("sklearn.") and _has_parameter(learner.fit)


def _has_parameter(fit: Any) -> bool:
    """Whether `fit` has a parameter that weights would arrive in, and ever looks at it."""
    parameters = signatures.parameters(fit)
    keywords = (name for name, each in parameters.items() if each.kind is each.VAR_KEYWORD)
    name = _WEIGHTS if _WEIGHTS in parameters else next(keywords, None)
    if name is None or (code := getattr(inspect.unwrap(fit), "__code__", None)) is None:
        return name is not None
    loaded = (step.argval for step in dis.get_instructions(code) if "LOAD" in step.opname)
    # One instruction can load two variables.
    return any(name in (each if isinstance(each, tuple) else [each]) for each in loaded)


def _request(step: Any) -> Any:
    """What the user asked for with `set_fit_request`, if anything."""
    # scikit-learn's public routing does not tell these from the requests that it makes by itself.
    requests = getattr(step, "_metadata_request", None)
    return None if requests is None else requests.fit.requests.get(_WEIGHTS)

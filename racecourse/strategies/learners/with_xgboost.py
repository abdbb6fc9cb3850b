"""Boosting by XGBoost, which is imported at its first use, since a machine may lack it."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.base import LearnerOfClasses, LearnerOfNumbers
from racecourse.strategies.learners.boosting import Boost, Boosted, Booster, Course

if TYPE_CHECKING:
    import xgboost


class _XGBoost(Booster):
    def _prepare(self, course: Course) -> Boost:
        import xgboost

        problem, params = course.problem, _params(course) | (self.options or {})
        types = ["c" if j in course.categories else "q" for j in range(course.matrix.shape[1])]
        table = _table(types, course.matrix, label=problem.y, weight=problem.weights)

        def boost(fitted: Indices, held: Indices | None, rounds: int) -> Boosted:
            curves: dict[str, Any] = {"held": {"none": []}}
            model = xgboost.train(
                params,
                table.slice(fitted),
                rounds,
                evals=[] if held is None else [(table.slice(held), "held")],
                early_stopping_rounds=None if held is None else course.patience,
                evals_result=curves,
                verbose_eval=False,
            )
            return Boosted(partial(_predict, model, types), [*curves["held"].values()][-1])

        return boost


def _params(course: Course) -> dict[str, Any]:
    problem, rows = course.problem, len(course.matrix)
    if problem.classes > 2:
        loss = {"objective": "multi:softprob", "num_class": problem.classes}
    elif problem.classes:
        loss = {"objective": "binary:logistic"}
    else:
        loss = {"objective": "reg:absoluteerror" if problem.is_absolute else "reg:squarederror"}
    return loss | {
        "learning_rate": course.rate,
        "max_depth": int(np.clip(np.log2(rows) / 2, 3, 8)),
        "colsample_bynode": 0.7,
        "subsample": 0.85,
        "reg_lambda": 3,
        "max_cat_to_onehot": 8,
        "seed": problem.seed,
        "nthread": 1,
    }


def _table(types: list[str], matrix: Floats, **target: Any) -> xgboost.DMatrix:
    import xgboost

    return xgboost.DMatrix(
        matrix, feature_types=types, enable_categorical=True, nthread=1, **target
    )


def _predict(model: xgboost.Booster, types: list[str], matrix: Floats, rounds: int) -> Any:
    return model.predict(_table(types, matrix), iteration_range=(0, rounds))


class XGBoost(_XGBoost, LearnerOfNumbers):
    """XGBoost's boosted trees, deeper on more rows."""


class XGBoostClassifier(_XGBoost, LearnerOfClasses):
    """XGBoost's boosted trees, deeper on more rows."""

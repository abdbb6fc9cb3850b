"""Boosting by CatBoost, which is imported at its first use, since a machine may lack it."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.base import LearnerOfClasses, LearnerOfNumbers
from racecourse.strategies.learners.boosting import Boost, Boosted, Booster, Course


class _CatBoost(Booster):
    def _prepare(self, course: Course) -> Boost:
        import catboost

        problem, params = course.problem, _params(course) | (self.options or {})
        label = problem.y.astype(np.int64) if problem.classes else problem.y
        table = _table(course.categories, course.matrix, label=label, weight=problem.weights)

        def boost(fitted: Indices, held: Indices | None, rounds: int) -> Boosted:
            model = catboost.CatBoost(params | {"iterations": rounds})
            if held is None:
                model.fit(table.slice(fitted))
            else:
                stopping = {"eval_set": table.slice(held), "early_stopping_rounds": course.patience}
                model.fit(table.slice(fitted), use_best_model=False, **stopping)
            curves = model.get_evals_result().get("validation", {"none": []})
            kind = "Probability" if problem.classes else "RawFormulaVal"
            predict = partial(_predict, model, course.categories, kind)
            return Boosted(predict, next(iter(curves.values())))

        return boost


def _params(course: Course) -> dict[str, Any]:
    problem = course.problem
    if problem.classes > 2:
        loss = {"loss_function": "MultiClass", "classes_count": problem.classes}
    elif problem.classes:
        loss = {"loss_function": "Logloss"}
    else:
        loss = {"loss_function": "MAE" if problem.is_absolute else "RMSE"}
    return loss | {
        "learning_rate": course.rate,
        "depth": int(np.clip(np.log2(len(course.matrix)) / 2, 3, 8)),
        "one_hot_max_size": 8,
        "random_seed": problem.seed,
        "thread_count": 1,
        "logging_level": "Silent",
        "allow_writing_files": False,
    }


def _table(categories: list[int], matrix: Floats, **target: Any) -> Any:
    """CatBoost takes a category only as whole numbers or text, with no gap."""
    import catboost

    frame = pd.DataFrame(matrix).fillna(dict.fromkeys(categories, -1))
    typed = frame.astype(dict.fromkeys(categories, np.int64))
    return catboost.Pool(typed, cat_features=categories, thread_count=1, **target)


def _predict(model: Any, categories: list[int], kind: str, matrix: Floats, rounds: int) -> Any:
    return model.predict(_table(categories, matrix), kind, ntree_end=rounds, thread_count=1)


class CatBoost(_CatBoost, LearnerOfNumbers):
    """CatBoost's boosted symmetric trees, deeper on more rows."""


class CatBoostClassifier(_CatBoost, LearnerOfClasses):
    """CatBoost's boosted symmetric trees, deeper on more rows."""

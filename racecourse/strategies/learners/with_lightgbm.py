"""Boosting by LightGBM, which is imported at its first use, since a machine may lack it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, softmax

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.strategies.learners.base import LearnerOfClasses, LearnerOfNumbers
from racecourse.strategies.learners.boosting import Boost, Boosted, Booster, Course

if TYPE_CHECKING:
    import lightgbm

#: A held-out loss that falls by less than this share is not worth the rounds.
_LEAST_GAIN = 5e-4
#: From this many rows on, it pays to read the trees out of the library and sum them here.
_MANY_ROWS = 5000


class _LightGBM(Booster):
    def _validate_params(self) -> None:
        super()._validate_params()
        self._options()

    def _options(self) -> dict[str, Any]:
        """Under their main names. LightGBM would ignore an unknown name, or an alias of ours."""
        if not self.options:
            return {}
        import lightgbm

        aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
        del aliases["num_iterations"]
        main = {alias: name for name, others in aliases.items() for alias in others}
        for name in self.options.keys() - main.keys():
            raise ValueError(f"LightGBM takes no option {name!r} here. For rounds, set max_rounds.")
        return {main[name]: value for name, value in self.options.items()}

    def _prepare(self, course: Course) -> Boost:
        import lightgbm

        problem, params = course.problem, _params(course) | self._options()
        # The rows are binned once for all folds.
        table = lightgbm.Dataset(
            course.matrix,
            problem.y,
            weight=problem.weights,
            categorical_feature=course.categories,
            params=params,
        ).construct()

        def boost(fitted: Indices, held: Indices | None, rounds: int) -> Boosted:
            seed = {"seed": (problem.seed + len(fitted) + int(fitted[0])) % 2**31}
            model, curve, best = lightgbm.Booster(seed | params, subset(fitted)), [], 0
            if held is not None:
                model.add_valid(subset(held), "held")
            for done in range(rounds):
                model.update()
                if held is not None:
                    curve.append(model.eval_valid()[0][2])
                    best = done if curve[done] < curve[best] * (1 - _LEAST_GAIN) else best
                    if done - best > course.patience:
                        break
            return Boosted(
                _Predictor(model.free_dataset(), problem.classes, not self.options), curve
            )

        def subset(rows: Any) -> lightgbm.Dataset:
            return table.subset(rows)

        return boost


def _params(course: Course) -> dict[str, Any]:
    problem, rows = course.problem, len(course.matrix)
    if problem.classes > 2:
        loss = {"objective": "multiclass", "num_class": problem.classes}
    elif problem.classes:
        loss = {"objective": "binary"}
    elif problem.is_absolute:
        # It starts from 0, which is the median.
        loss = {"objective": "huber", "alpha": 0.5, "metric": "l1", "boost_from_average": False}
    else:
        loss = {"objective": "l2"}
    if problem.classes:
        draws = {"feature_fraction": 0.7}
    else:
        draws = {"feature_fraction_bynode": 0.4, "bagging_fraction": 0.8, "bagging_freq": 1}
    return (
        loss
        | draws
        | {
            "learning_rate": course.rate,
            "num_leaves": int(np.clip(rows**0.5 / 3.5, 6, 63)),
            "min_data_in_leaf": int(np.clip(rows // 20, 1, 10 if problem.classes else 5)),
            "lambda_l2": 3,
            "max_bin": 63 if rows < 2000 else 255,
            "min_data_in_bin": 1,
            "min_data_per_group": 10,
            "max_cat_to_onehot": 8,
            "feature_pre_filter": False,
            # Left to itself, it picks a layout by timing both, and the last digits with it.
            "force_col_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "verbose": -1,
        }
    )


class _Predictor:
    """`is_plain` is whether no option of the user's may have changed what a tree means."""

    def __init__(self, model: lightgbm.Booster, classes: int, is_plain: bool) -> None:
        self.model, self.classes, self.is_plain = model, classes, is_plain
        self._trees: dict[int, Any] = {}

    def __call__(self, matrix: Floats, rounds: int) -> Any:
        if len(matrix) < _MANY_ROWS or not self.is_plain:
            return self.model.predict(matrix, num_iteration=rounds, num_threads=1)
        from racecourse.strategies.learners.tree_sums import Trees

        if rounds not in self._trees:
            self._trees[rounds] = Trees.parse(self.model.model_to_string(rounds))
        sums = self._trees[rounds].sums(matrix, self.model.num_model_per_iteration())
        if not self.classes:
            return sums
        return expit(sums) if self.classes == 2 else softmax(sums, axis=1)


class LightGBM(_LightGBM, LearnerOfNumbers):
    """LightGBM's boosted trees, with more leaves on more rows."""


class LightGBMClassifier(_LightGBM, LearnerOfClasses):
    """LightGBM's boosted trees, with more leaves on more rows."""

"""AutoGluon's `best_quality` ensembles, without the neural networks, which need PyTorch."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

from autogluon.core.callbacks import AbstractCallback
from autogluon.core.metrics import make_scorer
from autogluon.core.utils import augment_rare_classes
from autogluon.tabular import TabularPredictor

from .exchange import KEPT, DummyModel, Predict, ToolJob, serve_tool
from .scoring import Loss

_CAUTION = 1.3
#: The share of the time that is kept for a refit, which takes about two of a bag's eight fits.
_REFIT_SHARE = 0.2


class Chosen:
    """One of AutoGluon's models. Once kept, it comes from the files that AutoGluon wrote."""

    def __init__(self, job: ToolJob, name: str, of_job: Callable[[], Any] | None = None) -> None:
        #: `of_job` predicts the job's rows, which are the only ones until the model is kept.
        self.job, self.name, self.of_job = job, name, of_job

    def __reduce__(self) -> tuple[Any, ...]:
        return Chosen, (self.job, self.name)

    def __call__(self, X: Any) -> Any:
        if self.of_job:
            return self.of_job()
        predictor = TabularPredictor.load(KEPT)
        return _predict(predictor._learner, predictor._trainer, self.name, self.job.frame(X))


def _predict(learner: Any, trainer: Any, model: str, rows: Any) -> Any:
    answer = trainer.predict_proba(learner.transform_features(rows), model)
    return learner._post_process_predict_proba(answer, as_pandas=False)


class Timekeeper(AbstractCallback):  # type: ignore[misc]
    """Offers the best model so far, and leaves time to predict, which AutoGluon does not count."""

    def __init__(self, job: ToolJob, predictor: Any) -> None:
        super().__init__()
        self.job, self.predictor = job, predictor
        self._predicted: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # AutoGluon pickles its callbacks after every model; the table need not go along.
        return AbstractCallback, ()

    def __deepcopy__(self, memo: Any) -> "Timekeeper":
        return self

    def _before_model_fit(
        self, trainer: Any, stack_name: str, level: int, **_: Any
    ) -> tuple[bool, bool]:
        """Skip a model if the best one could not predict after it. The ensemble is still built."""
        peers = trainer.get_model_names(stack_name="core", level=level)
        if stack_name != "core" or not peers:
            return False, False
        needed = 1.3 * _seconds_to_predict(self.job, trainer, trainer.get_model_best())
        reserve = self.job.seconds_left() - self.job.search_seconds(_CAUTION)
        usual = statistics.median(trainer.get_model_attribute(m, "fit_time") for m in peers)
        return False, needed > reserve and needed + usual > self.job.seconds_left()

    def _after_model_fit(self, trainer: Any, model_names: list[str], **_: Any) -> bool:
        # Weighted ensembles come last, when the final answer is near and needs the time.
        if not model_names or (best := trainer.get_model_best()).startswith("WeightedEnsemble"):
            return False
        affordable = 3 * _seconds_to_predict(self.job, trainer, best) < self.job.seconds_left()
        if best not in self._predicted and (affordable or not self._predicted):
            self.job.offer(lambda: (self.chosen(trainer, best), best))
        return False

    def chosen(self, trainer: Any, model: str) -> Predict:
        return Chosen(self.job, model, partial(self._predict, trainer, model))

    def _predict(self, trainer: Any, model: str) -> Any:
        if model not in self._predicted:
            parts = trainer.get_minimum_model_set(model)
            if all(part.startswith(("Dummy", "WeightedEnsemble")) for part in parts):
                raise DummyModel("AutoGluon has nothing but its constant model; the log says why.")
            rows = self.job.frame(self.job.X)
            self._predicted[model] = _predict(self.predictor._learner, trainer, model, rows)
        return self._predicted[model]

    def best_in_time(self, trainer: Any) -> str:
        """The best model that has predicted every row, or can in the time left."""

        def seconds(model: str) -> float:
            return 0 if model in self._predicted else _seconds_to_predict(self.job, trainer, model)

        ranked: list[str] = [self.predictor.model_best, *self.predictor.leaderboard()["model"]]
        in_time = (model for model in ranked if seconds(model) < self.job.seconds_left() - 1)
        return next(in_time, min(ranked, key=seconds))


def _seconds_to_predict(job: ToolJob, trainer: Any, model: str) -> float:
    # Validation predicts each training row once, whereas every model of a bag predicts a new row.
    return sum(
        float(trainer.get_model_attribute(part, "predict_time") or 0)
        * int(trainer.get_model_attribute(part, "num_children", default=1))
        for part in trainer.get_minimum_model_set(model)
    ) * (len(job.X) / len(job.y))


def _metric(job: ToolJob) -> Any:
    return job.native_metric or make_scorer(
        job.metric,
        Loss(job.metric),
        optimum=0,
        greater_is_better=False,
        needs_proba=bool(job.classes),
    )


def _rows_and_validation(job: ToolJob, settings: dict[str, Any]) -> dict[str, Any]:
    """The training rows, and the settings that make AutoGluon keep to the job's folds."""
    table = job.frame(job.X[: len(job.y)]).assign(y=job.y)
    if job.weights is not None:
        table["weight"] = job.weights
    if not job.folds:
        return {"train_data": table}
    fixed = {"num_bag_sets": 1, "dynamic_stacking": False, "use_bag_holdout": False}
    if len(job.folds) == 1 or settings.get("num_bag_folds") == 0:
        fit, held = job.folds[-1]
        sides = {"train_data": table.iloc[fit], "tuning_data": table.iloc[held]}
        return fixed | sides | {"num_bag_folds": 0, "num_stack_levels": 0}
    if sum(len(held) for _, held in job.folds) < len(job.y):
        # Both learn from a held-out prediction of every row.
        fixed |= {"num_stack_levels": 0, "calibrate": False}
    return fixed | {
        # A bag drops a class of one row. The copy that prevents this comes last, in no fold.
        "train_data": augment_rare_classes(table, "y", 2) if job.classes else table,
        "num_bag_folds": len(job.folds),
        "ag_args_ensemble": settings["ag_args_ensemble"] | {"custom_splits": job.folds},
    }


def main() -> None:
    job = ToolJob()
    settings: dict[str, Any] = {
        "eval_metric": _metric(job),
        "presets": "best_quality",
        "dynamic_stacking": False,
        "excluded_model_types": ["NN_TORCH", "FASTAI"],
        **job.params,
    }
    settings["ag_args_ensemble"] = {
        "fold_fitting_strategy": "sequential_local",
        "model_random_seed": job.seed,
        **settings.get("ag_args_ensemble", {}),
    }
    if job.weights is not None and (job.classes or not job.native_metric):
        # Boosting stops on unweighted rows under any metric that its own library lacks.
        stopping = "log_loss" if job.classes else "root_mean_squared_error"
        settings["ag_args_fit"] = {"stopping_metric": stopping, **settings.get("ag_args_fit", {})}
    predictor = TabularPredictor(
        label="y",
        problem_type={0: "regression", 2: "binary"}.get(job.classes, "multiclass"),
        eval_metric=settings.pop("eval_metric"),
        path=KEPT,
        sample_weight=None if job.weights is None else "weight",
        weight_evaluation=job.weights is not None,
        learner_kwargs={"random_state": job.seed % 2**20, "label_count_threshold": 1},
    )
    timekeeper = Timekeeper(job, predictor)
    predictor.fit(
        time_limit=max(job.search_seconds(_CAUTION) * (1 - _REFIT_SHARE * job.is_timed), 2),
        num_cpus=job.cores,
        num_gpus=0,
        memory_limit=job.memory / 2**30,
        callbacks=[timekeeper],
        calibrate_decision_threshold=False,  # a row's likeliest class is its answer
        **(settings | _rows_and_validation(job, settings)),
    )
    trainer = predictor._trainer
    model = timekeeper.best_in_time(trainer)
    parts = trainer.get_minimum_model_set(model)
    board = predictor.leaderboard()
    used = board.loc[board["model"].isin(parts), ["model", "score_val", "fit_time_marginal"]]
    slower = "" if model == predictor.model_best else f" ({predictor.model_best} was too slow)"
    chosen = f"{model}{slower}, of {len(board)} models, on {predictor.eval_metric.name}"
    job.answer_then_refit(
        timekeeper.chosen(trainer, model),
        f"{chosen}:\n{used.to_string(index=False)}",
        lambda: timekeeper.chosen(trainer, predictor.refit_full(model)[model]),
    )


if __name__ == "__main__":
    serve_tool(main)

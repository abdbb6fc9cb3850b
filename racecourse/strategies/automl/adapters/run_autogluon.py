"""AutoGluon's `best_quality` ensembles, without the neural networks, which need PyTorch."""

from typing import Any

from autogluon.core.callbacks import AbstractCallback
from autogluon.tabular import TabularPredictor

from .exchange import DummyModel, Job, serve


class OfferBest(AbstractCallback):  # type: ignore[misc]
    """Offers the best single model so far."""

    def __init__(self, job: Job, predictor: Any) -> None:
        super().__init__()
        self.job, self.predictor, self.offered = job, predictor, None

    def __reduce__(self) -> tuple[Any, ...]:
        # AutoGluon pickles its callbacks after every model; the table need not go along.
        return AbstractCallback, ()

    def __deepcopy__(self, memo: Any) -> "OfferBest":
        return self

    def _after_model_fit(self, trainer: Any, model_names: list[str], **_: Any) -> bool:
        def predict() -> tuple[Any, str]:
            _refuse_dummy(best)
            features = self.predictor._learner.transform_features(self.job.frame())
            return trainer.predict(features, model=best), best

        # Weighted ensembles come last, when the final answer is near and needs the time.
        if not model_names or (best := trainer.get_model_best()).startswith("WeightedEnsemble"):
            return False
        if best != self.offered and self.job.offer(predict):
            self.offered = best
        return False


def _refuse_dummy(*models: str) -> None:
    if all(name.startswith(("Dummy", "WeightedEnsemble")) for name in models):
        raise DummyModel("AutoGluon trained nothing but its constant model; the log says why.")


def _best_in_time(job: Job, predictor: Any) -> str:
    """The best model that can predict every row in the time left."""
    trainer = predictor._trainer

    def seconds(model: str) -> float:
        # Validation predicts each training row once, whereas now every model of a bag does.
        return sum(
            float(trainer.get_model_attribute(part, "predict_time") or 0)
            * trainer.get_model_attribute(part, "num_children", default=1)
            for part in trainer.get_minimum_model_set(model)
        ) * (len(job.X) / len(job.y))

    ranked: list[str] = [predictor.model_best, *predictor.leaderboard()["model"]]
    in_time = (model for model in ranked if seconds(model) < job.seconds_left() - 1)
    return next(in_time, min(ranked, key=seconds))


def main() -> None:
    job = Job()
    frame = job.frame()
    settings: dict[str, Any] = {
        "eval_metric": "mean_absolute_error",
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
    predictor = TabularPredictor(
        label="y",
        problem_type="regression",
        eval_metric=settings.pop("eval_metric"),
        path="models",
        learner_kwargs={"random_state": job.seed % 2**20},
    )
    predictor.fit(
        frame[: len(job.y)].assign(y=job.y),
        time_limit=max(job.search_seconds(caution=1.3), 2),
        num_cpus=job.cores,
        num_gpus=0,
        memory_limit=job.memory / 2**30,
        callbacks=[OfferBest(job, predictor)],
        **settings,
    )
    model = _best_in_time(job, predictor)
    parts = predictor._trainer.get_minimum_model_set(model)
    _refuse_dummy(*parts)
    board = predictor.leaderboard()
    used = board.loc[board["model"].isin(parts), ["model", "score_val", "fit_time_marginal"]]
    slower = "" if model == predictor.model_best else f" ({predictor.model_best} was too slow)"
    description = f"{model}{slower}, of {len(board)} models:\n{used.to_string(index=False)}"
    job.answer(predictor.predict(frame, model=model), description)


if __name__ == "__main__":
    serve(main)

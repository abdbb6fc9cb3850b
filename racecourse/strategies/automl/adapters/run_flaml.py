"""FLAML: a short search for an answer to fall back on, then a long one that starts from it."""

import time
from collections.abc import Callable
from typing import Any

from flaml import AutoML
from flaml.config import CV_HOLDOUT_THRESHOLD, SMALL_LARGE_THRES

from .exchange import DummyModel, Predict, ToolJob, serve_tool
from .scoring import Loss, Splitter


def _metric(job: ToolJob) -> Callable[..., tuple[float, dict[str, float]]]:
    def metric(*given: Any) -> tuple[float, dict[str, float]]:
        X, y, model, _labels, _X_fitted, _y_fitted, weights, *_ = given
        started = time.monotonic()
        answer = job.ask(model, X)
        seconds_a_row = (time.monotonic() - started) / len(y)
        return Loss(job.metric)(y, answer, weights), {"pred_time": seconds_a_row}

    metric.__name__ = job.metric
    return metric


def _validation(job: ToolJob, seconds: float) -> dict[str, Any]:
    """The job's folds: all of them, or the last where FLAML's own rule is to hold out one part."""
    if not job.folds or job.params.get("split_type", "auto") != "auto":
        return {}
    rows, method = len(job.y), job.params.get("eval_method", "auto")
    is_small = rows * len(job.names) < 0.9 * SMALL_LARGE_THRES * seconds / 3600
    uses_all = method == "cv" or (method == "auto" and is_small and rows < CV_HOLDOUT_THRESHOLD)
    return {"split_type": Splitter(job.folds if uses_all else job.folds[-1:]), "eval_method": "cv"}


def main() -> None:
    job = ToolJob()
    frame = job.frame(job.X)
    metric = job.native_metric or _metric(job)
    settings: dict[str, Any] = {"metric": metric, "seed": job.seed, "verbose": 2, **job.params}
    if job.weights is not None:
        settings["sample_weight"] = job.weights

    def search(seconds: float, **start: Any) -> Any:
        automl = AutoML()
        automl.fit(
            frame[: len(job.y)].copy(),
            job.y,
            task="classification" if job.classes else "regression",
            time_budget=max(seconds, 0.5),
            n_jobs=job.cores,
            log_file_name="",
            **(settings | start | _validation(job, seconds)),
        )
        return automl

    def predict(automl: Any) -> tuple[Predict, str]:
        if automl.model is None or automl.model.estimator is None:
            raise DummyModel("FLAML trained no model in its time, and would predict a constant.")
        goal = getattr(settings["metric"], "__name__", settings["metric"])
        chosen = f"{automl.best_estimator}, with a loss of {automl.best_loss:.6g} on {goal}"
        return lambda X: job.ask(automl, job.frame(X)), f"{chosen}: {automl.best_config}"

    first = search(job.search_seconds() / 10)
    job.offer(lambda: predict(first))
    starts = {name: config for name, config in first.best_config_per_estimator.items() if config}
    # FLAML refits its choice to all training rows after its time is up.
    job.answer(*predict(search(0.9 * job.search_seconds(), starting_points=starts)))


if __name__ == "__main__":
    serve_tool(main)

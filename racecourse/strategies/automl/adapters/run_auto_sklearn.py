"""auto-sklearn, on Python 3.9."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from autosklearn.automl import AutoML
from autosklearn.classification import AutoSklearnClassifier
from autosklearn.metrics import CLASSIFICATION_METRICS, MAXINT, REGRESSION_METRICS, make_scorer
from autosklearn.regression import AutoSklearnRegressor
from autosklearn.util.logging_ import get_named_client_logger
from distributed.comm.inproc import global_manager
from distributed.node import ServerNode
from sklearn.dummy import DummyClassifier, DummyRegressor

from .exchange import DummyModel, Predict, ToolJob, serve_tool
from .scoring import Loss

#: auto-sklearn refuses a shorter search.
_SHORTEST = 30
#: Its default limit on one model's address space, in MB. Imports alone map much of that.
_LEAST_MEMORY = 3072
_DUMMIES = (DummyClassifier, DummyRegressor)


def _listen_nowhere() -> None:
    """Any user of the machine can reach a port, and auto-sklearn's log server unpickles its input.

    Its Dask cluster talks within this process, but would still serve HTTP.
    """

    def without_server(automl: Any, name: str) -> Any:
        automl._logger_port = None
        return get_named_client_logger(name, port=None)

    AutoML._get_logger = without_server
    ServerNode.start_http_server = lambda *_, **__: None  # type: ignore[method-assign]
    # Or Dask would look for a route to the internet, only to name its nodes.
    global_manager._ip = "127.0.0.1"


def _metric(job: ToolJob, name: str | None) -> Any:
    if name:
        return (CLASSIFICATION_METRICS if job.classes else REGRESSION_METRICS)[name]
    return make_scorer(
        # The name says only where meta-learning starts. Under a new one there would be none.
        "log_loss" if job.classes else "mean_absolute_error",
        Loss(job.metric),
        optimum=0,
        worst_possible_result=MAXINT,
        greater_is_better=False,
        needs_proba=bool(job.classes),
    )


def _describe(job: ToolJob, automl: Any, runs: Any) -> str:
    """List the ensemble's members, and raise if they are all the constant stand-in."""
    outcomes = Counter(run.status.name.lower() for run in runs.data.values())
    tally = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    members = automl.get_models_with_weights()
    if all(isinstance(model, _DUMMIES) for _, model in members):
        errors = [(run.additional_info or {}).get("error") for run in runs.data.values()]
        cause = next(filter(None, errors), "No run finished.")
        if outcomes["success"]:
            cause = "No model that it tried beat a constant on its validation rows."
        raise DummyModel(f"auto-sklearn fell back to its constant model (runs: {tally}). {cause}")
    step = "classifier" if job.classes else "regressor"
    (metric,) = automl._metrics
    goal = job.metric if isinstance(metric._score_func, Loss) else metric.name
    lines = [
        f"{weight:.2f} constant"
        if isinstance(model, _DUMMIES)
        else f"{weight:.2f} {model.config[f'{step}:__choice__']} "
        f"after {model.config['feature_preprocessor:__choice__']}"
        for weight, model in members
    ]
    return "\n".join([f"Ensemble of {len(members)}, chosen on {goal} (runs: {tally}):", *lines])


def _predictor(job: ToolJob, automl: Any) -> Predict:
    """A copy of the ensemble, without the search's callback, which holds the training rows."""
    ensemble = object.__new__(type(automl))
    vars(ensemble).update(vars(automl), _get_trials_callback=None)
    return lambda X: job.ask(ensemble, job.frame(X))


def main() -> None:
    job = ToolJob()
    frame = job.frame(job.X)
    # Where the latest rows are held out, time is kept to refit to them.
    caution = 1.2 if job.is_timed else 0.6

    def after_run(smac: Any, *_: Any) -> bool | None:
        def predict() -> tuple[Predict, str]:
            automl = search.automl_
            automl._load_models()
            automl.fitted = True
            description = _describe(job, automl, smac.runhistory)
            return _predictor(job, automl), description

        # An ensemble of the first few runs is not worth the time that it takes to predict with.
        if job.seconds_left() < 0.6 * job.seconds:
            job.offer(predict)
        # False ends the search, which may have been told a longer time than there is.
        return False if job.search_seconds(caution) < 0 else None

    seconds = max(int(job.search_seconds(caution)), _SHORTEST)
    settings = {
        "per_run_time_limit": max(seconds * job.cores // 10, min(seconds // 4, 30)),
        # With plain "holdout", a model that runs out of time is lost, and on a large table all may.
        "resampling_strategy": "holdout-iterative-fit",
        "seed": job.seed,
        **job.params,
    }
    rows = np.arange(len(job.y))
    if job.folds and settings["resampling_strategy"].startswith("holdout"):
        # Unshuffled, it holds out the last rows. With a splitter it would keep no partial fit.
        fit, held = job.folds[-1]
        rows = np.concatenate([fit, held])
        share = (len(fit) + 0.5) / len(rows)
        settings["resampling_strategy_arguments"] = {"shuffle": False, "train_size": share}
    search = (AutoSklearnClassifier if job.classes else AutoSklearnRegressor)(
        time_left_for_this_task=seconds,
        n_jobs=job.cores,
        memory_limit=max(int(0.8 * job.memory / 2**20 / job.cores), _LEAST_MEMORY),
        metric=_metric(job, settings.pop("metric", job.native_metric)),
        delete_tmp_folder_after_terminate=False,
        get_trials_callback=after_run,
        **settings,
    )
    search.fit(frame.iloc[rows].reset_index(drop=True), job.y[rows], dataset_name="table")
    description = _describe(job, search.automl_, search.automl_.runhistory_)
    job.answer_then_refit(
        _predictor(job, search.automl_),
        description,
        lambda: _predictor(job, search.refit(frame[: len(job.y)], job.y).automl_),
    )


if __name__ == "__main__":
    _listen_nowhere()
    serve_tool(main)

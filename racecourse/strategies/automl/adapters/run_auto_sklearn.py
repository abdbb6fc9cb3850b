"""auto-sklearn, on Python 3.9."""

from __future__ import annotations

from collections import Counter
from typing import Any

from autosklearn.metrics import REGRESSION_METRICS
from autosklearn.regression import AutoSklearnRegressor
from distributed import Client, LocalCluster
from sklearn.dummy import DummyRegressor

from .exchange import DummyModel, Job, serve

#: auto-sklearn refuses a shorter search.
_SHORTEST = 30
#: Its default limit on one model's address space, in MB. Imports alone map much of that.
_LEAST_MEMORY = 3072


def _client(cores: int) -> Any:
    """A cluster on loopback: the one that auto-sklearn would start listens on every interface."""
    if cores == 1:
        return None
    cluster = LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=cores,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
    )
    return Client(cluster)  # type: ignore[no-untyped-call]


def _describe(automl: Any, runs: Any) -> str:
    """List the ensemble's members, and raise if they are all the constant stand-in."""
    outcomes = Counter(run.status.name.lower() for run in runs.data.values())
    tally = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    members = automl.get_models_with_weights()
    if all(isinstance(model, DummyRegressor) for _, model in members):
        errors = [(run.additional_info or {}).get("error") for run in runs.data.values()]
        cause = next(filter(None, errors), "No run finished.")
        if outcomes["success"]:
            cause = "No model that it tried beat the mean on its validation rows."
        raise DummyModel(f"auto-sklearn fell back to its constant model (runs: {tally}). {cause}")
    lines = [
        f"{weight:.2f} constant"
        if isinstance(model, DummyRegressor)
        else f"{weight:.2f} {model.config['regressor:__choice__']} "
        f"after {model.config['feature_preprocessor:__choice__']}"
        for weight, model in members
    ]
    return "\n".join([f"Ensemble of {len(members)} (runs: {tally}):", *lines])


def main() -> None:
    job = Job()
    frame = job.frame()
    client = _client(job.cores)

    def after_run(smac: Any, *_: Any) -> bool | None:
        def predict() -> tuple[Any, str]:
            automl = search.automl_
            automl._load_models()
            automl.fitted = True
            description = _describe(automl, smac.runhistory)
            return automl.predict(frame), description

        # An ensemble of the first few runs is not worth the time that it takes to predict with.
        if job.seconds_left() < 0.6 * job.seconds:
            job.offer(predict)
        # False ends the search, which may have been told a longer time than there is.
        return False if job.search_seconds(caution=0.6) < 0 else None

    seconds = max(int(job.search_seconds(caution=0.6)), _SHORTEST)
    settings = {
        "per_run_time_limit": max(seconds * job.cores // 10, min(seconds // 4, 30)),
        # With plain "holdout", a model that runs out of time is lost, and on a large table all may.
        "resampling_strategy": "holdout-iterative-fit",
        "seed": job.seed,
        **job.params,
    }
    search = AutoSklearnRegressor(
        time_left_for_this_task=seconds,
        n_jobs=job.cores,
        dask_client=client,
        memory_limit=max(int(0.8 * job.memory / 2**20 / job.cores), _LEAST_MEMORY),
        metric=REGRESSION_METRICS[settings.pop("metric", "mean_absolute_error")],
        delete_tmp_folder_after_terminate=False,
        get_trials_callback=after_run,
        **settings,
    )
    search.fit(frame[: len(job.y)], job.y, dataset_name="table")
    description = _describe(search.automl_, search.automl_.runhistory_)
    job.answer(search.predict(frame), description)


if __name__ == "__main__":
    serve(main)

"""FLAML: a short search for an answer to fall back on, then a long one that starts from it."""

from typing import Any

from flaml import AutoML

from .exchange import DummyModel, ToolJob, serve


def main() -> None:
    job = ToolJob()
    frame = job.frame()

    def search(seconds: float, **start: Any) -> Any:
        automl = AutoML()
        automl.fit(
            frame[: len(job.y)].copy(),
            job.y,
            task="regression",
            time_budget=max(seconds, 0.5),
            n_jobs=job.cores,
            log_file_name="",
            **{"metric": "mae", "seed": job.seed, "verbose": 2, **start, **job.params},
        )
        return automl

    def predict(automl: Any) -> tuple[Any, str]:
        if automl.model is None or automl.model.estimator is None:
            raise DummyModel("FLAML trained no model in its time, and would predict a constant.")
        return automl.predict(frame.copy()), f"{automl.best_estimator}: {automl.best_config}"

    first = search(job.search_seconds() / 10)
    job.offer(lambda: predict(first))
    starts = {name: config for name, config in first.best_config_per_estimator.items() if config}
    # FLAML refits its choice to all training rows after its time is up.
    job.answer(*predict(search(0.9 * job.search_seconds(), starting_points=starts)))


if __name__ == "__main__":
    serve(main)

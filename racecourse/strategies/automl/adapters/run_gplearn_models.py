"""gplearn, with small models as its functions."""

from typing import Any

from ..evolution import standardise
from ..model_programs import ModelPrograms
from .exchange import ToolJob, serve
from .fitness import fitness


def main() -> None:
    job = ToolJob()
    X, y, centre, scale = standardise(job.X, job.y)
    programs = ModelPrograms()
    best = offered = None
    generations = 0

    def predict() -> tuple[Any, str]:
        description = f"Best of {generations} generations:\n{best}"
        return centre + scale * programs.predict(best, X, y, job.weights), description

    params = {"feature_names": job.names, "metric": fitness(job, centre, scale), **job.params}
    for best in programs.search(
        X, y, job.seed, params, lambda: job.search_seconds(caution=0.5), job.weights, job.folds
    ):
        generations += 1
        if best is not offered and job.offer(predict):
            offered = best
    job.answer(*predict())


if __name__ == "__main__":
    serve(main)

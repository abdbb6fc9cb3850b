"""gplearn, with small models as its functions."""

import numpy as np

from ..evolution import Floats, standardise
from ..model_programs import ModelPrograms
from .exchange import Predict, ToolJob, serve_tool
from .fitness import fitness


def main() -> None:
    job = ToolJob()
    scaled, y, centre, scale = standardise(job.X, job.y)
    training, weights = scaled(job.X[: len(y)]), job.weights
    programs = ModelPrograms()
    best = offered = None
    generations = 0

    def fit_and_predict(X: Floats) -> Floats:
        rows = np.asfortranarray(np.vstack([training, scaled(X)]))
        return centre + scale * programs.predict(best, rows, y, weights)[len(y) :]

    def predict() -> tuple[Predict, str]:
        return fit_and_predict, f"Best of {generations} generations:\n{best}"

    params = {"feature_names": job.names, "metric": fitness(job, centre, scale), **job.params}
    for best in programs.search(
        training, y, job.seed, params, lambda: job.search_seconds(caution=0.5), weights, job.folds
    ):
        generations += 1
        if best is not offered and job.offer(predict):
            offered = best
    job.answer(*predict())


if __name__ == "__main__":
    serve_tool(main)

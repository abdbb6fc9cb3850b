"""gplearn's symbolic regression, with its stock arithmetic."""

from typing import Any

import numpy as np

from ..evolution import champions, standardise
from .exchange import Predict, ToolJob, serve_tool
from .fitness import fitness

#: Fitness is measured on a sample of this many rows, so that generations stay short.
_MOST_ROWS = 20_000


def main() -> None:
    job = ToolJob()
    scaled, y, centre, scale = standardise(job.X, job.y)
    rows = np.random.default_rng(job.seed).permutation(len(y))[:_MOST_ROWS]
    weights = None if job.weights is None else job.weights[rows]
    metric = fitness(job, centre, scale)
    settings = {"feature_names": job.names, "random_state": job.seed, "metric": metric}
    best: Any = None
    generations = 0

    def predict() -> tuple[Predict, str]:
        formula = f"{centre:.6g} + {scale:.6g} × {best}"
        description = f"Best of {generations} generations, on standardised features:\n{formula}"
        return lambda X: centre + scale * best.execute(scaled(X)), description

    sample = scaled(job.X[rows])
    for champion in champions(
        settings | job.params, sample, y[rows], weights, lambda: job.search_seconds(caution=0.2)
    ):
        generations += 1
        # A generation's best can be worse than its parents'.
        if best is None or champion.raw_fitness_ < best.raw_fitness_:
            best = champion
        job.offer(predict)
    job.answer(*predict())


if __name__ == "__main__":
    serve_tool(main)

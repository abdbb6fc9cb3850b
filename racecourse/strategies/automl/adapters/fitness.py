"""The study's metric as gplearn's fitness."""

from typing import Any

import numpy as np
from gplearn.fitness import make_fitness

from ..evolution import Floats
from .exchange import ToolJob
from .scoring import Loss


def fitness(job: ToolJob, centre: float, scale: float) -> Any:
    """The job's metric, for programs that predict a standardised target."""
    if job.native_metric:
        return job.native_metric
    loss = Loss(job.metric)
    # As a share of a constant's loss, so that the price of a program's length suits any metric.
    unit = loss(job.y, np.full(len(job.y), centre), job.weights) or 1.0

    def relative_loss(y: Floats, predicted: Floats, weights: Floats | None) -> float:
        return loss(centre + scale * y, centre + scale * predicted, weights) / unit

    return make_fitness(function=relative_loss, greater_is_better=False, wrap=False)

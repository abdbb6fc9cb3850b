"""Correcting a classifier's probabilities, where its held-out rows show them to be off."""

from dataclasses import dataclass

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats
from racecourse.models.folds import crosswise
from racecourse.trials.own.calibration import Calibration

#: What is added before the logarithm. The larger suit votes, where 0 is far from impossible.
_OFFSETS = (1e-6, 1e-2, 1e-1)
#: A correction must lower the held-out log loss by this many standard errors.
_CLEARLY = 2.0
#: Below this a probability costs no more, so that a few rows cannot make the gain look like noise.
_LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class Recalibration:
    offset: float
    calibration: Calibration

    @classmethod
    def learn(cls, held_out: Dataset, probabilities: Floats) -> Recalibration | None:
        """None if the probabilities are best left as they are."""
        if not (folds := crosswise(held_out)):
            return None
        actual, rows = held_out.y.astype(np.int64), np.arange(len(probabilities))
        weights = np.ones(len(rows)) if held_out.weights is None else held_out.weights

        def fit(offset: float, of: Indices) -> Recalibration:
            logarithms = np.log(probabilities[of] + offset)
            return cls(offset, Calibration.learn(logarithms, actual[of], weights[of]))

        def gains(offset: float) -> Floats:
            corrected = np.empty_like(probabilities)
            for fitted, held in folds:
                corrected[held] = fit(offset, fitted)(probabilities[held])
            new, old = (
                p[rows, actual].clip(_LEAST_PROBABILITY) for p in (corrected, probabilities)
            )
            return np.asarray(weights * np.log(new / old))

        offset, gain = max(((o, gains(o)) for o in _OFFSETS), key=lambda pair: pair[1].mean())
        is_clear = gain.mean() > _CLEARLY * gain.std() / np.sqrt(len(gain))
        return fit(offset, rows) if is_clear else None

    def __call__(self, probabilities: Floats) -> Floats:
        return self.calibration.probabilities(np.log(probabilities + self.offset))

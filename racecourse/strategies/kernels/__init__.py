"""The numerical core of the built-in strategies, shared by their estimators and by batches.

The compiled kernels fit many trials at once. They take a table of distinct cue `profiles`, with
shape (profiles, cues), and each trial's training `counts` and criterion `sums` per profile, with
shape (profiles, trials). They return a prediction for every profile, those with no training case
too. Trials are the last axis so that a loop over them fills the vector registers, and each trial's
arithmetic keeps its order, so a score does not depend on the trials computed beside it.

Numba's cache notices edits to a kernel's own file only: no kernel calls one from another file.
Nothing here imports scikit-learn.
"""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

#: Means closer than this many standard deviations of the training criterion are tied.
TIE = 1e-9

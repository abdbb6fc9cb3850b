"""Names for the array types that the statistics take and give."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
#: What `any` and `all` along an axis give, as NumPy declares it.
Mask = Flags | np.bool_
Counts = NDArray[np.int64]

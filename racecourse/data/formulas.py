"""A target that is worked out from other columns, up to their rounding."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

#: With more numeric columns than this, no formula is looked for.
_MOST_TERMS = 200
#: A formula may leave this many times the error of rounding, and this share of the target's SD.
_ROUNDINGS, _MOST_LEFT = 3, 0.03
#: Programs often write numbers to six digits.
_PRECISION = 1e-5


def formula(columns: Mapping[str, Vector], y: Vector) -> tuple[str, list[str]] | None:
    """Find the columns that the target is worked out from, as revenue is from price and quantity.

    A product or ratio is a weighted sum of logs. Either counts if it leaves no more than the
    rounding of its terms would.
    """
    if not 2 <= len(columns) <= _MOST_TERMS:
        return None
    step = 1 + len(y) // 2000
    names = np.array(list(columns), dtype=object)
    table = np.column_stack([values[::step] for values in (y, *columns.values())])
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(table))
    for kind, values in (("a weighted sum", table), ("a product or ratio", logs)):
        known = np.isfinite(values)
        usable = 20 * known[known[:, 0]].sum(axis=0) >= 19 * known[:, 0].sum()
        cells = np.ix_(known[:, usable].all(axis=1), usable)
        terms = names[usable[1:]][_terms(values[cells], table[cells] if values is logs else None)]
        if len(terms) > 1:
            return kind, list(terms)
    return None


def _terms(table: Vector, unlogged: Vector | None) -> NDArray[np.int64]:
    """Return the places, among the later columns, of those that add up to the first."""
    none = np.empty(0, np.int64)
    if len(table) < 2 * table.shape[1] + 10 or np.ptp(table[:, 0]) == 0:
        return none
    sizes = np.maximum(np.abs(table).max(axis=0), 1e-300)
    centred = table / sizes - (table / sizes).mean(axis=0)
    spreads = np.maximum(centred.std(axis=0), 1e-12)
    standard = centred / spreads
    weights = np.linalg.lstsq(standard[:, 1:], standard[:, 0])[0]
    if (left := np.std(standard[:, 0] - standard[:, 1:] @ weights)) > _MOST_LEFT:
        return none
    terms = np.flatnonzero(np.abs(weights) > max(5e-3, left))
    used = np.append(0, 1 + terms)
    written = (table if unlogged is None else unlogged)[:, used]
    steps = np.array([rounding_step(values) for values in written.T])
    steps[1:][steps[1:] >= 1] = 0  # Whole numbers are mostly counts, and exact.
    errors = np.maximum(steps, _PRECISION * np.abs(written)) / 12**0.5
    errors /= (1 if unlogged is None else written) * sizes[used] * spreads[used]
    rounding = np.sqrt((errors**2).mean(axis=0) @ np.append(1, weights[terms] ** 2))
    return terms if left < max(_ROUNDINGS * rounding, _PRECISION) else none


def rounding_step(values: Vector) -> float:
    """Return the coarsest power of ten of which every value is a multiple."""
    for power in range(9, -7, -1):
        steps = values / 10.0**power
        if np.abs(steps).max() >= 1 and np.allclose(steps, np.rint(steps), rtol=0, atol=1e-4):
            break
    return 10.0**power

"""A file of new rows, written out again with their predictions beside them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from racecourse.models.model import Model
from racecourse.store.export import write_tables
from racecourse.tables.cells import blanked, is_text
from racecourse.tables.rereading import cells_as_written, reread_table


def predict_file(
    model: Model, source: str, out: Path | None, interval: float | None, **options: Any
) -> int:
    """Return how many rows there were. With no `out`, they go to standard output."""
    notation = model.recipe.preparer.notation
    table = reread_table(source, notation, **options)
    added = model.predict_frame(table, interval)
    cells = cells_as_written(source, notation, **options)
    rows = np.searchsorted(cells.lines, table.lines)
    columns, taken = {}, {*cells.names, *added}
    for name, column in zip(cells.names, cells.columns, strict=True):
        # A column that has the name of an added one gives way.
        while name in added or name in columns:
            name = next(
                n for k in range(1, len(taken) + 1) if (n := name + " (given)" * k) not in taken
            )
        columns[name] = _typed(column.take(rows))
    return write_tables([pa.table(columns | {n: pa.array(c) for n, c in added.items()})], out)


def _typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, if they spell the same cells again. So an id such as 007 stays as it is."""
    if not is_text(column):
        return column
    cells = blanked(column, [""])
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            numbers = cells.cast(kind)
            written = (
                pc.replace_substring_regex(cells, r"\.0$", "") if kind == pa.float64() else cells
            )
            if pc.all(pc.equal(numbers.cast(pa.string()), written)).as_py():
                return numbers
    return column

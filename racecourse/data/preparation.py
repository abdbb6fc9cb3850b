"""From a user's table to a dataset."""

from collections.abc import Sequence

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.names import find_column
from racecourse.data.periods import numbered
from racecourse.data.reading import feature_frame, read_table
from racecourse.data.spec import DatasetSpec


def prepare_table(spec: DatasetSpec, fold_columns: Sequence[str] = ()) -> Dataset:
    frame = read_table(spec.frame if spec.path is None else spec.path).frame
    target = find_column(spec.target or "", frame)
    frame = frame[frame[target].notna()]
    left_out = [find_column(name, frame) for name in (target, *spec.drop, *fold_columns)]
    return Dataset(
        name=spec.name or "data",
        X=feature_frame(frame.drop(columns=left_out)),
        y=frame[target].to_numpy(np.float64),
        target=target,
        row_ids=frame.index.to_numpy(),
        folds={name: numbered(frame[find_column(name, frame)]) for name in fold_columns},
    )

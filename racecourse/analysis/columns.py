"""From a dataset's features back to the columns of the user's table."""

from functools import cached_property

import numpy as np
import pandas as pd

from racecourse.data.dataset import Dataset
from racecourse.stats.arrays import Counts
from racecourse.store.manifest import DatasetRecord
from racecourse.tables.features import part_name

#: A date's feature `year` is 1970 and the time since, in years of this many seconds.
_SECONDS_IN_A_YEAR = 365.2425 * 86_400


class UserColumns:
    def __init__(self, dataset: Dataset, record: DatasetRecord) -> None:
        self.dataset, self.record = dataset, record

    @cached_property
    def features(self) -> dict[str, list[str]]:
        """Each column's features: itself, or a date's parts, its lags or its cues."""
        sources, features = self._sources(), dict[str, list[str]]()
        for feature in map(str, self.dataset.X.columns):
            features.setdefault(sources.get(feature, feature), []).append(feature)
        return features

    def _sources(self) -> dict[str, str]:
        if (preparer := self.record.preparer) is None:
            return self._sources_by_name()
        raw = {f: each.name for each in preparer.inputs for f in each.features}
        return raw | {cue.name: raw.get(cue.feature, cue.feature) for cue in preparer.cues}

    def _sources_by_name(self) -> dict[str, str]:
        """Without a preparer, a feature is known by its name: "sold (month)" or "area > 80"."""
        names = {column.name for column in self.record.columns}
        return {
            feature: max(starts, key=len)
            for feature in set(map(str, self.dataset.X.columns)) - names
            if (starts := names & {feature[:at] for at, c in enumerate(feature) if c == " "})
        }

    @cached_property
    def dates(self) -> dict[str, str]:
        """The features that hold a whole date, as a year with its fraction, and their columns."""
        years = {part_name(column, "year"): column for column in self.features}
        return {year: column for year, column in years.items() if year in self.features[column]}

    def values(self, rows: Counts, features: list[str] | None = None) -> pd.DataFrame:
        """Features of some rows, with each date as a date, under its column's name."""
        X = self.dataset.X
        frame = (X if features is None else X[features]).take(rows).reset_index(drop=True)
        for year in self.dates.keys() & set(frame.columns):
            seconds = np.rint((frame[year] - 1970) * _SECONDS_IN_A_YEAR)
            frame[year] = seconds.to_numpy().astype("datetime64[s]")
        return frame.rename(columns=self.dates)

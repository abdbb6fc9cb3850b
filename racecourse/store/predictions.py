"""A run's held-out predictions, with the ids of their rows.

Most are stored with their scores. Those of built-in strategies on random splits are not, being
many and cheap: they are made again here, and must give the stored scores.
"""

from collections.abc import Collection, Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.store.manifest import Manifest
from racecourse.store.results import Results
from racecourse.strategies.registry import Strategy, resolve
from racecourse.trials.batch import Batch

MAX_ROWS = 100_000_000
#: Rows that are predicted again at one go.
_CHUNK = 1_000_000
_COLUMNS = ["dataset", "strategy", "split", "trial", "row_id", "actual", "predicted"]


def predictions_of(results: Results, trials: Collection[int] = ()) -> Iterator[pd.DataFrame]:
    """Stream the predictions of each fit that finished, in these trials or else in all."""
    _refuse_too_many(results.manifest, trials)
    for block in results.blocks():
        name, split = block.dataset.name, block.split
        scores = block.scores[
            (block.scores["cohort"] != "train") & (block.scores["status"] == "ok")
        ]
        scores = scores[scores["trial"].isin(trials)] if trials else scores
        stored, dataset = results.predictions(name, split), None
        for strategy, fits in scores.groupby("strategy", observed=True):
            kept = stored[(stored["strategy"] == strategy) & stored["trial"].isin(fits["trial"])]
            labels = {"dataset": name, "strategy": strategy, "split": split}
            if len(kept):
                yield kept.assign(**labels)[_COLUMNS]
            if len(others := fits[~fits["trial"].isin(kept["trial"])]):
                dataset = dataset or results.dataset(name)
                for frame in _again(results.manifest, dataset, split, str(strategy), others):
                    yield frame.assign(**labels)[_COLUMNS]


def _again(
    manifest: Manifest, dataset: Dataset, split: str, name: str, fits: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    strategy, stored = _strategy(manifest, name), fits.set_index("trial")["mse"]
    step = max(_CHUNK // len(dataset.y), 1)
    for _, adjacent in groupby(enumerate(stored.index), lambda at: (at[1] - at[0], at[0] // step)):
        numbers = [trial for _, trial in adjacent]
        batch = Batch(
            dataset, Split.parse(split), manifest.settings.seed, range(numbers[0], numbers[-1] + 1)
        )
        outcome = batch.score(strategy, keep_predictions=True)
        mse = outcome.scores.to_pandas().query("cohort != 'train'")["mse"]
        if outcome.predictions is None or not np.allclose(
            mse, stored[numbers], rtol=1e-9, atol=1e-15 * dataset.y.var()
        ):
            raise InputError(
                f"{name} no longer gives the scores of run {manifest.id} on {dataset.name}. "
                "Export with the versions that the report names, or run the study again."
            )
        yield outcome.predictions.to_pandas()


def _strategy(manifest: Manifest, name: str) -> Strategy:
    (record,) = (record for record in manifest.strategies if record.name == name)
    return resolve({"name": name, "estimator": record.builtin})


def _refuse_too_many(manifest: Manifest, trials: Collection[int]) -> None:
    rows = {dataset.name: dataset.rows for dataset in manifest.datasets}
    total = 0.0
    for cell in manifest.cells:
        split = Split.parse(cell.split)
        held_out = 1 - split.fraction if split.fraction < 1 else 1 / split.folds
        total += rows[cell.dataset] * held_out * min(cell.trials, len(trials) or cell.trials)
    if total > MAX_ROWS:
        raise InputError(
            f"That is about {total:,.0f} predictions, and the limit is {MAX_ROWS:,}. "
            "Choose some with --datasets, --strategies or --trials."
        )

"""Tables whose rows are tied to each other, and look-alikes whose rows are not."""

import numpy as np
import pandas as pd

from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec


def chosen(frame, target="y", **options):
    """The dataset that a race with no --split gets."""
    return load(DatasetSpec(frame=frame, target=target, **options), choose_split=True)


def split_by(dataset):
    """The columns that the default split follows, "copies", or None."""
    columns = tuple(c.name for c in dataset.columns if c.role.startswith(("time", "unit")))
    return columns or ("copies" if dataset.units is not None else None)


def plain(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    return pd.DataFrame({"a": a, "b": b, "y": a + noise}).round(2)


def visits(subjects=40, each=5, seed=0, effect=2.0):
    """Column `who` numbers the subjects from 0. Each has an age, and a level of its own."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(subjects), each)
    frame = plain(len(who), seed + 1).assign(who=who, age=rng.integers(20, 80, subjects)[who])
    return frame.assign(y=frame["y"] + effect * rng.normal(size=subjects).round(2)[who])


def walk(rows=200, seed=0, step=1.0):
    frame = plain(rows, seed + 1)
    return frame.assign(
        y=frame["y"] + step * np.random.default_rng(seed).normal(size=rows).cumsum()
    )


def panel(units=12, periods=15, seed=0, step=1.0):
    rng = np.random.default_rng(seed)
    levels = 20 * rng.normal(size=(units, 1)) + step * rng.normal(size=(units, periods)).cumsum(1)
    unit, period = np.divmod(np.arange(units * periods), periods)
    frame = plain(len(unit), seed + 1).assign(unit=unit, period=period)
    return frame.assign(y=frame["y"] / 4 + levels.ravel())


def shuffled(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)

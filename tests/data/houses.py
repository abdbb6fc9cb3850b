"""A small table of house sales, the ways to write it, and how to compare what is read."""

import csv
import io

import numpy as np
import pandas as pd

from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec


def houses(rows=30):
    random = np.random.default_rng(7)
    frame = pd.DataFrame(
        {
            "sold": pd.Timestamp("2022-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "city": random.choice(["Köln", "São Paulo", "Paris, Texas"], rows),
            "floor area": random.normal(90, 20, rows).round(1),
            "change": random.normal(0, 3, rows).round(2),
            "rooms": random.integers(1, 7, rows),
            "price": random.normal(900_000, 300_000, rows).round(2),
        }
    )
    frame.loc[3, "change"] = np.nan
    return frame


def grid(rows=30, **spellings):
    """Return the table as lists of text, each column written by its function in `spellings`."""
    frame = houses(rows)
    spellings = {"sold": "{:%Y-%m-%d}".format} | spellings
    columns = [
        [name, *("" if pd.isna(v) else spellings.get(name.split()[-1], str)(v) for v in column)]
        for name, column in frame.items()
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def text(lines, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(lines)
    return buffer.getvalue()


def load_file(folder, content, name="houses.csv", target="price", **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(DatasetSpec(path=path, target=target, **options))


def load_frame(frame, target="price", features="raw", fold_columns=(), **options):
    spec = DatasetSpec(frame=frame, target=target, **options)
    return load(spec, features=features, fold_columns=fold_columns)


def assert_is_houses(dataset, rows=30):
    """Check a dataset against the table itself, value for value."""
    frame = houses(rows)
    years = 1970 + (frame["sold"] - pd.Timestamp("1970-01-01")).dt.days / 365.2425
    expected = pd.DataFrame(
        {
            "sold (year)": years,
            "sold (month)": frame["sold"].dt.month.astype(float),
            "sold (weekday)": frame["sold"].dt.isocalendar()["day"].astype(float),
            "city": frame["city"].astype("category"),
            **frame[["floor area", "change", "rooms"]].astype(float),
        }
    )
    X = dataset.X.rename(columns=lambda name: name.lower().replace("_", " "))
    pd.testing.assert_frame_equal(X, expected, check_exact=True)
    np.testing.assert_array_equal(dataset.y, frame["price"])
    np.testing.assert_array_equal(dataset.row_ids, np.arange(rows))

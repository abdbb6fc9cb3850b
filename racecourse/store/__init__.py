"""The store: the record of every run, as Parquet and JSON under one fsspec URL.

racecourse.json                  the format's version
datasets/DIGEST.parquet          a prepared dataset
histories/DIGEST.parquet         the columns of a series, which a kept model continues
results/DIGEST/KEY.….parquet     scores for a range of trials (`.json`: an error bound)
runs/ID/                         a run's manifest and report
"""

from racecourse.store.objects import Store

__all__ = ["Store"]

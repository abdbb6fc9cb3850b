"""The store: the record of every run, as Parquet and JSON under one fsspec URL.

racecourse.json                  the format's version
datasets/DIGEST.parquet          a prepared dataset
histories/DIGEST.parquet         the columns of a series, which a kept model continues
results/DIGEST/KEY/RUN.….parquet scores for a range of trials (`.json`: an error bound)
results/DIGEST/index.json        the newest of those, under the keys that were used last
runs/ID/                         a run's manifest and report
studies/DIGEST.json              a study's latest finished runs
"""

from racecourse.store.objects import Store

__all__ = ["Store"]

"""Runs in AutoGluon's own environment: fits each table that standard input names, on one core.

The table's last columns are `y` and `tested`. Its predictions and CPU seconds are saved beside it.
"""

import json
import logging
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

logging.disable(logging.ERROR)
for line in sys.stdin:
    job = json.loads(line)
    table = pd.read_parquet(job["table"])
    tested = table.pop("tested")
    classes = job["classes"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        predictor = TabularPredictor(
            label="y",
            problem_type={0: "regression", 2: "binary"}.get(classes, "multiclass"),
            eval_metric="log_loss" if classes else "mean_absolute_error",
            path=folder,
            verbosity=0,
            learner_kwargs={"label_count_threshold": 1},
        ).fit(
            table[~tested],
            num_cpus=1,
            num_gpus=0,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            **job["options"],
        )
        predict = predictor.predict_proba if classes else predictor.predict
        answer = np.asarray(predict(table[tested].drop(columns="y")))
        np.savez(job["answer"], answer=answer, seconds=time.process_time() - start)
    print("done", flush=True)

"""The few numbers of a unit's scores that the provisional standings need."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.metrics.task import Classification, Regression
from racecourse.plan.units import Receipt, Summary
from racecourse.store import Store, scores
from racecourse.store.names import ObjectName

#: Later trials would hardly move the standings, and would only fill the driver's memory.
SUMMARISED_TRIALS = 1_000
#: Made once, since that takes longer than comparing a thousand statuses with it.
_OK = pa.scalar("ok")


def candidates(metric: Metric) -> list[Metric]:
    """What standings can go by: the study's metric if it is built in, then its task's default."""
    usual = (Regression if metric.task == Regression.name else Classification).usual[0]
    is_other = metric.own_code is None and metric.name != usual.name
    return [metric, usual] if is_other else [usual]


def summarise(table: pa.Table, metric: Metric) -> Summary:
    """Summarise a table of scores, whose trials are in order, each with its held-out row last."""
    table = table.slice(0, 2 * SUMMARISED_TRIALS)  # A trial has at most two cohorts.
    trials = table["trial"].to_numpy()
    is_held_out = np.append(trials[1:] != trials[:-1], True)
    rows = np.flatnonzero(is_held_out & (trials < SUMMARISED_TRIALS))
    failed = pc.not_equal(table["status"], _OK).to_numpy()[rows]
    values = {}
    for each in candidates(metric):
        if (column := _column(each)) in table.column_names:
            own, guess = (table[name].to_numpy()[rows] for name in (column, f"null_{column}"))
            found = np.where(failed | np.isnan(guess), guess, own)
            values[each.name] = np.sqrt(found) if each.root_of else found
    return Summary(values, failed)


def with_summaries(store: Store, receipts: Iterable[Receipt], metric: Metric) -> Iterator[Receipt]:
    """The receipts of fits. Those that were found, not computed, get a summary from the store."""
    lacking = defaultdict(list)
    for receipt in receipts:
        if receipt.summary:
            yield receipt
        elif receipt.unit.fits and receipt.unit.trials.start < SUMMARISED_TRIALS:
            lacking[str(receipt.object)].append(receipt)
    measured = {_column(each) for each in candidates(metric)}
    columns = ["trial", "cohort", "status", *measured, *(f"null_{name}" for name in measured)]
    for name, content in store.read_objects(filter(None, map(ObjectName.parse, lacking))):
        if content is not None:
            for receipt in lacking[str(name)]:
                trials = receipt.unit.trials
                table = scores.read(content, columns, [(trials.start, trials.stop)])
                yield replace(receipt, summary=summarise(table, metric))


def _column(metric: Metric) -> str:
    return METRICS[metric.root_of].column if metric.root_of else metric.column

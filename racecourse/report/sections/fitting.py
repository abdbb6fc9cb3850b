"""Training against test rows: how much of a strategy's fit survives on new rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from racecourse.analysis.measures import ErrorMeasure
from racecourse.analysis.race import Race
from racecourse.analysis.tally import Tally
from racecourse.report.document import Element, Figure, ReportTable, Section, figure, fold, words
from racecourse.report.figures.rows import fitting_chart


def fitting(races: Sequence[Race], tally: Tally) -> Section:
    tested = [race for race in races if race.cohort == "test"]
    tested = [race for race in tested if race.measure is tested[0].measure]
    rows, means = [], {}
    for race in tested:
        assert isinstance(race.measure, ErrorMeasure)
        block = race.by_dataset.block()
        train = tally.scores(race.split, "train", race.measure)
        train = train.take_rows(np.isin(train.rows, block.rows))
        for standing in race.comparison.ranked:
            name = standing.strategy
            fit, prediction = train.column(name), block.column(name)
            both = ~np.isnan(fit)
            if standing.never_finished or not both.any():
                continue
            fit, prediction = fit[both], prediction[both]
            means[race.split, name] = float(fit.mean()), float(prediction.mean())
            gaps = [float((fit - prediction).mean()), float(np.median(fit - prediction))]
            figures = [figure(v, race.measure.text) for v in (*means[race.split, name], *gaps)]
            rows.append([words(race.marked[name], "name"), words(race.split), *figures])
    introduction = (
        "Each strategy's score on the rows that it was trained on, and on the test rows: fitting "
        "against prediction. The longer the line between them, the more it overfits."
    )
    blocks: list[Element] = []
    if rows:
        names = list(dict.fromkeys(name for _, name in means))
        splits = {
            race.split: [means.get((race.split, name), (math.nan, math.nan)) for name in names]
            for race in tested
        }
        shown = [max((race.marked.get(name, name) for race in tested), key=len) for name in names]
        measure, single = tested[0].measure, all(race.single for race in tested)
        label = measure.heading if single else f"{measure.heading}, on average over datasets"
        headers = ["Strategy", "Split", "Fitting", "Prediction", "Difference", "Median difference"]
        keep = len(headers) - single
        table = ReportTable("fitting", label, headers[:keep], [row[:keep] for row in rows])
        plain = [*headers[:2], "Training rows", "Test rows", *headers[4:keep]]
        table = replace(table, headers=plain, data=table.frame)
        draw = partial(fitting_chart, shown, splits, label)
        blocks = [Figure("fitting", "", draw), fold("The scores and their differences", table)]
    return Section("fitting", "Training against test rows", blocks, introduction)

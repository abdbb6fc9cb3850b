"""The run's record: fitted models, failures, notes on the data, and provenance."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from racecourse.analysis.tally import Message, Tally
from racecourse.budget.details import FitDetails
from racecourse.budget.limits import size_text
from racecourse.report.document import (
    Element,
    Facts,
    Listing,
    ReportTable,
    Section,
    figure,
    fold,
    prose,
    whole,
    words,
)
from racecourse.store.manifest import Cell as RunCell
from racecourse.store.manifest import Manifest
from racecourse.support.plurals import count
from racecourse.support.wording import PERCENT, Name, duration, listed, say

#: The page has the rules of this many datasets, and this much of a model or a message.
MAX_RULES = 200
MAX_TEXT = 1500
MAX_MODELS = 600


def rules(manifest: Manifest) -> Section:
    found = {dataset.name: dataset.rules for dataset in manifest.datasets if dataset.rules}
    listings = {
        dataset: [Listing(strategy, text) for strategy, text in texts.items()]
        for dataset, texts in list(found.items())[:MAX_RULES]
    }
    folds = [fold(dataset, *each) for dataset, each in listings.items()]
    blocks: list[Element] = [*folds]
    if len(folds) == 1:
        blocks = [*folds[0].blocks]
    elif len(folds) > 5:
        more = f" (of {len(found):,}: tables/rules.csv has all)" * (len(found) > len(folds))
        blocks = [fold(f"The rules for {count(len(folds), 'dataset')}{more}", *folds)]
    introduction = (
        "Each heuristic, fitted to all rows. The first rule that applies gives the estimate."
    )
    return Section("rules", "The heuristics as rules", blocks, introduction)


def rules_frame(manifest: Manifest) -> pd.DataFrame:
    rows = [(d.name, name, text) for d in manifest.datasets for name, text in d.rules.items()]
    return pd.DataFrame(rows, columns=["dataset", "strategy", "rules"])


def budgeted_fits(
    manifest: Manifest, details: Sequence[tuple[RunCell, int, FitDetails]]
) -> Section:
    used: dict[str, list[FitDetails]] = defaultdict(list)
    models: dict[str, list[Element]] = defaultdict(list)
    for cell, trial, fit in details:
        used[cell.strategy].append(fit)
        if fit.model and trial == 0 and sum(map(len, models.values())) < MAX_MODELS:
            models[cell.dataset].append(Listing(f"{cell.strategy}, {cell.split}", _cut(fit.model)))
    rows = [
        [
            *(words(strategy.name, "name"), words(str(strategy.limits)), whole(len(fits))),
            figure(max(fit.seconds for fit in fits), duration),
            figure(max(fit.peak_memory for fit in fits), lambda size: size_text(int(size))),
        ]
        for strategy in manifest.strategies
        if (fits := used.get(strategy.name))
    ]
    headers = ["Strategy", "Budget", "Fits", "Longest fit", "Most memory"]
    blocks: list[Element] = (
        [ReportTable("budgets", "What the fits used", headers, rows)] if rows else []
    )
    if models:
        blocks.append(fold("The chosen models", *(fold(d, *each) for d, each in models.items())))
    return Section("budgets", "Budgeted fits", blocks)


def failures(tally: Tally) -> Section:
    note = "A failed fit scores the worse of guessing and its trial's worst finisher."
    failed = [message for message in tally.messages if message.status != "ok"]
    blocks = _messages("failures", "failed", failed, note)
    blocks += _omissions(tally.manifest, "failed-datasets", "Could not be raced", failed=True)
    return Section("failures", "Failures", blocks)


def _messages(name: str, outcome: str, messages: Sequence[Message], note: str) -> list[ReportTable]:
    kinds = defaultdict(list)
    for each in messages:
        kinds[each.strategy, each.status, each.message].append(each)
    rows = [
        [
            *(words(strategy, "name"), words(status), whole(sum(each.fits for each in alike))),
            words(str(listed(dict.fromkeys(each.dataset for each in alike), 3)), "long"),
            words(_cut(message), "long"),
        ]
        for (strategy, status, message), alike in kinds.items()
    ]
    caption = f"{count(sum(each.fits for each in messages), 'fit')} {outcome}"
    headers = ["Strategy", "Status", "Fits", "Datasets", "Message"]
    data = pd.DataFrame(map(vars, messages))
    return [ReportTable(name, caption, headers, rows, note, data=data)] if rows else []


def _omissions(manifest: Manifest, name: str, caption: str, failed: bool) -> list[ReportTable]:
    datasets = defaultdict(list)
    for omission in manifest.omissions:
        if omission.failed == failed:
            datasets[omission.strategy, omission.reason].append(omission)
    rows = [
        [
            words(str(listed(dict.fromkeys(each.dataset for each in alike), 5)), "long"),
            words(strategy or "all"),
            words(", ".join(dict.fromkeys(each.split or "all" for each in alike))),
            words(_cut(reason), "long"),
        ]
        for (strategy, reason), alike in datasets.items()
    ]
    data = pd.DataFrame(each.model_dump() for alike in datasets.values() for each in alike)
    headers, note = ["Datasets", "Strategy", "Split", "Reason"], "These enter no mean and no test."
    return [ReportTable(name, caption, headers, rows, note, data=data)] if rows else []


def _cut(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "…"


def data_notes(tally: Tally) -> Section:
    manifest = tally.manifest
    blocks: list[Element] = [prose(note) for note in manifest.notes]
    measure = tally.measures[0]
    for split, cohort in tally.means:
        scores = tally.scores(split, cohort, measure) if cohort != "train" else None
        if scores and (undefined := scores.take_rows(~scores.present.any(axis=1)).rows):
            said = "Under {}, a dataset has no {} where {}. That leaves out {}."
            text = say(said, Name(split), measure.name, measure.undefined, listed(undefined))
            blocks.append(prose(text))
    blocks += _omissions(manifest, "skipped", "Skipped, which is no failure", failed=False)
    warned = [message for message in tally.messages if message.status == "ok"]
    for table in _messages("warnings", "finished with a warning", warned, "Their scores count."):
        blocks.append(fold(table.caption, table))
    datasets = [
        [
            *(words(d.name, "name"), words(d.target), words(d.ordering.replace("_", " "))),
            *(whole(d.rows), whole(d.features), words(d.source, "long")),
        ]
        for d in manifest.datasets
    ]
    notes = [[words(d.name, "name"), words(n, "long")] for d in manifest.datasets for n in d.notes]
    notes += [
        [words(q.dataset, "name"), words(f"Under {q.split}: {q}", "long")]
        for q in manifest.questions
        if q.reason or q.leak
    ]
    columns = [
        [words(d.name), words(c.name, "name"), words(c.read_as), words(c.role), whole(c.missing)]
        for d in manifest.datasets
        for c in d.columns
    ]
    classes = [
        [
            *(words(d.name), words(label, "name"), whole(n), figure(n / d.rows, PERCENT.text)),
            words("positive" if len(d.classes) == 2 and at == 1 else ""),
        ]
        for d in manifest.datasets
        for at, (label, n) in enumerate(d.classes.items())
    ]
    tables = [
        ("data", "The datasets", ["Target", "Kind", "Rows", "Features", "Source"], datasets),
        ("classes", "The classes", ["Class", "Rows", "Share", "Role"], classes),
        ("data-notes", "Notes from reading the data", ["Note"], notes),
        ("columns", "How each column was read", ["Column", "Read as", "Role", "Missing"], columns),
    ]
    for name, caption, headers, rows in tables:
        if rows:
            table = ReportTable(name, caption, ["Dataset", *headers], rows)
            blocks.append(fold(f"{caption} ({len(rows):,})", table) if len(rows) > 8 else table)
    return Section("data", "Data notes", blocks)


def provenance(manifest: Manifest) -> Section:
    settings = manifest.settings
    finished = manifest.finished or manifest.started
    computed = manifest.curve_fits_computed
    reused = sum(curve.cell.trials for curve in manifest.curves) - computed
    curve_fits = f"{computed:,} computed, {reused:,} reused from the store"
    facts = {
        "Run": manifest.id,
        "Started": f"{manifest.started:%Y-%m-%d %H:%M:%S %Z}".strip(),
        "Took": duration((finished - manifest.started).total_seconds())
        if manifest.finished
        else "",
        "Outcome": manifest.outcome,
        "Fits": f"{manifest.fits_computed:,} computed, {manifest.fits_reused:,} reused from the "
        f"store, {manifest.fits_failed:,} failed",
        "Fits for the learning curve": curve_fits if manifest.curves else "",
        "Settings": ", ".join(
            f"{key} = {value}"
            for key, value in settings.model_dump(exclude={"name"}, exclude_none=True).items()
        ),
        "Machine": _pairs(manifest.machine),
        "Versions": _pairs(manifest.versions),
    }
    blocks: list[Element] = [
        Listing("To run it again", manifest.command),
        Facts({topic: fact for topic, fact in facts.items() if fact}),
    ]
    rows = [
        [
            *(words(strategy.name, "name"), words(strategy.group)),
            words(_pairs(strategy.parameters), "long"),
            words(_pairs(strategy.fingerprint.get("libraries")), "long"),
            words(f"It {strategy.refit_reason}" if strategy.refit_reason else "", "long"),
        ]
        for strategy in manifest.strategies
    ]
    if rows:
        headers = ["Strategy", "Group", "Parameters", "Libraries", "Why it is never reused"]
        table = ReportTable("strategies", "As raced", headers, rows).without_blank_columns()
        blocks.append(fold("The strategies", table))
    return Section("provenance", "Provenance", blocks)


def _pairs(values: object) -> str:
    if isinstance(values, dict):
        return ", ".join(f"{key} {value}" for key, value in values.items())
    return str(values or "")

"""What could settle an undecided pair on one table: more trials, or only more rows."""

from racecourse.analysis.race import Race
from racecourse.data.splits import Split
from racecourse.stats.outlook import within_reach
from racecourse.store.manifest import Manifest
from racecourse.support.wording import Phrase, listed, say

#: Past this many trials, more of them change a gap and its error by next to nothing.
_ENOUGH_TRIALS = 100
#: What to suggest after trials that tested each row once at most, as those of a large table do.
_SOME_TRIALS = 20
_ONE_PASS = 5


def more_trials(manifest: Manifest, dataset: str, split: Split, trials: int) -> str:
    """The option that asks the same question with more trials. Empty if there is none."""
    if trials >= _ENOUGH_TRIALS or split.kind in ("rolling", "column", "full"):
        return ""
    ordering = next(each.ordering for each in manifest.datasets if each.name == dataset)
    if ordering != "cross_section" or split.kind == "ordered":
        return "--split rolling:5"
    # Naming a split would end the search for copies and subjects, and `--trials` does not.
    has_tool = any(
        strategy.definition and strategy.definition.tool for strategy in manifest.strategies
    )
    if split.kind == "random" or not (manifest.study.get("splits") or has_tool):
        return f"--trials {_SOME_TRIALS if trials <= _ONE_PASS else _ENOUGH_TRIALS}"
    if split.kind == "holdout":
        return "--split kfold:5x3"
    repeats = -(-(_SOME_TRIALS if trials <= _ONE_PASS else _ENOUGH_TRIALS) // split.folds)
    return f"--split kfold:{split.folds}x{repeats}"


def what_could_settle(race: Race, rivals: list[str]) -> Phrase | None:
    """Say it of the anchor's undecided `rivals`."""
    if race.more_trials is None:
        return None
    reachable = within_reach(race.comparison) if race.more_trials else []
    near = [rival for rival in rivals if rival in reachable]
    if not near:
        return say("More trials are unlikely to settle this: only more rows could.")
    if len(near) == len(rivals):
        return say("More trials could settle this: pass {}.", race.more_trials)
    return say(
        "More trials could settle it against {}: pass {}. Against the rest, only more rows could.",
        listed(near),
        race.more_trials,
    )

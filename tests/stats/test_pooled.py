import numpy as np
import pytest
import scipy.stats
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.false_claims import level_of
from racecourse.analysis import lone
from racecourse.report import analyse
from racecourse.stats import ttests
from racecourse.stats.pooled import PooledRows
from tests.racing import houses, predicted, race

FOLDS = {"trials": None, "split": "kfold:5x3"}


class FailsOnce(LinearRegression):
    def fit(self, X, y):
        if len(y) % 2:
            raise ValueError("An odd number of rows.")
        return super().fit(X, y)


def decisive(results):
    return analyse(results).tests.query("decides")


def losses(results):
    rows = predicted(results)
    rows["loss"] = (rows["actual"] - rows["predicted"]).abs()
    return rows.pivot(index=["row_id", "trial"], columns="strategy", values="loss")


@pytest.mark.parametrize("rival", ["median", "cart"])
@pytest.mark.parametrize("unit_rows", [1, 2])
def test_t_follows_from_the_exported_predictions(store, rival, unit_rows):
    table, options = houses(rows=120), dict(FOLDS)
    if unit_rows > 1:
        table, options["unit"] = table.assign(street=np.arange(120) // unit_rows), "street"
    results = race(store, table, strategies=["ols", rival], **options)
    loss = losses(results)
    gaps = (loss[rival] - loss["ols"]).rename("gap").reset_index()
    gaps = gaps.groupby([gaps["row_id"] // unit_rows, "trial"])["gap"].mean().groupby(level=0)
    between, within = gaps.mean().var(), gaps.var().mean()
    error = np.sqrt((between + min(4 * within, max(0.8 * between, within))) / len(gaps))
    (test,) = decisive(results).itertuples()
    assert (test.t, test.df) == pytest.approx((gaps.mean().mean() / error, len(gaps) - 1))


def test_one_pass_of_folds_is_a_paired_test_of_rows_with_the_most_added(store):
    results = race(store, houses(rows=200), strategies=["ols", "median"], split="kfold:5")
    loss = losses(results)
    plain = scipy.stats.ttest_rel(loss["median"], loss["ols"]).statistic
    assert decisive(results)["t"].item() == pytest.approx(plain / 1.8**0.5)


def test_a_kernel_on_random_splits_is_tested_as_its_estimator_is(store, monkeypatch):
    monkeypatch.setattr(lone, "MOST_POOLED_TRIALS", 5)
    table = houses().drop(columns="town")
    kernel, estimator = (
        decisive(race(store, table, strategies=[ols, KNeighborsRegressor()], trials=8))
        for ols in ("ols", LinearRegression())
    )
    assert kernel["df"].item() == estimator["df"].item() > 8
    assert kernel["t"].item() == pytest.approx(estimator["t"].item())


def test_a_strategy_with_a_failed_fit_is_tested_by_its_trials(store):
    analysis = analyse(
        race(store, houses(rows=61), strategies=["ols", "cart", FailsOnce()], **FOLDS)
    )
    assert analysis.tests.query("decides")["df"].tolist() == [60, 14, 14]
    assert "Holm's correction" in analysis.verdict[0]


def test_a_study_can_ask_for_nadeau_and_bengios_test_with_bonferronis_correction(store):
    options = {"variance": "trials", "correction": "bonferroni"}
    results = race(store, strategies=["ols", "cart", "mean"], **options)
    errors = results.scores().query("cohort == 'test'").pivot(index="trial", columns="strategy")
    gaps = errors["mae"]["cart"] - errors["mae"]["ols"]
    t = gaps.mean() / np.sqrt((1 / 6 + 1 / 3) * gaps.var())
    expected = min(3 * 2 * scipy.stats.t.sf(abs(t), 5), 1)
    assert decisive(results)["p_adjusted"].iloc[0] == pytest.approx(expected)


def test_what_moves_whole_trials_is_not_averaged_away_over_their_rows():
    rng = np.random.default_rng(0)
    by_trial = rng.normal(size=(5, 1)) + 0.01 * rng.normal(size=(5, 1000))
    terms = {"a": (by_trial - by_trial.mean()).ravel() / 5000}
    design = PooledRows(
        0.25,
        terms=terms,
        clusters=np.arange(5000),
        all_clusters=5000,
        train_to_test=4,
        most_added=1,
    )
    means = by_trial.mean(axis=1)
    plain = scipy.stats.ttest_1samp(means, 0).pvalue
    assert ttests.paired(means, design.of("a"), 0.05).p == pytest.approx(plain)


def test_the_verdict_says_whether_more_trials_could_settle_a_pair(store):
    def undecided(**options):
        twins = [{"name": f"{k}-nn", "estimator": KNeighborsRegressor(k)} for k in (5, 6)]
        results = race(store, strategies=twins, **options)
        return str(analyse(results).verdicts[0].findings["Undecided"])

    assert undecided(trials=None).endswith("only more rows could.")
    assert undecided(trials=None, alpha=0.4).endswith("could settle this: pass --trials 100.")
    assert undecided(split="holdout:0.8").endswith("could settle this: pass --split kfold:5x3.")
    assert undecided(trials=1).endswith("could settle this: pass --trials 20.")


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [("linear", "signal", "mae"), ("neighbours", "signal", "mae"), ("tree", "classes", "roc-auc")],
)
def test_false_claims_stay_within_the_level(case):
    two, eight = level_of(case[0], 100, 100, *case[1:])
    assert 0.005 < two < 0.06
    assert eight < 0.08

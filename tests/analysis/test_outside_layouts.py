"""Tables of results that look like something else: measures, mixed directions and folds."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from scipy import stats
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_validate
from typer.testing import CliRunner

from racecourse.cli.compare import compare as command
from racecourse.cli.options import with_groups
from racecourse.errors import InputError
from racecourse.report import compare

CASES = Path(__file__).parents[1] / "cases"
MEASURES = pd.read_csv(CASES / "long_taken_for_wide.csv")
MIXED = pd.read_csv(CASES / "mixed_direction.csv")
CV = pd.read_csv(CASES / "cv_folds.csv")
RESULT = {"dataset": "task", "strategy": "framework", "score": "result"}
LONG = {"strategy": "model", "score": "r2"}
OPAQUE = MEASURES.set_axis(["wer?", "wo", "m1", "m2", "m3"], axis=1)
ONE_EACH = MEASURES.query("dataset == 'd0'").drop(columns="dataset")
WIDE = MEASURES.pivot(index="dataset", columns="algorithm", values="r2").reset_index()
RESULTS = MIXED[["task", "framework", "result"]]
IS_AUC = MIXED["auc"].notna()
FOLD, REPEAT = np.arange(10) % 5, np.arange(10) // 5


def long(table):
    return table.melt(list(table.columns.difference(CV.columns)), var_name="model", value_name="r2")


def refusal(table, **options):
    with pytest.raises(InputError) as caught:
        compare(table, **options)
    return str(caught.value)


@pytest.fixture
def run(tmp_path):
    """Run the command on a table, and give what it prints as JSON."""
    app = typer.Typer()
    app.command()(with_groups(command))

    def run_(table, options=""):
        table.to_csv(tmp_path / "t.csv", index=False)
        arguments = [str(tmp_path / "t.csv"), "--json", "--out", str(tmp_path / "out")]
        done = CliRunner().invoke(app, arguments + shlex.split(options), catch_exceptions=False)
        return json.loads(done.stdout)

    return run_


def strategies(printed):
    return {standing["strategy"] for standing in printed["standings"]}


@pytest.mark.parametrize(
    "table",
    [
        MEASURES,
        MEASURES.iloc[:, [1, 2, 3, 4, 0]],
        OPAQUE,
        OPAQUE.drop(columns="m3").drop(index=[0, 7]),
        OPAQUE.rename(columns={"wer?": "Model Name"}).query("wo in ('d0', 'd1')"),
        pd.concat(OPAQUE.assign(fold=fold, seed=np.arange(24) + 24 * fold) for fold in range(3)),
        pd.concat([OPAQUE] * 2),
        ONE_EACH,
    ],
)
def test_a_long_table_is_asked_for_its_columns_and_the_example_works(run, table):
    message = refusal(table)
    assert "--strategy and --score" in message
    printed = run(table, re.search(r"as in: (.*?')\.", message)[1])
    assert strategies(printed) == {"tree", "line", "net"}


def test_strategies_may_be_numbered():
    table = OPAQUE.drop(columns="m3").assign(**{"wer?": [1, 5, 20] * 8})
    assert "--strategy 'wer?'" in refusal(table, dataset="wo")


@pytest.mark.parametrize(
    "names",
    [
        ["Precision", "Recall", "F1"],
        ["R²", "b", "c"],
        ["train_score", "test_score", "c"],
        ["a_rmse", "a_r2", "b_rmse"],
        ["a", "a_std", "b"],
        ["n_rows", "a", "b"],
        ["a", "b", "Time (s)"],
    ],
)
def test_columns_named_as_different_measures_are_raced_only_on_request(names):
    table = WIDE.set_axis(["dataset", *names], axis=1)
    assert "--strategy and --score" in refusal(table)
    assert len(compare(table, wide=True).summary) == 3


def test_measures_of_any_name_are_told_by_their_sizes():
    table = OPAQUE[OPAQUE["wer?"] == "tree"].drop(columns="wer?")
    assert "'m3' is over 10 times 'm1'" in refusal(table)


@pytest.mark.parametrize(
    "table",
    [
        WIDE,
        WIDE.set_axis(["dataset", "AE", "VAE", "PCA"], axis=1),
        WIDE.set_axis(["dataset", "xgb", "xgb_mae", "mean"], axis=1),
        WIDE.set_axis(["dataset", "a_f1", "b_f1_score", "c F1"], axis=1),
        WIDE.set_axis(["dataset", "run1", "RankNet", "LambdaRank"], axis=1),
        WIDE.assign(line=WIDE["line"] / 1000),
        WIDE.assign(line=WIDE["net"] * 50, tree=WIDE["net"] * 1.1),
        WIDE.assign(domain=["text", "images"] * 4, seed=range(8)),
        WIDE.iloc[:, [1, 2, 3, 0]],
        WIDE.assign(dataset=[3, 12, 31, 53, 3917, 7592, 9952, 9977]),
        pd.concat([WIDE] * 3),
        pd.concat(WIDE.assign(Rep=rep, note=f"run {rep}") for rep in range(3)),
    ],
)
def test_an_ordinary_wide_table_is_raced_unasked(table):
    printed = compare(table).to_dict()
    assert (printed["datasets"], len(printed["standings"])) == (8, 3)


@pytest.mark.parametrize(
    "table",
    [
        MIXED,
        MIXED.rename(columns={"auc": "Balanced Accuracy", "logloss": "RMSE"}),
        MIXED.assign(result=MIXED["result"].round(3).where(IS_AUC, MIXED["result"])),
        MIXED.assign(logloss=MIXED["logloss"].fillna(0.3), acc=0.8),
        MIXED.assign(result=MIXED["result"].mask(MIXED.index == 14)),
        MIXED.assign(result=MIXED["result"] - 0.9 * IS_AUC, auc=MIXED["auc"] - 0.9),
        RESULTS.assign(eval_metric=np.where(IS_AUC, "roc_auc", "log_loss")),
        RESULTS.assign(kind=np.where(IS_AUC, "r2", "mae")),
        RESULTS.assign(metric=np.where(IS_AUC, "neg_mae", "rmse")),
        RESULTS.assign(higher_is_better=IS_AUC),
        RESULTS.assign(direction=np.where(IS_AUC, "maximize", "minimize")),
    ],
)
@pytest.mark.parametrize("said", [None, True, False])
def test_scores_that_count_both_ways_are_refused_whatever_is_said(table, said):
    assert "negate the scores" in refusal(table, **RESULT, lower_is_better=said)


def test_the_refusal_names_both_metrics():
    assert "'result' is auc and logloss on different datasets" in refusal(MIXED, **RESULT)


@pytest.mark.parametrize(
    "table",
    [
        RESULTS,
        MIXED.drop(columns="auc"),
        MIXED.rename(columns={"auc": "m1", "logloss": "m2"}),
        RESULTS.assign(metric=np.where(IS_AUC, "gini", "hinge")),
    ],
)
def test_scores_that_may_count_both_ways_are_asked_about(table):
    assert "--lower-is-better or --higher-is-better" in refusal(table, **RESULT)
    assert compare(table, **RESULT, lower_is_better=False).anova


@pytest.mark.parametrize(
    "table",
    [
        MIXED[IS_AUC],
        MIXED[~IS_AUC],
        MIXED.assign(result=MIXED["auc"].fillna(-MIXED["logloss"])),
        MIXED.assign(result=MIXED["auc"].fillna(-MIXED["logloss"])).assign(
            metric=np.where(IS_AUC, "auc", "logloss")
        ),
    ],
)
def test_the_advice_on_mixed_directions_finds_the_best(table):
    assert compare(table, **RESULT).summary["strategy"].tolist() == ["good", "fair", "poor"]


def test_random_tables_of_one_metric_are_seldom_asked_about():
    rng, asked = np.random.default_rng(0), 0
    for _ in range(60):
        n, k = rng.integers(3, 20), rng.integers(2, 6)
        scores = rng.uniform(0.2, 1.2, (n, 1)) + rng.normal(0, 0.05, (n, k))
        try:
            compare(pd.DataFrame(scores, [f"d{i}" for i in range(n)]).add_prefix("s"))
        except InputError:
            asked += 1
    assert asked <= 1


def corrected_p(a, b, test_fraction):
    """Nadeau and Bengio's test, as the plain paired t shrunk by its correction."""
    shrink = np.sqrt(1 + len(a) * test_fraction / (1 - test_fraction))
    return 2 * stats.t.sf(abs(stats.ttest_rel(a, b).statistic) / shrink, len(a) - 1)


def first(table, **columns):
    return pd.concat([pd.DataFrame(columns), table], axis=1)


BY_FOLD = CV.T.add_prefix("Fold ").rename_axis("who").reset_index()
FOLD_TABLES = [
    (CV, {}),
    (CV.set_axis(range(1, 11)), {}),
    *((first(CV, **{name: range(10)}), {}) for name in ("fold", "CV Split", "Durchlauf", "")),
    (CV.assign(k=range(1, 11)), {}),
    (CV.assign(random_state=np.arange(10) * 42 + 7), {}),
    (first(CV, id=[f"Fold{i:02}" for i in range(10)]), {}),
    (first(CV, Resample=[f"Fold{f}.Rep{r}" for f, r in zip(FOLD, REPEAT, strict=True)]), {}),
    (first(CV, id=[f"Repeat{r}" for r in REPEAT], id2=[f"Fold{f}" for f in FOLD]), {}),
    (first(CV, repeat=REPEAT, fold=FOLD), {}),
    (first(CV, Wdh=REPEAT, Teil=FOLD), {}),
    (first(CV, Wdh=REPEAT, Teil=FOLD), {"trial": "Wdh,Teil"}),
    (first(CV, fold=FOLD), {}),
    (first(CV, dataset=["iris"] * 10, fold=range(10)), {}),
    (long(CV), LONG),
    (long(first(CV, fold_id=range(10))).sample(frac=1, random_state=0), LONG),
    (long(first(CV, split=range(10))).assign(seed=range(30)), LONG),
    (long(first(CV, rep=REPEAT, fold=FOLD)).sample(frac=1, random_state=0), LONG),
    (long(first(CV, rep=REPEAT, fold=FOLD)), LONG | {"trial": "fold"}),
    (long(first(CV, a=REPEAT, b=FOLD)), LONG | {"trial": "a,b"}),
    (long(first(CV, fold=FOLD)), LONG),
    (BY_FOLD, {}),
    (BY_FOLD.assign(mean=CV.mean().to_numpy(), std=CV.std().to_numpy()), {"strategy": "who"}),
]


@pytest.mark.parametrize(("table", "options"), FOLD_TABLES)
def test_folds_are_tested_with_the_correction_for_their_overlap(table, options):
    pairs = compare(table, **options, test_fraction=0.1).pairs
    assert len(pairs) == 3
    for pair in pairs:
        assert pair.p == pytest.approx(corrected_p(CV[pair.a], CV[pair.b], 0.1))


@pytest.mark.parametrize(("table", "options"), FOLD_TABLES)
def test_folds_are_never_tested_without_the_test_fraction(table, options):
    try:
        compared = compare(table, **options)
    except InputError as error:
        said = str(error)
    else:
        assert not compared.pairs
        said = " ".join(compared.verdict)
    assert "--test-fraction" in said


def test_the_case_of_folds_through_the_command(run):
    printed = run(CV, "--test-fraction 0.1")
    assert "Nadeau–Bengio t-tests over 10 trials" in printed["verdict"]
    assert printed["datasets"] == 1


def test_a_test_fraction_makes_trials_of_any_labels_but_those_named_as_datasets():
    labels = list("abcdefghij")
    assert compare(first(CV, part=labels), test_fraction=0.1).to_dict()["datasets"] == 1
    several = compare(first(CV, task=labels), test_fraction=0.1)
    assert "--test-fraction is not used, as the table has 10 datasets" in several.verdict[0]


@pytest.mark.parametrize("labels", [["iris", "wine"], [31, 3917]])
@pytest.mark.parametrize("more", [{}, {"fold": FOLD}, {"fold": FOLD, "seed": range(10)}])
def test_several_datasets_are_never_pooled_as_one(labels, more):
    table = long(first(CV, source=np.repeat(labels, 5), **more))
    assert "name that column with --dataset" in refusal(table, **LONG, test_fraction=0.2)


@pytest.mark.parametrize("scoring", [None, ["r2", "neg_mean_absolute_error"]])
def test_a_grid_searchs_results_are_read_as_they_are(tmp_path, scoring):
    X, y = make_regression(60, 5, noise=40, random_state=0)
    search = GridSearchCV(
        Ridge(), {"alpha": [0.1, 100]}, scoring=scoring, refit=False, return_train_score=True
    )
    table = pd.DataFrame(search.fit(X, y).cv_results_)
    table.to_csv(tmp_path / "cv.csv")
    score = "test_r2" if scoring else None
    expected = corrected_p(*table.filter(regex=rf"split\d_{score or 'test_score'}").values, 0.2)
    for source in (table, tmp_path / "cv.csv"):
        (pair,) = compare(source, score=score, test_fraction=0.2).pairs
        assert (pair.a, pair.p) == ("{'alpha': 0.1}", pytest.approx(expected))
    assert not scoring or "Choose one with --score" in refusal(table)


def test_cross_validates_times_are_not_raced_and_its_stacked_scores_are(tmp_path):
    X, y = make_regression(60, 5, noise=40, random_state=0)
    a, b = (pd.DataFrame(cross_validate(Ridge(alpha), X, y)) for alpha in (0.1, 100))
    assert "--strategy and --score" in refusal(a, test_fraction=0.2)
    pd.concat([a.assign(model="a"), b.assign(model="b")]).to_csv(tmp_path / "cv.csv")
    assert "--score 'test_score'" in refusal(tmp_path / "cv.csv", test_fraction=0.2)
    compared = compare(tmp_path / "cv.csv", strategy="model", score="test_score", test_fraction=0.2)
    assert compared.pairs[0].p == pytest.approx(corrected_p(a["test_score"], b["test_score"], 0.2))


NAMED = "--dataset dataset --strategy algorithm --score r2"
R2 = MEASURES[["algorithm", "dataset", "r2"]]
MELTED = MEASURES.melt(["algorithm", "dataset"])
VALUE = "--strategy algorithm --score value"
TWICE = pd.concat(R2.assign(phase=phase) for phase in ("early", "late"))
NOISE = pd.concat(WIDE.assign(noise=noise) for noise in ("low", "high"))
SPELLED = R2.replace({"line": "TREE"})
FOLDED = first(CV, fold=range(10))
REPEATED = long(first(CV, a=REPEAT, b=FOLD))
JOINED = first(CV, name=[f"{['iris', 'wine'][i // 5]}_fold{i % 5}" for i in range(10)])
MODEL, TENTH = "--strategy model --score r2", " --test-fraction 0.1"
SUMMED = pd.concat([WIDE, WIDE.head(1).assign(dataset="Avg. rank")])
TURNED = R2.pivot(index="algorithm", columns="dataset", values="r2").reset_index()
CROSSED, SEEDED = first(CV, rep=REPEAT, fold=FOLD), first(CV, seed=range(10))
METRIC_ROWS = WIDE.head(3).assign(dataset=["accuracy", "recall", "f1"])
GAIN = R2.rename(columns={"r2": "mae_skill"})


@pytest.mark.parametrize(
    ("table", "options", "advice", "mended", "then"),
    [
        (R2, "--strategy algorithm", "with --score", R2, NAMED),
        (R2, "--score r2", "with --strategy", R2, NAMED),
        (R2, "", "--strategy and --score", R2, "--strategy algorithm --score r2"),
        (MEASURES, "", "--strategy and --score", MEASURES, "--strategy algorithm --score rmse"),
        (R2, NAMED + " --wide", "Drop those, or --wide", R2, NAMED),
        (R2, NAMED + " --trial r2", "different columns", R2, NAMED),
        (R2, NAMED + " --reference tre", "Did you mean 'tree'", R2, NAMED + " --reference tree"),
        (R2.mask(R2 == "d7"), NAMED, "remove the row", R2[R2["dataset"] != "d7"], NAMED),
        (R2.replace({0.413: "crash"}), NAMED, "--missing", None, NAMED + " --missing crash"),
        (TWICE, NAMED, "pass --trial 'phase'", None, NAMED + " --trial phase"),
        (TWICE, NAMED, "Keep the rows of one", TWICE.head(24), NAMED),
        (MELTED, VALUE, "Keep the rows of one", MELTED.head(24), VALUE),
        (MELTED, "--strategy variable --score value", "Keep the rows", MELTED.head(24), VALUE),
        (NOISE, "", "pass --trial 'noise'", None, "--trial noise"),
        (WIDE.assign(seconds=9), "", "keep only their columns of one measure", WIDE, ""),
        (
            TURNED,
            "",
            "swap the rows",
            TURNED.set_index("algorithm").T.reset_index(names="name"),
            "",
        ),
        (CROSSED, "--dataset rep", "--trial 'rep' and no --dataset", None, "--trial rep" + TENTH),
        (SEEDED, "--dataset seed" + TENTH, "--trial 'seed'", None, "--trial seed" + TENTH),
        (SPELLED, NAMED, "--categorical 'algorithm'", None, NAMED + " --categorical algorithm"),
        (SPELLED, NAMED, "spell them alike", SPELLED.replace({"TREE": "tree"}), NAMED),
        (SUMMED, "", "Remove it", WIDE, ""),
        (SUMMED, "", "rename it", SUMMED.replace({"Avg. rank": "ranking"}), ""),
        (GAIN, VALUE.replace("value", "mae_skill"), "Say --lower", None, "+ --higher-is-better"),
        (CV, "", "give --test-fraction", None, TENTH),
        (CV, "", "pass --dataset", CV.assign(name=list("abcdefghij")), "--dataset name"),
        (FOLDED, "--dataset fold", "--trial 'fold' and no --dataset", None, "--trial fold" + TENTH),
        (long(FOLDED), MODEL + " --dataset fold", "--trial", None, MODEL + " --trial fold" + TENTH),
        (JOINED, "", "a column each", first(CV, data=np.arange(10) // 3, fold=FOLD), ""),
        (long(CV).sort_values("r2"), MODEL + TENTH, "Number the", long(FOLDED), "+ --trial fold"),
        (long(CV)[1:], MODEL + TENTH, "Number the folds", long(FOLDED)[1:], "+ --trial fold"),
        (WIDE.set_axis(["task", "run1", "run2", "run3"], axis=1), "", "--wide", None, "--wide"),
        (METRIC_ROWS, "", "Keep the rows of one measure", WIDE, ""),
        (long(CV), MODEL, "give --test-fraction", None, "+" + TENTH),
        (REPEATED, MODEL + " --trial b", "--trial repeat,fold", None, "+,a" + TENTH),
        (REPEATED, MODEL + " --trial b", "Keep one row", REPEATED.query("a == 0"), "+" + TENTH),
        (OPAQUE, "--strategy wer? --score m1", "with --dataset", None, "+ --dataset wo"),
        (BY_FOLD.assign(by="me"), TENTH, "with --strategy", None, "+ --strategy who"),
    ],
)
def test_following_a_refusals_advice_gives_a_test(run, table, options, advice, mended, then):
    """`mended` is the table after the advice, and "+" in `then` stands for the first options."""
    with pytest.raises(InputError, match=re.escape(advice)):
        run(table, options)
    assert run(table if mended is None else mended, then.replace("+", options))["pairs"]

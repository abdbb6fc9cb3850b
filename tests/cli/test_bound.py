import json

import numpy as np
import pytest
from typer.testing import CliRunner

from racecourse.cli import app
from racecourse.data import simulations
from racecourse.errors import InputError
from tests.racing import customers


@pytest.fixture
def run(tmp_path):
    """Run the command on Auto MPG, after a first row that has no target."""
    auto = simulations.load("auto_mpg")
    table = auto.X.assign(mpg=auto.y, junk=np.sin(np.arange(392))).iloc[[0, *range(392)]]
    table = table.reset_index(drop=True)
    table.loc[0, "mpg"] = np.nan
    table.to_csv(tmp_path / "auto.csv", index=False)

    def invoke(*options):
        source = ["bound", str(tmp_path / "auto.csv"), "--target", "mpg", "--drop", "junk"]
        arguments = [*source, "--categorical", "origin", *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return invoke


def test_json_is_one_object_with_the_published_figures(run):
    found = json.loads(run("--link", "paper", "--json").stdout)
    expected = {"bound": 0.8315, "null": 6.524, "phi": 0.8725, "delta": 1.203, "slope": 5.6998}
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert (found["pairs"], found["rows"], len(found["shuffled"])) == (3832, 392, 5)
    hardest = found["hardest"][0]
    assert hardest["actual"] == simulations.load("auto_mpg").y[hardest["row_id"] - 1]


def test_options_reach_the_bound(run):
    options = "--loss mse --distance l1 --delta 2 --slope 3 --shuffles 0 --hardest 0 --json"
    found = json.loads(run(*options.split()).stdout)
    keys = ("loss", "distance", "delta", "link", "phi0", "hardest")
    assert [found[key] for key in keys] == ["mse", "l1", 2, "slope 3", None, []]


def test_the_text_reads_the_bound_and_the_curve_is_drawn(run, tmp_path):
    text = run("--leave-out", "--curve", str(tmp_path / "curve.svg")).stdout
    assert "the least MAE in reach is estimated to lie between" in text
    assert "hardest to predict" in text
    assert text.split("left out:\n")[1].split()[1] == "year"
    assert "Lower bound on MAE" in (tmp_path / "curve.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--delta", "-1"], "delta"),
        (["--curve", "curve.png"], "an .svg file"),
        (["--target", "mgp"], "Did you mean 'mpg'"),
    ],
)
def test_bad_options_are_input_errors(run, options, message):
    with pytest.raises(InputError, match=message):
        run(*options)


def test_two_classes_are_bounded_by_the_brier_score_and_more_are_refused(tmp_path):
    def bound(classes, *options):
        customers(classes=classes).to_csv(tmp_path / "t.csv", index=False)
        arguments = ["bound", str(tmp_path / "t.csv"), "--target", "churn", "--json", *options]
        return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)

    share = (customers(classes=(0, 10))["churn"] == 10).mean()
    for classes in [(0, 10), ("no", "yes")]:
        found = bound(classes)
        assert (found["loss"], found["null"]) == ("brier", pytest.approx(share * (1 - share)))
    assert bound((0, 10), "--loss", "mae")["null"] == pytest.approx(10 * min(share, 1 - share))
    with pytest.raises(InputError, match="has 3 classes"):
        bound(("gold", "silver", "bronze"))

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import brier_score_loss

from racecourse import error_bound
from racecourse.bounds import progress
from racecourse.data import simulations
from racecourse.data.simulations import Simulation
from racecourse.errors import InputError


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"signal": rng.normal(size=300), "noise": rng.normal(size=300)})
    return X, 3 * X["signal"].to_numpy() + rng.normal(size=300)


def test_auto_mpg_gives_the_published_figures():
    auto = simulations.load("auto_mpg")
    published = error_bound(auto.X, auto.y, link="paper", delta=1.25)
    by_rule = error_bound(auto.X, auto.y, link="paper")
    assert (published.null, published.slope, published.bound) == pytest.approx(
        (6.5240, 5.6998, 0.8467), abs=5e-5
    )
    assert (by_rule.delta, by_rule.pairs, by_rule.bound) == pytest.approx(
        (1.2030, 3832, 0.8315), abs=5e-5
    )


@pytest.mark.parametrize(
    "simulation",
    [
        Simulation("linear", 5000),
        Simulation("parabola", 2000, 1, 0.3),
        Simulation("jumps", 1500, 4, 0.3, jump=10),
        Simulation("curved", 3000, 2, 0.3, squares=2, interactions=2),
    ],
    ids=lambda simulation: simulation.family,
)
def test_the_default_holds_where_the_paper_link_does_not(simulation):
    data = simulation.draw(seed=5)
    assert 0.1 * data.true_mae < error_bound(data.X, data.y).bound < data.true_mae
    assert error_bound(data.X, data.y, link="paper").bound > data.true_mae


@pytest.mark.parametrize("features", [4, 10])
@pytest.mark.parametrize(
    "inside",
    [
        lambda X: X[:, 0] + X[:, 1] > 0,
        lambda X: X[:, 0] * X[:, 1] > 0,
        lambda X: np.abs(np.hypot(X[:, 0], X[:, 1]) - 1.2) < 0.45,
    ],
    ids=["slanted", "chequers", "ring"],
)
def test_the_default_holds_on_jumps_across_several_features(inside, features):
    rng = np.random.default_rng(features)
    X, noise = rng.normal(size=(300, features)), 0.3 * rng.normal(size=300)
    assert 0 < error_bound(X, 5 * inside(X) + noise).bound < np.abs(noise).mean()


def test_a_table_that_is_mostly_noise_is_left_little_room():
    data = Simulation("linear", 1000, 8, noise=8).draw()
    assert 0.85 * data.true_mae < error_bound(data.X, data.y).bound < data.true_mae


def test_two_classes_get_a_bound_on_the_brier_score_however_they_are_written(table):
    X, _ = table
    chance = 1 / (1 + np.exp(1 - X["signal"]))
    y = (np.random.default_rng(1).random(300) < chance).to_numpy()
    found = error_bound(X, np.where(y, "yes", "no"))
    assert found.loss == "brier"
    assert found.null == pytest.approx(brier_score_loss(y, np.full(300, y.mean())))
    assert 0.7 < found.bound / brier_score_loss(y, chance) < 1
    assert error_bound(X, 10 * y + 3, loss="brier").bound == found.bound
    assert error_bound(X, [None, *np.where(y, "yes", "no")[1:]]).rows == 299


def test_rounding_does_not_move_the_bound():
    auto = simulations.load("auto_mpg")
    nudged = auto.y * (1 + 1e-14 * np.random.default_rng(0).normal(size=392))
    assert error_bound(auto.X, nudged).bound == pytest.approx(error_bound(auto.X, auto.y).bound)


def test_the_default_bounds_the_squared_error_too():
    data = Simulation("parabola", 1500, 2, 0.5).draw()
    true_mse = np.mean((data.y - (data.X**2).sum(axis=1)) ** 2)
    found = error_bound(data.X, data.y, loss="mse")
    assert 0.1 * true_mse < found.bound < true_mse
    assert found.null == pytest.approx(data.y.var())


def test_a_link_that_a_reference_beats_is_called_no_bound():
    data = Simulation("jumps", 600, 1, 0.3, jump=30).draw()
    assert "no lower bound" in error_bound(data.X, data.y, slope=1, shuffles=5).reading


@pytest.mark.parametrize("link", ["adaptive", "paper"])
def test_a_shuffled_target_never_has_room_to_improve(table, link):
    X, y = (part[:80] for part in table)
    assert error_bound(X, y, link=link, shuffles=5).signal
    for seed in range(20):
        shuffled = np.random.default_rng(seed).permutation(y)
        found = error_bound(X, shuffled, link=link, shuffles=5, seed=seed)
        assert found.reading.startswith("No signal shows")
        assert found.predictive_score(found.null) is None


def test_phi0_is_the_phi_that_a_shuffled_target_gets(table):
    X, y = table
    shuffles = [np.random.default_rng(seed).permutation(y) for seed in range(10)]
    expected = np.mean([error_bound(X, shuffled).phi for shuffled in shuffles])
    assert error_bound(X, y, shuffles=10).phi0 == pytest.approx(expected, abs=0.02)


def test_the_seed_alone_decides_the_result(table):
    first, again, other = (error_bound(*table, shuffles=2, seed=seed) for seed in (1, 1, 2))
    assert first.model_dump(exclude={"seconds"}) == again.model_dump(exclude={"seconds"})
    assert first.shuffled != other.shuffled


def test_units_change_nothing_but_the_bounds_units(table):
    X, y = table
    rescaled = error_bound(X * [1e200, 1e-6], 1e9 + 1000 * y)
    assert rescaled.bound == pytest.approx(1000 * error_bound(X, y).bound, rel=0.02)


@pytest.mark.parametrize("loss", ["mae", "mse"])
@pytest.mark.parametrize(
    ("X", "y", "phi"),
    [
        (np.ones((20, 2)), np.arange(20.0), 0),
        (np.arange(20.0)[:, None], np.ones(20), 0),
        (np.arange(20.0)[:, None], 2 * np.arange(20.0), 1),
        (np.eye(2), [0, 1], 1),
    ],
    ids=["constant features", "constant target", "no noise", "two rows"],
)
def test_degenerate_tables_get_the_obvious_answer(X, y, phi, loss):
    assert error_bound(X, y, loss=loss, shuffles=2).phi == pytest.approx(phi, abs=1e-4)


def test_arrays_and_both_kinds_of_frame_agree(table):
    X, y = table
    columns = {"x": [None, *X["signal"][1:]], "kind": ["b", None, "a", "c"] * 75}
    expected = error_bound(pd.DataFrame(columns), pd.Series(y)).bound
    assert error_bound(pl.DataFrame(columns), pl.Series(y)).bound == expected
    assert error_bound(pd.DataFrame(columns).to_numpy(), list(y)).bound == expected
    assert error_bound(pd.DataFrame(columns).convert_dtypes(), y[:, None]).bound == expected


def test_the_hardest_row_is_a_planted_outlier_counted_past_missing_targets(table):
    X, y = table
    y[[3, 4]], y[40] = np.nan, y[40] + 30
    found = error_bound(X, y)
    assert (found.rows, found.hardest(3)["row"][0]) == (298, 40)
    assert found.hardest(300)["error"].sum() / 298 == pytest.approx(found.bound)


def test_leaving_out_the_signal_raises_the_bound_most(table):
    X, y = table
    found = error_bound(X, y, leave_out=True)
    assert list(found.left_out) == ["signal", "noise"]
    assert found.left_out["signal"] == error_bound(X[["noise"]], y).bound - found.bound > 1


def test_the_curve_rises_to_the_reported_bound(table):
    found = error_bound(*table, curve=True)
    curve = dict(found.curve)
    assert (curve[0], curve[max(curve)]) == pytest.approx((0, found.bound))
    assert (np.diff(list(curve.values())) > -1e-12).all()
    delta = list(curve)[2]
    assert curve[delta] == pytest.approx(error_bound(*table, delta=delta).bound)
    assert ElementTree.fromstring(found.curve_svg()).tag.endswith("svg")


def test_the_curve_takes_an_array_of_deltas(table):
    assert [delta for delta, _ in error_bound(*table, curve=np.array([1, 2])).curve] == [1, 2]


@pytest.mark.parametrize("terminal", [False, True])
def test_only_a_long_solve_shows_progress(table, monkeypatch, terminal):
    stderr = io.StringIO()
    stderr.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stderr)
    monkeypatch.setattr(progress, "QUIET", 3600)
    error_bound(*table)
    monkeypatch.setattr(progress, "QUIET", 0)
    error_bound(*table, progress=False)
    assert not stderr.getvalue()
    error_bound(*table)
    assert "measuring distances" in stderr.getvalue()
    assert stderr.getvalue().endswith("\r" if terminal else "\n")


ONES = np.ones((3, 1))


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (ONES, [1, 2], {}, "X has 3 rows and y has 2"),
        (ONES, ["a", "b", "c"], {}, "y must be numeric"),
        (ONES, ["a", "b", "a"], {"loss": "mae"}, "y must be numeric"),
        (ONES, [1, 2, 3], {"loss": "brier"}, "two classes"),
        (ONES, [1, 2, np.inf], {}, "finite"),
        (ONES, [1, 2, 1e200], {}, "Rescale"),
        (ONES, np.ones((3, 2)), {}, "one column"),
        (ONES, [1, None, None], {}, "at least 2 rows"),
        (ONES[:0], [], {}, "at least 2 rows"),
        (ONES, [1, 2, 3], {"loss": "huber"}, "'mse' or 'brier'"),
        (ONES, [1, 2, 3], {"delta": -1}, "delta"),
        (ONES, [1, 2, 3], {"slope": np.nan}, "slope"),
        (ONES, [1, 2, 3], {"seed": -1}, "seed"),
        (ONES, [1, 2, 3], {"curve": [-1]}, "curve"),
        (np.ones((200_001, 1)), np.ones(200_001), {}, "up to 200,000 rows"),
        (np.ones((50_001, 1)), np.ones(50_001), {"loss": "mse"}, "up to 50,000 rows"),
        (
            pd.DataFrame({"code": pd.Categorical(np.arange(40_000) % 1001)}),
            np.ones(40_000),
            {},
            "up to 31,622 rows of 1,000 features",
        ),
        (pd.DataFrame({"who": pd.Categorical(range(2500))}), np.ones(2500), {}, "Drop 'who'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, y, options, message):
    with pytest.raises(InputError, match=message):
        error_bound(X, y, **options)


def test_a_sparse_matrix_and_a_masked_target_are_read_as_what_they_stand_for(table):
    X, y = table
    masked = np.ma.masked_equal([-9999, *y[1:]], -9999)
    assert error_bound(csr_matrix(X), masked).bound == error_bound(X[1:], y[1:]).bound


@pytest.mark.parametrize("X", ["houses.csv", np.zeros((300, 2, 2))])
def test_features_that_are_no_table_are_refused(table, X):
    with pytest.raises(InputError, match=r"shape \(rows, features\)"):
        error_bound(X, table[1])


def test_a_link_that_nothing_has_checked_is_said_to_be_an_assumption(table):
    assert error_bound(*table, slope=0.5).reading.startswith("If the link holds")
    assert "is estimated to lie between" in error_bound(*table).reading

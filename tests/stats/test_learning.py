import numpy as np
import pytest
from scipy import stats

from racecourse.stats.learning import doubling_gain


@pytest.mark.parametrize("ratio", [2, 4, 32])
def test_each_figure_is_exact_on_the_curve_that_it_assumes(ratio):
    curves = {
        "expected": lambda rows: 3 * np.exp(2 / np.sqrt(rows)),
        "low": lambda rows: 3 * np.exp(20 / rows),
        "high": lambda rows: 3 * rows**-0.2,
    }
    for name, error in curves.items():
        gain = doubling_gain([error(640 / ratio)] * 3, [error(640)] * 3, ratio, 100)
        assert getattr(gain, name) == pytest.approx(1 - error(1280) / error(640))


def test_the_range_of_a_flat_curve_is_the_paired_t_interval_for_each_doubling():
    few, many = np.array([0.9, 1.2, 1.0, 0.9]), np.array([1.0, 1.1, 0.9, 1.0])
    gain = doubling_gain(few, many, 4, 100)
    ends = np.array(stats.ttest_rel(few, many).confidence_interval(0.9))
    assert gain.expected == pytest.approx(0)
    assert [gain.low, gain.high] == pytest.approx(1 - np.exp(-ends / 2))


def test_a_forecast_lies_in_its_range_promises_no_loss_and_has_no_unit():
    rng = np.random.default_rng(0)
    for _ in range(200):
        few, many = rng.lognormal(size=(2, rng.integers(1, 6)))
        ratio = rng.uniform(1.5, 40)
        gain = doubling_gain(few, many, ratio, 50)
        assert gain.low < gain.expected < gain.high <= 1
        assert gain.expected >= 0
        assert vars(doubling_gain(few * 1e9, many * 1e9, ratio, 50)) == pytest.approx(vars(gain))

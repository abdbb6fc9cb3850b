import numpy as np
import pytest

from racecourse.data import simulations
from racecourse.errors import InputError


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("linear_n750_m4_s3", lambda a, b, c, d: a + b + c + d),
        ("jumps_n750_m4_s1_j5", lambda *X: sum(x + 5 * (x > 2) for x in X)),
        (
            "curved_n750_m4_s1_a0.5_b2",
            lambda a, b, c, d: (
                sum(x + x * x / 2 for x in (a, b, c, d)) + 2 * (a * b + b * c + c * d)
            ),
        ),
        ("parabola_n2000_m1_s0.3", lambda x: x * x),
    ],
)
def test_the_true_mae_is_that_of_the_papers_formula(name, truth):
    data = simulations.load(name)
    errors = data.y - truth(*data.X.to_numpy().T)
    assert data.true_mae == pytest.approx(np.abs(errors).mean())
    assert errors.std() == pytest.approx(simulations.SIMULATIONS[name].noise, rel=0.1)
    np.testing.assert_array_equal(simulations.load(name).y, data.y)


def test_a_wrong_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'auto_mpg'"):
        simulations.load("auto-mpg")

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from benchmarks import plain
from racecourse.strategies import GRNN, EstimationTree


@pytest.mark.parametrize("spread", [0.5, 1.0, 3.0])
def test_grnn_weighs_standardised_distances(spread):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2100, 3)) * [1, 1e6, 0] + [1e6, 0, 0.1], rng.normal(size=2100)
    Z = StandardScaler().fit(X[:1500]).transform(X) / spread
    actual = GRNN(spread).fit(X[:1500], y[:1500]).predict(X)
    np.testing.assert_allclose(actual, plain.grnn(Z[:1500], y[:1500], Z), atol=1e-8)


def test_far_from_every_case_grnn_answers_the_nearest():
    model = GRNN().fit([[0.0], [1.0], [2.0]], [5, 6, 7])
    assert model.predict([[1e9], [-1e9]]).tolist() == [7, 5]


def test_the_estimation_tree_cuts_raw_features_at_their_training_means():
    model = EstimationTree().fit([[1, 10], [2, 10], [9, 40]], [1, 3, 11])
    assert model.predict([[3, np.nan], [5, 21], [5, 19]]).tolist() == [2, 11, 5]

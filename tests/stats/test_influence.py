import numpy as np
import pytest

from racecourse.stats.influence import datasets_behind, dominant_datasets
from tests.stats.known import scores_of

VALUES = np.random.default_rng(0).normal(0.5, 0.1, (30, 2))
VALUES[7, 1] = -20


def test_only_the_outlying_dataset_dominates():
    (pull,) = dominant_datasets(scores_of(VALUES))
    assert (pull.strategy, pull.dataset) == ("b", "d7")
    assert pull.mean_without == pytest.approx(np.delete(VALUES[:, 1], 7).mean())


def test_the_outlying_dataset_is_the_one_behind_a_disagreement():
    assert datasets_behind(scores_of(VALUES), "a", "b") == ["d7"]

import numpy as np
import pytest

from racecourse import error_bound
from racecourse.bounds.race import bound_dataset
from racecourse.bounds.spec import BoundRecord, BoundSpec
from racecourse.data.simulations import Simulation

DATA = Simulation("curved", 400, 3, 0.2, squares=1).draw()


def test_a_race_gets_the_public_calls_bound_and_can_store_it():
    record = bound_dataset(DATA, None, BoundSpec(), seed=3)
    public = error_bound(DATA.X, DATA.y, shuffles=5, seed=3)
    assert (record.bound, record.phi0, record.signal) == (public.bound, public.phi0, True)
    assert BoundRecord.model_validate_json(record.model_dump_json()) == record


def test_a_held_out_cohort_is_solved_on_its_own_rows():
    rows = np.random.default_rng(0).permutation(400)[:90]
    record = bound_dataset(DATA, rows, BoundSpec(link="paper", loss="mse"), seed=0)
    alone = error_bound(DATA.X.iloc[rows], DATA.y[rows], link="paper", loss="mse")
    assert (record.rows, record.bound, record.null) == (90, alone.bound, alone.null)


def test_the_references_of_a_held_out_cohort_learn_from_the_other_rows():
    record = bound_dataset(DATA, np.arange(25), BoundSpec(shuffles=0), seed=0)
    assert record.reference_error < 0.8 * error_bound(DATA.X[:25], DATA.y[:25]).reference_error


@pytest.mark.parametrize(
    ("dataset", "rows", "reason"),
    [
        (Simulation("linear", 30_001).draw(), None, "up to 30,000 rows"),
        (DATA, np.array([5]), "at least 2 rows"),
        (DATA, np.array([0, 400]), "failed with IndexError"),
    ],
)
def test_a_bound_that_is_too_large_or_fails_is_skipped_with_its_reason(dataset, rows, reason):
    record = bound_dataset(dataset, rows, BoundSpec(), seed=0)
    assert reason in record.skipped
    assert reason in record.reading
    assert record.predictive_score(1.0) is None

"""Races in the image of docker/Dockerfile. `make image-test` runs these."""

import pandas as pd
import pytest

from tests.deployment.files import EXAMPLE
from tests.deployment.hosts import hosts
from tests.deployment.image import Image
from tests.deployment.stack import compose_up, owned
from tests.racing import assert_same_scores, race
from tests.system.shell import HOUSES

pytestmark = pytest.mark.image


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    image = Image(tmp_path_factory.mktemp("image"))
    try:
        image.build("AUTOML=flaml")
        yield image
    finally:
        image.remove()


def test_a_race_in_the_image_needs_no_network_and_gets_a_local_runs_scores(image, alone, store):
    strategies = ["ols", "zig-qest", "lightgbm"]
    mounts = {"/studies": owned(alone.folder, image)}
    inside = image.container({"SHELL_MARK": alone.mark}, mounts)
    with hosts(["alone"]) as on:
        program, *start = *on["alone"], *inside

        def run(*command):
            return alone.run(*start, *command, program=program).out()

        assert run("id", "--user") == "1000\n"
        run("racecourse", "prepare", "flaml")
        run("racecourse", *HOUSES, "--trials=6", "--strategies", ",".join(strategies))
    assert_same_scores(alone.scores(), race(store, strategies=strategies).scores())


def test_the_compose_stacks_nightly_run_gets_a_local_runs_scores(image, alone):
    with compose_up(image, alone) as run:
        run("prefect", "deployment", "run", "nightly/example", "--watch")
        run("racecourse", "export", "--out=scores.parquet")
    scores = pd.read_parquet(alone.folder / "studies/scores.parquet")
    assert set(scores["status"]) == {"ok"}
    alone.run("run", EXAMPLE)
    assert_same_scores(scores, alone.scores())

import os
import re

import pytest

from tests.deployment.files import INFRA
from tests.racing import assert_same_scores, race
from tests.system.shell import BIN, HOUSES, until
from tests.system.strangers import greets

SCRIPT = INFRA / "slurm.sbatch"
#: Stands in for srun: one task, here.
SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do shift; done
echo "$@" >srun.txt
exec "$@" 2>srun.err
"""


@pytest.fixture
def job(alone):
    """What sbatch gives a script on one node with one CPU."""
    srun = alone.folder / "srun"
    srun.write_text(SRUN)
    srun.chmod(0o755)
    alone.env |= {
        "PATH": os.pathsep.join([str(alone.folder), str(BIN), os.environ["PATH"]]),
        "SLURMD_NODENAME": "127.0.0.1",
        "SLURM_CPUS_PER_TASK": "1",
        "SLURM_MEM_PER_NODE": "6144",
    }
    return alone


def test_a_job_races_over_tls_and_leaves_nothing_behind(job, store):
    process = job.start(*HOUSES[1:], "--strategies=ols,zig-qest", "--trials=6", program=SCRIPT)
    task = job.folder / "srun.txt"
    until(lambda: process.poll() is not None or (task.exists() and task.read_text()))
    assert "--cores=1 --memory=2048MiB" in task.read_text()
    port = int(re.search(r"tls://127.0.0.1:(\d+)", task.read_text())[1])
    (keys,) = job.folder.glob(".racecourse-job-*")
    assert keys.stat().st_mode & 0o077 == 0
    assert greets(port, keys)
    assert not greets(port)

    job.finish(process)
    assert not keys.exists()
    until(lambda: not job.processes(), 20)
    assert_same_scores(job.scores(), race(store).scores())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"SLURMD_NODENAME": ""}, "with sbatch"),
        ({"SLURM_MEM_PER_NODE": ""}, "with --mem."),
        ({"SLURM_MEM_PER_NODE": "4096"}, "--mem=5G or more"),
    ],
)
def test_a_job_that_cannot_work_is_refused_at_once(job, setting, message):
    process = job.start("heuristics", program=SCRIPT, **setting)
    assert process.wait(30) != 0
    assert message in process.err()

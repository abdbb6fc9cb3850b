import httpx
from prefect.workers.process import ProcessWorker

from tests.deployment.files import EXAMPLE, INFRA


def test_the_nightly_flow_deploys_to_a_work_pool_with_no_code_to_fetch(shell, prefect_server):
    # Not `prefect work-pool create`, which has the server fetch templates from GitHub.
    template = ProcessWorker.get_default_base_job_template()
    prefect_server.post(
        "work_pools/", name="racecourse", type="process", base_job_template=template
    )
    shell.run(
        *("--no-prompt", "deploy", "--prefect-file", INFRA / "prefect.yaml", "--all"),
        program="prefect",
        PREFECT_HOME=str(shell.folder),
        RACECOURSE_STUDY=str(EXAMPLE),
        RACECOURSE_STORE="s3://bucket/store",
    )
    found = httpx.get(f"{prefect_server.url}/deployments/name/nightly/racecourse").json()
    assert found["entrypoint"] == "racecourse.flows.nightly.nightly"
    assert not found["pull_steps"]
    assert found["work_pool_name"] == "racecourse"
    assert found["parameters"] == {
        "study": str(EXAMPLE),
        "store": "s3://bucket/store",
        "cluster": None,
    }
    (schedule,) = (entry["schedule"] for entry in found["schedules"] if entry["active"])
    assert (schedule["cron"], schedule["timezone"]) == ("0 2 * * *", "UTC")
    assert found["global_concurrency_limit"] is None

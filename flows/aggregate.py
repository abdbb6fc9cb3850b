"""The aggregate flow: a run's statistics and report, from the store alone."""

import base64
import shlex
from contextlib import suppress
from textwrap import indent

from prefect import flow, get_run_logger
from prefect.artifacts import create_image_artifact, create_markdown_artifact

from racecourse.flows.flow_record import PREFECT_AWAY
from racecourse.report.folder import PAGE
from racecourse.report.publish import Published, publish
from racecourse.services.prefect_api import api_for_runs
from racecourse.services.reports import link_to
from racecourse.store import Store
from racecourse.store.results import Results
from racecourse.tasks.sealed import Sealed


@flow(name="aggregate", flow_run_name="report {run}", persist_result=False, retries=0)
def aggregate(run: str, store: str, artifacts: bool = True) -> Sealed[Published]:
    """Run the statistics on a finished run, write its report, and show both in Prefect."""
    published = publish(Results.open(Store.open(store), run))
    if artifacts:
        show(published)
    return Sealed(published)


def show(published: Published) -> None:
    """Attach the results to the flow run that is under way."""
    analysis, report = published.analysis, published.report
    get_run_logger().info("The report is at %s", report)
    with suppress(*PREFECT_AWAY):
        about = "Verdict, leaderboard and tests"
        create_markdown_artifact(analysis.markdown(), "leaderboard", about)
        if figure := analysis.headline_svg():
            image = f"data:image/svg+xml;base64,{base64.b64encode(figure.encode()).decode()}"
            create_image_artifact(image, "figure", "The report's first figure")
    point_to(published)


def point_to(published: Published) -> None:
    """Attach a link to the report if the server is one of ours, and in any case its place."""
    run, page = published.manifest.id, published.report
    store = page.removesuffix(f"/runs/{run}/{PAGE}")
    copying = shlex.join(["racecourse", "report", run, "--store", store, "--out", PAGE])
    with api_for_runs() as api:
        parts = [f"## [Open the report]({link_to(store, run)})"] if api.login else []
    parts += ["The report is in the store:", _code(page)]
    parts += ["For a copy, run this where the store can be reached:", _code(copying)]
    with suppress(*PREFECT_AWAY):
        create_markdown_artifact("\n\n".join(parts), "report", "The full report")


def _code(text: str) -> str:
    return indent(text, "    ")

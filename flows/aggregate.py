"""The aggregate flow: a run's statistics and report, from the store alone."""

import base64
from contextlib import suppress
from pathlib import Path

from prefect import flow, get_run_logger
from prefect.artifacts import create_image_artifact, create_link_artifact, create_markdown_artifact

from racecourse.flows.monitor import PREFECT_AWAY
from racecourse.report.publish import Published, publish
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
        link = report if "://" in report else Path(report).as_uri()
        create_link_artifact(link, None, "report", "The full report")

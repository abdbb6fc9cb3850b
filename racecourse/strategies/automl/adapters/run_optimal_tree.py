"""The optimal tree, as deep as cross-validation and the time allow."""

from ..optimal_tree import OptimalTree
from .exchange import Predict, ToolJob, serve_tool


def main() -> None:
    job = ToolJob()
    seconds = max(job.search_seconds(caution=0.3), 1)
    folds = {"cv": job.folds} if job.folds else {}
    model = OptimalTree(**{"random_state": job.seed, **job.params, **folds}, time_limit=seconds)

    def predict() -> tuple[Predict, str]:
        note = "Time ran out before deeper trees were solved.\n" if model.timed_out_ else ""
        return model.predict, note + model.rules(job.names)

    for _ in model.staged_fit(job.X[: len(job.y)], job.y):
        job.offer(predict)
    job.answer(*predict())


if __name__ == "__main__":
    serve_tool(main)

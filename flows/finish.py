"""The end of a run: once the leaders are known, their learning curves; then the final manifest.

It needs neither Prefect nor Dask, so a run with nothing to compute ends the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from racecourse.plan import record
from racecourse.plan.curves import measure, plan_curves
from racecourse.plan.draft import answered, draft_results
from racecourse.plan.planner import Plan
from racecourse.plan.units import Receipt
from racecourse.store.manifest import Manifest
from racecourse.store.results import Results


@dataclass(frozen=True)
class Finish:
    """A run whose own fits and bounds are all stored."""

    plan: Plan
    receipts: Sequence[Receipt]
    #: The fits of its learning curves, of which there may be none.
    curves: Plan

    @classmethod
    def after(cls, plan: Plan, receipts: Sequence[Receipt]) -> Finish:
        # The statistics take a while to import, and a run first starts its servers.
        from racecourse.analysis.contests import clean_leaders

        is_wanted = plan.manifest.curve_share is not None
        leaders = clean_leaders(draft_results(plan, receipts)) if is_wanted else {}
        return cls(plan, receipts, plan_curves(plan, leaders))

    def close(self, curve_receipts: Sequence[Receipt]) -> Manifest:
        """Write the final manifest, given the receipts of what was missing of `curves`."""
        plan = self.plan
        if self.curves.manifest.cells:
            raced = Results(plan.store, answered(plan, self.receipts))
            parts = Results(plan.store, answered(self.curves, curve_receipts))
            dataset = plan.datasets[0].dataset()
            curves = [measure(c, parts, raced, dataset, plan.metric) for c in parts.manifest.cells]
            added = {"curves": tuple(curves), "curve_fits_computed": self.curves.fits_left}
            plan = replace(plan, manifest=plan.manifest.model_copy(update=added))
        return record.close(plan, self.receipts)

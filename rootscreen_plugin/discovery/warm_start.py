"""What resamples may reuse from the fit of all rows.

They reuse its choice of corrections and its number of latent factors, which a subset of the rows
can be too small to detect. Each resample estimates the loadings and the clusters from its own rows.

Where the data leave directions open, a shared initial order would make resamples agree falsely. So
it is shared only if no correction was needed and nearly every edge has a certain direction. Each
resample still tests every edge, and moves the variables that its own rows order differently.
"""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.discovery.additive_search import choose_resample_edge_model
from rootscreen_plugin.discovery.linear_search import FitResult
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.residuals import GraphResiduals

_MIN_CERTAIN_EVIDENCE = 12.0  # a log likelihood ratio that stays decisive in a resample
_MIN_CERTAIN_FRACTION = 0.95  # False edges have no direction, and are a few percent at most.


def add_warm_start(plan: FitPlan, full_fit: FitResult) -> FitPlan:
    """Return the plan for resamples. The workers of `full_fit` must still be running."""
    problem = full_fit.dataset.problem
    factor_counts = [len(latent.scores) for latent in problem.latent_effects.values()]
    plan = plan.replace_config(
        remove_latent_factors=any(factor_counts),
        remove_clusters=any(latent.n_clusters for latent in problem.latent_effects.values()),
    )
    plan = replace(plan, edge_model=choose_resample_edge_model(full_fit))
    if problem.latent_effects:
        is_in_all_groups = len(factor_counts) == len(problem.group_sizes)
        return replace(plan, n_factors=min(factor_counts) if is_in_all_groups else 0)
    if problem.n_variables < 2 or problem.effective_sample_sizes != full_fit.nominal_sample_sizes:
        return plan
    evidence: list[float] = []
    for group, model in enumerate(full_fit.linear_models):
        effects, causes = np.nonzero(model.parents & problem.constraints.allowed.T)
        values = problem.get_group_values(group)
        residuals = GraphResiduals(values, model.coefficients, problem.workers)
        evidence.extend(residuals.compute_direction_evidence(effects, causes))
    n_certain = np.count_nonzero(np.greater(evidence, _MIN_CERTAIN_EVIDENCE))
    if n_certain < _MIN_CERTAIN_FRACTION * max(len(evidence), 1):
        return plan
    return replace(plan, initial_order=full_fit.linear_order)

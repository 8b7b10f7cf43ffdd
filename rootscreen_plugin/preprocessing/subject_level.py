"""The choice between fitting the variation within subjects and the variation between them."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import get_subject_indices
from rootscreen_plugin.discovery.default_method import screen_and_refine
from rootscreen_plugin.discovery.driver import fit_tables
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.glm import regress_out
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.preprocessing.adjustment import adjust_for_design
from rootscreen_plugin.preprocessing.libraries import approximate_log_values, get_libraries
from rootscreen_plugin.scores.local import compute_parent_penalty
from rootscreen_plugin.search.problem import Method

_MIN_DOF = 10  # With fewer at either level, no edge is significant there.
_CONFIG = FitConfig(clean_outliers=True, remove_latent_factors=True)
_PLAN = FitPlan(
    Method("subject level", screen_and_refine, fits_wide=True, config=_CONFIG), "ebic", None
)


def has_stronger_between_edges(table: Table, max_within_fraction: float) -> bool:
    """Test whether a graph of the subject means gains more likelihood than one of the deviations.

    The deviations of technical replicates are only measurement error. The means are a candidate
    only if the median variable has at most `max_within_fraction` of its variance within subjects,
    since edges between subjects may be confounded by any subject trait.
    """
    is_continuous = [v.role != "covariate" and not v.is_discrete for v in table.variables]
    columns, covariates = np.flatnonzero(is_continuous), table.find_variables(role="covariate")
    if len(columns) < 2:
        return False
    table = replace(table, values=_approximate_latent_values(table))
    n_within_dof = table.n_samples - get_subject_indices(table).max() - 1
    within = _adjust_at_level(table, within_subjects=True)
    within_variances = (within.values[:, columns] ** 2).sum(axis=0) / n_within_dof
    total_variances = table.values[:, columns].var(axis=0)
    fractions = within_variances / np.where(total_variances > 0, total_variances, np.inf)
    if np.median(fractions) > max_within_fraction:
        return False
    between_gain, within_gain = (
        _compute_graph_gain(level.select_columns(columns), level.values[:, covariates])
        for level in (_adjust_at_level(table, within_subjects=False), within)
    )
    return between_gain > within_gain


def _approximate_latent_values(table: Table) -> Floats:
    """Centre log abundances by their median, which unlike the mean leaves them of full rank."""
    values = approximate_log_values(table)
    values -= values.mean(axis=0)
    for taxa in get_libraries(table).values():
        values[:, taxa] -= np.median(values[:, taxa], axis=1, keepdims=True)
    return values


def _adjust_at_level(table: Table, *, within_subjects: bool) -> Table:
    design = table.design
    batches = tuple(filter(None, (*design.batches, design.group)))  # Groups differ in their means.
    design = replace(design, batches=batches, within_subjects=within_subjects)
    return adjust_for_design(replace(table, design=design))


def _compute_graph_gain(table: Table, covariates: Floats) -> float:
    """Return the penalised likelihood ratio statistic of the fitted edges against no edges.

    Latent factors are removed first, so that a shared measurement error counts as no edge.
    """
    n_covariates = np.count_nonzero(covariates.any(axis=0))
    used_dof = table.adjustment_dof + int(n_covariates)
    if table.n_samples - used_dof < _MIN_DOF:
        return 0.0
    values = regress_out(table.values, covariates) if n_covariates else table.values
    plain = replace(Table.from_array(values, table.names), adjustment_dof=used_dof)
    with start_workers(1) as workers:
        fit = fit_tables([plain], _PLAN, workers, skip_notes=True)
    problem, (model,) = fit.dataset.problem, fit.linear_models
    explained = (model.coefficients * problem.correlations[0]).sum(axis=1)
    log_variances = np.log(np.maximum(1 - explained, VARIANCE_EPSILON))
    penalty = model.parents.sum() * compute_parent_penalty(1, len(table.names))
    return float(max(-problem.effective_sample_sizes[0] * log_variances.sum() - penalty, 0))

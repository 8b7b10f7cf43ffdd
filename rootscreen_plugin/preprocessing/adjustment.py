"""Removal of subject effects, batch effects, smooth trends and autocorrelation.

Each is one linear operation on the rows, the same for every column, so it preserves the linear
relations among the variables.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.sparse import encode_one_hot
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import TIME_COLUMN, get_subject_indices, has_times
from rootscreen_plugin.preprocessing.autocorrelation import (
    build_whitening_matrix,
    estimate_ar_coefficient,
)
from rootscreen_plugin.preprocessing.projection import Projection

_TERM_PREFIX = "(smooth term "  # of columns of `Table.samples`, so any subset of rows has them


def needs_adjustment(table: Table) -> bool:
    design = table.design
    return bool(design.subject or design.batches or has_times(table) or _get_term_columns(table))


def add_smooth_terms(table: Table, terms: Floats) -> Table:
    """Make every later adjustment also remove `terms`, of shape (n_samples, n_terms)."""
    numbered_terms = enumerate(terms.T, len(_get_term_columns(table)))
    return table.assign_sample_columns({f"{_TERM_PREFIX}{k})": term for k, term in numbered_terms})


def _get_term_columns(table: Table) -> list[str]:
    return [name for name in map(str, table.samples) if name.startswith(_TERM_PREFIX)]


def compute_design_residuals(table: Table) -> Floats:
    """Return the values minus subject effects, batch effects and any smooth trends."""
    projection = Projection(*_build_nuisance_matrices(table))
    return projection.compute_residuals(table.values.astype(float))


def adjust_for_design(table: Table) -> Table:
    """Transform one group's table so that its rows are independent and free of batch effects."""
    design = table.design
    if not needs_adjustment(table):
        return table
    if design.within_subjects:
        if table.find_variables(per_subject=True).size:
            table = replace(table, subject_means=_adjust_subject_means(table))
        subjects = get_subject_indices(table)
        # A subject with one sample has no within-subject variation.
        table = table.select_rows(np.bincount(subjects)[subjects] > 1)
    indicators, batches, terms = _build_nuisance_matrices(table)
    is_averaged = design.subject is not None and not design.within_subjects
    if is_averaged:
        table, averaging = _average_subjects(table)
        batches, terms = [averaging @ batch for batch in (indicators, *batches)], averaging @ terms
        indicators = _build_intercept(table)
    unadjusted = table.values.astype(float, copy=False)
    projection = Projection(indicators, batches, terms)
    values = projection.compute_residuals(unadjusted)
    if has_times(table) and not design.lags and not is_averaged:
        rho = estimate_ar_coefficient(values[:, table.find_variables(role="variable")], table)
        if rho:
            whitening = build_whitening_matrix(table, rho)
            batches = [whitening @ batch for batch in batches]
            projection = Projection(whitening @ indicators, batches, whitening @ terms)
            values = projection.compute_residuals(whitening @ unadjusted)
    return replace(
        table, values=values, adjustment_dof=projection.rank - 1, unadjusted_values=unadjusted
    )


def _average_subjects(table: Table) -> tuple[Table, csr_array]:
    """Return the subject means, and the (n_subjects, n_samples) matrix that computes them.

    Each subject keeps the id and metadata of its sample with the lowest id.
    """
    subjects = get_subject_indices(table)
    averaging = csr_array(encode_one_hot(subjects).multiply(1 / np.bincount(subjects)).T)
    id_order = np.argsort(table.samples.index.astype(str).to_numpy(str), kind="stable")
    first_rows = id_order[np.unique(subjects[id_order], return_index=True)[1]]
    return replace(table.select_rows(first_rows), values=averaging @ table.values), averaging


def _adjust_subject_means(table: Table) -> Table:
    """Return the subject means minus batch effects, estimated within subjects where possible."""
    indicators, batches, terms = _build_nuisance_matrices(table)
    within = Projection(indicators, batches, terms)
    means, averaging = _average_subjects(table)
    mean_regressors = averaging @ hstack([*batches, terms], "csr")
    contrasts = csr_array(mean_regressors @ within.get_between_contrasts())
    between = Projection(_build_intercept(means), [], contrasts)
    values = between.compute_residuals(
        means.values - mean_regressors @ within.compute_coefficients(table.values)
    )
    return replace(
        means, values=values, adjustment_dof=between.rank - 1, unadjusted_values=means.values
    )


def _build_intercept(table: Table) -> csr_array:
    return encode_one_hot(np.zeros(table.n_samples))


def _build_nuisance_matrices(table: Table) -> tuple[csr_array, list[csr_array], csr_array]:
    """Return the arguments of `Projection`: the widest categorical, the others, and the terms."""
    design = table.design
    batches = [encode_one_hot(pd.factorize(table.samples[name])[0]) for name in design.batches]
    batches.sort(key=lambda batch: batch.shape[1])
    if design.within_subjects:
        indicators = encode_one_hot(get_subject_indices(table))
    elif batches and not has_times(table):
        indicators = batches.pop()
    else:
        indicators = _build_intercept(table)
    trend_columns = [TIME_COLUMN] if design.remove_trend else []
    terms = table.samples[[*trend_columns, *_get_term_columns(table)]].to_numpy(float)
    return indicators, batches, csr_array(terms - terms.mean(axis=0))

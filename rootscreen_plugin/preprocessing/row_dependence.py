"""Summaries of the design for models that assume independent rows."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import get_subject_indices, has_times
from rootscreen_plugin.preprocessing.adjustment import compute_design_residuals
from rootscreen_plugin.preprocessing.autocorrelation import compute_autocorrelations
from rootscreen_plugin.preprocessing.libraries import approximate_log_values

_MIN_ROWS_PER_STRATUM = 10  # on average; each stratum's mean costs one of them
_MAX_LAG = 30  # visits
_INFLATION_QUANTILE = 0.9  # False edges arise among the most autocorrelated series.


def get_strata(table: Table) -> Indices:
    """Return consecutive labels from 0, equal for rows that have the same expected value."""
    design = table.design
    if design.within_subjects:
        return get_subject_indices(table)
    strata = np.zeros(table.n_samples, np.int64)
    keys = [name for name in (design.group, *design.batches) if name]
    for count in range(1, len(keys) + 1):
        crossed = table.samples.groupby(keys[:count])
        is_required = count <= 1 + (design.group is not None)  # the group and the first batch
        if not is_required and table.n_samples < _MIN_ROWS_PER_STRATUM * crossed.ngroups:
            break
        strata = np.asarray(crossed.ngroup(), np.int64)
    return strata


def estimate_effective_rows(table: Table) -> int:
    """Estimate the effective sample size under autocorrelation, by Bartlett's formula."""
    if not has_times(table):
        return table.n_samples
    residuals = compute_design_residuals(replace(table, values=approximate_log_values(table)))
    inflation = 1 + 2 * (compute_autocorrelations(residuals, table, _MAX_LAG)[1:] ** 2).sum(axis=0)
    return int(table.n_samples / np.quantile(inflation, _INFLATION_QUANTILE))

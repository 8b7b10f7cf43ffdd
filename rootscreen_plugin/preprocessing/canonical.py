"""An order of rows and columns that is invariant to permutation and to a change of units.

Random numbers assigned in this order reach the same cells however the table was arranged. A small
change in one cell leaves nearly all of the order unchanged.
"""

from collections.abc import Sequence

import numpy as np

from rootscreen_plugin.core.arrays import Array, Indices

_N_SORT_KEYS = 4  # Few rows tie on this many of the columns with the most distinct values.
_N_DECIMALS = 9  # Further digits are rounding error, which depends on the units.


def compute_canonical_order(values: Array, names: Sequence[str]) -> tuple[Indices, Indices]:
    """Return the row order and the column order of `values` (n_samples, n_variables).

    Columns are sorted by mean |z|, then by name. Rows are sorted by their values in the columns
    with the most distinct values, then by a weighted sum of all their cells. A missing cell
    counts as the median of its column.
    """
    if (is_missing := np.isnan(values)).any():
        values = np.where(is_missing, np.ma.median(np.ma.masked_invalid(values), axis=0), values)
    ascending = np.sort(values, axis=0).astype(float, copy=False)
    step_counts = np.count_nonzero(ascending[1:] != ascending[:-1], axis=0)
    ascending -= ascending.mean(axis=0)
    std = np.where(step_counts, np.sqrt(np.mean(ascending**2, axis=0)), np.inf)
    mean_absolute_z = np.abs(ascending).mean(axis=0) / std
    columns = np.lexsort([np.array(names), mean_absolute_z.round(_N_DECIMALS)])
    key_columns = columns[np.argsort(-step_counts[columns], kind="stable")[:_N_SORT_KEYS]]
    weighted_sums = values @ (np.sqrt(2 + np.argsort(columns)) / std)
    return np.lexsort([weighted_sums, *values[:, key_columns[::-1]].T]), columns

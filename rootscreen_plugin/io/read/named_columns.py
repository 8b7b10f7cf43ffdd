"""Distinguishing the taxa that options name from the metadata columns in the same table."""

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.sparse import to_dense
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import labels
from rootscreen_plugin.preprocessing.roles import get_roles

_MIN_DEPTH_Z_SCORE = 4.0
# A count is proportional to the depth, with slope 1 in logs, which zeros flatten.
_MIN_DEPTH_SLOPE = 0.5
_MAX_TOTAL_STD_RATIO = 0.1  # for totals that are constant but for rounding


def find_named_metadata(table: Table, options: Options, *, has_feature_rows: bool) -> set[int]:
    """Find the variables that an option names, except taxa named as a covariate or an outcome.

    Those stay in their library, so that they are modelled as log abundances. `has_feature_rows`
    says that the file has a row for each variable, where metadata is unusual.
    """
    named = {name.strip() for name in options.named_columns}
    with_roles = {name.strip() for name in get_roles(options)}
    indices = {k for k, name in enumerate(table.names) if name.strip() in named}
    candidates = [k for k in indices if table.names[k].strip() in with_roles]
    if not candidates:
        return indices
    others = table.select_columns(np.delete(np.arange(len(table.names)), list(indices))).values
    depths = np.ravel(others.sum(axis=1)).astype(float)
    for index in candidates:
        variable = table.variables[index]
        values = np.ravel(to_dense(table.values[:, [index]])).astype(float)
        has_taxon_name = variable.lineage or labels.has_taxon_names([variable.name])
        is_nonbinary = len(np.unique(values)) > 2 and not (values < 0).any()
        if is_nonbinary and (
            has_taxon_name or has_feature_rows or _is_library_member(values, depths)
        ):
            indices.remove(index)
    return indices


def _is_library_member(values: Floats, depths: Floats) -> bool:
    """Test whether `values` complete a constant total, or are counts that grow with `depths`."""
    is_known = np.isfinite(values) & (depths > 0)
    values, depths = values[is_known], depths[is_known]
    if len(values) < 3 or not (np.ptp(values) and np.ptp(depths)):
        return False
    if (values + depths).std() < _MAX_TOTAL_STD_RATIO * depths.std():
        return True
    covariance = np.cov(np.log1p(values), np.log(depths))
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return bool(
        not (values % 1).any()
        and correlation * np.sqrt(len(values)) > _MIN_DEPTH_Z_SCORE
        and covariance[0, 1] > _MIN_DEPTH_SLOPE * covariance[1, 1]
        and values.sum() < depths.sum()  # A column of the depths themselves is metadata.
    )

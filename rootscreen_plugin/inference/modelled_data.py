"""Reconstruction of the data that a fit used, on the scale of its coefficients."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.interventions import get_intervention_mask
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.units import get_resampling_units
from rootscreen_plugin.results.modelled_data import ModelledData
from rootscreen_plugin.scores.equations import ColumnLayout, RegressionData
from rootscreen_plugin.search.dataset import StandardisedGroup

_ROUNDING_TOLERANCE = 1e-9  # in standard deviations


def build_modelled_data(table: Table, data: StandardisedGroup, rows: Indices) -> ModelledData:
    """Apply the corrections of the linear search to one group's prepared `table`.

    `data` is the table as the search left it, and `rows` are the rows of `table` that it kept.
    """
    layout, modelled = ColumnLayout(table), _convert_table(table, rows)
    has_covariates = layout.is_covariate.any()
    search_input = RegressionData(table, layout).adjusted_values if has_covariates else table.values
    corrected = (
        data.values if data.interventions is None else data.values + data.interventions.shifts
    )
    for column in np.flatnonzero(~layout.is_external & ~layout.is_discrete & (data.std > 0)):
        correction = corrected[column] * data.std[column] - search_input[rows, column]
        # The search centred the column. Cells that it did not otherwise change stay exact.
        correction -= np.median(correction)
        is_changed = np.abs(correction) > _ROUNDING_TOLERANCE * data.std[column]
        modelled.values[is_changed, column] += correction[is_changed]
    if (mask := get_intervention_mask(table)) is not None:
        modelled = replace(modelled, intervention_mask=mask[rows])
    if (means := table.subject_means) is None:
        return modelled
    return replace(modelled, subject_means=_convert_table(means, np.arange(means.n_samples)))


def _convert_table(table: Table, rows: Indices) -> ModelledData:
    """Copy `rows`, and restore the column means that the adjustment for the design removed."""
    values = np.asfortranarray(table.values[rows], float)
    columns, observed = np.arange(0), values[:, :0]
    if table.unadjusted_values is not None:
        values += table.unadjusted_values.mean(axis=0) - table.values.mean(axis=0)
        columns = np.flatnonzero([v.is_discrete or v.per_subject for v in table.variables])
        observed = table.unadjusted_values[np.ix_(rows, columns)].astype(float)
    ids = table.samples.index[rows]
    return ModelledData(
        ids.tolist() if ids.dtype.kind in "iu" else list(map(str, ids)),
        values,
        np.unique(get_resampling_units(table)[rows], return_inverse=True)[1],
        columns,
        observed,
    )

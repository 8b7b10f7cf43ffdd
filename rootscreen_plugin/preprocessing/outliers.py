"""Outlier cleaning before an adjustment, which would propagate outliers to other samples."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.table import Table
from rootscreen_plugin.corrections.outliers import clean_outliers
from rootscreen_plugin.preprocessing.adjustment import compute_design_residuals, needs_adjustment


def clean_design_outliers(table: Table) -> Table:
    """Drop rows and impute cells that are outliers both overall and within subject and batch.

    A table without roles, discrete variables or adjustments is unchanged: the fit cleans it.
    """
    columns = [
        k for k, v in enumerate(table.variables) if v.role != "covariate" and not v.is_discrete
    ]
    has_roles_or_levels = any(v.role != "variable" or v.is_discrete for v in table.variables)
    if not columns or not (has_roles_or_levels or needs_adjustment(table)):
        return table
    continuous = table.select_columns(columns)
    marginal = clean_outliers(continuous.values)
    if not (marginal.outlier_rows.any() or marginal.outlier_cell_count):
        return table
    residuals = compute_design_residuals(continuous)
    conditional = clean_outliers(residuals)
    row_mask = marginal.outlier_rows & conditional.outlier_rows
    cell_mask = (marginal.values != continuous.values) & (conditional.values != residuals)
    values = table.values.astype(float)
    values[:, columns] = np.where(cell_mask, marginal.values, continuous.values)
    return replace(
        table,
        values=values,
        outlier_rows=tuple(map(str, table.samples.index[row_mask])),
        outlier_cell_count=int(cell_mask.sum()),
    ).select_rows(~row_mask)

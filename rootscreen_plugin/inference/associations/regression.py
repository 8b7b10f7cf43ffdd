"""Adjustment of observed columns for the study design, on samples or on subject means."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import orth

from rootscreen_plugin.core import visits
from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.sparse import encode_one_hot
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.inference.associations.correlation import (
    PairTests,
    Residuals,
    RowDependence,
    combine_p_values,
    compute_pair_tests,
)
from rootscreen_plugin.inference.associations.observations import append_variables
from rootscreen_plugin.numerics.glm import regress_out
from rootscreen_plugin.preprocessing.adjustment import adjust_for_design, compute_design_residuals
from rootscreen_plugin.preprocessing.row_dependence import get_strata

type Columns = Sequence[int] | Indices

_MAX_LAG = 50  # visits; later autocorrelations add more noise than they remove bias
_N_FILL_ITERATIONS = 20  # Each shrinks the error by about the fraction of missing cells.
_RANK_TOLERANCE = 1e-7


class AdjustedRows:
    """Columns without the effects of the design, whose tests also adjust for all covariates.

    Parameters
    ----------
    table : Table
        The adjusted values, with `adjustment_dof`.
    is_observed : ndarray of bool, shape (n_rows, n_columns)
    dependence : RowDependence
    """

    def __init__(self, table: Table, is_observed: Mask, dependence: RowDependence) -> None:
        values = table.values - table.values.mean(axis=0)
        values[:, np.ptp(table.values, axis=0) == 0] = 0
        self._values = np.asfortranarray(values)
        self._is_observed, self._dependence = is_observed, dependence
        self._dof = table.n_samples - table.adjustment_dof - 1
        self._covariates = table.find_variables(role="covariate")

    def regress_pairs(
        self, predictors: Columns, responses: Columns, given: Columns = (), omitted: Columns = ()
    ) -> PairTests:
        """Regress each of `responses` on each of `predictors`.

        Each test adjusts for the columns `given`, and for the covariates that are not `omitted`,
        except those that are among `predictors` or `responses`.
        """
        tested = {*predictors, *responses, *omitted}
        adjusted = self._values[:, [k for k in (*self._covariates, *given) if k not in tested]]
        norms = np.linalg.norm(adjusted, axis=0)
        basis = adjusted[:, norms > 0] / norms[norms > 0]
        if basis.size:  # SciPy 1.13 rejects an empty matrix.
            basis = orth(basis, _RANK_TOLERANCE)
        first, second = (self._compute_residuals(c, basis) for c in (predictors, responses))
        tests = compute_pair_tests(first, second, self._dependence)
        if not self._dependence.lagged_pairs:
            return tests
        # An effect that outlasts its cause is lost in the levels, and clear in the innovations. A
        # covariate keeps its levels, since it acts at every visit (Box and Tiao 1975).
        if not np.isin(predictors, self._covariates).all():
            first = self._compute_innovations(first)
        changes = compute_pair_tests(first, self._compute_innovations(second), self._dependence)
        change_p_values = np.where(changes.slopes * tests.slopes > 0, changes.p_values, 1)
        p_values = combine_p_values(np.array([tests.p_values, change_p_values]))
        return tests._replace(p_values=np.where(np.isnan(tests.slopes), np.nan, p_values))

    def _compute_innovations(self, residuals: Residuals) -> Residuals:
        """Return the residuals of each column's regression on its value at the previous visit."""
        earlier, later = self._dependence.lagged_pairs[0]
        values, previous = residuals.values, np.zeros_like(residuals.values)
        previous[later] = values[earlier]
        squares = np.maximum((previous**2).sum(axis=0), np.finfo(float).tiny)
        coefficients = np.clip((values * previous).sum(axis=0) / squares, 0, 1)
        innovations = (values - coefficients * previous) * residuals.is_observed
        # A subject's first visit has no predecessor, so it is scaled to the same variance.
        innovations[np.setdiff1d(np.arange(len(values)), later)] *= np.sqrt(1 - coefficients**2)
        return residuals._replace(values=innovations, dof=residuals.dof - 1)

    def _compute_residuals(self, columns: Columns, basis: Floats) -> Residuals:
        values, is_observed = self._values[:, columns], self._is_observed[:, columns]
        residuals = (values - basis @ (basis.T @ values)) * is_observed
        rounding_error = _RANK_TOLERANCE * np.linalg.norm(values, axis=0)
        residuals[:, np.linalg.norm(residuals, axis=0) < rounding_error] = 0
        return Residuals(residuals, is_observed, self._dof - basis.shape[1])


class StudyRegression:
    """The rows on which each column of `table` is tested. `depth_columns` add covariates."""

    def __init__(self, table: Table, depth_columns: list[str]) -> None:
        depth_variables = [Variable(name, role="covariate") for name in depth_columns]
        table = append_variables(
            table, table.samples[depth_columns].to_numpy(float), depth_variables
        )
        self._is_observed = ~np.isnan(table.values)
        table = replace(table, design=replace(table.design, group=None))
        self._table = _fill_missing_cells(table, self._is_observed)

    def get_rows(self, *columns: int) -> AdjustedRows:
        """Return the subject means if any of `columns` is fixed within subjects, else samples."""
        design = self._table.design
        is_averaged = design.subject is not None and not design.within_subjects
        is_fixed = any(self._table.variables[k].per_subject for k in columns)
        return self._subjects if is_averaged or is_fixed else self._samples

    @cached_property
    def _samples(self) -> AdjustedRows:
        # The rows are not whitened, which would discard most of a response that builds up slowly.
        table = self._table
        empty = adjust_for_design(table.select_columns([]))
        adjusted = replace(
            table,
            values=compute_design_residuals(table),
            adjustment_dof=empty.adjustment_dof + table.n_samples - empty.n_samples,
        )
        dependence = RowDependence(encode_one_hot(get_strata(table)).T, _find_lagged_pairs(table))
        return AdjustedRows(adjusted, self._is_observed, dependence)

    @cached_property
    def _subjects(self) -> AdjustedRows:
        adjusted = adjust_for_design(self._table)
        means = adjusted.subject_means or adjusted
        membership = encode_one_hot(visits.get_subject_indices(self._table)).T
        strata = get_strata(replace(means, design=replace(means.design, within_subjects=False)))
        dependence = RowDependence(encode_one_hot(strata).T, [])
        return AdjustedRows(means, membership @ self._is_observed > 0, dependence)


def _fill_missing_cells(table: Table, is_observed: Mask) -> Table:
    """Fill each missing cell with its fitted value, so that it does not affect the adjustment."""
    incomplete = np.flatnonzero(~is_observed.all(axis=0))
    if not incomplete.size:
        return table
    frame = pd.DataFrame(table.values)
    stratum_means = frame.groupby(get_strata(table)).transform("mean")
    table = replace(
        table, values=frame.fillna(stratum_means).fillna(frame.mean()).fillna(0).values.copy()
    )
    covariates = table.select_columns(table.find_variables(role="covariate"))
    predictors = compute_design_residuals(covariates)
    for _ in range(_N_FILL_ITERATIONS):
        residuals = compute_design_residuals(table.select_columns(incomplete))
        if predictors.size:
            residuals = regress_out(residuals, predictors)
        table.values[:, incomplete] -= residuals * ~is_observed[:, incomplete]
    return table


def _find_lagged_pairs(table: Table) -> list[tuple[Indices, Indices]]:
    if not visits.has_times(table):
        return []
    order = visits.sort_by_visit(table)
    subjects = visits.get_subject_indices(table)[order]
    max_lag = min(int(np.bincount(subjects).max()) - 1, table.n_samples // 4, _MAX_LAG)
    starts = (np.flatnonzero(subjects[k:] == subjects[:-k]) for k in range(1, max_lag + 1))
    return [(order[start], order[start + lag]) for lag, start in enumerate(starts, 1)]

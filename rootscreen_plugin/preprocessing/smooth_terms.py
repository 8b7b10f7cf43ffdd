"""Selection of the nonlinear terms in time and in numeric covariates that the fit adjusts for.

Variables that share a curved function of either are correlated after a linear adjustment.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.core.messages import format_count, format_list
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.core.visits import TIME_COLUMN
from rootscreen_plugin.numerics.glm import regress_out
from rootscreen_plugin.preprocessing.adjustment import add_smooth_terms, adjust_for_design
from rootscreen_plugin.preprocessing.libraries import approximate_log_values

_MAX_TIME_TERMS = 24  # enough for a few years of seasons
_MAX_COVARIATE_TERMS = 8
_MIN_ROWS_PER_TERM = 10
_SIGNIFICANCE_LEVEL = 0.01  # family-wise, over all variables and basis sizes
# The terms may at most double the standard error of a declared effect, such as a treatment that
# all subjects get at the same visits.
_MIN_RETAINED_VARIANCE = 0.25
# Four terms fit a rise, a plateau or one peak. A curve that needs more, and leaves less of such a
# treatment's variance than this, follows the delayed response to it.
_MAX_SMOOTH_TERMS, _MIN_SEPARABLE_VARIANCE = 4, 0.7
_RANK_TOLERANCE = 1e-8  # of a term's norm


def select_smooth_terms(table: Table) -> Table:
    """Add terms for time and for each numeric covariate, where a line does not fit."""
    if table.design.remove_trend:
        times = table.samples[TIME_COLUMN].to_numpy(float)
        table = _add_curvature(table, times, str(table.design.time), _MAX_TIME_TERMS)
    covariates = [
        index
        for index in table.find_variables(role="covariate", kind="measurement").tolist()
        if not table.variables[index].per_subject
    ]
    for index in sorted(covariates, key=lambda index: table.names[index]):
        values = table.values[:, index].astype(float)
        table = _add_curvature(table, values, table.names[index], _MAX_COVARIATE_TERMS)
    return table


def _add_curvature(table: Table, predictor: Floats, name: str, max_terms: int) -> Table:
    """Add the fewest terms in `predictor` that leave no variable with a lack of fit."""
    basis = _build_basis(predictor, min(max_terms, table.n_samples // _MIN_ROWS_PER_TERM))
    # Logistic outcomes and covariates are what the user asks about, so no term may absorb them.
    is_protected = np.array(
        [v.role == "covariate" or (v.role == "outcome" and v.is_discrete) for v in table.variables]
    )
    if not basis.size or is_protected.all():
        return table
    values, basis_residuals, dof = _adjust_with_basis(table, basis)
    responses, protected = values[:, ~is_protected], values[:, is_protected]
    retained = (1 - _compute_explained_fractions(basis_residuals, protected)).min(axis=1, initial=1)
    max_size = min(np.sum(retained >= _MIN_RETAINED_VARIANCE) - 1, dof // _MIN_ROWS_PER_TERM)
    if not max_size:
        return table
    basis_residuals = basis_residuals[:, :max_size]
    if protected.size:
        responses = regress_out(responses, protected)
        basis_residuals = regress_out(basis_residuals, protected)
    explained = _compute_explained_fractions(basis_residuals, responses)
    lacks_fit = _test_lack_of_fit(explained, dof - protected.shape[1])
    if not (n_terms := int(lacks_fit.any(axis=1).argmin())):
        return table
    if n_terms > _MAX_SMOOTH_TERMS and retained[n_terms] < _MIN_SEPARABLE_VARIANCE:
        return table.add_note(
            f"Adjusted only for a line in {name}. The variables change abruptly over it, and a "
            "curve that follows them would absorb the covariates that all subjects get at once.",
            code="linear-trend-only",
        )
    curved_names = np.array(table.names, object)[~is_protected][lacks_fit[0]]
    return add_smooth_terms(table, basis[:, :n_terms]).add_note(
        f"Adjusted for a curve in {name}, with {format_count(n_terms, 'nonlinear term')}, since a "
        f"line does not fit {format_list(curved_names)}.",
        code="smooth-terms",
    )


def _build_basis(predictor: Floats, max_terms: int) -> Floats:
    """Return cosines of the dense rank, by rising frequency, without their linear component.

    The result has shape (n_samples, n_terms). With an intercept, a line and one term for each
    further distinct value, it spans every function of `predictor`.
    """
    distinct, ranks = np.unique(predictor, return_inverse=True)
    n_terms = max(min(max_terms, len(distinct) - 2), 0)
    # The first cosine is nearly a line in evenly spaced values, so the second precedes it.
    frequencies = np.array([2, 1, *range(3, n_terms + 1)][:n_terms])
    cosines = np.cos(np.outer((ranks + 0.5) / len(distinct), np.pi * frequencies))
    if not n_terms:
        return cosines
    return regress_out(cosines - cosines.mean(axis=0), (predictor - predictor.mean())[:, None])


def _adjust_with_basis(table: Table, basis: Floats) -> tuple[Floats, Floats, int]:
    """Return the variables and `basis` after the design's adjustment, and the residual dof.

    The adjustment also removes autocorrelation, which would otherwise pass for curvature.
    """
    terms = [Variable(f"(term {k})", role="covariate") for k in range(basis.shape[1])]
    extended = replace(
        table,
        values=np.hstack([approximate_log_values(table), basis]),
        variables=tuple(v._replace(per_subject=False) for v in (*table.variables, *terms)),
        design=replace(table.design, lags=0),
    )
    groups = [adjust_for_design(group) for group in extended.split_groups().values()]
    values = np.vstack([group.values - group.values.mean(axis=0) for group in groups])
    dof = sum(group.n_samples - group.adjustment_dof - 1 for group in groups)
    return values[:, : len(table.names)], values[:, len(table.names) :], max(dof, 0)


def _compute_explained_fractions(basis: Floats, values: Floats) -> Floats:
    """Return [k, column]: the R² of the centred column on the first k terms, from k = 0."""
    directions = np.zeros_like(basis)
    for k, term in enumerate(basis.T):  # Unlike QR, this gives a redundant term no direction.
        residual = term - directions @ (directions.T @ term)
        if (norm := np.linalg.norm(residual)) > _RANK_TOLERANCE * np.linalg.norm(term):
            directions[:, k] = residual / norm
    totals = (values**2).sum(axis=0)
    increments = (directions.T @ values) ** 2 / np.where(totals > 0, totals, np.inf)
    return np.vstack([np.zeros(values.shape[1]), increments.cumsum(axis=0)])


def _test_lack_of_fit(explained: Floats, dof: int) -> Mask:
    """Return [k, column]: whether an F test prefers some larger basis to the first k terms."""
    n_sizes, n_columns = explained.shape
    lacks_fit = np.zeros(explained.shape, bool)
    unexplained = np.maximum(1 - explained, _RANK_TOLERANCE)
    for size in range(n_sizes - 1):
        larger = np.arange(size + 1, n_sizes)[:, None]
        extra_dof, error_dof = larger - size, dof - larger
        f_statistics = (unexplained[size] / unexplained[size + 1 :] - 1) * error_dof / extra_dof
        p_values = fdtrc(extra_dof, error_dof, f_statistics).min(axis=0) * len(larger) * n_columns
        lacks_fit[size] = p_values < _SIGNIFICANCE_LEVEL
    return lacks_fit

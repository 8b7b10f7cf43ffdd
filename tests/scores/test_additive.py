"""The spline basis, the curvature test and the additive score, against direct computations."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from helpers.reference import compute_residual
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.scores.additive import CURVE_PENALTY, AdditiveData, AdditiveScore
from rootscreen_plugin.scores.curvature import compute_robust_statistics
from rootscreen_plugin.scores.splines import N_TERMS, SplineBasis

PENALTY = 10.0


def standardise_rows(rows):
    return (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)


def build_data(n_samples, seed):
    """The last variable has a curve from the first and a line from the second."""
    values = np.random.default_rng(seed).uniform(-1, 1, (5, n_samples))
    values[2] += values[0]
    values[4] += 2 * values[0] ** 2 + values[1]
    with start_workers(1) as workers:
        return AdditiveData(values := standardise_rows(values), workers), values


def test_terms_are_orthonormal_and_span_natural_splines():
    values = standardise_rows(np.random.default_rng(0).exponential(size=(1, 501)))
    (terms,) = SplineBasis(values).terms
    np.testing.assert_allclose(terms @ terms.T / 501, np.eye(N_TERMS), atol=1e-8)
    np.testing.assert_allclose(terms[0], values[0], atol=1e-12)
    knots = np.quantile(values, [0.02, 0.2, 0.4, 0.6, 0.8, 0.98])
    is_inside = (values[0] >= knots[0]) & (values[0] <= knots[-1])
    spline = CubicSpline(knots, [0, 3, -1, 2, 2, -4], bc_type="natural")(values[0, is_inside])
    design = np.vstack([np.ones(501), terms])[:, is_inside].T
    np.testing.assert_allclose(design @ np.linalg.lstsq(design, spline)[0], spline, atol=1e-7)


def test_binary_variable_has_no_nonlinear_terms():
    values = standardise_rows(np.arange(200.0)[None] % 2)
    assert not SplineBasis(values).terms[0, 1:].any()


def test_chunked_gram_matrix_equals_covariance_of_all_samples():
    data, values = build_data(5000, 0)
    terms = data.basis.expand_values(values).reshape(-1, 5000)
    np.testing.assert_allclose(data.gram, np.cov(terms, bias=True), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_initial", [False, True])
def test_selected_equation_matches_least_squares(seed, is_initial):
    data, values = build_data(400, seed)
    score = AdditiveScore(data, 400, PENALTY, np.zeros(5, bool))
    equation = score.select_equation(4, np.arange(4), np.zeros(4, bool), np.full(4, is_initial))
    assert equation.term_counts.tolist() == [N_TERMS, 1, 0, 0]
    design = data.terms[: N_TERMS + 1].T
    expected = np.linalg.lstsq(design, values[4])[0]
    np.testing.assert_allclose(equation.coefficients.ravel()[: N_TERMS + 1], expected, atol=1e-6)
    full, without_curve, without_line = (
        400 * np.log(compute_residual(values[4], columns).var())
        for columns in (design, design[:, N_TERMS:], design[:, :N_TERMS])
    )
    expected = [without_curve - full - CURVE_PENALTY, without_line - full]
    np.testing.assert_allclose(equation.statistics[:2], expected, rtol=1e-5)


def test_selection_keeps_required_parents_and_linear_columns():
    data, _ = build_data(400, 0)
    score = AdditiveScore(data, 400, PENALTY, np.arange(5) == 0)
    equation = score.select_equation(4, np.array([0, 3]), np.ones(2, bool), np.zeros(2, bool))
    assert equation.term_counts.tolist() == [1, 1]


def test_curvature_statistic_is_calibrated_under_heteroscedasticity():
    rng = np.random.default_rng(0)
    causes = standardise_rows(rng.standard_normal((400, 300)))
    residuals = causes**2 * rng.standard_normal(causes.shape)
    statistics = compute_robust_statistics(residuals, SplineBasis(causes).terms[:, 1:])
    assert statistics.mean() == pytest.approx(N_TERMS - 1, abs=0.5)

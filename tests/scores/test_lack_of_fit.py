"""The lack-of-fit statistics and the histogram entropy, against reference implementations."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rootscreen_plugin.numerics import residual_shape
from rootscreen_plugin.numerics.compiler import KernelCompiler
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.scores.lack_of_fit import measure_curvature, measure_lack_of_fit


@numba.njit(pipeline_class=KernelCompiler)
def compute_entropy(workspace):
    return residual_shape.compute_histogram_entropy(workspace)


@numba.njit(pipeline_class=KernelCompiler)
def fit_and_rescale(workspace):
    residual_shape.fit_residual_scale(workspace)
    residual_shape.rescale_residual(workspace)


def create_workspace(residual, prediction):
    workspace = residual_shape.create_residual_workspace(len(residual))
    workspace.residual[:], workspace.prediction[:] = residual, prediction
    return workspace


def measure_single_edge(residual, prediction):
    """Return the lack of fit of the graph 0 -> 1 with coefficient 1."""
    values = np.array([prediction, prediction + residual])
    with start_workers(1) as workers:
        return measure_lack_of_fit(values, np.array([[0.0, 0.0], [1.0, 0.0]]), workers)


def compute_reference_features(x):
    z = x / np.abs(x).mean()
    u = z / np.sqrt(2 + z**2)
    return np.linalg.qr(np.column_stack([u**0, u, u**2, u**3])).Q[:, 1:]


@pytest.mark.parametrize(
    "distribution", [stats.norm(0, 3), stats.laplace(), stats.expon(), stats.uniform()]
)
def test_histogram_entropy_approximates_the_true_entropy(distribution):
    residual, prediction = distribution.rvs((2, 20_000), random_state=0)
    entropy = compute_entropy(create_workspace(residual - residual.mean(), prediction))
    assert entropy == pytest.approx(distribution.entropy(), abs=0.04)


@given(st.integers(0, 10**6), st.integers(30, 500))
def test_measure_lack_of_fit_matches_the_reference(seed, n_samples):
    noise, prediction = np.random.default_rng(seed).laplace(size=(2, n_samples))
    residual = noise * np.exp(prediction / 4)
    residual, prediction = residual - residual.mean(), prediction - prediction.mean()
    features, roots = compute_reference_features(prediction), np.sqrt(np.abs(residual))
    fitted = features @ (features.T @ roots)
    rescaled = residual / np.maximum(1 + fitted / roots.mean(), 0.4) ** 2
    nonlinearity = n_samples * np.sum((compute_reference_features(rescaled).T @ features) ** 2)

    result = measure_single_edge(residual, prediction)
    assert result.variables.tolist() == [1]
    assert result.heteroscedasticity == pytest.approx([fitted @ fitted / roots.var()])
    assert result.nonlinearity == pytest.approx([nonlinearity])
    workspace = create_workspace(residual, prediction)
    fit_and_rescale(workspace)
    np.testing.assert_allclose(workspace.residual, rescaled)


def test_measure_lack_of_fit_detects_each_violation():
    noise, prediction = np.random.default_rng(0).standard_normal((2, 2000))
    linear = measure_single_edge(noise, prediction)
    assert linear.heteroscedasticity[0] + linear.nonlinearity[0] < 32
    heteroscedastic = measure_single_edge(noise * np.exp(prediction / 3), prediction)
    assert heteroscedastic.nonlinearity[0] < 32 < heteroscedastic.heteroscedasticity[0]
    assert measure_single_edge(noise + (prediction**2 - 1) / 3, prediction).nonlinearity[0] > 32


def test_measure_curvature_is_chi_squared_unless_the_mean_is_nonlinear():
    rng = np.random.default_rng(0)
    cause = rng.uniform(-1, 1, 1000)
    # Binary responses with a linear mean, whose residuals have a shape that depends on the cause.
    responses = rng.random((200, 1000)) < 0.3 + 0.25 * cause
    values = np.vstack([cause, responses, cause + cause**2 + rng.normal(size=1000)])
    coefficients = np.zeros((202, 202))
    coefficients[1:, 0] = 1
    *linear, nonlinear = measure_curvature(values, coefficients, np.arange(1, 202))
    assert stats.kstest(linear, stats.chi2(3).cdf).pvalue > 0.01
    assert nonlinear > 32

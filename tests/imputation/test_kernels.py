"""The Gibbs sweep, against posteriors integrated on a grid."""

import numpy as np
import pytest

from rootscreen_plugin.imputation.kernels import UNBOUNDED, Cells, Draw, run_sweep


def run_chains(reads, observed, mean, variance, *, is_count, bounds=(0, 0), n_chains=20_000):
    """Return independent draws of one cell with prior N(mean, variance), each after 60 sweeps."""

    def make_row(value):
        return np.full((1, n_chains), value, np.float32)

    rng = np.random.default_rng(0)
    cells = Cells(np.array([is_count]), *map(make_row, (reads, observed, *bounds)))
    draw = Draw(make_row(observed), make_row(observed - mean))
    slopes, variances = np.zeros((1, 1), np.float32), np.float32([variance])
    for _ in range(60):
        normal = rng.standard_normal((1, n_chains), np.float32)
        exponential = rng.standard_exponential((1, n_chains), np.float32)
        run_sweep(cells, draw, slopes, variances, normal, exponential, make_row(0)[0])
    return draw.values[0]


def assert_moments_match(draws, grid, log_density):
    density = np.exp(log_density - log_density.max())
    mean = np.average(grid, weights=density)
    std = np.average((grid - mean) ** 2, weights=density) ** 0.5
    assert draws.mean() == pytest.approx(mean, abs=0.04 * std)
    assert draws.std() == pytest.approx(std, rel=0.04)


@pytest.mark.parametrize("reads", [0, 1, 6, 900])
@pytest.mark.parametrize(("mean", "variance"), [(-3, 1), (0, 0.2), (2, 3)])
def test_run_sweep_samples_the_posterior_of_log_rates(reads, mean, variance):
    draws = run_chains(reads, np.log(reads + 0.5), mean, variance, is_count=True)
    grid = np.arange(-12, 9, 1e-3)
    log_density = reads * grid - np.exp(grid) - (grid - mean) ** 2 / (2 * variance)
    assert_moments_match(draws, grid, log_density)


@pytest.mark.parametrize(
    "bounds",
    [
        *[(-UNBOUNDED, limit) for limit in (-3.0, -0.5, 0.1, 2.0)],
        *[(limit, UNBOUNDED) for limit in (-1.0, 2.5)],
        *[(-0.3, 0.6), (1.0, 1.5), (-2.5, -2.0), (-UNBOUNDED, UNBOUNDED)],
    ],
)
def test_run_sweep_samples_a_truncated_gaussian_for_intervals(bounds):
    draws = run_chains(0, np.clip(0, *bounds), 0, 1, is_count=False, bounds=bounds)
    grid = np.arange(*np.clip(bounds, -9, 9), 1e-3)
    assert bounds[0] - 1e-5 <= draws.min() <= draws.max() <= bounds[1] + 1e-5
    assert_moments_match(draws, grid, -(grid**2) / 2)


def test_run_sweep_samples_the_prior_for_missing_counts():
    draws = run_chains(0, np.log(0.5), 4, 2, is_count=True, bounds=(-UNBOUNDED, UNBOUNDED))
    grid = np.arange(-6, 14, 1e-3)
    assert_moments_match(draws, grid, -((grid - 4) ** 2) / 4)


@pytest.mark.parametrize("value", [-3.0, -0.5, 0.1, 2.0])
def test_run_sweep_keeps_exact_cells(value):
    draws = run_chains(0, value, 0, 1, is_count=False, bounds=(value, value), n_chains=50)
    assert (draws == np.float32(value)).all()

import numpy as np
import pytest

from helpers.observations import assert_pair_edges, draw_mask, fit_once, make_pairs, preprocess
from rootscreen_plugin.preprocessing.missingness import compute_observed_quantiles


def get_correlations(table):
    return np.array([variable.low_missingness for variable in preprocess(table).variables])


def remove_low_cells(table, seed):
    noisy = table / table.std() + np.random.default_rng(seed).normal(0, 0.4, table.shape)
    return table.mask(noisy < noisy.quantile(0.2))


@pytest.mark.parametrize("noise", ["normal", "laplace", "exponential"])
@pytest.mark.parametrize("seed", range(3))
def test_missingness_mechanism_is_identified(noise, seed):
    table = make_pairs(seed=seed, noise=noise)
    assert not get_correlations(table.mask(draw_mask(table, 0.2, seed))).any()
    assert get_correlations(remove_low_cells(table, seed + 100)).min() > 0.5


def test_cells_missing_because_low_are_imputed_low():
    table = make_pairs(600, noise="normal")
    incomplete = remove_low_cells(table, 100)
    result = fit_once(incomplete)
    assert_pair_edges(result)
    assert incomplete.mean().mean() > 0.3
    assert result.get_modelled_data().mean().mean() == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("code", [0, -1])
def test_lowest_value_at_random_is_a_code(code):
    table = make_pairs() + 20
    mask = draw_mask(table, 0.15)
    is_missing = np.isnan(preprocess(table.mask(mask, code)).values)
    assert is_missing[mask].all()
    assert (is_missing & ~mask).sum(axis=0).max() <= 1  # The smallest value was the limit.


def test_observed_quantiles_match_simulation():
    latent, noise = np.random.default_rng(0).normal(size=(2, 200_000))
    selection = 0.8 * latent + 0.6 * noise
    quantiles = np.array([0.05, 0.5, 0.9])
    expected = np.quantile(latent[selection > np.quantile(selection, 0.3)], quantiles)
    assert compute_observed_quantiles(quantiles, 0.3, 0.8) == pytest.approx(expected, abs=0.015)

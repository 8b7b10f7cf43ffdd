"""The selection of a scale by penalised likelihood."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers.datasets import CHAIN_EDGES, get_edge_set, get_skeleton, make_chain
from rootscreen_plugin import Knowledge, analyse, draw_reads, load_analysis, simulate
from rootscreen_plugin.corrections.graph_gain import estimate_log_densities

PAIRS = {(f"v{2 * k}", f"v{2 * k + 1}") for k in range(10)}


def add_pair_effects(noise, weight=1.0):
    noise[:, 1::2] += weight * noise[:, ::2]
    return pd.DataFrame(noise).add_prefix("v")


def get_directed_edges(result):
    edges = result.edges().query("directed")
    return set(zip(edges["source"], edges["target"], strict=True))


def get_note_codes(result):
    return {note.code for note in result.notes}


def test_scale_selection_takes_logs_of_multiplicative_effects():
    data = np.exp(2 * make_chain(300))
    result = analyse(data, bootstrap=0)
    assert get_edge_set(result) == CHAIN_EDGES
    assert result.edges()["weight"].to_numpy() == pytest.approx(0.8, abs=0.15)
    assert set(result.edges()["unit"]) == {"log per log"}
    assert "natural logs of d, c, b, a" in " ".join(result.notes)
    assert set(analyse(data, scale="none", bootstrap=0).variables()["scale"]) == {"linear"}


def test_scale_selection_takes_logs_only_of_the_exponentiated_column():
    data = make_chain().assign(b=lambda data: np.exp(2 * data["b"]))
    variables = analyse(data, bootstrap=0).variables()
    assert variables.query("scale == 'log'")["variable"].tolist() == ["b"]


@pytest.mark.parametrize("seed", range(3))
def test_scale_selection_keeps_linear_effects_with_skewed_noise(seed):
    data = simulate("random", 15, 400, errors="exponential", weights=(0.5, 1), seed=seed).data
    result = analyse(data - data.min() + 0.1, bootstrap=0)
    assert set(result.variables()["scale"]) == {"linear"}


def test_log_scale_rejects_negative_values():
    with pytest.raises(ValueError, match="negative values in d, c, b, a"):
        analyse(make_chain(), scale="log")


@pytest.mark.parametrize("distribution", [stats.norm(0, 3), stats.expon(), stats.lognorm(2)])
def test_estimate_log_densities_averages_to_minus_the_entropy(distribution):
    log_densities = estimate_log_densities(distribution.rvs((1, 20_000), random_state=0))
    assert -log_densities.mean() == pytest.approx(distribution.entropy(), abs=0.04)


@pytest.mark.parametrize(("censored_fraction", "n_resamples"), [(0, 0), (0, 6), (0.1, 0)])
def test_scale_selection_directs_no_edge_that_logs_reverse(
    censored_fraction, n_resamples, tmp_path
):
    """A sum of exponentials is exactly linear on both scales, in opposite directions."""
    data = add_pair_effects(np.random.default_rng(0).exponential(size=(200, 20)))
    data = data.clip(data.quantile(censored_fraction), axis=1)
    result = analyse(data, bootstrap=n_resamples, n_jobs=1)
    assert set(result.variables()["scale"]) == {"linear"}
    assert get_skeleton(result) == set(map(frozenset, PAIRS))
    assert "ambiguous-scale" in get_note_codes(result)
    assert get_directed_edges(result) <= PAIRS
    assert len(get_directed_edges(result)) <= 2
    if n_resamples:
        result.save(tmp_path)
        pd.testing.assert_frame_equal(load_analysis(tmp_path).edges(), result.edges())


def test_ambiguous_scale_keeps_known_directions():
    data = add_pair_effects(np.random.default_rng(0).exponential(size=(200, 20)))
    result = analyse(data, knowledge=Knowledge(roots=["v0"]), bootstrap=0)
    assert get_directed_edges(result) == {("v0", "v1")}
    assert get_directed_edges(analyse(data, scale="none", bootstrap=0)) == PAIRS


@pytest.mark.parametrize("distribution", ["exponential", "lognormal"])
def test_scale_selection_directs_additive_effects_that_logs_cannot_explain(distribution):
    data = add_pair_effects(getattr(np.random.default_rng(0), distribution)(size=(500, 20)), 0.4)
    result = analyse(data, bootstrap=0)
    assert not get_note_codes(result) & {"log-scale", "ambiguous-scale"}
    assert get_directed_edges(result) == PAIRS


def test_scale_selection_takes_logs_of_independent_lognormal_columns():
    result = analyse(np.random.default_rng(0).lognormal(size=(200, 20)), bootstrap=0)
    assert set(result.variables()["scale"]) == {"log"}
    assert result.edges().empty


def test_scale_selection_takes_no_logs_of_mostly_zero_additive_columns():
    data = add_pair_effects(np.random.default_rng(0).laplace(size=(500, 6))) - 0.5
    assert set(analyse(data.clip(0), bootstrap=0).variables()["scale"]) == {"linear"}


@pytest.mark.parametrize("scale", ["log", "none"])
def test_scale_option_on_counts_gives_a_warning(scale):
    counts = draw_reads(np.random.default_rng(0).normal(size=(60, 8)), seed=0).add_prefix("taxon")
    with pytest.warns(UserWarning, match=f"--scale {scale} applies only to measurements"):
        analyse(counts, counts=True, scale=scale, bootstrap=0)


@pytest.mark.parametrize("clipped_fraction", [0.05, 0.2])
def test_scale_selection_reverses_no_edge_into_a_saturated_effect(clipped_fraction):
    data = add_pair_effects(np.random.default_rng(2).exponential(size=(500, 10)))
    limits = data.quantile(1 - clipped_fraction).where(np.arange(10) % 2 == 1, np.inf)
    data = data.clip(upper=limits, axis=1)
    result = analyse(data, bootstrap=0)
    assert set(result.variables()["scale"]) == {"linear"}
    assert set(result.edges()["source"]) == set(data.columns[::2])


def test_scale_selection_takes_no_logs_of_additive_columns_that_are_clipped_at_zero():
    data = add_pair_effects(np.random.default_rng(1).laplace(size=(1000, 10)))
    result = analyse(data.clip(0), bootstrap=0)
    assert set(result.variables()["scale"]) == {"linear"}
    assert set(result.edges().query("directed")["source"]) <= set(data.columns[::2])


@pytest.mark.parametrize("seed", range(3))
def test_scale_selection_reverses_no_edge_of_positive_data_with_a_limit(seed):
    data = add_pair_effects(np.random.default_rng(seed).exponential(size=(200, 20)))
    result = analyse(data.clip(data.quantile(0.1), axis=1), bootstrap=0)
    assert set(result.variables()["scale"]) == {"linear"}
    assert set(result.edges().query("directed")["source"]) <= set(data.columns[::2])

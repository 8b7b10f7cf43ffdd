import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_skeleton
from helpers.observations import (
    assert_pair_edges,
    draw_mask,
    fit_once,
    get_causal_edges,
    get_note_codes,
    make_frame,
    make_pairs,
    preprocess,
)
from rootscreen_plugin import draw_reads

DETECTION_CODES = {"detection-limits", "upper-limits", "ordinal-scores", "missing-value-codes"}


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: x,
        lambda x: x.round(1),
        lambda x: (3 * x).round(),
        lambda x: np.exp(x / 2 + 1).round(),
        lambda x: x.head(40).round(1),
        lambda x: pd.concat([x.head(50)] * 4, ignore_index=True),
        lambda x: make_frame(np.random.default_rng(0).poisson(np.exp(x / 3 + 2))),
    ],
)
def test_rounded_and_repeated_values_stay_exact(transform):
    for seed in range(4):
        result = preprocess(transform(make_pairs(seed=seed)))
        assert get_note_codes(result).isdisjoint(DETECTION_CODES)


@pytest.mark.parametrize("factor", [0, 0.5, 1])
def test_any_code_below_the_limit_is_left_censored(factor):
    table = np.exp(make_pairs())
    limits = table.quantile(0.3)
    result = fit_once(table.where(table > limits, factor * limits, axis=1))
    assert_pair_edges(result)
    assert result.edges()["weight"].mean() == pytest.approx(0.9, abs=0.1)
    assert result.variables()["prevalence"].tolist() == pytest.approx([0.7] * 12)


@pytest.mark.parametrize(("noise", "fraction"), [("exponential", 0.05), ("normal", 0.2)])
def test_saturated_effects_are_not_reversed(noise, fraction):
    table = make_pairs(500, noise=noise)
    effects = table.columns[1::2]
    table[effects] = table[effects].clip(upper=table[effects].quantile(1 - fraction), axis=1)
    result = fit_once(table)
    assert_pair_edges(result)
    assert result.annotations["upper_limit"].notna().tolist() == [False, True] * 6


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_filled_cells_become_missing(statistic):
    table = make_pairs(noise="exponential")
    incomplete = table.mask(draw_mask(table, 0.15))
    result = preprocess(incomplete.fillna(incomplete.agg(statistic)))
    is_missing = np.isnan(result.values)
    assert is_missing[incomplete.isna()].all()
    assert is_missing.sum() <= incomplete.isna().sum().sum() + 12  # A median may be an exact cell.


def test_skewed_scores_keep_their_edges_and_sample_size():
    result = fit_once(make_frame(np.digitize(make_pairs(3000, weight=0.4), [1, 1.5, 2, 2.5]) + 1))
    assert_pair_edges(result)
    assert result.annotations["is_ordinal"].all()
    assert result.summary.effective_samples > 2000


def test_independent_scores_have_no_edges():
    assert fit_once(make_frame(np.digitize(make_pairs(1000, weight=0), [1, 1.5, 2]))).edges().empty


def test_sparse_metabolites_keep_edges_and_associations():
    rng = np.random.default_rng(0)
    logs = make_frame(rng.laplace(size=(300, 24)), "OTU_")
    levels = make_frame(rng.normal(size=(300, 12)), "m")
    levels.iloc[:, :6] += logs[["OTU_0"]].to_numpy()
    is_detected = levels.rank(ascending=False, pct=True) <= np.tile(np.linspace(0.06, 0.29, 6), 2)
    metabolites = np.exp(levels + 8).where(is_detected, 0)
    result = fit_once(draw_reads(logs, spread=1, seed=0), with_tables=[metabolites], bootstrap=6)
    expected = {frozenset(("OTU_0", f"m{k}")) for k in range(6)}
    assert get_skeleton(get_causal_edges(result)) == expected
    assert get_skeleton(result.get_associations().query("q_value <= 0.01")) == expected


@pytest.mark.parametrize("seed", range(3))
def test_sparse_intensities_are_logged_but_values_clipped_at_zero_are_not(seed):
    levels = make_pairs(300, 20, seed, "exponential")
    tails = levels - levels.quantile(np.linspace(0.71, 0.94, 20)).to_numpy().diagonal()
    for table, expected in (np.exp(tails).where(tails > 0, 0), "log"), (tails.clip(0), "linear"):
        assert fit_once(table).variables()["scale"].mode().item() == expected

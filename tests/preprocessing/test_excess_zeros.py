import numpy as np
import pytest

from helpers.observations import (
    assert_pair_edges,
    draw_mask,
    fit_once,
    get_note_codes,
    make_frame,
    make_pair_reads,
    make_pairs,
    preprocess,
)


@pytest.mark.parametrize(("rate", "as_proportions"), [(0.01, False), (0.1, False), (0.1, True)])
def test_excess_zeros_are_modelled(rate, as_proportions):
    reads = make_pair_reads(500)
    reads = reads.mask(draw_mask(reads, rate), 0)
    result = fit_once(
        reads.div(reads.sum(axis=1), axis=0) if as_proportions else reads, counts=True
    )
    assert_pair_edges(result)
    # Without depths, each sample's smallest proportions pass for low counts, which explain zeros.
    min_ratio = 0.5 if as_proportions else 0.7
    assert min_ratio < result.annotations["excess_zero_rate"].mean() / rate < 1.3


@pytest.mark.parametrize("seed", range(5))
def test_sampling_zeros_are_not_excess(seed):
    rng = np.random.default_rng(seed)
    means = np.exp(make_pairs(300, 40, seed) + rng.normal(5, 1.5, 40))
    for reads in (
        make_pair_reads(seed=seed, depths=(1e3, 1e5), spread=2),
        make_pair_reads(seed=seed, depths=(200, 1000), spread=2),
        make_frame(rng.poisson(means * rng.gamma(0.5, 2, means.shape))),
    ):
        assert "excess-zeros" not in get_note_codes(preprocess(reads, counts=True))


def test_absences_that_the_design_predicts_are_not_excess():
    reads, is_sterile = make_pair_reads(), np.arange(300) % 3 == 0
    reads.loc[is_sterile, "v20"] = 0
    result = preprocess(reads.assign(site=is_sterile * 1), counts=True, batches="site")
    assert "excess-zeros" not in get_note_codes(result)

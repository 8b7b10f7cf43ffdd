import numpy as np
import pytest

from helpers.observations import assert_pair_edges, fit_once, make_pair_reads
from rootscreen_plugin.preprocessing.reads import recover_reads


def test_recover_reads_inverts_proportions():
    reads = make_pair_reads(100, 60, depths=(1000, 5000), spread=2).to_numpy(float)
    proportions = (reads / reads.sum(axis=1, keepdims=True)).round(8)
    np.testing.assert_array_equal(recover_reads(proportions), reads)


def test_recover_reads_keeps_continuous_proportions():
    proportions = np.random.default_rng(0).dirichlet(np.ones(30), 100)
    np.testing.assert_array_equal(recover_reads(proportions), proportions)


@pytest.mark.parametrize("number_format", ["{:.0f}", "{:.2e}"])
def test_absolute_abundances_are_not_reads(number_format):
    reads = make_pair_reads(depths=(5e3, 2e4), spread=1.5)
    loads = np.exp(np.random.default_rng(0).normal(22, 1, len(reads)))
    copies = reads.mul(loads / reads.sum(axis=1), axis=0)
    assert_pair_edges(fit_once(copies.map(number_format.format).astype(float), counts=True))

import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_skeleton
from rootscreen_plugin import analyse, draw_reads
from rootscreen_plugin.imputation.offsets import find_hubs, remove_median_effect
from rootscreen_plugin.imputation.prior import Prior


def draw_keystone_logs(seed):
    """Return the log abundances of 40 taxa, of which the first drives the next 15."""
    rng = np.random.default_rng(seed)
    logs = rng.laplace(0, 0.7, (600, 40))
    logs[:, 1:16] += logs[:, :1] * rng.uniform(0.7, 1.3, 15)
    return logs - logs.mean(axis=0)


def test_remove_median_effect_restores_the_sparse_graph():
    logs, taxa = draw_keystone_logs(0), np.arange(40)
    shifted = (logs - 0.4 * logs[:, :1]).T
    parents = (taxa[:, None] > 0) & (taxa == 0)
    coefficients = parents * (shifted @ shifted[0] / (shifted[0] @ shifted[0]))[:, None]
    prior = Prior(taxa, parents, coefficients, (shifted - coefficients @ shifted).var(axis=1), 600)
    assert find_hubs(prior, taxa).tolist() == [0]

    slope, updated = remove_median_effect(prior, shifted, taxa, 0)
    restored = shifted - slope * shifted[0]
    np.testing.assert_allclose(restored, logs.T, atol=0.1 * np.abs(logs[:, 0]).max())
    np.testing.assert_allclose(updated.coefficients[16:, 0], 0, atol=0.17)
    np.testing.assert_allclose((updated.unmixing @ restored).var(axis=1), updated.variances)


@pytest.mark.parametrize("seed", [0, 2])
def test_keystone_taxon_gets_only_its_own_edges(seed):
    reads = draw_reads(pd.DataFrame(draw_keystone_logs(seed)).add_prefix("x"), spread=1, seed=seed)
    edges = analyse(reads, counts=True, bootstrap=0).edges()
    assert get_skeleton(edges) == {frozenset(("x0", f"x{k}")) for k in range(1, 16)}

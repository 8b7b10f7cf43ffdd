import gc
import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from helpers.datasets import make_chain
from rootscreen_plugin import RootScreenLiNGAM, simulate
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.inference.bootstrap import draw_bootstrap_rows, draw_seeds

DATA = simulate("random", 10, 120, edge_probability=0.4, weights=(0.2, 0.8), seed=0).data


def bootstrap_matrices(n_sampling=12, **parameters):
    return (
        RootScreenLiNGAM(**{"random_state": 5, **parameters})
        .bootstrap(DATA, n_sampling)
        .adjacency_matrices_
    )


def test_bootstrap_resample_equals_weighted_fit():
    table = convert_to_table(DATA)
    for seed, matrix in zip(draw_seeds(12, 5), bootstrap_matrices(), strict=True):
        (rows,) = draw_bootstrap_rows([table], seed)
        drawn, counts = np.unique(rows, return_counts=True)
        weighted = replace(table.select_rows(drawn), sample_weight=counts)
        np.testing.assert_array_equal(matrix, RootScreenLiNGAM().fit(weighted).adjacency_matrix_)


def test_bootstrap_is_reproducible_and_leaves_estimator_unchanged():
    np.testing.assert_array_equal(bootstrap_matrices(n_jobs=1), bootstrap_matrices(n_jobs=3))
    assert not np.array_equal(bootstrap_matrices(), bootstrap_matrices(random_state=6))
    model = RootScreenLiNGAM().fit(DATA)
    before = dict(vars(model))
    model.bootstrap(DATA, 3)
    assert all(vars(model)[name] is value for name, value in before.items())


def test_bootstrap_summaries_match_dense_matrices():
    result = RootScreenLiNGAM(random_state=0).bootstrap(DATA, 40)
    direct, total = result.adjacency_matrices_, result.total_effects_
    edges = result.edges()
    assert len(edges) == direct.any(axis=0).sum()
    assert edges["direction"].between(0.1, 0.9).any()
    for edge in edges.itertuples():
        cause, effect = int(edge.source[1:]), int(edge.target[1:])
        forward, backward = direct[:, effect, cause] != 0, direct[:, cause, effect] != 0
        assert edge.presence == np.mean(forward | backward)
        assert edge.direction == forward.sum() / (forward | backward).sum()
        assert [edge.weight_low, edge.weight_high] == pytest.approx(
            np.quantile(direct[forward, effect, cause], [0.025, 0.975])
        )
    np.testing.assert_allclose(result.root_frequency(), (~direct.any(axis=2)).mean(axis=0))
    effects = result.total_effects()
    assert len(effects) == ((total != 0).mean(axis=0) >= 0.5).sum()
    for pair in effects.itertuples():
        assert pair.effect_median == pytest.approx(
            np.median(total[:, int(pair.target[1:]), int(pair.source[1:])])
        )


def test_total_effects_equal_sums_over_paths():
    for graph in RootScreenLiNGAM(random_state=0).bootstrap(DATA, 3).graphs():
        network, expected = nx.DiGraph(graph.adjacency_matrix.T), np.zeros((10, 10))
        for cause, effect in zip(*np.nonzero(~np.eye(10, dtype=bool)), strict=True):
            for path in nx.all_simple_edge_paths(network, cause, effect):
                expected[effect, cause] += np.prod([network.edges[edge]["weight"] for edge in path])
        np.testing.assert_allclose(graph.total_effects(), expected, atol=1e-12)


def test_total_effects_are_finite_on_dense_graph():
    truth = simulate("random", 45, 2000, edge_probability=0.9, standardise=True, seed=0)
    assert np.isfinite(
        RootScreenLiNGAM(random_state=0).bootstrap(truth.data, 2).total_effects_
    ).all()


@pytest.mark.filterwarnings("error")
def test_bootstrap_accepts_column_constant_in_resample():
    data = make_chain(200).assign(rare=np.arange(200) == 7, twin=np.isin(np.arange(200), [7, 8]))
    edges = (
        RootScreenLiNGAM(random_state=0).bootstrap(data, 20).edges().set_index(["source", "target"])
    )
    assert edges.loc[("a", "b"), "presence"] == 1


def test_bootstrap_without_edges():
    result = RootScreenLiNGAM(random_state=0).bootstrap(make_chain()[["a"]], 3)
    assert len(result.edges()) == len(result.total_effects()) == 0


def test_bootstrap_memory_is_proportional_to_edges():
    data = simulate("chain", 150, 400, standardise=True, seed=0).data
    model = RootScreenLiNGAM(random_state=0, n_jobs=1).fit(data)
    tracemalloc.start()
    result = model.bootstrap(data, 10)
    gc.collect()
    with_result = tracemalloc.get_traced_memory()[0]
    del result
    gc.collect()
    retained_bytes = with_result - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0 < retained_bytes < np.empty((10, 150, 150)).nbytes / 8


@pytest.mark.parametrize("n_sampling", [0, -1, 2.5, 10**9])
def test_bootstrap_rejects_invalid_n_sampling(n_sampling):
    with pytest.raises(ValueError, match="number of resamples"):
        bootstrap_matrices(n_sampling)

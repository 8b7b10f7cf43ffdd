from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rootscreen_plugin.inference import stable
from rootscreen_plugin.results.resamples import Resample


def draw_random_graphs(seed, n_graphs, n_variables=7):
    rng, graphs = np.random.default_rng(seed), []
    for _ in range(n_graphs):
        order = rng.permutation(n_variables)
        later, earlier = np.nonzero(np.tril(rng.random((n_variables, n_variables)) < 0.6, -1))
        graphs.append(Resample(order, order[later], order[earlier], rng.normal(size=len(later))))
    return graphs


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_edge_votes_match_counter_and_selection_is_acyclic(seed, n_graphs):
    graphs = draw_random_graphs(seed, n_graphs)
    counts = Counter(edge for g in graphs for edge in zip(g.effects, g.causes, strict=True))
    votes = stable.count_edge_votes(graphs)
    assert len(votes.pair_keys) == len(set(map(frozenset, counts)))
    for _, effect, cause, selection_frequency, direction_frequency, *_ in zip(*votes, strict=True):
        forward, backward = counts[effect, cause], counts[cause, effect]
        assert forward >= backward
        assert (selection_frequency, direction_frequency) == (
            (forward + backward) / n_graphs,
            forward / (forward + backward),
        )
    parents = stable.select_acyclic_edges(votes, list("abcdefg"), None)
    graph = nx.DiGraph(parents.T)
    assert nx.is_directed_acyclic_graph(graph)
    for effect, cause in zip(votes.effects, votes.causes, strict=True):
        assert parents[effect, cause] or nx.has_path(graph, effect, cause)


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 5))
def test_select_stable_edges_matches_pooled_votes(seed, n_subsamples, n_full_fits):
    subsamples = draw_random_graphs(seed, n_subsamples)
    full_fits = draw_random_graphs(seed + 1, n_full_fits)
    is_misspecified = np.arange(7) == 0
    selected = stable.select_stable_edges(
        stable.count_edge_votes(subsamples),
        stable.count_confirming_votes(full_fits, is_misspecified),
    )
    edges = set(zip(selected.effects, selected.causes, strict=True))

    def compute_frequency(graphs, edge):
        return np.mean([edge in zip(g.effects, g.causes, strict=True) for g in graphs])

    for edge in combinations(range(7), 2):
        votes, support = (
            np.array([compute_frequency(graphs, e) for e in (edge, edge[::-1])])
            for graphs in (subsamples, full_fits * (0 not in edge) or [Resample(*[[]] * 4)])
        )
        is_stable = votes.sum() >= 0.65 or votes.sum() + support.sum() >= 0.89
        assert (edge in edges) + (edge[::-1] in edges) == is_stable
        if is_stable and abs(margin := (votes + support / 2) @ [1, -1]) > 1e-9:
            assert (edge in edges) == (margin > 0)

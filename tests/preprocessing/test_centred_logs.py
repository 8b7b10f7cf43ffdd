from itertools import product

import numpy as np
import pytest

from helpers.observations import (
    assert_pair_edges,
    fit_once,
    get_note_codes,
    make_frame,
    make_pair_reads,
    make_pairs,
    preprocess,
)
from rootscreen_plugin import simulate


def centre_rows(logs):
    return logs.sub(logs.mean(axis=1), axis=0)


def is_read_as_clr(table, **options):
    return "centred-log-ratios" in get_note_codes(preprocess(table, **options))


@pytest.mark.parametrize(
    "modify",
    [
        lambda clr: clr,
        lambda clr: (clr / np.log(2)).round(2),
        lambda clr: clr * np.linspace(0.9, 1.1, 16) + np.linspace(-1, 1, 16),
        lambda clr: clr.iloc[:, :13],
    ],
    ids=["exact", "rounded log2", "rescaled", "subset"],
)
def test_clr_table_has_no_closure_edges(modify):
    result = fit_once(modify(centre_rows(make_pairs(400, 16))), bootstrap=6)
    assert "centred-log-ratios" in get_note_codes(result)
    assert_pair_edges(result)


def test_pseudocounts_are_removed():
    reads = make_pair_reads(depths=(1000, 3000), spread=2.5)
    result = preprocess(centre_rows(np.log(reads + 0.5)))
    has_zeros = (reads == 0).sum(axis=1) > 1
    is_equal = (result.data == reads[result.names]).all(axis=1)
    assert is_equal[has_zeros].mean() > 0.9


def test_small_subset_needs_taxon_names():
    subset = centre_rows(make_pairs(200, 24, weight=0)).iloc[:, :9]
    assert not is_read_as_clr(subset)
    assert is_read_as_clr(make_frame(subset, "ASV"))
    assert not is_read_as_clr(make_frame(subset, "ASV"), counts=False)


@pytest.mark.parametrize("graph", ["chain", "random", "hub-causes", "hub-effects"])
def test_negative_edges_are_not_closure(graph):
    for n_variables, seed in product([4, 6, 8, 20], [*range(4), 7014]):
        truth = simulate(graph, n_variables, 400, weights=(0.5, 1), errors="mixed", seed=seed)
        errors = np.random.default_rng(seed).laplace(size=(n_variables, 400))
        negative = np.linalg.solve(np.eye(n_variables) + np.abs(truth.adjacency_matrix_), errors)
        assert not is_read_as_clr(truth.data)
        assert not is_read_as_clr(make_frame(negative.T))


def test_columns_beside_clr_taxa_are_metadata():
    table = make_frame(centre_rows(make_pairs()).round(3), "ASV")
    result = preprocess(table.assign(age=np.linspace(20, 80, 400)))
    assert "centred-log-ratios" in get_note_codes(result)
    assert list(result.samples) == ["age"]


@pytest.mark.parametrize("counts", [None, True])
def test_associations_of_clr_table_are_in_log_units(counts):
    logs, is_treated = make_pairs(400, 24), np.arange(400) % 2
    logs["v20"] += is_treated
    table = centre_rows(logs).assign(treated=is_treated)
    associations = fit_once(table, covariates="treated", counts=counts).get_associations()
    actual = associations.query("q_value < 0.01").set_index("target")["effect"].to_dict()
    assert actual == pytest.approx({"v20": 1}, abs=0.2)

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers.datasets import sequence_reads
from helpers.designs import make_independent_counts
from rootscreen_plugin import LogRatioTransformer, RootScreenLiNGAM, evaluate, read_table, simulate


@parametrize_with_checks([LogRatioTransformer()])
def test_transformer_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def fit_pipeline(counts):
    return make_pipeline(LogRatioTransformer(), RootScreenLiNGAM()).fit(counts)[-1]


@pytest.mark.parametrize("as_proportions", [False, True])
@pytest.mark.parametrize(
    ("n_taxa", "n_samples", "log_mean_std"),
    [(10, 1000, 1), (30, 5000, 1), (60, 500, 1), (60, 1000, 2.5)],
)
def test_transformer_removes_closure_and_depth(n_taxa, n_samples, log_mean_std, as_proportions):
    table = make_independent_counts(n_taxa, n_samples, log_mean_std, depths=(2e3, 2e5))
    if as_proportions:
        table = table.div(table.sum(axis=1), axis=0)
    assert len(fit_pipeline(table).edges()) <= 1


@pytest.mark.parametrize("graph", ["chain", "hub-causes", "hub-effects"])
def test_transformer_preserves_known_graph(graph):
    options = {"attachments": 1, "weights": (0.4, 0.9), "errors": "mixed", "standardise": True}
    truths = [simulate(graph, 50, 1000, seed=seed, **options) for seed in range(100, 104)]
    scores = [evaluate(truth, fit_pipeline(sequence_reads(truth.data))).f1 for truth in truths]
    assert np.mean(scores) > 0.9


def test_transformer_filters_taxa_and_keeps_labels():
    counts = make_independent_counts(12, 100)
    counts["rare"], counts["absent"] = np.arange(100) < 5, 0
    counts = counts.astype(int)
    counts.loc[7] //= 500
    transformer = pickle.loads(pickle.dumps(clone(LogRatioTransformer()).fit(counts)))
    ratios = transformer.transform(counts)
    expected_names = list(counts.columns[:12])
    assert list(ratios.columns) == list(transformer.get_feature_names_out()) == expected_names
    assert list(ratios.index) == list(range(100))
    assert np.flatnonzero(~transformer.deep_enough(counts)).tolist() == [7]
    np.testing.assert_allclose(
        transformer.transform(counts.iloc[20:30, ::-1]), ratios.loc[20:29], atol=1e-6
    )
    unfiltered = LogRatioTransformer(min_depth=0, min_prevalence=0.01).fit_transform(counts)
    assert unfiltered.shape == (100, 13)


def test_transformer_is_invariant_to_row_and_column_order():
    counts = make_independent_counts(30, 300, 2.5)
    expected = LogRatioTransformer().fit_transform(counts)
    actual = LogRatioTransformer().fit_transform(counts.iloc[::-1, ::-1])
    np.testing.assert_allclose(actual.loc[expected.index, expected.columns], expected, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["atlas1006.csv", "gevers_taxa.qiime.tsv", "hmp2_species.rtable.tsv"]
)
def test_transformer_gives_few_edges_on_permuted_real_tables(public_data, name):
    counts = read_table(public_data / name, counts=True).data.to_numpy()
    assert len(fit_pipeline(np.random.default_rng(1).permuted(counts, axis=0)).edges()) <= 5

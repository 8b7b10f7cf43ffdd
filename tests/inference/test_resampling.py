from dataclasses import replace

import numpy as np
import pandas as pd

from helpers.datasets import make_chain
from rootscreen_plugin import analyse, draw_reads
from rootscreen_plugin.core.config import ROBUST_CONFIG
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.io.read.study import read_study
from rootscreen_plugin.preprocessing.observations import impute_latent_values
from rootscreen_plugin.preprocessing.pipeline import preprocess_table


def preprocess_reads(logs):
    options = Options(counts=True, min_depth=0)
    reads = draw_reads(pd.DataFrame(logs).add_prefix("x"), (30, 100), seed=0)
    return preprocess_table(read_study(reads, options), options, ROBUST_CONFIG)


def test_shared_latent_model_loses_the_edges_that_the_rows_refute():
    rng = np.random.default_rng(0)
    trained, tested = rng.laplace(0, 0.7, (2, 600, 20))
    trained[:, 1:10:2] += trained[:, 0:10:2]
    tested[:, 1] += tested[:, 0]
    model = impute_latent_values(preprocess_reads(trained), rng).latent_model
    assert np.count_nonzero(model.coefficients) == 5

    table = replace(preprocess_reads(tested), latent_model=model)
    correlations = np.corrcoef(impute_latent_values(table, rng).values.T).diagonal(1)[0:10:2]
    assert correlations[0] > 0.55
    assert np.abs(correlations[1:]).max() < 0.35  # The model itself implies 0.7.


def test_continued_orders_do_not_direct_gaussian_edges():
    tables = (make_chain(400, seed, "gaussian")[["a", "b"]] for seed in range(6))
    edges = pd.concat(analyse(table, bootstrap=60).edges() for table in tables)
    assert len(edges) == 6
    assert edges["directed"].sum() <= 1


def test_more_resamples_extend_the_earlier_ones():
    reads = draw_reads(np.random.default_rng(0).laplace(size=(150, 12)).cumsum(axis=1) / 2, seed=0)
    fewer, more = (analyse(reads, counts=True, bootstrap=n).bootstrap.resamples for n in (22, 26))
    for first, second in zip(fewer, more[:22], strict=True):
        np.testing.assert_array_equal(first.weights != 0, second.weights != 0)
        np.testing.assert_array_equal(first.order, second.order)

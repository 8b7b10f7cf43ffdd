"""Tables with inexact cells, and the decisions that preprocessing takes on them."""

import numpy as np
import pandas as pd

from helpers.datasets import get_edge_set, get_skeleton
from rootscreen_plugin import analyse, draw_reads
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.io.read.study import read_study
from rootscreen_plugin.preprocessing.pipeline import preprocess_table

PAIR_EDGES = {(f"v{2 * k}", f"v{2 * k + 1}") for k in range(5)}
PAIR_SKELETON = set(map(frozenset, PAIR_EDGES))


def make_frame(values, prefix="v"):
    ids = pd.Index([f"S{k}" for k in range(len(values))], name="sample_id")
    return pd.DataFrame(np.asarray(values), ids).add_prefix(prefix)


def make_pairs(n_samples=400, n_variables=12, seed=0, noise="laplace", weight=0.9):
    """Return variables with the edges `PAIR_EDGES`, whose errors have variance 1."""
    errors = getattr(np.random.default_rng(seed), noise)(size=(n_samples, n_variables))
    values = errors / errors.std()
    values[:, 1:10:2] += weight * values[:, 0:10:2]
    return make_frame(values)


def make_pair_reads(n_samples=300, n_taxa=24, seed=0, **options):
    return draw_reads(make_pairs(n_samples, n_taxa, seed), seed=seed, **{"spread": 1, **options})


def draw_mask(table, fraction, seed=0):
    return np.random.default_rng([seed, 1]).random(table.shape) < fraction


def preprocess(table, **option_values):
    options = Options(**option_values)
    config = FitConfig(detect_types=True, detect_design=True)
    return preprocess_table(read_study(table, options), options, config)


def get_note_codes(noted):
    return {note.code for note in noted.notes}


def fit_once(table, **options):
    return analyse(table, n_jobs=1, **{"bootstrap": 0, **options})


def get_causal_edges(result):
    return result.edges().query("edge_type != 'bidirected'")


def assert_pair_edges(result):
    """Assert that the skeleton is that of `make_pairs`, and that no directed edge is reversed."""
    edges = get_causal_edges(result)
    assert get_skeleton(edges) == PAIR_SKELETON
    assert get_edge_set(edges[edges["directed"]]) <= PAIR_EDGES

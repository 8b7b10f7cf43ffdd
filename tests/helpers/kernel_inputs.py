"""Inputs for the tests of compiled kernels."""

import numpy as np
from hypothesis import strategies as st

from helpers import reference
from rootscreen_plugin import simulate
from rootscreen_plugin.numerics.stepwise import create_selection, select_parents
from rootscreen_plugin.numerics.workers import start_workers

SEEDS = st.integers(0, 10**6)


def simulate_standardised(seed, n_variables=8, n_samples=200):
    """Return standardised data (n_samples, n_variables) from a random graph."""
    simulation = simulate(
        "random", n_variables, n_samples, edge_probability=0.4, errors="mixed", seed=seed
    )
    return reference.standardise_columns(simulation.data.to_numpy())


def run_stepwise_selection(X, rank, penalty):
    """Return the unconstrained `ParentSelection` of standardised `X`, started from no edges."""
    no_edges = np.zeros((len(rank), len(rank)), bool)
    selection = create_selection(X.T @ X / len(X), len(X), ~no_edges, no_edges, rank, no_edges)
    with start_workers(1) as workers:
        select_parents(selection, penalty, workers)
    return selection

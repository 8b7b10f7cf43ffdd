"""Simulated tables with subjects, series or independent taxa."""

import numpy as np
import pandas as pd

from helpers.datasets import sequence_reads
from rootscreen_plugin import simulate_study


def make_study(violation, n_variables=20, n_samples=400):
    """Return the true model, and its data joined with the sample metadata."""
    truth = simulate_study(violation, n_variables, n_samples, 0)
    return truth, truth.data.join(truth.samples)


def make_noise(n_samples, names, seed=0):
    """Return independent Laplace columns."""
    values = np.random.default_rng(seed).laplace(size=(n_samples, len(names)))
    return pd.DataFrame(values, columns=names)


def make_series(n_subjects, n_visits):
    """Return series with a[t-1] -> a (0.5), a[t-1] -> b (0.6) and b -> c (0.7)."""
    rng, n_burn_in = np.random.default_rng(0), 20
    values = rng.uniform(-1, 1, (n_visits + n_burn_in, n_subjects, 4))
    values += rng.normal(size=(n_subjects, 4))
    for previous, current in zip(values, values[1:], strict=False):
        current[:, :2] += previous[:, :1] * [0.5, 0.6]
        current[:, 2] += 0.7 * current[:, 1]
    table = pd.DataFrame(values[n_burn_in:].reshape(-1, 4), columns=list("abcd"))
    table["day"], table["subject"] = np.divmod(np.arange(len(table)), n_subjects)
    return table


def make_independent_counts(n_taxa, n_samples, log_mean_std=1.0, **options):
    """Return reads of taxa whose latent log abundances are independent."""
    rng = np.random.default_rng(0)
    logs = rng.normal(0, log_mean_std, n_taxa) + rng.laplace(0, 0.7, (n_samples, n_taxa))
    return sequence_reads(logs, 0, **options).add_prefix("taxon")

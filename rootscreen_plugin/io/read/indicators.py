"""Columns of 0 and 1 beside abundances, which code a treatment and are not features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rootscreen_plugin.core.factors import find_full_sets, is_indicator
from rootscreen_plugin.core.table import Table

# Each test below has this probability of taking a rare feature for an indicator.
_FALSE_POSITIVE_RATE = 0.01
_MIN_SINGLETON_FRACTION = 0.5


def find_indicator_columns(table: Table, candidates: Sequence[int]) -> list[int]:
    """Find the `candidates` of a dense table that have too many ones to be counts without a 2."""
    is_binary = np.fmax.reduce(table.values, axis=0) == 1
    binary = [k for k in candidates if is_binary[k] and is_indicator(table.values[:, k])]
    if not binary or 2 * len(binary) >= len(is_binary):
        return []
    n_ones = (table.values == 1).sum(axis=0)
    # A Poisson count with as many zeros would exceed 1 in this fraction of the samples.
    prevalence = np.minimum(n_ones[binary] / table.n_samples, 1 - 1 / table.n_samples)
    multiple_rate = prevalence + (1 - prevalence) * np.log1p(-prevalence)
    poisson_p_values = (1 - multiple_rate) ** table.n_samples
    # In a table without rare features, a few ones suffice.
    fractions = np.delete(n_ones / np.maximum((table.values > 0).sum(axis=0), 1), binary)
    singleton_p_values = fractions.max(initial=_MIN_SINGLETON_FRACTION) ** n_ones[binary]
    is_improbable = np.minimum(poisson_p_values, singleton_p_values) < _FALSE_POSITIVE_RATE
    frame = pd.DataFrame(table.values[:, binary], columns=[table.names[k] for k in binary])
    members = {name for levels in find_full_sets(frame).values() for name in levels}
    return [k for j, k in enumerate(binary) if is_improbable[j] or table.names[k] in members]

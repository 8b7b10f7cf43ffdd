"""Resampling units: the sets of rows that a resample keeps together."""

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import get_subject_indices, has_times, sort_by_visit

_MIN_SUBJECTS = 10  # per group; fewer give too few distinct subsamples to estimate stability
_N_BLOCKS = 24  # enough for varied subsamples, with blocks that span most of the autocorrelation


def get_resampling_units(table: Table, min_subjects: int = _MIN_SUBJECTS) -> Indices:
    """Return each row's resampling unit, numbered consecutively from 0.

    The units are subjects. If a within-subject design has fewer than `min_subjects` in a group, or
    there are none, they are blocks of consecutive visits, or single rows if there are no times.
    """
    design, subjects = table.design, get_subject_indices(table)
    if design.subject is not None:
        groups = table.samples[design.group] if design.group else np.zeros(table.n_samples)
        subject_counts = pd.Series(subjects).groupby(np.asarray(groups)).nunique()
        if not design.within_subjects or subject_counts.min() >= min_subjects:
            return subjects
    if not has_times(table):
        return np.arange(table.n_samples)
    # The first visits of a block only provide lagged values.
    block_length = max(table.n_samples // _N_BLOCKS, 3 * design.lags + 1)
    return np.argsort(sort_by_visit(table)) // block_length

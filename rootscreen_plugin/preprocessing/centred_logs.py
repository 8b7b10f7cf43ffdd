"""Detection of centred log-ratios (CLR), which are fitted with a free offset for each sample."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from scipy.special import softmax

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.messages import format_count
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.numerics.correlation import normalise_covariance

_MIN_COLUMNS, _MIN_ROWS = 4, 20  # With fewer, closure cannot be told from negative edges.
_MIN_SUBSET_COLUMNS = 6  # Among fewer, a graph can give most pairs a negative edge.
_MAX_LOG_RATIO = 40.0  # above the log2 of any ratio of abundances
# Of the variance that the row total of independent columns would have. Centring k of p columns
# leaves about 1 − k/p of it, and a batch correction of all columns leaves little.
_MAX_CLOSED_RATIO, _MAX_SUBSET_RATIO = 0.02, 0.9
# The z statistics that the median correlation and the median partial correlation must be below.
# Weaker closure creates no edge. Taxa need less evidence, as their logs are seldom free of it.
_MAX_STATISTICS, _MAX_TAXON_STATISTICS = (-3.0, -6.0), (0.0, -3.0)
_MAX_TESTED_COLUMNS, _MIN_ROWS_PER_COLUMN = 300, 3  # for a precise inverse of the covariance
_MEDIAN_ERROR_FACTOR = 1.86  # the standard error of a median, in units of MAD / √n
_MIN_TIED_FRACTION = 0.25  # of the rows; rounding alone seldom gives a row two equal minima
_LOG_TAXA_CODE = "detected-measurements"  # the reader's note on taxa whose values are not counts


def convert_centred_logs(table: Table, options: Options) -> Table:
    """Convert each joined table of CLR values to the proportions that it was computed from."""
    if issparse(table.values):
        return table
    blocks = dict.fromkeys((v.kind, v.library) for v in table.variables if not v.is_discrete)
    for kind, library in blocks:
        columns = table.find_variables(kind=kind, library=library)
        if not _is_centred(block := table.select_columns(columns), options):
            continue
        values = table.values.astype(float)
        values[:, columns] = _compute_proportions(block.values.astype(float))
        notes = tuple(note for note in table.notes if note.code != _LOG_TAXA_CODE)
        table = replace(
            table.update_variables(columns, kind="abundance"), values=values, notes=notes
        ).add_note(
            f"Read {format_count(len(columns), 'variable')} as centred log-ratios (CLR), and "
            "modelled their closure as a free offset for each sample. The counts would be better, "
            "since they show each sample's depth.",
            code="centred-log-ratios",
        )
    return table


def _compute_proportions(logs: Floats) -> Floats:
    """Invert the transform. Equal minima in a row are zeros, whose pseudocount is subtracted."""
    proportions = softmax(np.nan_to_num(logs, nan=-np.inf), axis=1)
    proportions[np.isnan(logs)] = np.nan
    minima = np.fmin.reduce(proportions, axis=1, keepdims=True)
    has_zeros = (proportions == minima).sum(axis=1, keepdims=True) > 1
    if has_zeros.mean() > _MIN_TIED_FRACTION:
        proportions -= minima * has_zeros
    return np.asarray(proportions)


def _is_centred(table: Table, options: Options) -> bool:
    """Test whether `table` holds all columns of a CLR table or, unless `counts=False`, some."""
    n_rows, n_columns = table.values.shape
    if n_rows < _MIN_ROWS or n_columns < _MIN_COLUMNS:
        return False
    low, high = np.fmin.reduce(table.values, axis=None), np.fmax.reduce(table.values, axis=None)
    if not -_MAX_LOG_RATIO < low < 0 < high < _MAX_LOG_RATIO:
        return False
    frame = pd.DataFrame(table.values, dtype=float, copy=False)
    centred = np.nan_to_num((frame - frame.mean()).to_numpy(), copy=True)
    sums_of_squares, totals = np.einsum("ij,ij->j", centred, centred), centred.sum(axis=1)
    if totals @ totals >= _MAX_SUBSET_RATIO * sums_of_squares.sum():
        return False
    # The median ignores a few large columns that cancel each other.
    if totals @ totals < _MAX_CLOSED_RATIO * n_columns * np.median(sums_of_squares):
        return True
    n_tested = min(_MAX_TESTED_COLUMNS, n_rows // _MIN_ROWS_PER_COLUMN, np.sum(sums_of_squares > 0))
    if options.counts is False or n_tested < _MIN_SUBSET_COLUMNS:
        return False
    has_taxa = table.variables[0].kind == "abundance" or any(
        note.code == _LOG_TAXA_CODE for note in table.notes
    )
    statistics = _compute_closure_statistics(centred[:, np.argsort(-sums_of_squares)[:n_tested]])
    return bool(np.all(statistics < (_MAX_TAXON_STATISTICS if has_taxa else _MAX_STATISTICS)))


def _compute_closure_statistics(values: Floats) -> Floats:
    """Return the z statistics of the median correlation and of the median partial correlation.

    Closure makes both negative for most pairs. Negative edges leave most partial correlations at
    0, and the parents of a common effect are uncorrelated.
    """
    n_rows, n_columns = values.shape
    correlations, pairs = np.asarray(np.corrcoef(values.T)), np.tril_indices(n_columns, -1)
    precision = np.linalg.pinv(correlations, hermitian=True)
    both = np.array([correlations[pairs], -normalise_covariance(precision)[0][pairs]])
    medians = np.median(both, axis=1)
    chance_deviations = 0.67 / np.sqrt([n_rows, n_rows - n_columns])
    deviations = np.maximum(np.median(np.abs(both - medians[:, None]), axis=1), chance_deviations)
    return np.asarray(medians * np.sqrt(both.shape[1]) / (_MEDIAN_ERROR_FACTOR * deviations))

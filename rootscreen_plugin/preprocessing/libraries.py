"""Sequencing libraries: sets of taxa that share one depth in each sample."""

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table, format_lag_suffix
from rootscreen_plugin.corrections.factor_model import compute_leading_eigenpairs
from rootscreen_plugin.numerics.glm import regress_out

_MIN_LIBRARY_TAXA = 8  # Fewer can have equal loadings because they are the children of one hub.
_MIN_ROWS_PER_LEVEL = 4  # With fewer, a column is continuous, or its means are mostly noise.
_MIN_EIGENVALUE_RATIO = 1.5  # first to second; below it, their eigenvectors mix
# Of the variance of the loadings. Gaussian loadings give 0.64, and uniform ones 0.75.
_MIN_BETWEEN_FRACTION = 0.9
_MIN_DEPTH_RATIO_VARIANCE = 0.05  # of the log ratio of the depths; less creates no edges
# Of both the offset's variance and a taxon's own. A second library leaves about as much as its
# least variable taxon has, and a common cause leaves only its sampling noise.
_MAX_UNEXPLAINED_FRACTION = 0.25


def get_libraries(table: Table) -> dict[str, Indices]:
    """Map the name of each library to the column indices of its taxa. Each lag is a library."""
    keys = {(v.library, v.lag) for v in table.variables if v.kind == "abundance"}
    return {
        name + format_lag_suffix(lag): table.find_variables(kind="abundance", library=name, lag=lag)
        for name, lag in sorted(keys)
    }


def approximate_log_values(table: Table) -> Floats:
    """Return the values with abundances as centred log-ratios, for checks of the design.

    A missing cell becomes the mean of its column.
    """
    values = table.values.astype(float)
    for taxa in get_libraries(table).values():
        logs = _take_floored_logs(values[:, taxa])
        values[:, taxa] = logs - logs.mean(axis=1, keepdims=True)
    return _fill_with_means(values)


def _take_floored_logs(values: Floats) -> Floats:
    """Return the logs of reads or proportions. Zero becomes half the smallest positive value."""
    return _fill_with_means(np.log(np.maximum(values, values[values > 0].min() / 2)))


def _fill_with_means(values: Floats) -> Floats:
    if not (is_missing := np.isnan(values)).any():
        return values
    return np.where(is_missing, np.ma.masked_array(values, is_missing).mean(axis=0), values)


def split_stacked_libraries(table: Table, options: Options) -> Table:
    """Give two libraries in one table, such as 16S and ITS, separate names and thus depths."""
    for name, taxa in get_libraries(table).items():
        if (second := taxa[_find_second_library(_adjust_logs(table, taxa, options))]).size:
            table = table.update_variables(taxa, library=f"{name or 'library'} 1")
            table = table.update_variables(second, library=f"{name or 'library'} 2").add_note(
                f"{second.size} taxa share one offset against the rest, as a second sequencing "
                "library does, and were given a depth of their own: "
                f"{format_list(table.names[k] for k in second)}. --with-counts declares a second "
                "library explicitly.",
                code="stacked-libraries",
            )
    return table


def _adjust_logs(table: Table, taxa: Indices, options: Options) -> Floats:
    """Return the centred logs of `taxa` minus the effects of the columns that `options` names.

    A treatment that raises many taxa equally is then no second library.
    """
    logs = _take_floored_logs(table.values[:, taxa])
    logs -= logs.mean(axis=0)
    logs -= logs.mean(axis=1, keepdims=True)
    for name in table.samples.columns.intersection(options.named_columns):
        column = table.samples[name]
        if column.nunique() * _MIN_ROWS_PER_LEVEL <= len(column):
            logs -= pd.DataFrame(logs).groupby(pd.factorize(column)[0]).transform("mean").to_numpy()
        elif column.dtype.kind in "fiu":
            logs = regress_out(logs, (column - column.mean()).to_numpy(float)[:, None])
    return logs


def _find_second_library(logs: Floats) -> Indices:
    """Return the sorted columns of the smaller library in `logs` (n_samples, n_taxa), if any.

    The log ratio of two depths is the first principal component, and all taxa of a library have
    the same loading on it. A biological factor has unequal loadings.
    """
    n_taxa = logs.shape[1]
    if n_taxa < 2 * _MIN_LIBRARY_TAXA:
        return np.empty(0, np.int64)
    eigenvalues, eigenvectors = compute_leading_eigenpairs(logs.T @ logs / len(logs), 2)
    order, sizes = np.argsort(eigenvectors[:, 0]), np.arange(1, n_taxa)
    size_factors = sizes * (n_taxa - sizes) / n_taxa
    # The loadings have mean 0 and norm 1, so this is their between-group variance fraction.
    between_fractions = np.cumsum(eigenvectors[order, 0])[:-1] ** 2 / size_factors
    split = int(np.argmax(between_fractions))
    smaller, larger = sorted(np.split(order, [split + 1]), key=lambda side: (len(side), side.min()))
    is_library = (
        between_fractions[split] > _MIN_BETWEEN_FRACTION
        and eigenvalues[0] > _MIN_EIGENVALUE_RATIO * eigenvalues[1]
        and len(smaller) >= _MIN_LIBRARY_TAXA
        and eigenvalues[0] / size_factors[split] > _MIN_DEPTH_RATIO_VARIANCE
        and not _has_common_cause(logs, smaller, larger)
        and not _has_common_cause(logs, larger, smaller)
    )
    return np.sort(smaller) if is_library else np.empty(0, np.int64)


def _has_common_cause(logs: Floats, members: Indices, others: Indices) -> bool:
    """Test whether one of `members` explains their offset against `others`, as their parent.

    The graph then describes the centred `logs` (n_samples, n_taxa) without a second depth.
    """
    reference = logs[:, others].mean(axis=1, keepdims=True)
    reference_variance = (logs[:, others] - reference).var(axis=0).mean() / len(others)
    ratios = logs[:, members] - reference
    offset = ratios.mean(axis=1)
    parent = int(np.argmax(np.abs(offset @ ratios) / ratios.std(axis=0)))
    cause, effects = ratios[:, parent], np.delete(ratios, parent, axis=1)
    residuals = effects - np.outer(cause, cause @ effects / (cause @ cause))
    common = residuals.mean(axis=1, keepdims=True)
    own_variance = (residuals - common).var(axis=0).mean()
    unexplained = common.var() - own_variance / (len(members) - 2) - reference_variance
    return bool(unexplained < _MAX_UNEXPLAINED_FRACTION * min(offset.var(), own_variance))

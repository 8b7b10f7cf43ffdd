"""Missing cells: their codes, and the samples and variables that cannot be modelled."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from rootscreen_plugin.core.arrays import Array, Mask
from rootscreen_plugin.core.messages import format_count, format_list, format_percent
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import get_subject_indices
from rootscreen_plugin.preprocessing.libraries import get_libraries

_CODES = [sign * (10.0**digits - 1) for digits in range(1, 9) for sign in (-1, 1)]
_CODES += [-99.9, -999.9, -9999.9, 99.9, 999.9, 9999.9]
_MIN_HIGH_CODE_GAP = 3  # ranges of the other values; doses of 1, 3 and 9 have no larger gap
# A variable with fewer values than this fraction, or this count, has an unidentifiable equation.
_MIN_PRESENT_FRACTION, _MIN_PRESENT_CELLS = 0.2, 3
# `drop_missing` is refused if it leaves both under this fraction and under this count of rows.
_MIN_COMPLETE_FRACTION, _MIN_COMPLETE_ROWS = 0.5, 30
_MAX_LOW_COUNT = 2  # A table with counts this low must also have zeros.


def decode_missing_values(table: Table, options: Options) -> Table:
    """Replace codes such as -999 with NaN, and NaN with 0 in a library that has no zeros."""
    declared = [*options.covariates, *options.outcomes, *options.include]
    coded = []
    for name in table.samples.columns.intersection(declared):  # A named taxon stays a variable.
        column = table.samples[name]
        if column.dtype.kind in "fi":
            is_code = _find_codes(column.to_numpy(float, na_value=np.nan)[:, None])[:, 0]
            if is_code.any():
                table = table.assign_sample_columns({name: column.mask(is_code)})
                coded.append(f"{name} ({column[is_code].iloc[0]:g})")
    if not issparse(table.values):
        is_code = _find_codes(table.values)
        is_code[:, table.find_variables(kind="abundance")] = False
        if (columns := np.flatnonzero(is_code.any(axis=0))).size:
            coded += [f"{table.names[k]} ({table.values[is_code[:, k], k][0]:g})" for k in columns]
            table = replace(table, values=np.where(is_code, np.nan, table.values))
        table = _decode_absent_taxa(table)
    if not coded:
        return table
    return table.add_note(
        f"Treated a code far from all other values as missing, in: {format_list(coded)}.",
        code="missing-value-codes",
    )


def _find_codes(values: Array) -> Mask:
    """Find the extremes in `_CODES` that are isolated, or the only negative value of a column."""
    is_code = np.zeros(values.shape, bool)
    for sign, find_extreme in (-1, np.fmin.reduce), (1, np.fmax.reduce):
        extremes = find_extreme(values, axis=0)
        for index in np.flatnonzero(np.isin(extremes, _CODES) & (sign * extremes > 0)):
            column, code = values[:, index].astype(float), extremes[index]
            others = column[~np.isnan(column) & (column != code)]
            if len(np.unique(others)) < 2:
                continue
            gap = np.abs(others - code).min()
            # One distant value may be the tail of a skewed column; ties cannot be.
            is_isolated = gap > np.ptp(others) * (_MIN_HIGH_CODE_GAP if sign > 0 else 1)
            is_isolated &= sign < 0 or np.sum(column == code) > 1
            if is_isolated or (code < 0 <= others.min()):
                is_code[:, index] |= column == code
    return is_code


def _decode_absent_taxa(table: Table) -> Table:
    """Read empty cells as zeros where a library has none, as after an outer join of samples."""
    if not np.isnan(table.values).any():
        return table
    values = table.values.copy()
    for taxa in get_libraries(table).values():
        block = values[:, taxa]
        if np.isnan(block).any() and 0 < np.fmin.reduce(block, axis=None) <= _MAX_LOW_COUNT:
            values[:, taxa] = np.where(np.isnan(block), 0, block)
            table = table.add_note(
                f"Read {format_count(int(np.isnan(block).sum()), 'empty cell')} as zeros, since "
                "the counts have low values but no zeros.",
                code="empty-cells-as-zeros",
            )
    return replace(table, values=values)


def drop_incomplete_samples(table: Table, options: Options) -> Table:
    """Drop the samples that lack a named column or every value; with `drop_missing`, any value."""
    is_metadata_missing = table.samples.filter(options.named_columns).isna()
    is_missing = table.values != table.values  # Unlike np.isnan, this accepts sparse arrays.
    row_counts, counts = np.ravel(is_missing.sum(axis=1)), is_metadata_missing.sum()
    is_incomplete = is_metadata_missing.any(axis=1).to_numpy()
    if options.drop_missing:
        is_incomplete = is_incomplete | (row_counts > 0)
        counts = pd.concat([pd.Series(np.ravel(is_missing.sum(axis=0)), table.names), counts])
    elif (is_empty := (row_counts > 0) & (row_counts == len(table.names))).any():
        is_incomplete = is_incomplete | is_empty
        counts["every variable"] = is_empty.sum()
    if not is_incomplete.any():
        return table
    columns = format_list(f"{name} ({count:.0f})" for name, count in counts[counts > 0].items())
    n_complete = int(np.count_nonzero(~is_incomplete))
    is_minority = n_complete < _MIN_COMPLETE_FRACTION * table.n_samples
    if is_minority and n_complete < _MIN_COMPLETE_ROWS:
        remedy = (
            "Without --drop-missing (drop_missing=False), the missing cells are modelled."
            if options.drop_missing and row_counts.any()
            else "Fill them in, or remove those columns from the options."
        )
        raise ValueError(
            f"Too few samples remain: {n_complete} of {table.n_samples} have no missing values in "
            f"{columns}, and at least {_MIN_COMPLETE_ROWS} or half of them are needed. {remedy}"
        )
    return table.select_rows(~is_incomplete).add_note(
        f"Left out {format_count(int(is_incomplete.sum()), 'sample')} with missing values in "
        f"{columns}.",
        warning=is_minority,
        code="excluded-incomplete-samples",
    )


def drop_sparse_variables(table: Table) -> Table:
    """Drop the variables of a dense table that have too few values to impute the others."""
    present_counts = np.count_nonzero(~np.isnan(table.values), axis=0)
    min_count = max(_MIN_PRESENT_FRACTION * table.n_samples, _MIN_PRESENT_CELLS)
    is_sparse = present_counts < min(min_count, table.n_samples)
    if not is_sparse.any():
        return table
    names = format_list(table.names[k] for k in np.flatnonzero(is_sparse))
    reason = f"values in fewer than {np.ceil(min_count):.0f} of the {table.n_samples} samples"
    if is_sparse.all():
        raise ValueError(f"Every variable has {reason}: {names}.")
    return table.select_columns(np.flatnonzero(~is_sparse)).add_note(
        f"Left out {format_count(int(is_sparse.sum()), 'variable')} with {reason}: {names}.",
        code="excluded-sparse-variables",
    )


def fill_subject_constants(table: Table) -> Table:
    """Complete the variables that are fixed within subjects; drop the subjects that lack one.

    Such a variable acts as a covariate, which the sampler does not impute.
    """
    incomplete = np.flatnonzero(np.isnan(table.values).any(axis=0))
    if table.design.subject is None or not incomplete.size:
        return table
    by_subject = pd.DataFrame(table.values[:, incomplete]).groupby(get_subject_indices(table))
    has_repeats = (by_subject.count() > 1).mean() >= 0.5
    is_fixed = ((by_subject.nunique() <= 1).all() & has_repeats).to_numpy()
    if not is_fixed.any():
        return table
    values, fixed = table.values.copy(), incomplete[is_fixed]
    values[:, fixed] = by_subject.transform("first").to_numpy()[:, is_fixed]
    table, is_incomplete = replace(table, values=values), np.isnan(values[:, fixed]).any(axis=1)
    # If most variables are fixed, the rows are duplicates, and no variable becomes a covariate.
    if not is_incomplete.any() or 2 * len(fixed) > len(table.names):
        return table
    return table.select_rows(~is_incomplete).add_note(
        f"Left out {format_count(int(is_incomplete.sum()), 'sample')} whose subject has no value "
        f"of {format_list(table.names[k] for k in fixed)}.",
        code="excluded-incomplete-samples",
    )


def complete_by_minima(table: Table) -> Table:
    """Fill each missing cell with its column's minimum, which adds no new value to the column."""
    minima = np.nan_to_num(np.fmin.reduce(table.values, axis=0))
    return replace(table, values=np.where(np.isnan(table.values), minima, table.values))


def apply_to_completed(
    step: Callable[[Table], Table],
    table: Table,
    complete: Callable[[Table], Table] = complete_by_minima,
) -> Table:
    """Run a `step` that needs finite values on `complete(table)`, then restore the missing cells.

    The step must keep the rows and the columns.
    """
    if issparse(table.values) or not (is_missing := np.isnan(table.values)).any():
        return step(table)
    result = step(complete(table))
    return replace(result, values=np.where(is_missing, np.nan, result.values))


def describe_missing_cells(table: Table) -> Table:
    """Flag the incomplete variables, and add a note on how their missing cells are modelled."""
    counts = np.count_nonzero(np.isnan(table.values), axis=0)
    if not (incomplete := np.flatnonzero(counts)).size:
        return table
    low = [table.names[k] for k in incomplete if table.variables[k].low_missingness]
    mechanism = (
        f"The other variables show that they are missing because they are low in {format_list(low)}"
        if low
        else "They are taken as missing at random"
    )
    return table.add_flag(incomplete, "missing values").add_note(
        f"Modelled {format_count(int(counts.sum()), 'missing cell')} "
        f"({format_percent(counts.sum() / table.values.size)}) in "
        f"{format_count(len(incomplete), 'variable')}. {mechanism}. --drop-missing leaves out "
        "their samples instead.",
        code="missing-cells",
    )

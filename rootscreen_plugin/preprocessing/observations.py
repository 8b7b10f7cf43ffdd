"""Imputation of the latent values behind counts, intervals and missing cells."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.graph import LatentModel
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.imputation.prior import Prior
from rootscreen_plugin.imputation.sampler import Observations, draw_latent_values
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.preprocessing.canonical import compute_canonical_order
from rootscreen_plugin.preprocessing.cell_encoding import encode_cells
from rootscreen_plugin.preprocessing.libraries import get_libraries
from rootscreen_plugin.preprocessing.missingness import compute_normal_scores
from rootscreen_plugin.preprocessing.row_dependence import estimate_effective_rows, get_strata

_MAX_PREDICTORS = 8  # observed variables per latent variable; few have more neighbours


def find_latent_variables(table: Table) -> Indices:
    """Return the indices of the variables that have a cell whose value is not exact."""
    is_inexact = [
        v.kind == "abundance"
        or v.is_ordinal
        or not (math.isnan(v.limit) and math.isnan(v.upper_limit))
        for v in table.variables
    ]
    return np.flatnonzero(np.isnan(table.values).any(axis=0) | np.array(is_inexact, bool))


def complete_by_ranks(table: Table) -> Table:
    """Fill the missing measurements under a Gaussian copula, which favours no scale.

    The result serves to select the scale. Each filled cell is within its column's observed range.
    """
    columns = table.find_variables(kind="measurement")
    block = table.values[:, columns]
    if not (is_missing := np.isnan(block)).any():
        return table
    scores = compute_normal_scores(block)
    copula = Table.from_array(scores, [table.names[k] for k in columns])
    drawn, values = (
        impute_latent_values(copula, np.random.default_rng(0)).values,
        table.values.copy(),
    )
    for k in np.flatnonzero(is_missing.any(axis=0)):
        missing, present = is_missing[:, k], ~is_missing[:, k]
        values[missing, columns[k]] = np.interp(
            drawn[missing, k], np.sort(scores[present, k]), np.sort(block[present, k])
        )
    return replace(table, values=values)


def impute_latent_values(table: Table, rng: np.random.Generator) -> Table:
    """Replace each cell that is not exact with one draw of its latent value.

    Abundances become natural logs, identified up to a constant for each taxon.
    """
    if not find_latent_variables(table).size:
        return table
    rows, columns = compute_canonical_order(table.values, table.names)
    strata = get_strata(table)[rows]
    # A stratum of one row has no variance, so all such rows are pooled.
    strata = pd.factorize(np.where(np.bincount(strata)[strata] > 1, strata, -1))[0]
    rows = rows[np.argsort(strata, kind="stable")]
    sorted_table = table.select_columns(columns).select_rows(rows)
    values = np.empty(table.values.shape)
    values[np.ix_(rows, columns)], model = _draw_values(
        sorted_table, np.bincount(strata), estimate_effective_rows(table), rng
    )
    return replace(table, values=values, latent_model=model)


def _draw_values(
    table: Table, stratum_sizes: Indices, effective_sample_size: int, rng: np.random.Generator
) -> tuple[Floats, LatentModel | None]:
    """Return the values of `table`, whose rows are sorted by stratum, with latent ones drawn."""
    values = table.values.astype(float)
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    is_varying = low < high  # A resample can have constant or empty columns.
    latent = np.intersect1d(find_latent_variables(table), np.flatnonzero(is_varying))
    values[:, ~is_varying] = np.nan_to_num(low[~is_varying])
    if not latent.size:
        return values, None
    block = table.select_columns(latent)
    cells, excess_zeros, random_limits, means, stds = encode_cells(block)
    known = np.setdiff1d(np.flatnonzero(is_varying), latent)
    predictors = _compute_z_scores(values[:, known])
    if predictors.shape[1] > _MAX_PREDICTORS * len(latent):
        ranking = np.argsort(-np.abs(predictors.T @ cells.observed.T), axis=0)
        selected = np.unique(ranking[:_MAX_PREDICTORS])
        known, predictors = known[selected], predictors[:, selected]
    observations = Observations(
        cells,
        list(get_libraries(block).values()),
        predictors.T,
        stratum_sizes,
        effective_sample_size,
        excess_zeros,
        random_limits,
    )
    names, model = [table.names[k] for k in (*latent, *known)], table.latent_model
    start = model and Prior.from_model(model, names, effective_sample_size)
    with start_workers(1) as workers:
        draw, prior = draw_latent_values(observations, rng, workers, start)
    draw = draw.T * stds + means
    is_measured = np.array([variable.kind != "abundance" for variable in block.variables])
    draw = np.where(is_measured & (cells.lower == cells.upper).T, block.values, draw)
    binary = block.find_variables(kind="binary")
    low, high = low[latent[binary]], high[latent[binary]]
    draw[:, binary] = np.where(draw[:, binary] > (low + high) / 2, high, low)
    values[:, latent] = draw
    return values, prior.to_model(names)


def _compute_z_scores(values: Floats) -> Floats:
    # Importing scipy.stats for its `zscore` would delay the start of every command.
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))

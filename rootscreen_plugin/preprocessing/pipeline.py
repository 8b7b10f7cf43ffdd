"""The order of the preprocessing steps: those run once, and those run for each resample."""

from collections.abc import Collection

import numpy as np

from rootscreen_plugin.core import memory
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.interventions import get_intervention_mask
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.preprocessing.abundances import filter_abundances
from rootscreen_plugin.preprocessing.adjustment import adjust_for_design
from rootscreen_plugin.preprocessing.centred_logs import convert_centred_logs
from rootscreen_plugin.preprocessing.design import (
    declare_design,
    declare_lagged_visits,
    plan_adjustments,
)
from rootscreen_plugin.preprocessing.excess_zeros import estimate_excess_zeros
from rootscreen_plugin.preprocessing.feasibility import check_design
from rootscreen_plugin.preprocessing.group_coverage import (
    describe_undetected_variables,
    split_imputed_groups,
    warn_about_depleted_levels,
)
from rootscreen_plugin.preprocessing.interventions import (
    declare_interventions,
    detect_without_perturbed_cells,
    summarise_interventions,
)
from rootscreen_plugin.preprocessing.lags import add_lags, correct_nickell_bias
from rootscreen_plugin.preprocessing.levels import detect_binary_variables, encode_binary_variables
from rootscreen_plugin.preprocessing.limits import describe_limits, detect_limits
from rootscreen_plugin.preprocessing.missing import (
    apply_to_completed,
    decode_missing_values,
    describe_missing_cells,
    drop_incomplete_samples,
    drop_sparse_variables,
    fill_subject_constants,
)
from rootscreen_plugin.preprocessing.missingness import estimate_missingness
from rootscreen_plugin.preprocessing.observations import (
    complete_by_ranks,
    find_latent_variables,
    impute_latent_values,
)
from rootscreen_plugin.preprocessing.outliers import clean_design_outliers
from rootscreen_plugin.preprocessing.roles import encode_roles, get_roles, move_named_columns
from rootscreen_plugin.preprocessing.scale import select_scale


def preprocess_table(
    table: Table, options: Options, config: FitConfig, keep: Collection[str] = ()
) -> Table:
    """Determine the samples, variables, scales and design, which all resamples share.

    Parameters
    ----------
    table : Table
        As read. Its values, of shape (n_samples, n_variables), may be sparse or missing.
    options : Options
    config : FitConfig
    keep : collection of str
        The names of the taxa that are exempt from `options.min_prevalence`.

    Returns
    -------
    Table
        Dense, with NaN in missing cells and a note for each decision.
        It is the input of `prepare_groups`.
    """
    table = declare_interventions(move_named_columns(table, options), options)
    table = declare_lagged_visits(table, options, config)
    unfiltered = decode_missing_values(table, options)
    table = drop_incomplete_samples(unfiltered, options)
    table = _declare_observations(table, options, config, {*keep, *get_roles(options)})
    table = warn_about_depleted_levels(table, unfiltered.samples, options)
    table = apply_to_completed(
        lambda completed: select_scale(completed, options, config), table, complete_by_ranks
    )
    table = fill_subject_constants(declare_design(table, options, config))
    table = apply_to_completed(encode_binary_variables, encode_roles(table, options))
    table = check_design(plan_adjustments(convert_to_table(table, allow_missing=True)))
    table = describe_undetected_variables(estimate_excess_zeros(describe_missing_cells(table)))
    table = summarise_interventions(table)
    has_latent_values = find_latent_variables(table).size > 0
    fit_footprint = memory.SAMPLER_FOOTPRINT if has_latent_values else memory.FIT_FOOTPRINT
    memory.require_fit_memory(
        table.n_samples,
        len(table.names) * (1 + options.lags),
        (memory.ANALYSIS_FOOTPRINT, fit_footprint),
        len(table.select_columns([]).split_groups()),
    )
    return table


def _declare_observations(
    table: Table, options: Options, config: FitConfig, keep: Collection[str]
) -> Table:
    """Filter the samples and variables, and record what each cell says about its true value."""
    if config.detect_types:
        table = convert_centred_logs(apply_to_completed(detect_binary_variables, table), options)
    table = filter_abundances(table, options, keep)
    table = drop_sparse_variables(convert_to_table(table, allow_missing=True))
    if config.detect_types:
        table = detect_without_perturbed_cells(detect_limits, table)
    return describe_limits(estimate_missingness(table))


def prepare_groups(table: Table, config: FitConfig, rng: np.random.Generator) -> list[Table]:
    """Impute latent values, clean outliers, add lags and adjust for the design.

    Parameters
    ----------
    table : Table
        The result of `preprocess_table`, or a subset of its rows.
    config : FitConfig
    rng : numpy.random.Generator
        Draws the latent values.

    Returns
    -------
    list of Table
        The input of the search: one table for each group.
    """
    # Values that were imputed without their lags would bias the lagged effects towards 0.
    has_early_lags = bool(table.design.lags and find_latent_variables(table).size)
    observed = add_lags(table) if has_early_lags else table
    groups = split_imputed_groups(impute_latent_values(observed, rng), observed, rng)
    # With interventions only the fit cleans outliers, as it first sets their effects aside.
    if config.clean_outliers and get_intervention_mask(table) is None:
        groups = [clean_design_outliers(group) for group in groups]
    if not has_early_lags:
        groups = list(map(add_lags, groups))
    return [correct_nickell_bias(adjust_for_design(group)) for group in groups]

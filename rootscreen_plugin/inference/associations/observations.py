"""The table on which associations are tested: observed values, with no imputed draws."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.sparse import to_dense
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.core.visits import get_subject_indices
from rootscreen_plugin.preprocessing.levels import find_control_level
from rootscreen_plugin.preprocessing.libraries import get_libraries
from rootscreen_plugin.preprocessing.reads import compute_min_detected, is_integer_valued

_MIN_PREVALENCE = 0.05
_MAX_UNAFFECTED_Z = 3.0  # Without any effect, nearly every taxon stays in the size factor.
_MIN_DETECTIONS = 3  # With fewer samples on one side, no test can pass a correction.


class Observations(NamedTuple):
    """The columns of all tests.

    Attributes
    ----------
    table : Table
        The variables of the network in their order, then the rare taxa and the group's levels.
        Abundances are logs, and a cell that was not detected holds its column's minimum.
    is_censored : ndarray of bool, shape (n_columns,)
        The minimum of the column means "not detected", so that detection is tested too.
    depth_columns : list of str
        The columns of `table.samples` with the log total of each library of read counts. Detection
        depends on them, so they are adjusted for.
    """

    table: Table
    is_censored: Mask
    depth_columns: list[str]


def build_observations(raw: Table, preprocessed: Table, options: Options) -> Observations:
    """Return the variables of `preprocessed`, with the taxa of `raw` down to 5% prevalence."""
    table = replace(preprocessed, values=preprocessed.values.astype(float))
    declared = _append_group_levels(table, options).select_declared_variables()
    is_censored = np.array([not np.isnan(variable.limit) for variable in table.variables])
    log_depths = {}
    taxa = raw.select_columns(
        [
            k
            for k in raw.find_variables(kind="abundance")
            if raw.names[k] not in preprocessed.samples
        ]
    )
    if any(note.code == "centred-log-ratios" for note in table.notes):
        # These are proportions only in `preprocessed`. The loop below replaces any other library.
        for columns in get_libraries(table).values():
            proportions = table.values[:, columns]
            is_censored[columns] = (proportions == 0).any(axis=0)
            table.values[:, columns] = _compute_log_abundances(
                proportions, np.ones(len(columns), bool), declared
            )
    min_count = max(min(_MIN_PREVALENCE, options.min_prevalence) * table.n_samples, _MIN_DETECTIONS)
    for name, columns in get_libraries(taxa).items():
        library = taxa.select_columns(columns).select_rows(_match_rows(raw, table))
        if (library.values < 0).sum():
            continue
        indices = pd.Index(table.names).get_indexer(pd.Index(library.names))
        is_tested = (indices >= 0) | (np.ravel((library.values > 0).sum(axis=0)) >= min_count)
        library, indices = library.select_columns(np.flatnonzero(is_tested)), indices[is_tested]
        reads, is_modelled = to_dense(library.values).astype(float), indices >= 0
        if is_integer_valued(np.nan_to_num(reads)):
            log_depths[f"(depth) {name}"] = np.log1p(np.nansum(reads, axis=1))
        logs = _compute_log_abundances(reads, is_modelled, declared)
        has_zeros = (reads == 0).any(axis=0)
        table.values[:, indices[is_modelled]] = logs[:, is_modelled]
        is_censored[indices[is_modelled]] = has_zeros[is_modelled]
        rare = [library.variables[k]._replace(scale="log") for k in np.flatnonzero(~is_modelled)]
        table = append_variables(table, logs[:, ~is_modelled], rare)
        is_censored = np.append(is_censored, has_zeros[~is_modelled])
    table = _append_group_levels(table, options).assign_sample_columns(log_depths)
    # A split of stacked libraries renames them, but pairs are tested between the user's tables.
    libraries = {variable.name: variable.library for variable in raw.variables}
    variables = tuple(v._replace(library=libraries.get(v.name, "")) for v in table.variables)
    is_censored = np.pad(is_censored, (0, len(variables) - len(is_censored)))
    return Observations(replace(table, variables=variables), is_censored, list(log_depths))


def append_variables(table: Table, values: Floats, variables: list[Variable]) -> Table:
    """Return `table` with further columns, whose `values` have shape (n_samples, n_added)."""
    return replace(
        table, values=np.hstack([table.values, values]), variables=(*table.variables, *variables)
    )


def _match_rows(raw: Table, table: Table) -> Indices:
    """Return the row of `raw` for each row of `table`. Repeated ids are matched in order."""
    raw_keys, keys = (
        pd.MultiIndex.from_arrays([ids, ids.groupby(ids).cumcount()])
        for ids in (pd.Series(list(map(str, t.samples.index))) for t in (raw, table))
    )
    return np.asarray(raw_keys.get_indexer(keys))


def _compute_log_abundances(reads: Floats, is_reference: Mask, declared: Table) -> Floats:
    """Return the logs of `reads` (n_samples, n_taxa) relative to each sample's typical taxon.

    The size factor is the median ratio of the detected reference taxa to their usual level, so that
    a bloom of one taxon does not lower all others. Zero becomes half a taxon's smallest value.
    """
    totals = np.nansum(reads, axis=1, keepdims=True)
    proportions = reads / np.where(totals > 0, totals, 1)
    logs = pd.DataFrame(np.log(np.where(proportions > 0, proportions, np.nan)[:, is_reference]))
    ratios = logs - logs.mean()
    is_unaffected = _find_unaffected_taxa(ratios.sub(ratios.median(axis=1), axis=0), declared)
    log_size_factors = ratios.loc[:, is_unaffected].median(axis=1).fillna(0).to_numpy()
    relative = proportions / np.exp(log_size_factors)[:, None]
    floors = np.nan_to_num(compute_min_detected(relative.T).T / 2, posinf=1)
    return np.asarray(np.log(np.maximum(relative, floors)))


def _find_unaffected_taxa(ratios: pd.DataFrame, declared: Table) -> Mask:
    """Mark at least half of the taxa: those that follow `declared` as the median taxon does.

    If many taxa rise with a treatment, a size factor that included them would lower all others.
    """
    columns = declared.data.loc[
        :, [variable.kind != "abundance" for variable in declared.variables]
    ]
    first, second = (((f - f.mean()) / f.std()).fillna(0).to_numpy() for f in (ratios, columns))
    z_scores = first.T @ second / np.sqrt(np.maximum(ratios.count().to_numpy(), 1))[:, None]
    deviations = np.abs(z_scores - np.median(z_scores, axis=0)).max(axis=1, initial=0)
    return np.asarray(deviations <= max(_MAX_UNAFFECTED_Z, np.median(deviations)))


def _append_group_levels(table: Table, options: Options) -> Table:
    """Append the group as a covariate: an indicator for each level but the reference."""
    if (name := table.design.group) is None:
        return table
    labels = table.samples[name].astype(str)
    levels = sorted(set(labels))
    levels.remove(find_control_level(levels) or levels[0])
    is_fixed = table.design.within_subjects and bool(
        (labels.groupby(get_subject_indices(table)).nunique() == 1).all()
    )
    variables = [
        Variable(f"{name}={level}", "binary", "covariate", factor=name, per_subject=is_fixed)
        for level in levels
    ]
    return append_variables(
        table, labels.to_numpy()[:, None] == np.array(levels, object), variables
    )

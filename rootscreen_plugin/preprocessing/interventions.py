"""Parsing of intervention targets, and protection of perturbed cells during preprocessing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core.interventions import (
    IGNORED_INTERVENTIONS_NOTE,
    TARGETS_COLUMN,
    assign_targets,
    get_intervention_mask,
)
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table

_SEPARATOR = ";"
# Usual labels of an unperturbed sample, in lower case without punctuation.
_CONTROL_LABELS = frozenset(
    {"", "control", "ctrl", "none", "na", "wt", "wildtype", "untreated", "unperturbed", "vehicle"}
    | {"mock", "dmso", "nt", "ntc", "nontargeting", "observational"}
)
_MIN_NAMED_FRACTION = 0.5  # of a column's levels, for a note; a few may match by chance


def declare_interventions(table: Table, options: Options) -> Table:
    """Record the targets that `options.interventions` names, before any variable is filtered."""
    if not options.interventions:
        return _suggest_interventions(table, options)
    name, variables = options.interventions, {*table.names, *options.include, *options.outcomes}
    level_index, levels = pd.factorize(table.samples[name].to_numpy(object), use_na_sentinel=False)
    targets = [_parse_targets(level, variables) for level in levels]
    if unknown := sorted({target for names in targets for target in names} - variables):
        raise ValueError(
            f"The column {name!r} (interventions) names {format_list(unknown)}, which the table "
            f"lacks. Each cell must hold variable names separated by {_SEPARATOR!r}, or be empty "
            f"for a control. The variables are {format_list(table.names)}."
        )
    # An empty cell is a control, so later steps must not take it for a missing value.
    labels = np.array([_SEPARATOR.join(names) for names in targets], object)
    table = table.assign_sample_columns({name: labels[level_index]})
    if options.method == "directlingam":
        return replace(table, notes=(*table.notes, IGNORED_INTERVENTIONS_NOTE))
    return assign_targets(table, [targets[k] for k in level_index])


def summarise_interventions(table: Table) -> Table:
    """Add notes on the targets that remain after filtering, and on those that do not."""
    if TARGETS_COLUMN not in table.samples:
        return table
    column = table.samples[TARGETS_COLUMN]
    targets, n_controls = set().union(*column), column.tolist().count(())
    modelled = targets & set(table.names)
    table = table.add_note(
        f"Used interventions on {len(modelled)} variable(s), with {n_controls} control sample(s) "
        f"of {table.n_samples}. A perturbed sample is left out of its target's own equation.",
        warning=not modelled,
        code="interventions",
    )
    if targets == modelled:
        return table
    return table.add_note(
        "These targets are not variables of the network, so their interventions are not modelled: "
        f"{format_list(sorted(targets - modelled))}.",
        code="interventions-unmodelled-targets",
    )


def _parse_targets(level: object, variables: set[str]) -> list[str]:
    """Split one cell into names. A variable's name may itself contain the separator."""
    if pd.isna(level):
        return []
    # Empty cells turn a column of integer names into floats.
    is_integer = isinstance(level, float) and level.is_integer()
    parts, targets = (f"{level:.0f}" if is_integer else str(level)).split(_SEPARATOR), []
    while parts:
        prefixes = {_SEPARATOR.join(parts[:n]).strip(): n for n in range(len(parts), 0, -1)}
        name = next((prefix for prefix in prefixes if prefix in variables), parts[0].strip())
        parts = parts[prefixes[name] :]
        if name in variables or "".join(filter(str.isalnum, name)).lower() not in _CONTROL_LABELS:
            targets.append(name)
    return targets


def _suggest_interventions(table: Table, options: Options) -> Table:
    """Add a note for each text column of the samples whose levels mostly name variables."""
    variables = set(table.names)
    for name, column in table.samples.items():
        if column.dtype.kind != "O" or name in options.named_columns:
            continue
        levels = column.dropna().astype(str).unique()
        targets = list(filter(None, (_parse_targets(level, variables) for level in levels)))
        n_named = sum(variables.issuperset(names) for names in targets)
        if n_named and n_named >= _MIN_NAMED_FRACTION * len(targets):
            table = table.add_note(
                f"The column {name} names variables. If they were perturbed in those samples, use "
                f"--interventions {name} (interventions={name!r} in Python).",
                warning=True,
                code="possible-interventions",
            )
    return table


def detect_without_perturbed_cells(detect: Callable[[Table], Table], table: Table) -> Table:
    """Run a detector of limits, for which the tied values of a knockout are no evidence."""
    is_perturbed = get_intervention_mask(table)
    if is_perturbed is None:
        return detect(table)
    filled = table.values.astype(float)
    for column, rows in zip(filled.T, is_perturbed.T, strict=True):
        if rows.any() and not rows.all():
            levels = (np.arange(rows.sum()) + 0.5) / rows.sum()
            column[rows] = np.nanquantile(column[~rows], levels, method="nearest")
    detected = detect(replace(table, values=filled))
    limits = np.nan_to_num([variable.limit for variable in detected.variables], nan=-np.inf)
    restored = np.maximum(table.values, limits)
    return replace(detected, values=np.where(is_perturbed, restored, detected.values))

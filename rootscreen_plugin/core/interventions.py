"""The intervention targets of each sample."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.core.messages import Note
from rootscreen_plugin.core.sparse import to_dense
from rootscreen_plugin.core.table import Table

TARGETS_COLUMN = "(intervention targets)"
"""The column of `Table.samples` that holds each sample's targets, as a sorted tuple of names.

Names, unlike indices, remain valid when columns are selected or reordered.
"""
IGNORED_INTERVENTIONS_NOTE = Note(
    "method='directlingam' gives lingam's answer, which does not use interventions.",
    warning=True,
    code="interventions-ignored",
)


class Interventions(NamedTuple):
    """One standardised group's interventions. Each field has shape (n_variables, n_samples)."""

    is_perturbed: Mask
    shifts: Floats
    """The effects of the interventions. The group's values plus these are the corrected data."""


def assign_targets(table: Table, targets: Sequence[Iterable[str]]) -> Table:
    """Record the names of the variables perturbed in each sample. A control has none."""
    column = np.fromiter((tuple(sorted(set(names))) for names in targets), object, len(targets))
    return table.assign_sample_columns({TARGETS_COLUMN: column})


def assign_intervention_mask(table: Table, mask: Any) -> Table:
    """Record the perturbed cells `mask`, of shape (n_samples, n_variables), unless it is None."""
    if mask is None:
        return table
    if isinstance(mask, pd.DataFrame) and set(mask.columns) == set(table.names):
        mask = mask[table.names]
    mask = np.asarray(to_dense(mask))
    if mask.shape != table.values.shape:
        raise ValueError(
            f"interventions must have the shape of X, {table.values.shape}, got {mask.shape}."
        )
    if (is_invalid := (mask != 0) & (mask != 1)).any():
        raise ValueError(
            "interventions must be Boolean, with True in each perturbed cell, got the value "
            f"{mask[is_invalid].tolist()[0]!r}."
        )
    names = np.array(table.names, object)
    return assign_targets(table, [names[row] for row in mask.astype(bool)])


def get_intervention_mask(table: Table) -> Mask | None:
    """Return the perturbed cells, of shape (n_samples, n_variables), or None if there are none."""
    if TARGETS_COLUMN not in table.samples:
        return None
    condition_index, conditions = pd.factorize(table.samples[TARGETS_COLUMN].to_numpy())
    index_by_name = {name: k for k, name in enumerate(table.names)}
    is_target = np.zeros((len(conditions), len(table.names)), bool)
    for row, names in zip(is_target, conditions, strict=True):
        row[[index_by_name[name] for name in names if name in index_by_name]] = True
    return is_target[condition_index] if is_target.any() else None

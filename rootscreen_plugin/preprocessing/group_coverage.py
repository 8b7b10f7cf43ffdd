"""What the filters and the detection limits leave of each group of samples."""

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.preprocessing.observations import find_latent_variables

_MIN_LEVEL_SIZE = 10  # Smaller levels are the values of a continuous column.
# With fewer detections in a group, its imputed values would only repeat the other groups' edges.
_MIN_DETECTED_FRACTION, _MIN_DETECTED_CELLS = 0.05, 3


def warn_about_depleted_levels(table: Table, unfiltered: pd.DataFrame, options: Options) -> Table:
    """Add a warning if `table` lacks most `unfiltered` samples of a declared column's level."""
    depleted = []
    names = (options.group, *options.covariates, *options.outcomes, *options.batches)
    for name in unfiltered.columns.intersection([name for name in names if name]):
        kept_counts = table.samples[name].value_counts()
        depleted += [
            f"{name}={level} ({kept_counts.get(level, 0)} of {size} remain)"
            for level, size in unfiltered[name].value_counts().items()
            if size >= _MIN_LEVEL_SIZE and 2 * kept_counts.get(level, 0) < size
        ]
    if not depleted:
        return table
    return table.add_note(
        f"The filters removed most samples of {format_list(depleted)}. A lower --min-depth keeps "
        "shallow samples, and missing cells are modelled unless --drop-missing is set.",
        warning=True,
        code="depleted-levels",
    )


def find_undetected_variables(group: Table) -> Indices:
    """Return the variables that are zero, censored or missing in nearly all rows of `group`."""
    latent = find_latent_variables(group)
    latent = latent[[not group.variables[k].is_discrete for k in latent]]
    values = group.values[:, latent]
    detected_counts = (values > np.fmin.reduce(values, axis=0)).sum(axis=0)
    min_count = max(_MIN_DETECTED_FRACTION * group.n_samples, _MIN_DETECTED_CELLS)
    return np.asarray(latent[detected_counts < min_count])


def describe_undetected_variables(table: Table) -> Table:
    """Add a note for each group in which some variables are undetected."""
    if table.design.group is None:
        return table
    for level, group in table.split_groups().items():
        if names := [table.names[k] for k in find_undetected_variables(group)]:
            table = table.add_note(
                f"Group {level!r} has no edges or tests of edges at the variables that are "
                f"detected in under {_MIN_DETECTED_FRACTION:.0%} of its samples, or in fewer than "
                f"{_MIN_DETECTED_CELLS}: {format_list(names)}.",
                code="undetected-in-group",
            )
    return table


def split_imputed_groups(imputed: Table, observed: Table, rng: np.random.Generator) -> list[Table]:
    """Split `imputed`, with independent noise for each group's undetected variables.

    A constant would remove the variable from the common order, and so from all groups.
    """
    if observed.design.group is None:
        return [imputed]
    groups = list(imputed.split_groups().values())
    for group, observed_group in zip(groups, observed.split_groups().values(), strict=True):
        for k in sorted(find_undetected_variables(observed_group), key=group.names.__getitem__):
            column = group.values[:, k]  # `split_groups` made a copy.
            column[:] = rng.normal(column.mean(), column.std(), len(column))
    return groups

"""Recovering a categorical column from its full set of 0/1 indicator columns."""

import re

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Array
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.names import find_common_prefix
from rootscreen_plugin.core.table import Role, Table


def add_factor_columns(table: Table) -> Table:
    """Add a categorical sample column `diet` for a full set such as `diet_chow`, `diet_fat`."""
    for factor, level_by_name in find_full_sets(table.samples).items():
        if factor not in table.samples and factor not in table.names:
            table = _assign_factor(table, factor, level_by_name)
    return table


def merge_indicator_roles(table: Table, roles: dict[str, Role]) -> tuple[Table, dict[str, Role]]:
    """Give the role that a full set of indicators shares to its factor, as the set is collinear."""
    named = table.samples[[name for name in table.samples if name in roles]]
    for factor, level_by_name in find_full_sets(named).items():
        set_roles = {roles.get(name) for name in level_by_name}
        if (
            len(set_roles) == 1
            and (role := set_roles.pop())
            and factor not in {*roles, *table.names}
        ):
            table = _assign_factor(table, factor, level_by_name)
            roles = {name: roles[name] for name in roles if name not in level_by_name}
            roles[factor] = role
    return table, roles


def _assign_factor(table: Table, factor: str, level_by_name: dict[str, str]) -> Table:
    indicators = table.samples[list(level_by_name)].to_numpy(float, na_value=np.nan)
    codes = np.where(np.isnan(indicators).any(axis=1), -1, indicators.argmax(axis=1))
    column = pd.Categorical.from_codes(codes, pd.Index(level_by_name.values()))
    text = f"Combined {format_list(level_by_name)} into the categorical column {factor}."
    table = table.assign_sample_columns({factor: column})
    return table if text in table.notes else table.add_note(text, code="combined-indicators")


def find_full_sets(frame: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Map each factor to the levels of its columns, of which every sample has exactly one."""
    names = [
        name
        for name, column in frame.items()
        if isinstance(name, str)
        and column.dtype.kind in "biuf"
        and is_indicator(column.to_numpy(float, na_value=np.nan))
    ]
    full_sets: dict[str, dict[str, str]] = {}
    # Programs write the columns of a factor side by side.
    while len(names) > 1:
        members, totals = [], np.zeros(len(frame))
        for name in names:
            members.append(name)
            totals += frame[name].to_numpy(float, na_value=np.nan)
            if not (totals == 0).any() or (totals > 1).any():
                break
        prefix = find_common_prefix(members)
        # R's model.matrix has no separator, as in "dietchow".
        match = re.match(r"(.+)[\W_]", prefix) or re.match("(.{3,})", prefix)
        if match and len(members) > 1 and set(totals[~np.isnan(totals)]) == {1}:
            full_sets[match[1]] = {name: name[match.end() :] for name in members}
            names = names[len(members) :]
        else:
            names = names[1:]
    return full_sets


def is_indicator(values: Array) -> bool:
    """Test whether the values that are not missing are 0 and 1, and include both."""
    return set(np.unique(values[~np.isnan(values)])) == {0, 1}

"""Assignment of roles to the columns that the options name, and their dummy coding."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.factors import merge_indicator_roles
from rootscreen_plugin.core.messages import format_count, format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Kind, Role, Table, Variable
from rootscreen_plugin.core.validation import convert_to_numeric
from rootscreen_plugin.core.visits import parse_times
from rootscreen_plugin.preprocessing.levels import (
    MAX_LEVELS,
    find_control_level,
    is_categorical_code,
    normalise_labels,
    resolve_references,
    sort_levels,
)


def _check_exclusive_roles(options: Options) -> None:
    """Reject a column that two options name. Only the time column may have a second role."""
    names_by_role = {
        "a covariate": options.covariates,
        "an outcome": options.outcomes,
        "an included variable": options.include,
        "a batch": options.batches,
        "the subject": [options.subject],
        "the group": [options.group],
    }
    for first, second in combinations(names_by_role, 2):
        if both := {
            name for name in names_by_role[first] if name and name in names_by_role[second]
        }:
            raise ValueError(f"{format_list(sorted(both))} cannot be both {first} and {second}.")


def _check_sample_id(table: Table, options: Options) -> Table:
    """Warn of a `sample_id` that names no column. A join with other tables checks its own."""
    is_joined = options.metadata or options.with_tables or options.with_counts
    if is_joined or options.sample_id in (None, "", *table.samples.index.names, *table.samples):
        return table
    return table.add_note(
        f"Ignored sample_id={options.sample_id!r}: it is not the table's column of sample ids, and "
        "there is no metadata to join.",
        warning=True,
        code="ignored-options",
    )


def move_named_columns(table: Table, options: Options) -> Table:
    """Move the columns that `options` names to `table.samples`, where no filter affects them.

    A taxon that is named as a covariate, an outcome or an included variable stays in its library.
    """
    _check_exclusive_roles(options)
    table = _check_sample_id(table, options)
    named, variables, index = options.named_columns, set(table.names), table.samples.index
    in_index = [str(name) for name in index.names if name in named and name not in table.samples]
    table = table.assign_sample_columns({name: index.get_level_values(name) for name in in_index})
    if ambiguous := [name for name in named if name in variables and name in table.samples]:
        raise ValueError(
            f"Both the table and the metadata have {format_list(ambiguous)}. Rename one."
        )
    if unknown := [name for name in named if name not in variables and name not in table.samples]:
        available = format_list([*table.samples, *table.names])
        raise ValueError(f"There is no column {format_list(unknown)}. The columns are {available}.")
    roles = get_roles(options)
    moved = [
        k
        for k, v in enumerate(table.variables)
        if v.name in named and not (v.kind == "abundance" and v.name in roles)
    ]
    if not moved:
        return table
    columns = {table.names[k]: np.ravel(table.select_columns([k]).data) for k in moved}
    return table.assign_sample_columns(columns).select_columns(
        np.delete(np.arange(len(variables)), moved)
    )


def get_roles(options: Options) -> dict[str, Role]:
    """Map the included columns, covariates and outcomes to their roles."""
    return {
        **dict.fromkeys(options.include, "variable"),
        **dict.fromkeys(options.covariates, "covariate"),
        **dict.fromkeys(options.outcomes, "outcome"),
    }


def encode_roles(table: Table, options: Options) -> Table:
    """Append the included columns, covariates and outcomes as variables, or set a taxon's role."""
    table, roles = merge_indicator_roles(table, get_roles(options))
    for name in [name for name in roles if name not in table.samples]:
        if name not in table.names:
            raise ValueError(
                f"The taxon {name} is constant in the samples that pass the filters. Remove it "
                "from the options."
            )
        table = table.update_variables([table.names.index(name)], role=roles.pop(name))
    references = resolve_references(options, {name: table.samples[name] for name in roles})
    original = table
    for name, role in roles.items():
        column = table.samples[name]
        if column.nunique() == 1:
            raise ValueError(f"{name} is the same in every sample. Remove it from the options.")
        numbers = None if name in references else _parse_numbers(column)
        may_be_code = role == "covariate" and name != table.design.time
        if numbers is not None and may_be_code and is_categorical_code(numbers, original):
            table = table.add_note(
                f"Took the numbers in {name} as levels: no slope fits them.",
                code="detected-categorical",
            )
            numbers = None
        if numbers is None:
            table = _encode_categorical(table, name, role, references.get(name))
        else:
            kind: Kind = "binary" if len(np.unique(numbers)) == 2 else "measurement"
            table = _append_variables(table, numbers[:, None], [Variable(name, kind, role)])
    return table


def _parse_numbers(column: "pd.Series[str]") -> Floats | None:
    """Return None for a categorical column; raise ValueError for text in a mostly numeric one."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if column.dtype.kind in "mM":
        return parse_times(column)
    if 2 * pd.to_numeric(column.astype(object), errors="coerce").notna().sum() <= len(column):
        return None
    return convert_to_numeric(column.to_frame(), [column.name]).values[:, 0].astype(float)


def _encode_categorical(table: Table, name: str, role: Role, reference: str | None) -> Table:
    """Append an indicator for each level but `reference`, by default a control or the first."""
    levels = sort_levels(table.samples[name])
    if role == "covariate" and len(levels) > MAX_LEVELS:
        design = replace(table.design, batches=(*table.design.batches, name))
        return replace(table, design=design).add_note(
            f"Adjusted for {name} as a batch, since it has {len(levels)} levels.",
            code="covariate-as-batch",
        )
    if not 2 <= len(levels) <= MAX_LEVELS:
        raise ValueError(
            f"{name} has {format_count(len(levels), 'level')}; a categorical variable needs 2 to "
            f"{MAX_LEVELS}."
        )
    reason = ""
    if reference is None:
        reference = (control := find_control_level(levels)) or levels[0]
        if control:
            reason = f", whose name suggests a control. --reference {name}=LEVEL names another"
    levels.remove(reference)
    kind: Kind = "binary" if len(levels) == 1 else "categorical"
    variables = [Variable(f"{name}={level}", kind, role, factor=name) for level in levels]
    labels = normalise_labels(table.samples[name]).to_numpy()
    indicators = labels[:, None] == np.array(levels, object)
    table = table.record_resolved_options(
        reference=[*table.resolved_options.get("reference", []), f"{name}={reference}"]
    ).add_note(f"Coded {name} against the level {reference!r}{reason}.", code="reference-level")
    return _append_variables(table, indicators.astype(float), variables)


def _append_variables(table: Table, values: Floats, variables: list[Variable]) -> Table:
    return replace(
        table, values=np.hstack([table.values, values]), variables=(*table.variables, *variables)
    )

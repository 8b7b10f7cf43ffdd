"""Translation of prior knowledge from the input columns to the fitted variables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

from rootscreen_plugin.core.knowledge import Knowledge
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.names import Column, describe_absent_names, get_variable_index
from rootscreen_plugin.core.table import Table, format_lag_suffix

type Edge = tuple[Column, Column]

_LAG_SUFFIX = re.compile(r"\[t-\d+\]$")


def map_knowledge(
    knowledge: Knowledge | None, original: Table, preprocessed: Table
) -> Knowledge | None:
    """Express `knowledge` by the names of `preprocessed`, and add its covariates and outcomes.

    An integer is a column index of `original`. The name of a categorical column stands for all
    its levels. Names that the table lacks are dropped, except in required edges.
    """
    roots = [v.name for v in preprocessed.variables if v.role == "covariate"]
    sinks = [v.name for v in preprocessed.variables if v.role == "outcome"]
    if knowledge is None:
        return Knowledge(roots=roots, sinks=sinks) if roots or sinks else None
    # Constraints on a column that is not fitted are dropped, except required edges.
    fitted: dict[str, list[str]] = {str(name): [] for name in (*original.names, *original.samples)}
    for variable in preprocessed.variables:
        fitted[variable.name] = [variable.name]
        if variable.factor:
            fitted.setdefault(variable.factor, []).append(variable.name)
    headings = original.headings or original.names
    fitted |= {name: [] for name in _find_absent_names(knowledge, original, preprocessed)}

    def get_name(column: Column) -> str:
        return column if isinstance(column, str) else headings[get_variable_index(column, headings)]

    def map_columns(columns: Iterable[Column]) -> list[str]:
        names = map(get_name, _list_columns(columns))
        return [fitted_name for name in names for fitted_name in fitted.get(name, [name])]

    def map_edges(pairs: Sequence[Edge]) -> list[Edge]:
        if invalid := [pair for pair in pairs if isinstance(pair, str) or len(pair) != 2]:
            raise ValueError(f"An edge is a (cause, effect) pair, not {invalid[0]!r}.")
        return [edge for a, b in pairs for edge in product(map_columns([a]), map_columns([b]))]

    required = map_edges(knowledge.required)
    endpoints = [endpoint for edge in knowledge.required for endpoint in edge]
    if removed := [get_name(endpoint) for endpoint in endpoints if not map_columns([endpoint])]:
        raise ValueError(
            f"The knowledge requires edges at {format_list(removed)}, which the filters removed "
            "or which is not a variable."
        )
    causes = map_columns(knowledge.causes)
    if len(knowledge.causes) and not causes:
        raise ValueError(
            "None of the causes that the knowledge lists is a fitted variable: "
            f"{format_list(_list_columns(knowledge.causes))}. The variables are "
            f"{format_list(preprocessed.names)}."
        )
    return Knowledge(
        tiers=[map_columns(tier) for tier in knowledge.tiers],
        roots=map_columns(knowledge.roots) + roots,
        sinks=map_columns(knowledge.sinks) + sinks,
        required=required,
        forbidden=map_edges(knowledge.forbidden),
        causes=causes,
    )


def note_absent_names(knowledge: Knowledge | None, original: Table, preprocessed: Table) -> Table:
    """Add a warning to `preprocessed` that lists the names that `map_knowledge` drops as absent."""
    if knowledge is None or not (absent := _find_absent_names(knowledge, original, preprocessed)):
        return preprocessed
    return preprocessed.add_note(describe_absent_names(absent), True, code="absent-knowledge-names")


def _find_absent_names(knowledge: Knowledge, original: Table, preprocessed: Table) -> list[str]:
    """Find the names in `knowledge` that no table has, since a list may cover a whole genome.

    Return none if all are absent, or if a required edge has the name: the fit then raises.
    """
    groups = (*knowledge.tiers, *knowledge.forbidden, knowledge.roots, knowledge.sinks)
    columns = [column for group in (*groups, knowledge.causes) for column in _list_columns(group)]
    columns += (required := [name for edge in knowledge.required for name in _list_columns(edge)])
    present = {*original.names, *map(str, original.samples), *preprocessed.names}
    # Lagged variables are added later.
    absent = [
        name
        for name in columns
        if isinstance(name, str) and name not in present and not _LAG_SUFFIX.search(name)
    ]
    if len(absent) == len(columns):
        return []
    return [name for name in dict.fromkeys(absent) if name not in required]


def _list_columns(columns: Iterable[Column]) -> list[Column]:
    return [columns] if isinstance(columns, str) else list(columns)


def extend_knowledge_to_lags(knowledge: Knowledge | None, table: Table) -> Knowledge | None:
    """Extend `knowledge`, given by name, to the lagged variables of `table`, which are roots.

    Roots, sinks and forbidden edges apply at every lag, but each variable may depend on its own
    lags. Tiers and required edges apply within one visit.
    """
    lags_of: dict[Column, list[str]] = {v.name: [] for v in table.variables if not v.lag}
    for variable in table.variables:
        if variable.lag:
            name = variable.name.removesuffix(format_lag_suffix(variable.lag))
            lags_of[name].append(variable.name)
    lagged = [name for names in lags_of.values() for name in names]
    if not lagged:
        return knowledge
    knowledge = knowledge or Knowledge()
    if knowledge.causes:
        sources = {*knowledge.causes, *knowledge.roots}
        sinks = [*knowledge.sinks, *(name for name in lags_of if name not in sources)]
        knowledge = replace(knowledge, sinks=sinks, causes=())
    dynamic_roots = [root for root in knowledge.roots if lags_of.get(root)]
    pairs: list[Edge] = [
        *product(lags_of, dynamic_roots),
        *product(knowledge.sinks, lags_of),
        *knowledge.forbidden,
    ]
    forbidden = [
        (source, effect)
        for cause, effect in pairs
        if cause != effect
        for source in (cause, *lags_of.get(cause, ()))
    ]
    return replace(
        knowledge,
        roots=[*(root for root in knowledge.roots if root not in dynamic_roots), *lagged],
        forbidden=[*knowledge.forbidden, *forbidden],
    )

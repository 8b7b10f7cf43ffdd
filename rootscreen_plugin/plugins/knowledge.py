"""Validation of prior knowledge of any supported type, and its conversion to masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices, Mask
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.core.knowledge import Knowledge
from rootscreen_plugin.core.messages import emit_warning, format_list
from rootscreen_plugin.core.names import Column, describe_absent_names, get_variable_index
from rootscreen_plugin.plugins.registry import convert_foreign_knowledge


def resolve_knowledge(knowledge: Any, names: list[str], *, is_soft: bool) -> KnowledgeMasks | None:
    """Validate prior knowledge against the variables of a table, and convert it to masks.

    Parameters
    ----------
    knowledge : Knowledge, array-like of shape (n_variables, n_variables), a plugin's type, or None
        A matrix is indexed [effect, cause], with -1 for unknown, 0 for no path and 1 for a path.
    names : list of str, of length n_variables
    is_soft : bool
        Whether the data may overrule a matrix. Other types of knowledge are always hard.

    Returns
    -------
    KnowledgeMasks or None
        Masks of shape (n_variables, n_variables), or None if `knowledge` is None.
    """
    if knowledge is None:
        return None
    if not isinstance(knowledge, Knowledge | np.ndarray | pd.DataFrame | list):
        knowledge = convert_foreign_knowledge(knowledge, names) or knowledge
    if isinstance(knowledge, Knowledge):
        masks = _convert_named_knowledge(knowledge, names)
    else:
        masks = _convert_matrix(knowledge, names, is_soft=is_soft)
    masks.check_consistency(names)
    return masks


def _convert_matrix(knowledge: Any, names: list[str], *, is_soft: bool) -> KnowledgeMasks:
    if isinstance(knowledge, pd.DataFrame) and set(knowledge.index) == set(knowledge) == set(names):
        knowledge = knowledge.loc[names, names]
    try:
        matrix = np.array(knowledge, float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "prior_knowledge must be a Knowledge, a matrix of -1, 0 and 1, or a host's own type, "
            f"got a {type(knowledge).__name__}."
        ) from error
    if matrix.shape != (len(names), len(names)):
        raise ValueError(
            f"The prior_knowledge matrix has shape {matrix.shape}, but {len(names)} variables "
            f"require ({len(names)}, {len(names)})."
        )
    if (invalid_values := np.setdiff1d(matrix, (-1, 0, 1))).size:
        raise ValueError(
            "The prior_knowledge matrix may contain only -1 (unknown), 0 (no path) and 1 (path), "
            f"not {format_list(f'{value:g}' for value in invalid_values)}."
        )
    forbidden_paths = (matrix == 0) & ~np.eye(len(names), dtype=bool)
    no_edges = np.zeros(matrix.shape, bool)
    return KnowledgeMasks(matrix == 1, forbidden_paths, no_edges, no_edges, is_soft)


def _convert_named_knowledge(knowledge: Knowledge, names: list[str]) -> KnowledgeMasks:
    index_by_name: dict[Column, int] = {name: index for index, name in enumerate(names)}

    def get_indices(variables: Sequence[Column]) -> Indices:
        indices = [
            index_by_name[variable]
            if variable in index_by_name
            else get_variable_index(variable, names)
            for variable in ([variables] if isinstance(variables, str) else variables)
        ]
        return np.array(indices, np.int64)

    def build_edge_mask(pairs: Sequence[tuple[Column, Column]]) -> Mask:
        mask = np.zeros((len(names), len(names)), bool)
        for pair in pairs:
            if isinstance(pair, str) or len(pair) != 2:
                raise ValueError(f"An edge must be a (cause, effect) pair, got {pair!r}.")
            cause, effect = get_indices(pair)
            mask[effect, cause] = True
        return mask

    tiers = np.full(
        len(names), np.nan
    )  # NaN compares false, so it leaves a variable unconstrained.
    for tier, members in enumerate(map(get_indices, knowledge.tiers)):
        if (duplicates := members[~np.isnan(tiers[members])]).size:
            raise ValueError(
                f"More than one tier holds {format_list(names[index] for index in duplicates)}. "
                "List each variable in at most one tier."
            )
        tiers[members] = tier
    forbidden_paths = tiers[:, None] < tiers
    forbidden_paths[get_indices(knowledge.roots)] = True
    forbidden_paths[:, get_indices(knowledge.sinks)] = True
    if (
        causes := [knowledge.causes]
        if isinstance(knowledge.causes, str)
        else list(knowledge.causes)
    ):
        absent = [name for name in causes if isinstance(name, str) and name not in index_by_name]
        if len(absent) == len(causes):
            raise ValueError(
                f"Knowledge.causes lists no variable of the table: {format_list(absent)}."
            )
        if absent:
            emit_warning(describe_absent_names(absent))
        present = [name for name in causes if name in index_by_name or not isinstance(name, str)]
        sources = np.r_[get_indices(present), get_indices(knowledge.roots)]
        forbidden_paths[:, np.delete(np.arange(len(names)), sources)] = True
    np.fill_diagonal(forbidden_paths, False)
    required = build_edge_mask(knowledge.required)
    return KnowledgeMasks(required, forbidden_paths, required, build_edge_mask(knowledge.forbidden))

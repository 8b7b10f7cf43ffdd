"""The warning about Gaussian residuals, restated for the edges that an analysis reports."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.messages import Note, format_count, format_list
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.results.network import Network

GAUSSIAN_FLAG = "Gaussian residual"
_CODE = "gaussian-errors"
_MIN_GAUSSIAN_P_VALUE = 0.0025  # The level of the single fit's test: a chi-square of 12 on 2 df.
_MAX_NAMED_VARIABLES = 6


def flag_gaussian_variables(networks: list[Network], table: Table) -> tuple[list[Network], Table]:
    """Flag both ends of the edges that no non-Gaussian residual, curve or design directs.

    The fit's own warning describes its first graph. It is replaced in `networks` by one that counts
    their final edges. `table` is prepared, and has the variables of the graphs.
    """
    if not any(note.code == _CODE for note in networks[0].graph.notes):
        return networks, table
    is_flagged, n_edges, n_directed = np.zeros(len(table.names), bool), 0, 0
    for network in networks:
        effects, causes = network.graph.get_edge_indices()
        edges = network.edges().head(len(effects))
        p_values = network.diagnostics.variables["gaussian_p_value"].to_numpy(float)
        is_gaussian = p_values > _MIN_GAUSSIAN_P_VALUE
        if (mask := network.get_data().intervention_mask) is not None:
            is_gaussian &= ~mask.any(axis=0)
        is_fixed = (edges["nonlinear"] | network.diagnostics.edges["direction_known"]).to_numpy(
            bool
        )
        is_affected = is_gaussian[effects] & is_gaussian[causes] & ~is_fixed
        is_flagged[effects[is_affected]] = is_flagged[causes[is_affected]] = True
        n_edges += int(is_affected.sum())
        n_directed += int(edges["directed"][is_affected].sum())
    flagged = np.flatnonzero(is_flagged)
    notes = [note for note in networks[0].graph.notes if note.code != _CODE]
    if n_edges:
        text = _describe_edges([table.names[k] for k in flagged], n_edges, n_directed)
        notes.append(Note(text, warning=True, code=_CODE))
    networks = [replace(n, graph=replace(n.graph, notes=notes)) for n in networks]
    return networks, table.add_flag(flagged, GAUSSIAN_FLAG)


def _describe_edges(names: list[str], n_edges: int, n_directed: int) -> str:
    subject = (
        format_list(names) if len(names) <= _MAX_NAMED_VARIABLES else f"{len(names):,} variables"
    )
    text = (
        f"The residuals of {subject} look Gaussian at this sample size, and are flagged. "
        f"Non-Gaussianity cannot direct the {format_count(n_edges, 'edge')} between them"
    )
    if not n_directed:
        return f"{text}, so none has a direction."
    return (
        f"{text}. The direction of {n_directed:,} rests on the sparsity of the graph alone, which "
        "is weaker evidence."
    )

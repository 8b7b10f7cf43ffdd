"""The frame of associations that users see, with each one's relation to the network."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.inference.associations.mediators import find_mediators
from rootscreen_plugin.inference.associations.screening import MAX_Q_VALUE
from rootscreen_plugin.results.network import Network

_COLUMNS = [
    "source", "target", "level", "effect", "std_error", "p_value", "q_value", "direct", "via",
    "detection_effect",
]  # fmt: skip


def describe_associations(
    tests: pd.DataFrame, table: Table, networks: list[Network], group_effects: pd.DataFrame
) -> pd.DataFrame:
    """Name the pairs of `tests`, which index the columns of `table`, and add `direct` and `via`.

    `group_effects` marks, as [variable, level], the edges from the group, which no network holds.
    """
    frame = _name_pairs(tests, table)
    is_direct, via = np.zeros(len(tests), bool), np.full(len(tests), "", object)
    names = pd.Index([*networks[0].graph.names, *group_effects])
    nodes = names.get_indexer(pd.Index(table.names))
    sources, targets = nodes[tests["source"]], nodes[tests["target"]]
    is_modelled = (sources >= 0) & (targets >= 0)
    if is_modelled.any():
        group_weights = _build_group_weights(tests[is_modelled], names, nodes, group_effects)
        weights = [_build_weights(network, len(names)) + group_weights for network in networks]
        for matrix in weights:
            is_adjacent = (abs(matrix) + abs(matrix.T)).tocsr()
            is_direct[is_modelled] |= is_adjacent[sources[is_modelled], targets[is_modelled]] > 0
        is_adjusted = names.isin([v.name for v in table.variables if v.role == "covariate"])
        is_indirect = is_modelled & ~is_direct & (tests["q_value"].to_numpy() <= MAX_Q_VALUE)
        signs = np.sign(tests["effect"].to_numpy())
        for matrix in weights:
            rows = np.flatnonzero(is_indirect & (via == ""))
            mediators = find_mediators(
                matrix, is_adjusted, sources[rows], targets[rows], signs[rows]
            )
            via[rows] = ["; ".join(names[trek]) for trek in mediators]
    frame = frame.assign(direct=is_direct, via=via)
    return frame[_COLUMNS].astype(dict.fromkeys(["source", "target", "level", "via"], "str"))


def _build_weights(network: Network, n_nodes: int) -> csr_array:
    """Return the standardised weights as [effect, cause]. Every edge has a non-zero entry."""
    weights = network.diagnostics.edges["std_weight"].fillna(0).replace(0, np.finfo(float).tiny)
    return csr_array((weights.to_numpy(), network.graph.get_edge_indices()), (n_nodes, n_nodes))


def _build_group_weights(
    tests: pd.DataFrame, names: pd.Index, nodes: Indices, group_effects: pd.DataFrame
) -> csr_array:
    """Return the edges from the group's levels, each with the sign of its association."""
    effects, causes = nodes[tests["target"]], nodes[tests["source"]]
    is_edge = group_effects.reindex(
        index=names, columns=names[len(group_effects) :], fill_value=False
    )
    rows = np.flatnonzero(causes >= len(group_effects))
    rows = rows[is_edge.to_numpy(bool)[effects[rows], causes[rows] - len(group_effects)]]
    signs = np.sign(tests["effect"].to_numpy()[rows])
    return csr_array((signs, (effects[rows], causes[rows])), (len(names), len(names)))


def _name_pairs(tests: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Use the names of `edges`, in which a categorical variable is one node unless a covariate."""
    names = np.array(
        [
            v.factor if v.kind == "categorical" and v.role != "covariate" else v.name
            for v in table.variables
        ],
        object,
    )
    levels = np.array([v.name if v.factor else "" for v in table.variables], object)
    sources, targets = tests["source"].to_numpy(), tests["target"].to_numpy()
    separators = np.where((levels != "")[sources] & (levels != "")[targets], ", ", "")
    level = levels[sources] + separators.astype(object) + levels[targets]
    return tests.assign(source=names[sources], target=names[targets], level=level)

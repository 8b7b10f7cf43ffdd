"""Tests of whether edge coefficients differ between groups."""

import math

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtr

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.units import get_resampling_units
from rootscreen_plugin.numerics.glm import compute_q_values
from rootscreen_plugin.preprocessing.feasibility import MIN_SUBJECTS
from rootscreen_plugin.results.network import Network
from rootscreen_plugin.scores.equations import ColumnLayout, build_equations


def compare_groups(networks: list[Network], tables: list[Table]) -> pd.DataFrame:
    """Test each edge of any group for equal coefficients in all groups, smallest p-value first.

    Each group's equation is fitted on the parents of all groups, so that an edge just below the
    selection threshold in one network is not reported as a difference.
    """
    layout = ColumnLayout(tables[0])
    edges = np.any([network.graph.structure.parents for network in networks], axis=0)
    # An edge is compared among the groups that detect both of its variables.
    detected = np.array(
        [n.diagnostics.variables.get("detected", [True] * len(edges)) for n in networks]
    )
    edges &= detected.T.astype(int) @ detected > 1
    effects, causes = np.nonzero(edges)
    estimates = np.zeros((3, len(networks), len(effects)))
    for group, (table, network) in enumerate(zip(tables, networks, strict=True)):
        equations = build_equations(table, network.graph)
        # Coefficients may differ between subjects, however precisely each series estimates them.
        equations.samples.units = get_resampling_units(table, MIN_SUBJECTS)
        for node in layout.get_nodes(edges.any(axis=1)):
            is_incoming = layout.node_index[effects] == node
            parents, rows = np.unique(causes[is_incoming], return_inverse=True)
            columns = np.searchsorted(layout.get_columns([node]), effects[is_incoming])
            estimate = np.array(equations.estimate_coefficients(node, parents))
            estimates[:, group, is_incoming] = estimate[:, rows, columns]
    coefficients, variances, dof = estimates
    variances[~(detected[:, effects] & detected[:, causes])] = np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = _compute_adjusted_p_values(coefficients, variances, dof, len(edges))
    names = np.array(tables[0].names, object)
    identified = np.where(np.isinf(variances), np.nan, coefficients)
    frame = pd.DataFrame(
        {"source": names[causes], "target": names[effects], "q_value": compute_q_values(p_values)}
        | {f"weight_{n.group}": row for n, row in zip(networks, identified, strict=True)}
    )
    return frame.iloc[np.argsort(p_values, kind="stable")].reset_index(drop=True)


def _compute_adjusted_p_values(
    coefficients: Floats, variances: Floats, dof: Floats, n_variables: int
) -> Floats:
    """Run Welch's (1951) test of equal means on arrays [group, edge], adjusted for selection.

    An edge that is absent from all groups is selected, and so tested, only where it differs by
    chance. Each p-value is therefore divided by the probability that an edge with the pooled
    coefficient enters some network, which is 1 for a strong edge. The selection threshold is taken
    as the largest t statistic that chance gives among all pairs.
    """
    pooled_variance = 1 / (1 / variances).sum(axis=0)
    pooled = pooled_variance * (coefficients / variances).sum(axis=0)

    is_identified = np.isfinite(variances)
    n_groups = is_identified.sum(axis=0)
    mean_square = ((coefficients - pooled) ** 2 / variances).sum(axis=0) / (n_groups - 1)
    correction = (is_identified * (1 - pooled_variance / variances) ** 2 / dof).sum(axis=0)
    correction /= n_groups**2 - 1
    statistic = mean_square / (1 + 2 * (n_groups - 2) * correction)
    p_values = fdtrc(n_groups - 1, 1 / (3 * correction), statistic)

    threshold = math.sqrt(2 * math.log(max(n_variables * (n_variables - 1) / 2, 1)))
    margin = np.abs(pooled) - threshold * np.sqrt(variances)
    selection_probability = np.nansum(ndtr(margin / np.sqrt(variances - pooled_variance)), axis=0)
    return np.asarray(np.nan_to_num(p_values / np.minimum(selection_probability, 1), nan=1))

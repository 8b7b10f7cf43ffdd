"""Edges between proxies: variables that all measure one hidden signal, each with its own noise.

The targets of a regulator that is measured with error are such proxies. No one of them screens off
the others, so an acyclic graph joins them in a pattern that repeats but is not causal.
"""

import math

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.core.paths import compute_ancestor_matrix
from rootscreen_plugin.results.graph import CausalGraph

_MIN_CORRELATION = math.sqrt(0.5)  # A proxy shares most of its variance with the other proxies.
# A rival leaves at most this multiple of an edge's unexplained variance at both ends, as a second
# child of its cause would.
_MAX_VARIANCE_RATIO = 2.0
_MIN_RIVALS = 4  # Fewer can be a short chain.
_MIN_Z_SCORE = 3.5  # One true edge in 4,000 exceeds it.
_MIN_MEAN_Z_SCORE = 1.5  # In a dense graph, a few wrong edges give single large scores.
_MIN_DUPLICATE_CORRELATION = 0.85  # Below it, two parents often have effects of their own.


def find_proxy_edges(
    graph: CausalGraph, values: Floats, residuals: Floats, sample_size: int
) -> Mask:
    """Mark the edges of `graph` whose ends are proxies of one hidden signal.

    Parameters
    ----------
    graph : CausalGraph
    values, residuals : ndarray of shape (n_variables, n_samples)
        The data, and their residuals under the graph.
    sample_size : int
        The effective size of these samples.

    Returns
    -------
    ndarray of bool, shape (n_variables, n_variables)
        Indexed [effect, cause].
    """
    edges, ranks = graph.structure.parents, _compute_normalised_ranks(values)
    correlations = ranks @ ranks.T
    np.fill_diagonal(correlations, 0)
    strengths = np.abs(correlations)
    is_proxy, clusters = np.zeros_like(edges), np.zeros_like(edges)
    for effect, cause in np.argwhere(edges & (strengths > _MIN_CORRELATION)):
        shared = np.minimum(strengths[effect], strengths[cause])
        max_unexplained = _MAX_VARIANCE_RATIO * (1 - strengths[effect, cause] ** 2)
        is_rival = (shared > _MIN_CORRELATION) & (1 - shared**2 < max_unexplained)
        if np.count_nonzero(is_rival) >= _MIN_RIVALS:
            is_proxy[effect, cause] = clusters[effect, [effect, cause]] = True
            clusters[effect] |= is_rival
    if not is_proxy.any():
        return is_proxy

    # Under a true graph, a residual is independent of all variables but the descendants.
    witnesses = clusters & ~edges & ~compute_ancestor_matrix(edges, np.array(graph.order)).T
    signs = np.sign(correlations) * witnesses
    tested = np.flatnonzero(signs.any(axis=1))
    z_scores = math.sqrt(sample_size) * np.array(
        [_correlate_partially(residuals[k], signs[k] @ ranks, ranks[edges[k]]) for k in tested]
    )
    is_member = clusters[tested[z_scores > _MIN_Z_SCORE]].any(axis=0)
    if not is_member.any() or z_scores.mean() < _MIN_MEAN_Z_SCORE:
        return np.zeros_like(edges)
    is_proxy &= is_member | is_member[:, None]
    # The noise is large, so a near duplicate of a stronger parent only averages it out.
    for effect, cause in np.argwhere(edges):
        is_stronger = edges[effect] & (strengths[effect] > strengths[effect, cause])
        is_duplicate = strengths[cause] > _MIN_DUPLICATE_CORRELATION
        is_proxy[effect, cause] |= (is_stronger & is_duplicate).any()
    return is_proxy


def _compute_normalised_ranks(rows: Floats) -> Floats:
    centred = pd.DataFrame(rows.T).rank().to_numpy().T - (rows.shape[1] + 1) / 2
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(centred / np.where(norms > 0, norms, 1))


def _correlate_partially(residual: Floats, signal: Floats, given: Floats) -> float:
    """Return the correlation of the ranks of `residual` with `signal`, given the rows `given`."""
    pair = np.vstack([_compute_normalised_ranks(residual[None]), signal])
    pair -= np.linalg.lstsq(given.T, pair.T)[0].T @ given
    return float(pair[0] @ pair[1] / (np.linalg.norm(pair, axis=1).prod() or 1))

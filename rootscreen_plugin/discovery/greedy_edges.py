"""Greedy construction of a graph without cycles or forbidden paths."""

import numpy as np

from rootscreen_plugin.core.arrays import Indices, Mask


def add_edges_greedily(
    effects: Indices, causes: Indices, n_variables: int, forbidden_paths: Mask | None = None
) -> Mask:
    """Add the edges in the given order, skipping each that closes a cycle or a forbidden path.

    Only paths that end at the new edge are checked against `forbidden_paths`, so with that argument
    the edges must be sorted by the causal order of their effects. Masks are [effect, cause].
    """
    parents = np.zeros((n_variables, n_variables), bool)
    ancestors = np.eye(n_variables, dtype=bool)
    for effect, cause in zip(effects, causes, strict=True):
        if ancestors[cause, effect]:
            continue
        if forbidden_paths is not None and (ancestors[cause] & forbidden_paths[effect]).any():
            continue
        parents[effect, cause] = True
        if not ancestors[effect, cause]:
            ancestors[ancestors[:, effect] & ~ancestors[:, cause]] |= ancestors[cause]
    return parents

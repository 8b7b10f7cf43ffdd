"""The variables through which a network explains an association."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.sparse import block_array, csr_array, diags_array, eye_array
from scipy.sparse.csgraph import dijkstra

from rootscreen_plugin.core.arrays import Floats, Indices, Mask

_MAX_STRENGTH = 0.99  # A standardised weight can exceed 1, but path lengths must be positive.
_MAX_LENGTH = -np.log(0.01)  # A smaller implied correlation explains no detectable association.
_TURN_LENGTH = 1e-9  # positive, since a sparse graph has no edge of length 0


def find_mediators(
    weights: csr_array, is_adjusted: Mask, sources: Indices, targets: Indices, signs: Floats
) -> list[list[int]]:
    """List the inner variables of each pair's strongest trek, if it implies the pair's sign.

    A trek is a directed path, or two that start at a common cause. Its strength is the product of
    its standardised `weights`, which are indexed [effect, cause]. The tests adjust for the
    variables in `is_adjusted`, so none of them is the common cause.
    """
    n_variables, lengths = len(is_adjusted), abs(weights)
    lengths.data = -np.log(np.minimum(lengths.data, _MAX_STRENGTH))
    upward = lengths @ diags_array((~is_adjusted).astype(float))
    # A trek ascends in the first copy of the variables, and descends in the second.
    turns = _TURN_LENGTH * eye_array(n_variables)
    treks = block_array([[upward, turns], [None, lengths.T]], format="csr")
    step_signs = dict((weights + weights.T).sign().todok().items())
    mediators: list[list[int]] = [[] for _ in sources]
    for source, pairs in pd.Series(sources).groupby(sources).indices.items():
        _, previous = dijkstra(treks, indices=source, return_predecessors=True, limit=_MAX_LENGTH)
        for pair in pairs:
            nodes = [n_variables + targets[pair]]
            while previous[nodes[-1]] >= 0:
                nodes.append(previous[nodes[-1]])
            trek = list(dict.fromkeys(int(node % n_variables) for node in reversed(nodes)))
            if math.prod(step_signs[step] for step in pairwise(trek)) == signs[pair]:
                mediators[pair] = trek[1:-1]
    return mediators

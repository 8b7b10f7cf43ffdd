"""The state that the sequential ordering algorithms share."""

import numpy as np

from rootscreen_plugin.core.arrays import Indices, copy_aligned
from rootscreen_plugin.numerics.gram_schmidt import (
    create_gram_schmidt_state,
    downdate_covariances,
    eliminate_variables,
    get_r_factors,
)
from rootscreen_plugin.search.problem import Ordering, Problem


class PartialOrder:
    """The start of a causal order, and the residuals of the remaining variables on it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.order: Indices = np.arange(0)
        self.remaining: Indices = np.arange(problem.n_variables)
        # The required predecessors that are not yet ordered; negative once eliminated.
        self.in_degree: Indices = problem.constraints.after.sum(axis=1)
        self.state = create_gram_schmidt_state(
            copy_aligned(problem.values), problem.bounds, problem.workers
        )
        self.covariances = np.stack(problem.correlations)  # [group, i, j], of the residuals

    def append_layer(self, layer: Indices) -> None:
        """Append `layer` to the order, and regress it out of the remaining variables."""
        self.order = np.concatenate([self.order, layer])
        self.in_degree -= self.problem.constraints.after[:, layer].sum(axis=1)
        self.in_degree[layer] = -1
        self.remaining = np.flatnonzero(self.in_degree >= 0)
        eliminate_variables(self.state, layer, self.remaining, self.problem.workers)
        self._update_covariances(layer)

    def build_ordering(self) -> Ordering:
        """Return the completed order with its R factors."""
        return Ordering(self.order, get_r_factors(self.state, self.order))

    def _update_covariances(self, layer: Indices) -> None:
        downdate_covariances(
            self.covariances, self.state, layer, self.remaining, self.problem.workers
        )

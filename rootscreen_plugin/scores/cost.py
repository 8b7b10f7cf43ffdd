"""The node score: minus twice the log likelihood of a variable's residuals."""

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.numerics.jit import compile_inner


@compile_inner
def compute_residual_cost[T: (float, Floats)](n_samples: float, variance: T, negentropy: T) -> T:
    """Return 2n times the residual entropy, up to a constant, for one node or an array of nodes.

    Kernels and Python code both call it. The penalty of the node's parents is added to it.
    """
    cost: T = n_samples * (np.log(variance) - 2 * negentropy)
    return cost

"""The part of a library's offset that the reads cannot tell from the effects of a hub.

Moving c times a variable from every taxon into the offset changes no read count. It only changes
that variable's effects, so the likelihood is flat in c, and the chain would keep its initial value.
The sparsest graph is the one in which the variable has no effect on the median taxon.
"""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.imputation.kernels import Floats32
from rootscreen_plugin.imputation.prior import Prior

# A variable with fewer children biases the offset too little to create edges.
_MIN_CHILD_FRACTION, _MIN_CHILDREN = 0.2, 5
_MAX_SLOPE = 0.5  # At 1, the hub itself would become the offset.
_MIN_SENSITIVITY = 0.5  # A taxon that shifts along with its parents says little about the offset.


def find_hubs(prior: Prior, taxa: Indices) -> Indices:
    """Return the variables that are parents of many of `taxa`."""
    child_counts = prior.parents[taxa].sum(axis=0)
    return np.flatnonzero(child_counts >= max(_MIN_CHILD_FRACTION * len(taxa), _MIN_CHILDREN))


def remove_median_effect(
    prior: Prior, centred: Floats32, taxa: Indices, hub: int
) -> tuple[float, Prior]:
    """Return c, and the prior after c times the `hub` is subtracted from each of `taxa`.

    `centred` is the current draw, indexed [variable, sample].
    """
    others = taxa[taxa != hub]
    sensitivities = 1 - prior.coefficients[np.ix_(others, others)].sum(axis=1)
    # The residual slope completes the effects that were too weak to be selected.
    marginal_slopes = centred @ centred[hub] / (centred[hub] @ centred[hub])
    effects = prior.coefficients[others, hub] + prior.unmixing[others] @ marginal_slopes
    is_informative = np.abs(sensitivities) > _MIN_SENSITIVITY
    if not is_informative.any():
        return 0.0, prior
    slope = float(np.median(effects[is_informative] / sensitivities[is_informative]))
    if slope > _MAX_SLOPE:
        return 0.0, prior
    scale = 1 - slope * (hub in taxa)
    coefficients, variances = prior.coefficients.copy(), prior.variances.copy()
    coefficients[others, hub] = (effects - slope * sensitivities) * prior.parents[others, hub]
    coefficients[:, hub] /= scale
    coefficients[hub] *= scale
    variances[hub] *= scale**2
    return slope, replace(prior, coefficients=coefficients, variances=variances)

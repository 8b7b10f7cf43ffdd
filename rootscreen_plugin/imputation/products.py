"""Detection of the mostly censored measurements whose mutual dependence one taxon explains."""

import numpy as np

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.imputation.prior import Moments, Prior
from rootscreen_plugin.numerics.correlation import normalise_covariance

_MIN_PRODUCTS = 4  # With fewer, the median residual correlation is mostly noise.
# Up to 0.05 among a taxon's direct products, and from 0.18 if one of them causes the others.
_MAX_RESIDUAL_CORRELATION = 0.12


def find_products(prior: Prior, moments: Moments, is_sparse: Mask, is_taxon: Mask) -> Mask:
    """Mark the `is_sparse` children of each taxon that has many, if their residuals are unrelated.

    The masks have shape (n_variables,). In `prior`, no sparse variable is a parent.
    """
    is_product = np.zeros(len(is_sparse), bool)
    edges = prior.parents[:, is_taxon] & is_sparse[:, None]
    for is_child in edges.T[edges.sum(axis=0) >= _MIN_PRODUCTS]:
        unmixing = prior.unmixing[is_child]
        correlations, _ = normalise_covariance(unmixing @ moments.mean_covariance @ unmixing.T)
        median = np.median(correlations[np.tril_indices(len(correlations), -1)])
        is_product |= is_child & (median < _MAX_RESIDUAL_CORRELATION)
    return is_product

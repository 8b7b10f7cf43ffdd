"""Depth and prevalence filters for one library.

Throughout, `values` has shape (n_samples, n_taxa) and is dense or sparse.
"""

from typing import Any, NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.sparse import to_dense

_DEFAULT_MIN_DEPTH = 1000.0  # reads, the usual threshold in microbiome studies
_MIN_MODELLED_DEPTH = 100.0  # reads; the count model needs no more to estimate a sample's offset
_MAX_FAILED_FRACTION = 0.05  # So few samples below the usual threshold are failed libraries.
_MIN_DEEP_SAMPLES = 20  # With fewer, the prevalence among them is mostly noise.


class DepthFilter(NamedTuple):
    """A depth threshold, and the samples that reach it."""

    min_depth: float
    row_mask: Mask


def filter_by_depth(values: Any, names: list[str], min_depth: float | None) -> DepthFilter:
    """Find the samples whose total is positive and at least `min_depth`.

    The default is 1,000 reads, or a quarter of the 90th percentile of the totals if that is less,
    as it is for proportions.
    """
    if (negative := np.flatnonzero(_compute_sums(values < 0, axis=0))).size:
        raise ValueError(
            f"Negative values in data: {format_list(names[k] for k in negative)}. Log-ratios "
            "need the counts or proportions themselves, not values that are already transformed."
        )
    totals = _compute_sums(values, axis=1)
    if min_depth is None:
        min_depth = min(_DEFAULT_MIN_DEPTH, 0.25 * float(np.quantile(totals, 0.9)))
    return DepthFilter(min_depth, (totals >= min_depth) & (totals > 0))


def filter_for_count_model(values: Any, names: list[str], min_depth: float | None) -> DepthFilter:
    """Find the samples to model: by default, shallow ones too if they are a part of the study."""
    usual = filter_by_depth(values, names, min_depth)
    if min_depth is not None:
        return usual
    lenient = filter_by_depth(values, names, min(usual.min_depth, _MIN_MODELLED_DEPTH))
    is_shallow = lenient.row_mask & ~usual.row_mask
    return lenient if is_shallow.mean() > _MAX_FAILED_FRACTION else usual


def find_modelled_taxa(
    values: Any, names: list[str], min_depth: float | None, min_prevalence: float
) -> Mask:
    """Find the taxa that are common in all samples, or in those that are deep enough to tell."""
    is_common = find_common_taxa(values, min_prevalence)
    is_deep = filter_by_depth(values, names, min_depth).row_mask
    if _MIN_DEEP_SAMPLES <= is_deep.sum() < len(is_deep):
        is_common |= find_common_taxa(values[is_deep], min_prevalence)
    return is_common


def compute_prevalence(values: Any) -> Floats:
    """Compute the fraction of the samples in which each taxon occurs, if it is not missing."""
    present_counts = values.shape[0] - _compute_sums(values != values, axis=0)
    return np.asarray(_compute_sums(values > 0, axis=0) / np.maximum(present_counts, 1))


def find_common_taxa(values: Any, min_prevalence: float) -> Mask:
    """Find the taxa that reach `min_prevalence` and are not constant."""
    if not 0 <= min_prevalence <= 1:
        raise ValueError(
            f"min_prevalence must be a fraction of the samples in [0, 1], got {min_prevalence}."
        )
    prevalence = compute_prevalence(values)
    is_common = (prevalence >= min_prevalence) & (prevalence > 0)
    if (ubiquitous := np.flatnonzero(prevalence == 1)).size:  # Only these can be constant.
        block = to_dense(values[:, ubiquitous]).astype(float)
        is_common[ubiquitous] = np.nanmin(block, axis=0) < np.nanmax(block, axis=0)
    return is_common


def _compute_sums(values: Any, axis: int) -> Floats:
    """Sum to a 1-D array, also for a scipy sparse matrix. NaN counts as 0."""
    sums = np.ravel(values.sum(axis=axis)).astype(float)
    return np.nansum(to_dense(values), axis=axis) if np.isnan(sums).any() else sums

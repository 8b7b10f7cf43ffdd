"""Edges out of the targets of a screen, which perturbs each target in only a few rows.

Most of a screen's variance is then in a few responses, and two responses to one target look like an
edge. So an edge needs other evidence: the effect responds to its cause's own perturbation, or the
two covary in the data without the responses.
"""

import math

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.numerics.shifts import MIN_REPLICATES, estimate_robust_std
from rootscreen_plugin.scores.interventions import PerturbedData

# One of 2,000 Gaussian cells exceeds the lowest. Heavy tails in the controls select a higher one.
_RESPONSE_THRESHOLDS = np.arange(3.5, 20, 0.5)
_MAX_FALSE_RESPONSE_RATE = 0.25
_NEW_EDGE_MARGIN = 1.0  # An edge that regression did not select needs a larger response.
_MIN_COVARIATION_STATISTIC = 12.0  # chi-squared, at the level of the lowest threshold
_MIN_MEDIATOR_RATIO = 0.8  # An effect responds to a mediator about as much as to the cause.


def revise_screen_edges(data: PerturbedData, parents: Mask, allowed: Mask, required: Mask) -> Mask:
    """Return `parents` with the edges out of unreplicated targets decided by their responses.

    The masks are indexed [effect, cause]. New edges are among `allowed`, which must be acyclic.
    """
    row_counts = data.is_perturbed.sum(axis=1)
    is_screened = (row_counts > 0) & (row_counts < MIN_REPLICATES)
    if not is_screened.any():
        return parents
    responses, threshold = _measure_responses(data, is_screened)
    is_fixed = parents & (required | ~is_screened | _find_covarying_edges(data, parents))
    # These links may form cycles, since feedback mediates responses too.
    is_linked = is_fixed | is_screened & (responses > threshold + _NEW_EDGE_MARGIN * ~parents)
    is_direct = is_linked.copy()
    effects, causes = np.nonzero(is_linked & ~is_fixed)
    for k in np.argsort(responses[effects, causes]):
        effect, cause = effects[k], causes[k]
        is_mediator = is_linked[:, cause] & is_direct[effect]
        if parents[effect, cause]:
            is_strong = responses[effect] > _MIN_MEDIATOR_RATIO * responses[effect, cause]
            is_mediator &= is_strong | is_fixed[effect]
        is_direct[effect, cause] = not is_mediator.any()
    return np.asarray(is_direct & (allowed | is_fixed))


def _measure_responses(data: PerturbedData, is_screened: Mask) -> tuple[Floats, float]:
    """Return the absolute z-score [effect, target] of each response, and the significant size."""
    values = data.terms[: data.n_variables]
    deviations = values - np.median(values, axis=1, keepdims=True)
    z_scores = deviations / estimate_robust_std(deviations.T)[:, None]
    # A row counts in proportion to its target's own deviation: a knockout more than a knockdown.
    doses = z_scores * data.is_perturbed
    doses /= np.maximum(np.linalg.norm(doses, axis=1, keepdims=True), 1e-12)
    responses = np.abs((z_scores * ~data.is_perturbed) @ doses.T)
    observed = responses[:, is_screened]
    controls = np.abs(z_scores[:, ~data.is_perturbed.any(axis=0)])
    for threshold in _RESPONSE_THRESHOLDS:
        null_rate = np.count_nonzero(controls > threshold) / max(controls.size, 1)
        null_rate = max(null_rate, math.erfc(threshold / math.sqrt(2)))
        if null_rate < _MAX_FALSE_RESPONSE_RATE * np.mean(observed > threshold):
            return responses, float(threshold)
    return responses, math.inf


def _find_covarying_edges(data: PerturbedData, parents: Mask) -> Mask:
    """Mark the edges whose ends correlate without the shifts, given the effect's other parents."""
    correlations, is_covarying = np.asarray(np.corrcoef(data.baseline)), np.zeros_like(parents)
    sample_size = round(data.sample_sizes.max())
    min_r_squared = -math.expm1(-_MIN_COVARIATION_STATISTIC / sample_size)
    for effect in np.flatnonzero(parents.any(axis=1)):
        indices = np.append(np.flatnonzero(parents[effect]), effect)
        precision = np.linalg.pinv(correlations[np.ix_(indices, indices)], hermitian=True)
        r_squared = precision[-1] ** 2 / (precision[-1, -1] * precision.diagonal())
        is_covarying[effect, indices[:-1]] = r_squared[:-1] > min_r_squared
    return is_covarying

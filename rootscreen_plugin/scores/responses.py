"""Tests of edges against the experiments on their causes.

A latent common cause, or measurement error in a common parent, makes one variable predict another
that it does not affect. An intervention on the predictor exposes this: the response is absent.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics.correlation import normalise_covariance
from rootscreen_plugin.scores.interventions import PerturbedData

# The standard deviation of a response relative to its linear prediction, since effects saturate.
_RELATIVE_PREDICTION_ERROR = 0.33
# The prior probability that a selected edge is causal. Within these bounds, an uninformative
# experiment refutes no edge, and a decisive one always can.
_CAUSAL_FRACTIONS = np.linspace(0.51, 0.99, 25)
_SLOPE_ERRORS = (0, *np.geomspace(0.125, 4, 11))


class Responses(NamedTuple):
    """The mean changes under an intervention on each edge's cause, as z-scores of shape (n_edges,).

    All are 0 if the cause was not perturbed.
    """

    observed: Floats
    """Of the effect, adjusted for its other parents."""
    predicted: Floats
    """Of the effect, from its slope on the cause in the other rows."""
    cause_shift: Floats
    mediator_shift: Floats
    """The largest among the effect's other parents."""

    @classmethod
    def from_edges(
        cls, data: PerturbedData, coefficients: Floats, effects: Indices, causes: Indices
    ) -> Self:
        """Measure the responses in the equations `coefficients`, indexed [effect, term]."""
        z_scores, n_variables = np.zeros((4, len(effects))), data.n_variables
        residuals = data.terms[:n_variables] - coefficients @ data.terms
        for edge, (effect, cause) in enumerate(zip(effects, causes, strict=True)):
            row_mask, terms = ~data.is_perturbed[effect], [cause, cause + n_variables]
            is_treated = data.is_perturbed[cause, row_mask]
            n_treated, n_untreated = np.count_nonzero(is_treated), np.count_nonzero(~is_treated)
            if not n_treated or n_untreated < 3:
                continue
            response = residuals[effect] + coefficients[effect, terms] @ data.terms[terms]
            pair = np.array([response[row_mask], data.terms[cause, row_mask]])
            pair -= pair[:, ~is_treated].mean(axis=1, keepdims=True)
            untreated = pair[:, ~is_treated]
            correlations, std = normalise_covariance(untreated @ untreated.T / n_untreated)
            slope = correlations[0, 1] * std[0] / std[1]
            # Without the shifts of other experiments, the cause has variance 1.
            noise_std = np.sqrt(std[0] ** 2 * max(1 - correlations[0, 1] ** 2, 0) + slope**2)
            observed, shift = pair[:, is_treated].mean(axis=1)
            precision = data.ess_ratio / (1 / n_treated + 1 / n_untreated)
            others = np.setdiff1d(np.flatnonzero(coefficients[effect]) % n_variables, cause)
            mediators = data.shifts[np.ix_(others, row_mask & data.is_perturbed[cause])]
            mediated = np.abs(mediators.mean(axis=1)).max(initial=0)
            changes = np.array([observed / noise_std, slope * shift / noise_std, shift, mediated])
            z_scores[:, edge] = changes * np.sqrt(precision)
        return cls(*z_scores)

    def compute_log_likelihoods(self, slope_error: float) -> tuple[Floats, Floats]:
        """Return the log likelihood of each response if its edge is causal, and if it is not."""
        means = self.predicted + np.outer([-slope_error, slope_error], self.cause_shift)
        null_variances = 1 + (slope_error * self.mediator_shift) ** 2
        variances = null_variances + (_RELATIVE_PREDICTION_ERROR * means) ** 2
        by_sign = -((self.observed - means) ** 2 / variances + np.log(variances)) / 2
        causal = np.logaddexp(*by_sign) - np.log(2)
        return causal, -(self.observed**2 / null_variances + np.log(null_variances)) / 2


class ResponsePrior(NamedTuple):
    """The distribution of the responses of selected edges, estimated by empirical Bayes."""

    causal_fraction: float
    slope_error: float
    """How far standardised slopes misstate causal effects, as under measurement error."""

    @classmethod
    def from_responses(cls, responses: Responses) -> Self:
        """Return the prior of maximum likelihood."""
        fractions, log_likelihoods = _CAUSAL_FRACTIONS[:, None], []
        for slope_error in _SLOPE_ERRORS:
            causal, null = responses.compute_log_likelihoods(slope_error)
            mixture = np.logaddexp(np.log(fractions) + causal, np.log1p(-fractions) + null)
            log_likelihoods.append(mixture.sum(axis=1))
        error_index, fraction_index = divmod(int(np.argmax(log_likelihoods)), len(fractions))
        return cls(_CAUSAL_FRACTIONS[fraction_index], _SLOPE_ERRORS[error_index])

    def find_refuted_edges(self, responses: Responses) -> Mask:
        """Mask the edges whose posterior probability of being causal is below one half."""
        causal, null = responses.compute_log_likelihoods(self.slope_error)
        return np.asarray(causal - null + logit(self.causal_fraction) < 0)

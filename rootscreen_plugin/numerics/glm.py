"""Linear and multinomial logistic regression, with cluster-robust variances.

Linear fits and their variances also accept stacks of equations, along leading axes.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rootscreen_plugin.core.arrays import Floats, Indices, take_submatrix
from rootscreen_plugin.core.sparse import encode_one_hot

# The normal prior on log odds per standard deviation. It matters only for separable levels.
_PRIOR_STD = 5.0
_MAX_NEWTON_STEPS = 50
_DEVIANCE_TOLERANCE = 1e-3  # Newton's method stops once a step would gain less deviance.
_ROUNDING_TOLERANCE = 1e-7


class Estimate(NamedTuple):
    """Coefficients with their uncertainty. Each field has shape (n_predictors, n_responses)."""

    coefficients: Floats
    variances: Floats
    """Infinite for a coefficient that the rows do not identify."""
    dof: Floats
    """The degrees of freedom of each variance."""

    def select_predictors(self, predictors: Indices) -> "Estimate":
        return Estimate(*(field[..., predictors, :] for field in self))


class RegressionFit(NamedTuple):
    """A regression on centred predictors and an intercept."""

    predictors: Floats
    """Shape (n_rows, n_predictors)."""
    coefficients: Floats
    """Shape (n_predictors, n_responses)."""
    residuals: Floats
    """Shape (n_rows, n_responses)."""
    deviance: Any
    """Minus twice the log likelihood, up to a constant: a float for each equation."""
    inverse_information: Floats
    """Indexed by response, and within it by the intercept and then each predictor."""
    dispersion: Any
    """The factor that scales `inverse_information` to a covariance matrix."""

    @property
    def variances(self) -> Floats:
        """The model-based variance of each coefficient."""
        *stack, n_predictors, n_responses = self.coefficients.shape
        diagonal = np.linalg.diagonal(self.inverse_information)
        diagonal = diagonal.reshape(*stack, n_responses, n_predictors + 1)
        return np.asarray(np.expand_dims(self.dispersion, (-2, -1)) * diagonal.mT[..., 1:, :])

    def get_covariance(self, n_predictors: int) -> Floats:
        """Return the model-based covariance of `coefficients[:n_predictors].ravel("F")`."""
        indices = np.arange(len(self.inverse_information)).reshape(self.residuals.shape[1], -1)
        selected = indices[:, 1 : 1 + n_predictors].ravel()
        return float(self.dispersion) * take_submatrix(self.inverse_information, selected)

    def estimate_variances(self, units: Indices, effective_sample_size: float) -> Estimate:
        """Return the larger of two variances: the model's, and a jackknife's over `units`.

        The model's variance is scaled to `effective_sample_size`. The jackknife sums each unit's
        influence on a coefficient, divided by 1 − h, where the leverage h is the unit's fraction of
        the information on that coefficient. It has about 1 / Σh² degrees of freedom.
        """
        *stack, n_rows, n_predictors = self.predictors.shape
        n_responses, membership = self.residuals.shape[-1], encode_one_hot(units)
        scores = self.residuals[..., None] * _add_intercept(self.predictors)[..., None, :]
        influence = _sum_by_unit(scores.reshape(*stack, n_rows, -1), membership)
        influence = influence @ self.inverse_information
        influence = influence.reshape(*stack, -1, n_responses, n_predictors + 1).mT[..., 1:, :]

        scaled = self.predictors / _compute_scale(self.predictors)
        gram = scaled.mT @ scaled
        inverse = np.linalg.pinv(gram, hermitian=True)
        is_identified = np.abs(np.linalg.diagonal(inverse @ gram) - 1) < _ROUNDING_TOLERANCE**0.5
        leverage = _sum_by_unit((scaled @ inverse) ** 2, membership)
        leverage /= np.where(is_identified, np.linalg.diagonal(inverse), np.inf)[..., None, :]
        influence = influence / np.maximum(1 - leverage, _ROUNDING_TOLERANCE)[..., None]

        rank = is_identified.sum(axis=-1, keepdims=True)
        residual_dof = np.maximum(effective_sample_size - rank - 1, 1)
        model_variances = self.variances * n_rows / residual_dof[..., None]
        variances = np.maximum((influence**2).sum(axis=-3), model_variances)
        variances[~is_identified] = np.inf
        dof = 1 / np.clip((leverage**2).sum(axis=-2), 1 / residual_dof, 1)
        return Estimate(self.coefficients, variances, np.repeat(dof[..., None], n_responses, -1))


def fit_linear(predictors: Floats, response: Floats, offset: Floats | float = 0.0) -> RegressionFit:
    """Fit one `response` of shape (n_rows, 1) by least squares."""
    design = _add_intercept(predictors)
    scale = _compute_scale(design)
    design /= scale
    inverse = np.linalg.pinv(design.mT @ design, hermitian=True)
    coefficients = inverse @ (design.mT @ (response - offset))
    residuals = response - offset - design @ coefficients
    variance = np.maximum(np.mean(residuals**2, axis=(-2, -1)), np.finfo(float).tiny)
    return RegressionFit(
        predictors=predictors,
        coefficients=(coefficients / scale.mT)[..., 1:, :],
        residuals=residuals,
        deviance=response.shape[-2] * np.log(variance),
        inverse_information=inverse / (scale.mT * scale),
        dispersion=variance,
    )


def fit_logistic(predictors: Floats, levels: Floats, offset: Floats | float = 0.0) -> RegressionFit:
    """Fit the log odds of each level against the reference level, by Newton's method.

    `levels` has shape (n_rows, n_levels), with no column for the reference level. A row may hold
    proportions instead of a single 1.
    """
    scale = np.append(1, _compute_scale(predictors))
    design = _add_intercept(predictors) / scale
    coefficients: Floats = np.zeros((len(scale), levels.shape[1]))
    coefficients[0] = np.log((levels.sum(axis=0) + 0.5) / (len(levels) - levels.sum() + 0.5))
    step, min_objective = np.zeros_like(coefficients), np.inf
    for _ in range(_MAX_NEWTON_STEPS):
        trial = coefficients + step
        log_odds = offset + design @ trial
        normaliser = np.logaddexp.reduce(log_odds, axis=1, initial=0, keepdims=True)
        deviance = 2 * (normaliser.sum() - np.vdot(levels, log_odds))
        objective = deviance + (trial**2).sum() / _PRIOR_STD**2
        if objective > min_objective:
            step /= 2
            continue
        coefficients, min_objective = trial, objective
        probabilities = np.exp(log_odds - normaliser)
        residuals = levels - probabilities
        inverse = np.linalg.inv(_compute_information(design, probabilities))
        gradient = (design.T @ residuals - coefficients / _PRIOR_STD**2).ravel("F")
        step = (inverse @ gradient).reshape(coefficients.shape, order="F")
        if gradient @ inverse @ gradient < _DEVIANCE_TOLERANCE:
            break
    scales = np.tile(scale, levels.shape[1])
    return RegressionFit(
        predictors=predictors,
        coefficients=(coefficients / scale[:, None])[1:],
        residuals=residuals,
        deviance=float(min_objective),
        inverse_information=inverse / np.outer(scales, scales),
        dispersion=float(np.sum(residuals**2) / np.sum(probabilities * (1 - probabilities))),
    )


def solve_least_squares(predictors: Floats, responses: Floats) -> Floats:
    """Return the coefficients (n_predictors, n_responses) of centred columns, in any units.

    The SVD resolves nearly collinear predictors, unlike the normal equations of `fit_linear`. A
    constant predictor gets the coefficient 0.
    """
    scale = np.abs(predictors).max(axis=0)
    scale[scale == 0] = np.inf
    return np.asarray(np.linalg.pinv(predictors / scale) @ responses / scale[:, None])


def regress_out(values: Floats, predictors: Floats) -> Floats:
    """Return the residuals of centred `values` on centred `predictors`; 0 where only rounding."""
    residuals = values - predictors @ solve_least_squares(predictors, values)
    tolerance = _ROUNDING_TOLERANCE * np.linalg.norm(values, axis=0)
    residuals[:, np.linalg.norm(residuals, axis=0) < tolerance] = 0
    return residuals


def compute_q_values(p_values: Floats) -> Floats:
    """Return Benjamini-Hochberg q-values. A corrected p-value above 1 counts as 1."""
    # Importing scipy.stats takes 0.4 s, and only fits with covariates or groups need it.
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(np.minimum(p_values, 1)))


def _compute_information(design: Floats, probabilities: Floats) -> Floats:
    """Return Σ (diag p − ppᵀ) ⊗ xxᵀ over the rows, plus the prior's precision."""
    n_terms = design.shape[1]
    weighted = (probabilities[:, :, None] * design[:, None]).reshape(len(design), -1)
    information = np.eye(weighted.shape[1]) / _PRIOR_STD**2 - weighted.T @ weighted
    for start in range(0, len(information), n_terms):
        level = slice(start, start + n_terms)
        information[level, level] += design.T @ weighted[:, level]
    return np.asarray(information)


def _add_intercept(predictors: Floats) -> Floats:
    return np.concatenate([np.ones((*predictors.shape[:-1], 1)), predictors], axis=-1)


def _compute_scale(columns: Floats) -> Floats:
    """Return the root mean square of each column as a row, or 1 for a column of zeros."""
    rms = np.sqrt(np.einsum("...ij,...ij->...j", columns, columns) / columns.shape[-2])
    return np.where(rms > 0, rms, 1)[..., None, :]


def _sum_by_unit(values: Floats, membership: csr_array) -> Floats:
    """Sum the rows of `values` within the columns of `membership` (n_rows, n_units)."""
    rows = np.moveaxis(values, -2, 0)
    sums: Floats = membership.T @ rows.reshape(len(rows), -1)
    return np.moveaxis(sums.reshape(len(sums), *rows.shape[1:]), 0, -2)

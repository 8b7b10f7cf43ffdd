"""The node score under interventions.

A node's equation describes the rows in which it was not perturbed. Each parent may enter it with
two terms: its value, and the indicator of its own perturbation. The indicator takes up an effect
that the measured value understates, as with a knockout below the detection limit, or a drug that
changes a protein's activity but not its level.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.interventions import Interventions
from rootscreen_plugin.numerics.correlation import normalise_covariance
from rootscreen_plugin.numerics.regression import MIN_VARIANCE
from rootscreen_plugin.numerics.residuals import GraphResiduals, choose_subsample
from rootscreen_plugin.numerics.stepwise import create_selection, select_parents
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.scores.cost import compute_residual_cost
from rootscreen_plugin.scores.penalty import compute_ebic_penalty

# A parent's perturbation must move its effect. Without this bound on the squared z-score of that
# total effect, an indicator could cancel the misfit that reveals a reversed edge.
_MIN_TOTAL_EFFECT_STATISTIC = 6.0
# Pseudo-observations of the residual variance, since a knockout's cells may have no variance.
_N_PRIOR_ROWS = 3
_MAX_NEGENTROPY_ROWS = 4096  # More would cost time and rarely change a direction.
_MIN_SAMPLE_SIZE = 4  # No edge is selected at this size, but every statistic is defined.


class PerturbedData:
    """One group's data as regression terms: each variable, and then each variable's indicator.

    Parameters
    ----------
    baseline : ndarray of shape (n_variables, n_samples)
        The standardised values without the shifts.
    interventions : Interventions
    ess_ratio : float
        The effective sample size per row.
    workers : Workers
    """

    def __init__(
        self, baseline: Floats, interventions: Interventions, ess_ratio: float, workers: Workers
    ) -> None:
        self.baseline, self.is_perturbed = baseline, interventions.is_perturbed
        self.shifts = interventions.shifts
        self.ess_ratio, self.workers = ess_ratio, workers
        self.n_variables, self.n_samples = baseline.shape
        values = baseline + interventions.shifts
        self.terms = np.vstack([values, self.is_perturbed])
        self.terms -= self.terms.mean(axis=1, keepdims=True)
        self.gram = self.terms @ self.terms.T
        self.sample_sizes = np.maximum(
            ess_ratio * np.count_nonzero(~self.is_perturbed, axis=1), _MIN_SAMPLE_SIZE
        )

    @cached_property
    def negentropy_rows(self) -> Indices:
        """The rows on which the shape of a residual distribution is estimated."""
        return choose_subsample(self.baseline, min(self.n_samples, _MAX_NEGENTROPY_ROWS))

    @cached_property
    def marginal_statistics(self) -> Floats:
        """The squared z-score of each term as the only predictor, indexed [effect, term]."""
        return self.test_residuals(np.zeros((self.n_variables, len(self.terms))))

    @cached_property
    def is_eligible(self) -> Mask:
        """[effect, term]: the term may enter the effect's equation."""
        is_eligible = self.marginal_statistics > _MIN_TOTAL_EFFECT_STATISTIC
        is_eligible[:, : self.n_variables] = True
        return is_eligible

    def test_residuals(self, coefficients: Floats) -> Floats:
        """Return the score statistic of each term for each equation. Both are [effect, term]."""
        is_used = ~self.is_perturbed
        residuals = (self.terms[: self.n_variables] - coefficients @ self.terms) * is_used
        row_counts = np.maximum(is_used.sum(axis=1, keepdims=True), 1)
        residuals -= residuals.sum(axis=1, keepdims=True) / row_counts * is_used
        squared_norms = np.outer(np.sum(residuals**2, axis=1), self.gram.diagonal())
        r_squared = (residuals @ self.terms.T) ** 2 / np.maximum(squared_norms, MIN_VARIANCE)
        return np.asarray(self.sample_sizes[:, None] * r_squared)


class Equation(NamedTuple):
    """The selected equation of one node. The arrays have shape (n_terms,)."""

    cost: float
    terms: Indices
    """Rows of `PerturbedData.terms`. Modulo `n_variables`, each is the index of a parent."""
    coefficients: Floats
    std_errors: Floats
    statistics: Floats
    """The likelihood ratio statistic of each term."""


class InterventionScore:
    """The score of `node`, whose parents are among the variables `candidates`.

    Attributes
    ----------
    row_mask : ndarray of bool, shape (n_samples,)
        The rows that the node's equation describes, as in `LocalScore`.
    """

    def __init__(self, data: PerturbedData, node: int, candidates: Indices) -> None:
        self._data, self._node = data, node
        self.row_mask: Mask = ~data.is_perturbed[node]
        terms = np.concatenate([candidates, candidates + data.n_variables])
        self._terms = np.append(terms[data.is_eligible[node, terms]], node)
        self._sample_size = float(data.sample_sizes[node])
        perturbed = data.terms[np.ix_(self._terms, np.flatnonzero(~self.row_mask))]
        self._n_perturbed = perturbed.shape[1]
        n_used, sums = max(data.n_samples - self._n_perturbed, 1), perturbed.sum(axis=1)
        products, sum_products = perturbed @ perturbed.T, np.outer(sums, sums)
        self._perturbed_gram = products - sum_products / max(self._n_perturbed, 1)
        gram = data.gram[np.ix_(self._terms, self._terms)] - products - sum_products / n_used
        # A term that is constant in these rows is left with rounding error, and no correlation.
        is_varying = gram.diagonal() > MIN_VARIANCE * (1 + data.gram.diagonal()[self._terms])
        covariance = gram / n_used * np.outer(is_varying, is_varying) + np.diag(~is_varying)
        self._correlations, self._std = normalise_covariance(covariance)
        self._equations: dict[bytes, Equation] = {}

    def select_equation(self, is_allowed: Mask, is_required: Mask, penalty: float) -> Equation:
        """Select terms stepwise. The masks are of parents, with shape (n_variables,)."""
        size, n_variables = len(self._terms), self._data.n_variables
        parents = self._terms[:-1] % n_variables
        allowed, required = np.zeros((2, size, size), bool)
        allowed[-1, :-1] = is_allowed[parents]
        required[-1, :-1] = is_required[parents] & (self._terms[:-1] < n_variables)
        # Starting from all terms finds those that mask each other, but needs enough rows.
        initial = allowed if 4 * size < self._sample_size else required
        selection = create_selection(
            self._correlations, int(self._sample_size), allowed, required, np.arange(size), initial
        )
        select_parents(selection, penalty, self._data.workers, np.array([size - 1]))
        equation = self._fit_positions(np.flatnonzero(selection.parents[-1]))
        return equation._replace(cost=equation.cost + penalty * len(equation.terms))

    def fit_equation(self, terms: Indices) -> Equation:
        """Fit the eligible ones among `terms`, without a penalty."""
        return self._fit_positions(np.flatnonzero(np.isin(self._terms[:-1], terms)))

    def _fit_positions(self, positions: Indices) -> Equation:
        """Fit the terms at `positions` in `_terms`, or return the cached fit."""
        if (key := positions.tobytes()) in self._equations:
            return self._equations[key]
        block = self._correlations[positions][:, positions]
        precision = np.linalg.inv(block + MIN_VARIANCE * np.eye(len(positions)))
        slopes = precision @ self._correlations[-1, positions]
        unexplained = max(1 - slopes @ self._correlations[-1, positions], MIN_VARIANCE)
        statistics = self._sample_size * np.log1p(slopes**2 / precision.diagonal() / unexplained)
        dof, scales = (
            max(self._sample_size - len(slopes) - 1, 1),
            self._std[-1] / self._std[positions],
        )
        coefficients = slopes * scales
        std_errors = np.sqrt(precision.diagonal() * unexplained / dof) * scales
        variance, terms = unexplained * self._std[-1] ** 2, self._terms[positions]
        negentropy = self._compute_negentropy(terms, coefficients)
        cost = compute_residual_cost(self._sample_size, variance, negentropy)
        cost += self._compute_perturbed_cost(positions, coefficients, variance)
        self._equations[key] = Equation(float(cost), terms, coefficients, std_errors, statistics)
        return self._equations[key]

    def _compute_negentropy(self, terms: Indices, coefficients: Floats) -> float:
        """Compute it without the shifts: an unexplained shift would pass for a heavy tail."""
        data = self._data
        rows = data.negentropy_rows[self.row_mask[data.negentropy_rows]]
        if len(rows) < _MIN_SAMPLE_SIZE:
            return 0.0
        is_value = terms < data.n_variables
        prediction = coefficients[is_value] @ data.baseline[terms[is_value]]
        residual = (data.baseline[self._node] - prediction)[None, rows]
        centred = residual - residual.mean()
        return float(GraphResiduals(centred, np.zeros((1, 1)), data.workers).negentropy[0])

    def _compute_perturbed_cost(
        self, positions: Indices, coefficients: Floats, variance: float
    ) -> float:
        """Return the cost of the perturbed rows, relative to a model without parents.

        They have their own mean and variance, and a fraction of the parents' effect: 0 after a
        knockout, and 1 after a shift. Ignoring them would favour edges out of a shifted variable.
        """
        if self._n_perturbed < 2 or not positions.size:
            return 0.0
        gram = self._perturbed_gram
        predicted = coefficients @ gram[positions][:, positions] @ coefficients
        product = coefficients @ gram[-1, positions]
        fraction = min(max(product / max(predicted, MIN_VARIANCE), 0), 1)
        total = gram[-1, -1] + _N_PRIOR_ROWS * variance
        remaining = total - 2 * fraction * product + fraction**2 * predicted
        sample_size = self._data.ess_ratio * (self._n_perturbed - 1)
        return float(sample_size * math.log(max(remaining / total, MIN_VARIANCE)))


def fit_parents(data: PerturbedData, node: int, parents: Indices) -> Equation:
    """Fit a coefficient for the value of each of `parents`. These terms come first, in order.

    A parent's indicator is included only if both its terms are significant. Otherwise the
    intervention is the evidence for the coefficient.
    """
    score = InterventionScore(data, node, parents)
    full = score.fit_equation(np.concatenate([parents, parents + data.n_variables]))
    significant = full.terms[full.statistics > compute_ebic_penalty(data.n_samples, 1)]
    indicators = significant[np.isin(significant - data.n_variables, significant)]
    return score.fit_equation(np.concatenate([parents, indicators]))

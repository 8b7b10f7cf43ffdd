"""The Gaussian graph that is the prior of the latent values, and its estimation from the draws.

A draw depends on both the data and the prior. Tested as if it were data, it would mask the edges
that the prior lacks and confirm those that it has. So parents are selected by Fisher scoring on the
observed-data likelihood. With z̄ a sample's mean over draws, e a variable's residual and
ρ = var(ē) / var(e) the reliability of that residual, the fraction that the data determine:

    score = cov(e, z) / var(e)          information = ρ · cov(z̄, z̄) / var(e)

One scoring step is then a regression on z̄, which stepwise selection can solve.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.graph import LatentModel, LinearModel
from rootscreen_plugin.corrections.sample_size import apply_genomic_control
from rootscreen_plugin.numerics.correlation import normalise_covariance
from rootscreen_plugin.numerics.stepwise import (
    ParentSelection,
    compute_edge_statistics,
    create_selection,
    select_parents,
)
from rootscreen_plugin.numerics.vectors import multiply_sparse
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.scores.penalty import (
    MIN_PENALTY,
    compute_adaptive_penalty,
    compute_ebic_penalty,
    compute_search_penalty,
)

_MIN_RELIABILITY = 0.1  # Below it, a scoring step would be mostly Monte Carlo noise.
_MIN_RESIDUAL_FRACTION = 1e-3  # of a variable's variance; below it the chain would not mix
# The residual variance is known here, but selection would estimate it. With that variance
# multiplied and the penalty divided by this, no choice of parents changes the estimate.
_VARIANCE_SCALE = 1000.0
# With fewer strong edges, the weak ones are mostly those that the search found in noise.
_MIN_EDGES_PER_VARIABLE = 0.3
_MIN_EFFECTIVE_SAMPLE_SIZE = 20  # Below it, the prior would permanently lose its strongest edges.


class Moments(NamedTuple):
    """Covariances over the samples, [variable, variable], from several draws."""

    draw_covariance: Floats
    mean_covariance: Floats
    """Of each sample's mean over the draws, which is the part that the data determine."""
    n_samples: int
    """An upper bound on the effective sample size."""


@dataclass(frozen=True)
class Prior:
    """z = coefficients @ z + independent Gaussian residuals. Matrices are [effect, cause]."""

    order: Indices
    parents: Mask
    coefficients: Floats
    variances: Floats
    """Of the residuals."""
    effective_sample_size: int
    """Estimated from the residual correlations."""

    @classmethod
    def create_independent(cls, variances: Floats, n_samples: int) -> Self:
        """Create a prior with no edges."""
        shape = (len(variances), len(variances))
        return cls(
            np.arange(shape[0]), np.zeros(shape, bool), np.zeros(shape), variances, n_samples
        )

    @classmethod
    def from_model(cls, model: LatentModel, names: list[str], n_samples: int) -> Self:
        """Restrict `model` to `names`. A variable that it lacks has no edges and variance 1."""
        indices = pd.Index(model.names).get_indexer(pd.Index(names))  # -1 selects the padding.
        coefficients = np.pad(model.coefficients, (0, 1))[np.ix_(indices, indices)]
        order, variances = np.argsort(indices), np.append(model.variances, 1)[indices]
        return cls(order, coefficients != 0, coefficients, variances, n_samples)

    def to_model(self, names: list[str]) -> LatentModel:
        """Return the parameters by name, so that they apply to any arrangement of the columns."""
        coefficients = take_submatrix(self.coefficients, self.order)
        return LatentModel([names[k] for k in self.order], coefficients, self.variances[self.order])

    @cached_property
    def unmixing(self) -> Floats:
        """The matrix that maps the variables to their residuals."""
        return np.eye(len(self.order)) - self.coefficients

    def compute_precision(self) -> Floats:
        """Return the inverse covariance of the variables."""
        return multiply_sparse(self.unmixing.T, self.unmixing / self.variances[:, None])

    def refit_coefficients(
        self, order: Indices, parents: Mask, moments: Moments, workers: Workers
    ) -> Self:
        """Fit the edges `parents` to the draws by least squares: one step of EM."""
        model = _regress_on_parents(moments.draw_covariance, np.argsort(order), parents, workers)
        return replace(self, order=order)._replace_model(model, moments)

    def reselect_parents(
        self, moments: Moments, workers: Workers, *, prune: bool, is_allowed: Mask | bool = True
    ) -> Self:
        """Select parents in the same order: at the search penalty, or a higher one to `prune`."""
        p, rank = len(self.order), np.argsort(self.order)
        scores = multiply_sparse(self.unmixing, moments.draw_covariance)
        unexplained = multiply_sparse(self.unmixing, moments.mean_covariance)
        residual_covariance = multiply_sparse(self.unmixing, unexplained.T)  # cov(ē, ē)
        variances = scores.diagonal() - np.einsum("ij,ij->i", self.coefficients, scores)
        reliability = np.maximum(residual_covariance.diagonal() / variances, _MIN_RELIABILITY)
        # Each variable's working response is its prediction from z̄, plus its residual over ρ.
        steps, predicted = scores / reliability[:, None], moments.mean_covariance - unexplained
        response_variances = np.einsum("ij,ij->i", self.coefficients, predicted + 2 * steps)
        response_variances += _VARIANCE_SCALE * variances / reliability
        cross = predicted + steps
        # The first p variables of the joint problem are z̄, and the last p the working responses.
        correlations, std = normalise_covariance(
            np.block([[moments.mean_covariance, cross.T], [cross, np.diag(response_variances)]])
        )
        allowed, required, start = np.zeros((3, 2 * p, 2 * p), bool)
        allowed[p:, :p], start[p:, :p] = (rank[:, None] > rank) & is_allowed, self.parents
        sample_size = _estimate_sample_size(residual_covariance, moments.n_samples)
        selection = create_selection(
            correlations, sample_size, allowed, required, np.arange(2 * p), start
        )
        responses, penalty = np.arange(p, 2 * p), compute_search_penalty(sample_size, p)
        select_parents(selection, penalty / _VARIANCE_SCALE, workers, responses)
        if prune:
            penalty = _choose_pruning_penalty(selection, p)
            select_parents(selection, penalty / _VARIANCE_SCALE, workers, responses)
        parents = selection.parents[p:, :p].copy()
        scoring_step = selection.coefficients[p:, :p] * std[p:, None] / std[:p]
        # The EM step is too short at low reliability, and the scoring step is noisy.
        em_step = _regress_on_parents(moments.draw_covariance, rank, parents, workers).coefficients
        model = LinearModel(parents, (scoring_step + em_step) / 2)
        return replace(self, effective_sample_size=sample_size)._replace_model(model, moments)

    def _replace_model(self, model: LinearModel, moments: Moments) -> Self:
        """Set the edges, with residual variances that preserve total variances, within bounds."""
        totals = moments.draw_covariance.diagonal()
        products = multiply_sparse(model.coefficients, moments.draw_covariance)
        explained = np.einsum("ij,ij->i", model.coefficients, products)
        residual = totals - 2 * products.diagonal() + explained
        min_variances = np.maximum(residual / 2, _MIN_RESIDUAL_FRACTION * totals)
        return replace(
            self,
            parents=model.parents,
            coefficients=model.coefficients,
            variances=np.maximum(totals - explained, min_variances),
        )


def _choose_pruning_penalty(selection: ParentSelection, n_variables: int) -> float:
    """Lower the EBIC penalty by up to log p where weak edges are many, since pruning hides them.

    The chain has adapted to the selected edges, so a lower penalty would confirm false ones.
    """
    max_penalty = compute_ebic_penalty(selection.n_samples, n_variables)
    min_statistic = MIN_PENALTY / _VARIANCE_SCALE
    _, _, statistics = compute_edge_statistics(selection, selection.allowed, min_statistic)
    statistics *= _VARIANCE_SCALE
    if np.count_nonzero(statistics > max_penalty) < _MIN_EDGES_PER_VARIABLE * n_variables:
        return max_penalty
    n_pairs = int(selection.allowed.sum())
    penalty = compute_adaptive_penalty(statistics, n_pairs, max_penalty)
    return max(penalty, max_penalty - math.log(n_variables))


def _regress_on_parents(
    covariance: Floats, rank: Indices, parents: Mask, workers: Workers
) -> LinearModel:
    correlations, std = normalise_covariance(covariance)
    n_samples = 2 * len(rank) + _MIN_EFFECTIVE_SAMPLE_SIZE  # enough not to limit the parent count
    selection = create_selection(correlations, n_samples, parents, parents, rank, parents)
    select_parents(selection, math.inf, workers)
    return LinearModel(selection.parents, selection.coefficients * std[:, None] / std)


def _estimate_sample_size(residual_covariance: Floats, n_samples: int) -> int:
    """Estimate the effective sample size from the correlations of all pairs of residuals."""
    if len(residual_covariance) < 2:
        return n_samples
    correlations, _ = normalise_covariance(residual_covariance)
    pairs = np.tri(len(correlations), k=-1, dtype=bool)
    sample_size = apply_genomic_control(correlations[pairs], n_samples)
    return int(min(max(sample_size, _MIN_EFFECTIVE_SAMPLE_SIZE), n_samples))

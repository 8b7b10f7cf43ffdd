"""Clusters of samples with a common intercept in every variable, such as one subject's visits.

Such samples have similar residuals. Subtracting a fraction of each cluster's mean is the usual
random-effects correction. It mixes samples and not variables, so the graph holds for the result
even if the clusters are wrong. The model pays for the labels, so chance clusters do not improve it.
"""

import math
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import gammaln

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.corrections.corrected_fit import (
    CorrectedFit,
    OrderFinder,
)
from rootscreen_plugin.corrections.model_cost import is_improvement
from rootscreen_plugin.corrections.sample_size import (
    MIN_EFFECTIVE_SAMPLE_SIZE,
    correct_sample_size,
    estimate_linear_inflation,
)
from rootscreen_plugin.search.preliminary import PreliminaryFit
from rootscreen_plugin.search.refine.descent import run_descent

# Clusters merge while their residuals correlate by this many standard errors, 1/√p each. The lowest
# value joins subjects that are similar by chance, so the likelihood chooses among several.
_SIMILARITY_SIGMAS = (1.7, 2.1, 2.5, 3.0)
_MAX_INTRACLASS_CORRELATION = 0.99  # Duplicate rows have 1, and would be centred to zero.
# False edges absorb clusters, so they are sought in a fit at this fraction of the sample size.
_SPARSE_SAMPLE_FRACTION = 0.25
_MIN_INFLATION = 1.5  # Clusters that inflate the statistics less cause few false edges.
# Neighbouring samples on a nonlinear curve also beat a linear graph, but leave its λ.
# True subjects in 100 samples leave up to 0.7 of it.
_MAX_REMAINING_FRACTION = 0.75
# Pairs and triples of similar samples occur by chance, so such clusters must explain more.
_MIN_LARGE_CLUSTER_SIZE = 4
_MAX_SMALL_CLUSTER_FRACTION = 0.5


class _Partition(NamedTuple):
    """A clustering of the samples. Its costs are per sample."""

    labels: Indices
    variance_ratios: Floats  # of each cluster's mean, over that without an intercept
    cost: float  # as `CorrectedFit.cost_per_sample`
    net_cost: float  # after the fall in the residual variance


def remove_clusters(
    starts: list[CorrectedFit], nominal_sample_size: int, find_order: OrderFinder
) -> CorrectedFit:
    """Remove cluster means from each of `starts`; return the first start unless one beats it."""
    best, problem = starts[0], starts[0].fit.problem
    if problem.group_sizes[0] > problem.config.thresholds.max_cluster_samples:
        return best
    for start in starts:
        inflation = _estimate_sparse_inflation(best.fit, nominal_sample_size)
        if inflation < _MIN_INFLATION:
            break
        sparser = start._replace(fit=_refit_sparsely(start.fit, nominal_sample_size))
        model = _centre_clusters(sparser, nominal_sample_size, find_order)
        if model is None:
            continue
        remaining = _estimate_sparse_inflation(model.fit, nominal_sample_size)
        is_large = problem.group_sizes[0] >= _MIN_LARGE_CLUSTER_SIZE * model.effects.n_clusters
        fraction = _MAX_REMAINING_FRACTION if is_large else _MAX_SMALL_CLUSTER_FRACTION
        if remaining < max(_MIN_INFLATION, fraction * inflation) and is_improvement(model, best):
            best = model
    return best


def _refit_sparsely(fit: PreliminaryFit, nominal_sample_size: int) -> PreliminaryFit:
    size = max(int(_SPARSE_SAMPLE_FRACTION * nominal_sample_size), MIN_EFFECTIVE_SAMPLE_SIZE)
    return fit.refit_at_sample_size(min(fit.effective_sample_size, size))


def _estimate_sparse_inflation(fit: PreliminaryFit, nominal_sample_size: int) -> float:
    """Estimate λ beyond that of sample weights and adjustments, from `fit` or a sparser fit."""
    inflation = estimate_linear_inflation(_refit_sparsely(fit, nominal_sample_size))
    size = min(fit.problem.group_sizes[0] / inflation, fit.independent_sample_size)
    return nominal_sample_size / size


def _centre_clusters(
    start: CorrectedFit, nominal_sample_size: int, find_order: OrderFinder
) -> CorrectedFit | None:
    """Cluster, centre and refit; None if the clusters cannot pay for their labels."""
    problem, monitored = start.fit.problem, start.fit.monitored_variables
    residuals = problem.values[monitored] - start.fit.coefficients[monitored] @ problem.values
    residuals /= residuals.std(axis=1, keepdims=True)
    partitions = [
        _fit_partition(residuals, labels, int(problem.constraints.modelled.sum()))
        for labels in _cluster_samples(residuals)
        if nominal_sample_size - labels.max() > MIN_EFFECTIVE_SAMPLE_SIZE
    ]
    if not partitions or (best := min(partitions, key=attrgetter("net_cost"))).net_cost >= 0:
        return None  # They lose even under the sparse graph, so the order search is skipped.
    labels, variance_ratios, cost_per_sample, _ = best
    n_clusters, fractions = len(variance_ratios), 1 - variance_ratios**-0.5
    values = problem.values - fractions[labels] * _compute_cluster_means(problem.values, labels)
    values -= values.mean(axis=1, keepdims=True)
    std = values.std(axis=1)
    values /= std[:, None]
    problem = replace(
        problem,
        values=values,
        correlations=[problem.workers.compute_gram(values)],
        effective_sample_sizes=[nominal_sample_size - n_clusters],
    )
    # The sample size is estimated before the descent, in which false edges would mask inflation.
    fit = correct_sample_size(PreliminaryFit.from_ordering(problem, find_order(problem)))
    refined = PreliminaryFit.from_ordering(fit.problem, run_descent(fit.problem, fit.ordering))
    return CorrectedFit(
        replace(refined, independent_sample_size=fit.independent_sample_size),
        start.effects._replace(std_ratio=start.effects.std_ratio * std, n_clusters=n_clusters),
        start.cost_per_sample + cost_per_sample,
    )


def _fit_partition(residuals: Floats, labels: Indices, n_modelled: int) -> _Partition:
    """Fit one random intercept for each label to the standardised `residuals`."""
    sizes, n_samples = np.bincount(labels), len(labels)
    # At intraclass correlation ρ, the mean of m samples has 1 + mρ/(1 - ρ) times its null variance.
    within = np.sum((residuals - _compute_cluster_means(residuals, labels)) ** 2) / len(residuals)
    correlation = np.clip(1 - within / (n_samples - len(sizes)), 0, _MAX_INTRACLASS_CORRELATION)
    ratios = 1 + sizes * correlation / (1 - correlation)
    cost = float(n_modelled * np.log(ratios).sum() + 2 * _compute_code_length(sizes)) / n_samples
    return _Partition(labels, ratios, cost, cost + n_modelled * math.log(1 - correlation))


def _compute_code_length(sizes: Indices) -> float:
    """Return the log of the number of partitions of the samples into clusters of these `sizes`."""
    n_orderings = gammaln(sizes + 1).sum() + gammaln(np.bincount(sizes) + 1).sum()
    return float(gammaln(sizes.sum() + 1) - n_orderings)


def _cluster_samples(residuals: Floats) -> list[Indices]:
    """Label the samples of `residuals` [variable, sample] by average linkage on cosine distance."""
    directions = residuals / (np.linalg.norm(residuals, axis=0) + np.finfo(float).tiny)
    distances = np.maximum(1 - squareform(directions.T @ directions, checks=False), 0)
    tree, cutoffs = (
        linkage(distances, "average"),
        1 - np.divide(_SIMILARITY_SIGMAS, len(residuals) ** 0.5),
    )
    return [np.asarray(fcluster(tree, cutoff, "distance") - 1, np.int64) for cutoff in cutoffs]


def _compute_cluster_means(values: Floats, labels: Indices) -> Floats:
    """Return the mean of each sample's cluster, [variable, sample]."""
    sizes = np.bincount(labels)
    sums = np.add.reduceat(values[:, np.argsort(labels)], np.cumsum(sizes) - sizes, axis=1)
    return np.asarray((sums / sizes).take(labels, axis=1))

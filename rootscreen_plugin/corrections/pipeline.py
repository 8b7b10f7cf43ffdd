"""The corrections between screening and order refinement, as `Problem.config` enables them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from rootscreen_plugin.core.arrays import Mask, take_submatrix
from rootscreen_plugin.corrections.clusters import remove_clusters
from rootscreen_plugin.corrections.corrected_fit import CorrectedFit, OrderFinder
from rootscreen_plugin.corrections.latent_factors import remove_latent_factors
from rootscreen_plugin.corrections.sample_size import correct_sample_size
from rootscreen_plugin.numerics.triangular import MIN_RESOLVED_STD
from rootscreen_plugin.search.edges.ebic import select_edges_by_ebic
from rootscreen_plugin.search.preliminary import PreliminaryFit
from rootscreen_plugin.search.problem import Ordering, Problem

_MIN_LACK_OF_FIT = 32.0  # chi-squared on at most 11 degrees of freedom: p < 0.001
# Of the independent sample size. No other edge corroborates a connecting edge.
_CONNECTING_SAMPLE_FRACTION = 0.5
_MAX_LEADING_VARIABLES = 64  # Their 2,000 pairs show any inflation that matters.


class CorrectedProblem(NamedTuple):
    """A problem after its corrections, with the start for order refinement."""

    problem: Problem
    """Without its latent effects, and at its effective sample sizes."""
    ordering: Ordering
    lacks_fit: Mask
    """The variables whose residuals depend on their predictions, so negentropy is unreliable."""
    independent_sample_sizes: list[int]
    """Each group's effective sample size before the correction for lack of fit."""

    def is_unchanged(self, original: Problem) -> bool:
        """Test whether the corrections kept the values and sample sizes of `original`."""
        return (
            not self.problem.latent_effects
            and self.problem.effective_sample_sizes == original.effective_sample_sizes
        )

    def require_connecting_edges(self, ordering: Ordering) -> Problem:
        """Return the problem, requiring the edges that lack of fit cannot explain.

        Nonlinearity causes false edges only within a connected component. So an edge that connects
        two components is tested without the correction for lack of fit.
        """
        problem, independent_sizes = self.problem, self.independent_sample_sizes
        if independent_sizes == problem.effective_sample_sizes or len(independent_sizes) > 1:
            return problem
        group = problem.select_group(0)
        lenient_size = max(
            int(_CONNECTING_SAMPLE_FRACTION * independent_sizes[0]), group.effective_sample_sizes[0]
        )
        strict = select_edges_by_ebic(group, ordering, 0)
        lenient = select_edges_by_ebic(
            replace(group, effective_sample_sizes=[lenient_size]), ordering, 0
        )
        # Strict edges are the shortest, so the tree has other edges only between their components.
        lengths = lenient.parents * (2 + 1 / (1 + np.abs(lenient.coefficients)))
        lengths[strict.parents] = 1
        connecting = minimum_spanning_tree(csr_array(lengths)).toarray() > 1
        required = problem.constraints.required | ((connecting | connecting.T) & lenient.parents)
        return replace(problem, constraints=replace(problem.constraints, required=required))


def apply_corrections(
    problem: Problem, ordering: Ordering, find_order: OrderFinder
) -> CorrectedProblem:
    """Correct each group for latent factors, clusters and inflation, as `problem.config` says.

    `ordering` is the initial order, and `find_order` orders a problem whose values have changed.
    """
    groups = [
        _correct_group(problem.select_group(group), ordering.select_group(group), find_order)
        for group in range(len(problem.group_sizes))
    ]
    fits = [group.fit for group in groups]
    corrected = replace(
        problem,
        effective_sample_sizes=[fit.effective_sample_size for fit in fits],
        latent_effects={
            index: group.effects
            for index, group in enumerate(groups)
            if group.n_factors or group.effects.n_clusters
        },
    )
    ordering = replace(ordering, parents=[fit.parents for fit in fits])
    if corrected.latent_effects:
        corrected = replace(
            corrected,
            values=np.hstack([fit.problem.values for fit in fits]),
            correlations=[fit.problem.correlations[0] for fit in fits],
        )
        ordering = fits[0].ordering if len(fits) == 1 else find_order(corrected)
    lacks_fit = np.zeros(problem.n_variables, bool)
    for variables, heteroscedasticity, nonlinearity in (fit.lack_of_fit for fit in fits):
        lacks_fit[variables[heteroscedasticity + nonlinearity > _MIN_LACK_OF_FIT]] = True
    return CorrectedProblem(
        corrected, ordering, lacks_fit, [fit.independent_sample_size for fit in fits]
    )


def _correct_group(problem: Problem, ordering: Ordering, find_order: OrderFinder) -> CorrectedFit:
    """Try factors first, as the simpler model, and then clusters with and without the factors."""
    config, (nominal_size,) = problem.config, problem.effective_sample_sizes
    # Models are compared at their effective sample sizes, even if edges are not tested at them.
    baseline = correct_sample_size(PreliminaryFit.from_ordering(problem, ordering))
    starts = [CorrectedFit.from_fit(baseline)]
    if config.remove_latent_factors and (
        factor_fit := remove_latent_factors(baseline, nominal_size, find_order)
    ):
        starts.insert(0, factor_fit)
    best = starts[0]
    if config.remove_clusters:
        best = remove_clusters(starts, nominal_size, find_order)
    if config.correct_sample_size:
        return best
    # Each cluster mean still costs one degree of freedom.
    return best._replace(fit=best.fit.refit_at_sample_size(nominal_size - best.effects.n_clusters))


def correct_singular_problem(problem: Problem, ordering: Ordering) -> Problem:
    """Estimate a nearly singular problem's effective sample sizes from its leading variables.

    Lack of fit is ignored: those variables are mostly roots, and nonlinear effects would not leave
    the table nearly singular.
    """
    if not problem.config.correct_sample_size:
        return problem
    assert ordering.r_factors is not None
    # The leading variables end before the first residual that the correlations do not resolve.
    diagonals = [r_factor.diagonal()[:_MAX_LEADING_VARIABLES] for r_factor in ordering.r_factors]
    n_leading = max(1, min(int(np.cumprod(np.abs(d) > MIN_RESOLVED_STD).sum()) for d in diagonals))
    leading = ordering.order[:n_leading]
    subproblem = replace(
        problem,
        values=problem.values[leading],
        correlations=[take_submatrix(matrix, leading) for matrix in problem.correlations],
        tail_index=problem.tail_index[:, leading],
        constraints=problem.constraints.select_variables(leading),
    )
    sample_sizes = []
    for group, r_factor in enumerate(ordering.r_factors):
        start = Ordering(np.arange(n_leading), [r_factor[:n_leading, :n_leading]])
        fit = PreliminaryFit.from_ordering(subproblem.select_group(group), start)
        sample_sizes.append(correct_sample_size(fit).independent_sample_size)
    return replace(problem, effective_sample_sizes=sample_sizes)

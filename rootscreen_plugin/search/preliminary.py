"""The stepwise graph for an unrefined order, from which the robust corrections are estimated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics.correlation import normalise_covariance
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.numerics.vectors import transform_covariance
from rootscreen_plugin.scores.lack_of_fit import LackOfFit, measure_lack_of_fit
from rootscreen_plugin.search.edges.ebic import select_search_parents
from rootscreen_plugin.search.problem import Ordering, Problem, take_group_subsamples

_MAX_MONITORED_VARIABLES = 200  # 20,000 pairs estimate a median to within 2%.


@dataclass(frozen=True)
class PreliminaryFit:
    """The edges of a one-group problem for a fixed order, selected at its effective sample size."""

    problem: Problem
    order: Indices
    parents: Mask  # [effect, cause]
    coefficients: Floats  # [effect, cause], standardised
    independent_sample_size: int  # the effective sample size before any lack-of-fit correction

    @classmethod
    def from_ordering(cls, problem: Problem, ordering: Ordering) -> Self:
        """Select the edges for `ordering` at the search penalty."""
        (n_samples,) = problem.effective_sample_sizes
        selection = select_search_parents(problem, ordering, 0)
        return cls(problem, ordering.order, selection.parents, selection.coefficients, n_samples)

    @property
    def ordering(self) -> Ordering:
        return Ordering(self.order, parents=[self.parents])

    @property
    def effective_sample_size(self) -> int:
        return self.problem.effective_sample_sizes[0]

    def refit_at_sample_size(self, effective_sample_size: int) -> Self:
        """Reselect the edges for the same order at another effective sample size."""
        if effective_sample_size == self.effective_sample_size:
            return self
        problem = replace(self.problem, effective_sample_sizes=[effective_sample_size])
        return self.from_ordering(problem, self.ordering)

    @cached_property
    def monitored_variables(self) -> Indices:
        """Variables that may have parents, evenly spaced over the order."""
        modelled = self.order[self.problem.constraints.modelled[self.order]]
        return modelled[:: len(modelled) // _MAX_MONITORED_VARIABLES + 1]

    @cached_property
    def residual_correlations(self) -> Floats:
        """The correlations among the residuals of `monitored_variables`."""
        unmixing = -self.coefficients[self.monitored_variables]
        unmixing[np.arange(len(unmixing)), self.monitored_variables] = 1
        covariance = transform_covariance(unmixing, self.problem.correlations[0])
        return normalise_covariance(covariance)[0]

    @cached_property
    def subsample(self) -> Floats:
        """The values on a subsample, or on all samples if the table is small."""
        return (take_group_subsamples(self.problem) or [self.problem.values])[0]

    @cached_property
    def negentropies(self) -> Floats:
        """The negentropy of each variable's residual on `subsample`."""
        return GraphResiduals(self.subsample, self.coefficients, self.problem.workers).negentropy

    @cached_property
    def lack_of_fit(self) -> LackOfFit:
        """The dependence of the residuals on the predictions, on `subsample`."""
        return measure_lack_of_fit(self.subsample, self.coefficients, self.problem.workers)

"""The input and output of an ordering method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.constraints import Constraints
from rootscreen_plugin.core.progress import Progress, ignore_progress
from rootscreen_plugin.numerics.residuals import choose_subsample
from rootscreen_plugin.numerics.workers import Workers

# Enough samples to determine most edge directions, and to show any lack of fit that matters.
_SUBSAMPLE_SIZE = 2048


class LatentEffects(NamedTuple):
    """The latent factors and cluster means that were removed from one group's values.

    Attributes
    ----------
    loadings : ndarray of shape (n_variables, n_factors)
        The direct effects of the factors, in standard deviations.
    scores : ndarray of shape (n_factors, n_samples)
        The factor scores, with variance 1.
    std_ratio : ndarray of shape (n_variables,)
        Each variable's standard deviation after the removal, divided by that before it.
    n_clusters : int
        The number of sample clusters whose means were removed.
    """

    loadings: Floats
    scores: Floats
    std_ratio: Floats
    n_clusters: int = 0


@dataclass(frozen=True)
class Problem:
    """Validated data for a method to order.

    No variable is constant or an exact linear function of a few others. The samples form one or
    more groups, which share a causal order.

    Attributes
    ----------
    values : ndarray of shape (n_variables, n_samples)
        The data, with mean 0 and variance 1 within each group. A method must not modify it.
    bounds : ndarray of int, shape (n_groups + 1,)
        Group g consists of the samples ``bounds[g]:bounds[g + 1]``.
    correlations : list of ndarray of shape (n_variables, n_variables)
        The correlation matrix of each group.
    tail_index : ndarray of shape (n_groups, n_variables)
        The larger of the absolute skewness and its kurtosis equivalent; 0 for a Gaussian.
    constraints : Constraints
        Prior knowledge, as masks of shape (n_variables, n_variables) indexed [effect, cause].
    distinct_row_counts : list of int
        For each group, its distinct samples minus the degrees of freedom used by adjustments.
    effective_sample_sizes : list of int
        For each group, the equivalent number of independent samples.
    workers : Workers
        The thread pool of the fit.
    config : FitConfig
        The enabled corrections and the size thresholds.
    latent_effects : dict of int to LatentEffects
        By group index, the latent effects that were removed from `values`, if any.
    initial_order : ndarray of int, shape (n_variables,), optional
        For a resample, the order fitted on all rows, if that order is unambiguous.
    n_factors : int
        For a resample, the number of latent factors found on all rows.
    progress : callable
        Takes the name of a stage, the number of completed steps and the total number of steps.
    warnings : list of str
        Messages for the user, to which a method may append.
    """

    values: Floats
    bounds: Indices
    correlations: list[Floats]
    tail_index: Floats
    constraints: Constraints
    distinct_row_counts: list[int]
    effective_sample_sizes: list[int]
    workers: Workers
    config: FitConfig = FitConfig()
    latent_effects: dict[int, LatentEffects] = field(default_factory=dict)
    initial_order: Indices | None = None
    n_factors: int = 0
    progress: Progress = ignore_progress
    warnings: list[str] = field(default_factory=list)

    @property
    def n_variables(self) -> int:
        """The number of variables."""
        return len(self.values)

    @property
    def n_groups(self) -> int:
        """The number of sample groups."""
        return len(self.bounds) - 1

    @property
    def group_sizes(self) -> list[int]:
        """The number of samples in each group."""
        return [int(size) for size in np.diff(self.bounds)]

    @property
    def is_wide(self) -> bool:
        """Whether some group has too few samples to regress a variable on all the others."""
        return min(self.distinct_row_counts) <= self.n_variables

    def get_group_values(self, group: int) -> Floats:
        """Return a view of one group's values, of shape (n_variables, sizes[group])."""
        return self.values[:, self.bounds[group] : self.bounds[group + 1]]

    def select_group(self, group: int) -> Self:
        """Return one group as a separate problem, without an initial order or progress reports."""
        return replace(
            self,
            values=np.ascontiguousarray(self.get_group_values(group)),
            bounds=np.array([0, self.group_sizes[group]]),
            correlations=[self.correlations[group]],
            tail_index=self.tail_index[[group]],
            distinct_row_counts=[self.distinct_row_counts[group]],
            effective_sample_sizes=[self.effective_sample_sizes[group]],
            initial_order=None,
            progress=ignore_progress,
        )


@dataclass(frozen=True)
class Ordering:
    """A causal order, with optional intermediate results that edge selection can reuse.

    Attributes
    ----------
    order : ndarray of int, shape (n_variables,)
        The variable indices, causes first.
    r_factors : list of ndarray of shape (n_variables, n_variables), optional
        For each group, the upper triangular R such that RᵀR is the correlation matrix with rows
        and columns in `order`.
    parents : list of ndarray of bool, shape (n_variables, n_variables), optional
        For each group, the edges from which selection starts, indexed [effect, cause].
    corrected_problem : Problem, optional
        The problem on which to select edges, if it differs from the one that the method received.
    """

    order: Indices
    r_factors: list[Floats] | None = None
    parents: list[Mask] | None = None
    corrected_problem: Problem | None = None

    def select_group(self, group: int) -> "Ordering":
        """Return the order with the R factor and the parents of one group."""
        r_factors = self.r_factors and [self.r_factors[group]]
        return Ordering(self.order, r_factors, self.parents and [self.parents[group]])


@dataclass(frozen=True)
class Method:
    """An algorithm that finds a causal order.

    The package adds validation, edge selection, resampling and the host adapters.

    Parameters
    ----------
    name : str
        The value that users pass as `method`.
    order : callable
        Takes a `Problem`. Returns an `Ordering`, or the variable indices of shape (n_variables,),
        causes first.
    pruning : {"ebic", "adaptive_lasso"}, default="ebic"
        The default edge selection.
    fits_wide : bool, default=False
        Whether the method supports n_samples <= n_variables.
    enforces_paths : bool, default=False
        Whether forbidden paths are removed from the graph. Otherwise they are only reported.
    config : FitConfig, optional
        The corrections and detections that run with the method. By default, none.
    """

    name: str
    order: Callable[[Problem], Ordering | Sequence[int] | Indices]
    pruning: str = "ebic"
    fits_wide: bool = False
    enforces_paths: bool = False
    config: FitConfig = FitConfig()


def choose_group_subsamples(problem: Problem, size: int, row_counts: list[int]) -> list[Indices]:
    """Return `size` sample indices per group, or [] unless all `row_counts` exceed 2 * `size`."""
    if min(row_counts) <= 2 * size:
        return []
    return [choose_subsample(problem.get_group_values(g), size) for g in range(problem.n_groups)]


def take_group_subsamples(problem: Problem) -> list[Floats]:
    """Return each group's values on a subsample, or [] if that would not halve every group."""
    subsamples = choose_group_subsamples(problem, _SUBSAMPLE_SIZE, problem.group_sizes)
    return [problem.get_group_values(g).take(rows, axis=1) for g, rows in enumerate(subsamples)]

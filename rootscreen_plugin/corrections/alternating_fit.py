"""Alternating estimation of latent factors and graph, from a start where no edge mimics a factor.

The start is the sparse minus low-rank fit where that is affordable, and otherwise the empty graph.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from rootscreen_plugin.corrections.corrected_fit import (
    CorrectedFit,
    OrderFinder,
    find_refined_order,
)
from rootscreen_plugin.corrections.factor_model import (
    compute_eigenvalue_threshold,
    run_factor_iteration,
)
from rootscreen_plugin.corrections.model_cost import compute_gain
from rootscreen_plugin.corrections.sample_size import estimate_effective_sample_size
from rootscreen_plugin.corrections.sparse_low_rank import SparseLowRankFit
from rootscreen_plugin.numerics.correlation import normalise_covariance
from rootscreen_plugin.search.preliminary import PreliminaryFit
from rootscreen_plugin.search.problem import Problem
from rootscreen_plugin.search.refine.descent import run_descent

# A factor with fewer variables cannot be distinguished from edges among them.
_MIN_VARIABLES_PER_FACTOR, _MAX_FACTORS = 5, 20
# Scales the eigenvalue threshold. A higher value misses weak factors, a lower one keeps false ones.
_CONVEX_THRESHOLD_SCALE = 0.6
# After the convex start, each iteration tests edges at this fraction of the sample size, so that
# weak edges enter last.
_SAMPLE_FRACTIONS = (0.3, 0.3, 0.3, 1.0, 1.0)
_MIN_REDUCED_SAMPLE_SIZE = 100  # Below it, the factors would absorb strong edges too.
_MAX_ITERATIONS = 10  # From the empty graph, six are usually enough to converge.
# Gains diminish: all later iterations together gain less than this multiple of the last gain.
_REMAINING_GAIN_FACTOR = 4
_COST_TOLERANCE = 0.002  # per sample and variable


@dataclass(frozen=True)
class AlternatingFit:
    """The search for the latent factors of one group."""

    baseline: PreliminaryFit
    """The fit without factors."""
    nominal_sample_size: int
    """The sample size before any correction for inflation, which factors may explain."""
    find_order: OrderFinder

    @property
    def _has_convex_start(self) -> bool:
        problem, thresholds = self.baseline.problem, self.baseline.problem.config.thresholds
        return problem.n_variables <= min(
            thresholds.max_convex_start_variables,
            problem.distinct_row_counts[0] / thresholds.min_convex_start_samples_per_variable,
        )

    def select_factors(self) -> CorrectedFit | None:
        """Choose the number of factors and fit them; None if none remains or can gain enough."""
        if self._has_convex_start:
            return self._select_from_convex_start()
        current = self._fit_from_empty_graph(self.max_factors)
        return self._prune_factors(current, self._run_iteration)

    def fit_factors(self, n_factors: int) -> CorrectedFit | None:
        """Fit up to `n_factors` factors, without comparing counts; None if none remains."""
        if not self._has_convex_start:
            return self._fit_from_empty_graph(n_factors)
        deflation = self._convex_fit.compute_deflation(n_factors)
        problem = self._resize_problem(self.nominal_sample_size, _SAMPLE_FRACTIONS[0])
        correlations, std = normalise_covariance(deflation @ problem.correlations[0] @ deflation.T)
        problem = replace(
            problem, values=deflation / std[:, None] @ problem.values, correlations=[correlations]
        )
        fit = PreliminaryFit.from_ordering(problem, find_refined_order(problem, self.find_order))
        start = CorrectedFit.from_fit(fit, std)
        return self._run_schedule(start, n_factors, self.nominal_sample_size)

    @cached_property
    def _convex_fit(self) -> SparseLowRankFit:
        return SparseLowRankFit(self.baseline.problem.correlations[0])

    @property
    def _n_modelled(self) -> int:
        return int(self.baseline.problem.constraints.modelled.sum())

    @property
    def max_factors(self) -> int:
        return min(self._n_modelled // _MIN_VARIABLES_PER_FACTOR, _MAX_FACTORS)

    def _resize_problem(self, sample_size: int, fraction: float = 1.0) -> Problem:
        """Return the problem with a `fraction` of `sample_size` as its effective sample size."""
        reduced_size = max(int(fraction * sample_size), min(sample_size, _MIN_REDUCED_SAMPLE_SIZE))
        return replace(self.baseline.problem, effective_sample_sizes=[reduced_size])

    def _select_from_convex_start(self) -> CorrectedFit | None:
        sample_size = self.nominal_sample_size
        if not (n_factors := self._count_convex_factors(sample_size)):
            return None
        current = self.fit_factors(n_factors)
        if current and self.baseline.effective_sample_size < sample_size:
            # Inflation that the factors do not explain shows in a sparser fit. It lowers the
            # evidence for them.
            sparser = current.fit.refit_at_sample_size(self.baseline.effective_sample_size)
            sample_size = min(estimate_effective_sample_size(sparser), sample_size)
            if not (n_factors := self._count_convex_factors(sample_size)):
                return None
            if sample_size < self.nominal_sample_size:
                current = self._run_schedule(current, n_factors, sample_size)
        return self._prune_factors(current, partial(self._run_schedule, sample_size=sample_size))

    def _compute_convex_threshold(self, sample_size: int) -> float:
        threshold = compute_eigenvalue_threshold(self._n_modelled, sample_size)
        return max(_CONVEX_THRESHOLD_SCALE * threshold, 1)

    def _count_convex_factors(self, sample_size: int) -> int:
        is_factor = self._convex_fit.variance_ratios > self._compute_convex_threshold(sample_size)
        return min(int(is_factor.sum()), self.max_factors)

    def _run_schedule(
        self, current: CorrectedFit, max_factors: int, sample_size: int
    ) -> CorrectedFit | None:
        """Run one iteration at each of the `_SAMPLE_FRACTIONS` of `sample_size`."""
        threshold = self._compute_convex_threshold(sample_size)
        for fraction in _SAMPLE_FRACTIONS:
            problem = self._resize_problem(sample_size, fraction)
            refine = partial(run_descent, ordering=current.fit.ordering)
            updated = run_factor_iteration(problem, current, max_factors, threshold, refine)
            if updated is None:
                return None
            current = updated
        return current

    def _fit_from_empty_graph(self, max_factors: int) -> CorrectedFit | None:
        current = run_factor_iteration(
            self._resize_problem(self.nominal_sample_size),
            None,
            max_factors,
            compute_eigenvalue_threshold(self._n_modelled, self.nominal_sample_size),
            self.find_order,
        )
        if current is None:
            return None
        for iteration in range(_MAX_ITERATIONS):
            # The initial factors also removed hubs, which biased the first order.
            updated = self._run_iteration(current, max_factors, reorder=iteration == 0)
            if updated is None:
                return None
            decrease, current = _compute_cost_decrease(current, updated), updated
            if self._is_negligible(decrease, current):
                break
            gain = compute_gain(current, CorrectedFit.from_fit(self.baseline))
            if _REMAINING_GAIN_FACTOR * decrease < -gain:
                return None
        return current

    def _run_iteration(
        self, current: CorrectedFit, max_factors: int, *, reorder: bool = False
    ) -> CorrectedFit | None:
        """Run one iteration at the effective sample size of `current`."""
        sample_size = min(estimate_effective_sample_size(current.fit), self.nominal_sample_size)
        return run_factor_iteration(
            self._resize_problem(sample_size),
            current,
            max_factors,
            compute_eigenvalue_threshold(self._n_modelled, sample_size),
            partial(find_refined_order, find_order=self.find_order)
            if reorder
            else partial(run_descent, ordering=current.fit.ordering),
        )

    def _prune_factors(
        self,
        current: CorrectedFit | None,
        refit: Callable[[CorrectedFit, int], CorrectedFit | None],
    ) -> CorrectedFit | None:
        """Drop factors while the cost falls: one may only mimic a hub and its children."""
        while current and current.n_factors > 1:
            pruned = refit(current, current.n_factors - 1)
            if not pruned or self._is_negligible(_compute_cost_decrease(current, pruned), current):
                break
            current = pruned
        return current

    def _is_negligible(self, decrease: float, current: CorrectedFit) -> bool:
        return decrease < _COST_TOLERANCE * self._n_modelled * current.fit.effective_sample_size


def _compute_cost_decrease(before: CorrectedFit, after: CorrectedFit) -> float:
    """Compare two factor models at the smaller sample size, and scale to that of `after`."""
    sample_size = min(before.fit.effective_sample_size, after.fit.effective_sample_size)
    return compute_gain(after, before, sample_size) * after.fit.effective_sample_size / sample_size

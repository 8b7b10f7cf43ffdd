"""A Gibbs sampler that estimates its own prior, from the empty graph on, and returns one draw.

    reads ~ Poisson(exp(z + the sample's offset in that library)),    z ~ a Gaussian graph

The offset is a free parameter, so depth and closure carry no information on z, and a zero count
only implies that z is low. A proportion or measurement is exact, or lies in an interval: below or
above a limit, between the thresholds of an ordinal level, or anywhere if it is missing.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.constraints import Constraints
from rootscreen_plugin.imputation.detection import ExcessZeros, RandomLimits
from rootscreen_plugin.imputation.kernels import (
    UNBOUNDED,
    Cells,
    Draw,
    Floats32,
    centre_strata,
    run_sweep,
    shift_library,
)
from rootscreen_plugin.imputation.offsets import find_hubs, remove_median_effect
from rootscreen_plugin.imputation.prior import Moments, Prior
from rootscreen_plugin.imputation.products import find_products
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.search.order.layers import screen_layers
from rootscreen_plugin.search.problem import Ordering, Problem
from rootscreen_plugin.search.refine.descent import run_single_pass

# Search iterations update the order at a low penalty. Pruning then removes the weak edges.
_N_WARM_UP_SWEEPS, _N_SEARCH_ITERATIONS = 5, 8
_N_PRODUCT_ITERATIONS = 5  # The slopes of mostly censored variables converge slowly.
_N_SELECTION_SWEEPS = 8  # per edge selection; with fewer, Monte Carlo noise masks weak edges
# Time series with a lower effective sample size have large chance correlations, so get no edges.
_MIN_SERIES_SAMPLE_SIZE = 64
_N_INDEPENDENT_SWEEPS = 15  # for such a series
# Of the sampling variance of the log reads. Underdispersed reads would otherwise drive a residual
# variance to 0, where the chain does not mix.
_MIN_VARIANCE_FRACTION = 0.05
_INITIAL_EXTRA_VARIANCE = 0.3  # All zero counts start at one value, which understates the variance.
_JITTER_STD = 0.03  # keeps the fully observed variables from being collinear
_N_NOISE_SHIFTS = 2**15  # enough that a cell seldom gets the same random number twice


class Observations(NamedTuple):
    """The input of the sampler. Matrices are [variable, sample]."""

    cells: Cells
    libraries: list[Indices]
    """The variables of each library, which have a common offset."""
    known: Floats
    """Fully observed variables, standardised, on which the draw is conditioned."""
    strata: Indices
    """The lengths of the runs of samples that have common means, such as one subject's."""
    effective_sample_size: int
    """An upper bound."""
    excess_zeros: ExcessZeros | None = None
    random_limits: RandomLimits | None = None


def draw_latent_values(
    observations: Observations,
    rng: np.random.Generator,
    workers: Workers,
    start: Prior | None = None,
) -> tuple[Floats, Prior]:
    """Draw the latent values of `observations.cells`, [variable, sample], without the offsets.

    A `start` replaces the search for the prior's order. Its edges are tested again on these
    observations alone, and the chain then forgets most of a refuted edge.
    The latent bounds among `observations.cells` are modified in place.
    """
    chain = _Chain(observations, rng)
    if observations.effective_sample_size < min(_MIN_SERIES_SAMPLE_SIZE, chain.n_samples):
        chain.fit_variances(_N_INDEPENDENT_SWEEPS)
        return chain.compute_latent_values(), chain.prior
    if start is None:
        _search_prior(chain, workers)
    else:
        chain.set_prior(start)
        chain.run_sweeps(_N_WARM_UP_SWEEPS)
    chain.reselect_parents(workers, prune=True)
    prior, moments = chain.prior, chain.sample_moments(_N_SELECTION_SWEEPS // 2)
    chain.set_prior(prior.refit_coefficients(prior.order, prior.parents, moments, workers))
    chain.run_sweeps(2)
    return chain.compute_latent_values(), chain.prior


def _search_prior(chain: "_Chain", workers: Workers) -> None:
    """Alternate between the order and the edges, from the empty graph on."""
    chain.fit_variances(_N_WARM_UP_SWEEPS)
    # The search would make a taxon's products each other's parents, and the draws would confirm it.
    is_sink = chain.fit_products(workers)
    for iteration in range(_N_SEARCH_ITERATIONS):
        order, parents = _update_order(chain, iteration, workers)
        order = order[np.argsort(is_sink[order], kind="stable")]
        parents = np.where(is_sink[:, None], chain.prior.parents, parents) & ~is_sink
        moments = chain.sample_moments(1)
        chain.set_prior(chain.prior.refit_coefficients(order, parents, moments, workers))
        chain.reselect_parents(workers, prune=False, is_allowed=~is_sink)
        chain.shift_offsets()
    chain.reselect_parents(workers, prune=True, is_allowed=~is_sink)


def _update_order(chain: "_Chain", iteration: int, workers: Workers) -> tuple[Indices, Mask]:
    """Return the order and the parents after one pass of local search on the current draw."""
    values = chain.draw.centred.astype(float)
    values /= values.std(axis=1, keepdims=True)
    n_variables, n_samples = values.shape
    problem = Problem(
        values=values,
        bounds=np.array([0, n_samples]),
        correlations=[workers.compute_gram(values)],
        tail_index=np.zeros((1, n_variables)),
        constraints=Constraints.create_empty(n_variables),
        distinct_row_counts=[n_samples],
        effective_sample_sizes=[chain.prior.effective_sample_size],
        workers=workers,
    )
    needs_screening = iteration == 0 and 2 * n_variables < chain.dof
    order = screen_layers(problem).order if needs_screening else chain.prior.order
    return run_single_pass(problem, Ordering(order, parents=[chain.prior.parents]), iteration)


def _initialise_values(cells: Cells, libraries: list[Indices]) -> Floats32:
    """Start at `cells.observed`, and missing abundances at their taxon's and sample's means."""
    values = cells.observed.copy()
    for taxa in libraries:
        if (is_missing := cells.upper[taxa] == UNBOUNDED).any():
            logs = np.ma.masked_array(values[taxa], is_missing)
            means = logs.mean(axis=1, keepdims=True).filled(0)
            values[taxa] = logs.filled(means + (logs - means).mean(axis=0).filled(0))
    return values


class _Chain:
    """The current draw and its prior."""

    def __init__(self, observations: Observations, rng: np.random.Generator) -> None:
        cells, (n_known, self.n_samples) = observations.cells, observations.known.shape
        self._observations, self._rng = observations, rng
        self.dof = self.n_samples - len(observations.strata)
        self._stratum_ends = np.cumsum(observations.strata)
        known = observations.known + _JITTER_STD * rng.standard_normal(observations.known.shape)
        if observations.excess_zeros is not None:
            observations.excess_zeros.initialise_bounds(cells, rng)
        initial = _initialise_values(cells, observations.libraries)
        values = np.vstack([initial, known], dtype=np.float32)
        self._membership = np.zeros((len(observations.libraries), len(values)), np.float32)
        for index, taxa in enumerate(observations.libraries):
            self._membership[index, taxa] = 1
        # The most prevalent taxa estimate the depth best.
        weights = self._membership * np.pad(np.mean(cells.reads > 0, axis=1) ** 4, (0, n_known))
        self._offsets = (weights / weights.sum(axis=1, keepdims=True) @ values).astype(np.float32)
        self.draw = Draw(initial, values - self._membership.T @ self._offsets)
        centre_strata(self.draw.centred, self._stratum_ends)
        # New random numbers would cost more than a sweep, so these are reused at random shifts.
        self._normal = rng.standard_normal(cells.observed.size + _N_NOISE_SHIFTS, np.float32)
        self._exponential = rng.standard_exponential(len(self._normal), np.float32)
        sampling_variances = cells.is_count * np.mean(1 / (cells.reads + 0.5), axis=1)
        self._min_variances = np.pad(_MIN_VARIANCE_FRACTION * sampling_variances, (0, n_known))
        variances = self.draw.centred.var(axis=1, dtype=float) + _INITIAL_EXTRA_VARIANCE
        self.set_prior(Prior.create_independent(variances, observations.effective_sample_size))

    def set_prior(self, prior: Prior) -> None:
        """Store `prior`, and derive the conditional distributions of variables and offsets.

        With precision Ω and a library's indicator a, its offset moves by N(aᵀΩz, aᵀΩa) / aᵀΩa.
        """
        self.prior = replace(prior, variances=np.maximum(prior.variances, self._min_variances))
        precision = self.prior.compute_precision()
        self._variances = (1 / precision.diagonal()).astype(np.float32)
        self._slopes = (-precision * self._variances[:, None]).astype(np.float32, order="C")
        np.fill_diagonal(self._slopes, 0)
        library_rows = self._membership @ precision
        offset_precisions = np.einsum("ij,ij->i", library_rows, self._membership)
        self._offset_slopes = (library_rows / offset_precisions[:, None]).astype(np.float32)
        self._offset_std = (offset_precisions**-0.5).astype(np.float32)

    def fit_variances(self, n_sweeps: int) -> None:
        """Fit a prior without edges, updating it after each sweep."""
        centred, sample_size = self.draw.centred, self._observations.effective_sample_size
        for _ in range(n_sweeps):
            self.run_sweeps(1)
            variances = np.einsum("ij,ij->i", centred, centred).astype(float) / self.dof
            self.set_prior(Prior.create_independent(variances, sample_size))

    def reselect_parents(
        self, workers: Workers, *, prune: bool, is_allowed: Mask | bool = True
    ) -> None:
        """Select the prior's edges in its order, and let the draw adapt to them."""
        moments = self.sample_moments(_N_SELECTION_SWEEPS)
        self.set_prior(
            self.prior.reselect_parents(moments, workers, prune=prune, is_allowed=is_allowed)
        )
        self.run_sweeps(2)

    def fit_products(self, workers: Workers) -> Mask:
        """Regress the mostly censored measurements on the others, and mark the products of taxa."""
        cells, is_taxon = self._observations.cells, self._membership.any(axis=0)
        is_sparse = (cells.lower < cells.upper).mean(axis=1) > 0.5
        is_sparse = np.pad(is_sparse, (0, len(is_taxon) - len(is_sparse))) & ~is_taxon
        if not (is_taxon.any() and is_sparse.any()):
            return np.zeros_like(is_taxon)
        self.set_prior(replace(self.prior, order=np.argsort(is_sparse, kind="stable")))
        is_allowed = is_sparse[:, None] & ~is_sparse
        for n_remaining in reversed(range(_N_PRODUCT_ITERATIONS)):
            self.reselect_parents(workers, prune=not n_remaining, is_allowed=is_allowed)
        moments = self.sample_moments(_N_SELECTION_SWEEPS)
        return find_products(self.prior, moments, is_sparse, is_taxon)

    def shift_offsets(self) -> None:
        """Move the effect that a hub seems to have on most of a library into its offset."""
        centred = self.draw.centred
        for offset, taxa in zip(self._offsets, self._observations.libraries, strict=True):
            for hub in find_hubs(self.prior, taxa):
                slope, prior = remove_median_effect(self.prior, centred, taxa, hub)
                shift = np.float32(slope) * centred[hub]
                centred[taxa] -= shift
                offset += shift
                self.set_prior(prior)

    def run_sweeps(self, n_sweeps: int) -> None:
        """Redraw all latent values and offsets `n_sweeps` times."""
        cells, workspace = self._observations.cells, np.empty(self.n_samples, np.float32)
        for starts in self._rng.integers(_N_NOISE_SHIFTS, size=(n_sweeps, 2)):
            normal, exponential = (
                noise[start : start + cells.observed.size].reshape(cells.observed.shape)
                for noise, start in zip((self._normal, self._exponential), starts, strict=True)
            )
            run_sweep(
                cells, self.draw, self._slopes, self._variances, normal, exponential, workspace
            )
            self._draw_offsets()
            for bounds in self._observations.excess_zeros, self._observations.random_limits:
                if bounds is not None:
                    bounds.draw_bounds(cells, self.draw.values, self._rng)

    def sample_moments(self, n_sweeps: int) -> Moments:
        """Run `n_sweeps` sweeps, and return the moments of their draws."""
        centred = self.draw.centred
        total, products = np.zeros_like(centred), np.zeros((len(centred),) * 2)
        for _ in range(n_sweeps):
            self.run_sweeps(1)
            total += centred
            products += centred @ centred.T
        mean_products = products if n_sweeps == 1 else (total @ total.T).astype(float) / n_sweeps
        scale = n_sweeps * self.dof
        sample_size = min(self.dof, self._observations.effective_sample_size)
        return Moments(products / scale, mean_products / scale, sample_size)

    def compute_latent_values(self) -> Floats:
        """Return the current draw without the library offsets."""
        membership = self._membership.T[: len(self.draw.values)]
        return np.asarray(self.draw.values - membership @ self._offsets, float)

    def _draw_offsets(self) -> None:
        """Redraw the offsets. Their mean in a stratum is not identifiable, so it stays fixed."""
        noise = self._rng.standard_normal((len(self._offsets), self.n_samples), np.float32)
        centre_strata(noise, self._stratum_ends)
        centre_strata(self.draw.centred, self._stratum_ends)
        for index, taxa in enumerate(self._observations.libraries):
            shift = self._offset_std[index] * noise[index]
            shift_library(self.draw.centred, taxa, self._offset_slopes[index], shift)
            self._offsets[index] += shift

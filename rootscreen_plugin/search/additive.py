"""Order search and edge selection under the additive score, starting from a linear fit."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.constraints import Constraints
from rootscreen_plugin.scores.additive import (
    CURVE_PENALTY,
    AdditiveData,
    AdditiveEquation,
    AdditiveScore,
)
from rootscreen_plugin.scores.splines import N_TERMS

# Beyond its current neighbours, a node has this many candidates by each of two screens.
_N_SCREENED = 4
_MIN_SCREENING_STATISTIC = 12.0  # below the penalty of a curve, as screening adjusts for nothing
_MAX_SCREENED_CHILDREN = 8  # A hub's selection costs the cube of its candidate count.
_MAX_PASSES = 6  # Later passes rarely move a variable.
_MIN_GAIN = 1e-3  # above the rounding error of the negentropy


class AdditiveModel(NamedTuple):
    """A directed acyclic graph of lines and curves. The first two axes are [effect, cause].

    Attributes
    ----------
    term_counts : ndarray of int, shape (n_variables, n_variables)
    coefficients : ndarray of shape (n_variables, n_variables, N_TERMS)
    statistics : ndarray of shape (n_variables, n_variables)
        All are as in `AdditiveEquation`.
    """

    term_counts: Indices
    coefficients: Floats
    statistics: Floats

    @classmethod
    def from_lines(cls, parents: Mask, slopes: Floats) -> "AdditiveModel":
        """Create the model of a linear graph."""
        coefficients = np.zeros((*parents.shape, N_TERMS))
        coefficients[..., 0] = slopes
        return cls(parents.astype(np.int64), coefficients, np.zeros(parents.shape))

    @property
    def parents(self) -> Mask:
        return self.term_counts > 0

    @property
    def curves(self) -> Mask:
        return self.term_counts > 1

    def subtract_predictions(self, rows: Floats) -> Floats:
        """Return each variable's row of `rows` (n_variables * N_TERMS, m) minus its prediction."""
        weights = csr_array(self.coefficients.reshape(len(self.coefficients), -1))
        return np.asarray(rows[::N_TERMS] - weights @ rows)

    def correlate_residuals(self, data: AdditiveData) -> Floats:
        """Return the correlations of residuals with terms, indexed [effect, cause, term]."""
        covariances = self.subtract_predictions(data.gram).reshape(self.coefficients.shape)
        variances = covariances[..., 0].diagonal()
        return np.asarray(covariances / np.sqrt(np.maximum(variances, 1e-12))[:, None, None])


def screen_candidates(
    data: AdditiveData, model: AdditiveModel, sample_size: int, allowed: Mask
) -> Mask:
    """Return each node's possible parents, indexed [effect, cause].

    They are its parents, its closest children, the variables that best predict it, and those that
    best predict its residual or whose residual it best predicts.
    """
    marginal = np.square(data.gram[::N_TERMS]).reshape(model.coefficients.shape).sum(axis=2)
    residual = np.square(model.correlate_residuals(data)).sum(axis=2)
    is_absent = allowed & ~model.parents & ~model.parents.T
    candidates = model.parents | _mark_largest(marginal * model.parents.T, _MAX_SCREENED_CHILDREN)
    for explained in marginal, residual:
        explained = np.maximum(explained, explained.T)
        is_eligible = is_absent & ~candidates & (sample_size * explained > _MIN_SCREENING_STATISTIC)
        candidates |= _mark_largest(explained * is_eligible, _N_SCREENED)
    return candidates & allowed


def find_curved_variables(data: AdditiveData, model: AdditiveModel, sample_size: int) -> Mask:
    """Mark the ends of the curves of `model`, and of the curves that its residuals suggest."""
    statistics = sample_size * np.square(model.correlate_residuals(data)[..., 1:]).sum(axis=2)
    np.fill_diagonal(statistics, 0)
    is_adjacent = model.parents | model.parents.T
    thresholds = np.where(is_adjacent, CURVE_PENALTY / 2, 2 * CURVE_PENALTY)
    pairs = model.curves | (statistics > thresholds)
    return np.asarray(pairs.any(axis=0) | pairs.any(axis=1))


def _mark_largest(values: Floats, count: int) -> Mask:
    """Mark the `count` largest positive entries of each row."""
    thresholds = np.sort(values, axis=1)[:, -min(count, len(values)), None]
    return np.asarray((values >= thresholds) & (values > 0))


class EquationCache:
    """The best equation of each node of one group, given which of its candidates precede it.

    Parameters
    ----------
    score : AdditiveScore
    candidates, required, initial : ndarray of bool, shape (n_variables, n_variables)
        The possible parents, the required ones, and those from which each selection starts.
    """

    def __init__(
        self, score: AdditiveScore, candidates: Mask, required: Mask, initial: Mask
    ) -> None:
        self.candidates = candidates | required
        self._score, self._required, self._initial = score, required, initial
        self._candidate_lists = [np.flatnonzero(row).tolist() for row in self.candidates]
        self._equations: dict[tuple[int, ...], AdditiveEquation] = {}

    def get_equation(self, node: int, ranks: list[float]) -> tuple[list[int], AdditiveEquation]:
        """Return the candidates of lower rank than `node`, and the equation selected from them."""
        rank = ranks[node]
        causes = [cause for cause in self._candidate_lists[node] if ranks[cause] < rank]
        if (key := (node, *causes)) not in self._equations:
            indices = np.array(causes, np.int64)
            self._equations[key] = self._score.select_equation(
                node, indices, self._required[node][indices], self._initial[node][indices]
            )
        return causes, self._equations[key]

    def build_model(self, order: Indices) -> AdditiveModel:
        """Select every node's equation for `order`."""
        model = AdditiveModel.from_lines(np.zeros_like(self.candidates), np.zeros(1))
        ranks = np.argsort(order).tolist()
        for node in range(len(order)):
            causes, equation = self.get_equation(node, ranks)
            for array, values in zip(model, equation[1:], strict=True):
                array[node, causes] = values
        return model


def improve_order(
    caches: list[EquationCache], order: Indices, constraints: Constraints, is_suspect: Mask
) -> Indices:
    """Move one variable at a time to the position with the lowest cost, summed over the groups.

    Only the variables in `is_suspect` are tried, and then the neighbours of those that move.
    """
    candidates = np.any([cache.candidates for cache in caches], axis=0)
    is_fixed = constraints.after | constraints.after.T
    neighbours = [np.flatnonzero(row).tolist() for row in candidates | candidates.T | is_fixed]
    ranks: list[float] = np.argsort(order).tolist()
    is_pending = is_suspect.copy()

    def compute_cost(node: int) -> float:
        return sum(cache.get_equation(node, ranks)[1].cost for cache in caches)

    def find_best_rank(node: int) -> float:
        """Pass the neighbours of `node` one by one, in both directions from its current rank."""
        start = best_rank = ranks[node]
        best_change, start_cost = -_MIN_GAIN, compute_cost(node)
        for sign in -1, 1:
            passed = [k for k in neighbours[node] if sign * (ranks[k] - start) > 0]
            neighbour_change = 0.0
            for neighbour in sorted(passed, key=lambda k: sign * ranks[k]):
                if is_fixed[node, neighbour]:
                    break
                neighbour_change -= compute_cost(neighbour)
                ranks[node] = ranks[neighbour] + sign / 2
                neighbour_change += compute_cost(neighbour)
                change = neighbour_change + compute_cost(node) - start_cost
                if change < best_change:
                    best_change, best_rank = change - _MIN_GAIN, ranks[node]
            ranks[node] = start
        return best_rank

    for _ in range(_MAX_PASSES):
        for node in np.argsort(ranks).tolist():
            if is_pending[node] and (rank := find_best_rank(node)) != ranks[node]:
                ranks[node] = rank
                ranks[:] = np.argsort(np.argsort(ranks)).tolist()
                is_pending[neighbours[node]] = True
            is_pending[node] = False
    return np.argsort(ranks)

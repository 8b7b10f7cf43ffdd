"""Order search and edge selection under interventions, by insertion moves."""

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.constraints import Constraints
from rootscreen_plugin.scores.interventions import Equation, InterventionScore, PerturbedData
from rootscreen_plugin.scores.penalty import (
    MIN_PENALTY,
    compute_adaptive_penalty,
    compute_ebic_penalty,
    compute_search_penalty,
)
from rootscreen_plugin.scores.responses import ResponsePrior, Responses
from rootscreen_plugin.search.screens import revise_screen_edges

_N_SCREENED = 4  # new neighbours per variable, test and round; a hub also gains those that pick it
_MAX_ROUNDS, _MAX_PASSES = 3, 4  # The order rarely changes after these.
_MAX_REFUTATION_ROUNDS = 6  # Each lets other parents replace the refuted ones.
_TOLERANCE = 1e-6  # of a cost; smaller gains are rounding error


class InterventionSearch:
    """A causal order that all groups share, with each group's equations.

    A variable takes its parents from a few neighbours, which each round screens again.

    Parameters
    ----------
    groups : list of PerturbedData
    constraints : Constraints
    order : ndarray of int, shape (n_variables,)
        The initial order, which satisfies `constraints`.
    parents : ndarray of bool, shape (n_variables, n_variables)
        The initial edges, indexed [effect, cause].
    """

    def __init__(
        self, groups: list[PerturbedData], constraints: Constraints, order: Indices, parents: Mask
    ) -> None:
        self._groups, self._constraints = groups, constraints
        self._rank = np.argsort(order)
        self._penalties = [
            compute_search_penalty(round(data.sample_sizes.max()), len(order)) for data in groups
        ]
        self._neighbours = np.zeros(parents.shape, bool)
        self._scores: list[list[InterventionScore]] = [[] for _ in order]
        self._cache: list[dict[bytes, list[Equation]]] = [{} for _ in order]
        # Processing nodes in the initial order makes the result independent of the column order.
        self._initial_order = order
        marginal = [self._screen_terms(data, data.marginal_statistics) for data in groups]
        self._add_neighbours(np.any([parents, constraints.required, *marginal], axis=0))

    @property
    def order(self) -> Indices:
        return np.argsort(self._rank)

    def optimise_order(self) -> None:
        """Alternate between screening neighbours and moving variables, until no move gains."""
        for _ in range(_MAX_ROUNDS):
            self._screen_residuals()
            for pass_index in range(_MAX_PASSES):
                if not sum(map(self._move_node, self._initial_order)):
                    if pass_index == 0:
                        return
                    break
        self._screen_residuals()

    def select_parents(self, group: int) -> Mask:
        """Select one group's edges [effect, cause], except those that an experiment refutes."""
        data, prior = self._groups[group], None
        allowed = self._constraints.allowed & (self._rank[:, None] > self._rank)
        statistics = [item.statistics for item in self._select_all(group, allowed, MIN_PENALTY)]
        n_terms = int((allowed * (1 + data.is_perturbed.any(axis=1))).sum())
        max_penalty = compute_ebic_penalty(round(data.sample_sizes.max()), data.n_variables)
        penalty = compute_adaptive_penalty(np.concatenate(statistics), n_terms, max_penalty)
        for _ in range(_MAX_REFUTATION_ROUNDS):
            coefficients = _stack_coefficients(self._select_all(group, allowed, penalty))
            parents: Mask = np.logical_or(*np.hsplit(coefficients != 0, 2))
            effects, causes = np.nonzero(parents & ~self._constraints.required)
            responses = Responses.from_edges(data, coefficients, effects, causes)
            prior = prior or ResponsePrior.from_responses(responses)
            is_refuted = prior.find_refuted_edges(responses)
            if not is_refuted.any():
                break
            allowed[effects[is_refuted], causes[is_refuted]] = False
        return revise_screen_edges(data, parents & allowed, allowed, self._constraints.required)

    def _select_all(self, group: int, allowed: Mask, penalty: float) -> list[Equation]:
        return [
            scores[group].select_equation(allowed[node], self._constraints.required[node], penalty)
            for node, scores in enumerate(self._scores)
        ]

    def _screen_terms(self, data: PerturbedData, statistics: Floats) -> Mask:
        """Mask [effect, cause] the new neighbours with the largest `statistics` [effect, term]."""
        by_cause = np.maximum(*np.hsplit(statistics * data.is_eligible, 2))
        by_cause *= self._constraints.allowed & ~self._neighbours
        cutoffs = np.sort(by_cause, axis=1)[:, -_N_SCREENED:][:, :1]
        return np.asarray(by_cause >= np.maximum(cutoffs, MIN_PENALTY))

    def _screen_residuals(self) -> None:
        """Add the predecessors that correlate with a residual, and the successors that shift it."""
        is_predecessor = self._rank[:, None] > self._rank
        is_tested = np.hstack([is_predecessor, np.ones_like(is_predecessor)])
        current = [self._get_equations(node, row) for node, row in enumerate(is_predecessor)]
        screened = [
            self._screen_terms(
                data, data.test_residuals(_stack_coefficients(equations)) * is_tested
            )
            for data, *equations in zip(self._groups, *current, strict=True)
        ]
        self._add_neighbours(np.any(screened, axis=0))

    def _add_neighbours(self, pairs: Mask) -> None:
        added = (pairs | pairs.T) & ~self._neighbours
        self._neighbours |= added
        for node, is_neighbour in enumerate(self._neighbours):
            if added[node].any() or not self._scores[node]:
                candidates = np.flatnonzero(is_neighbour)
                self._scores[node] = [InterventionScore(g, node, candidates) for g in self._groups]
                self._cache[node] = {}

    def _get_equations(self, node: int, is_predecessor: Mask) -> list[Equation]:
        """Return each group's equation of `node` at the search penalty."""
        is_allowed = is_predecessor & self._constraints.allowed[node]
        key = is_allowed[self._neighbours[node]].tobytes()
        if key not in self._cache[node]:
            self._cache[node][key] = [
                score.select_equation(is_allowed, self._constraints.required[node], penalty)
                for score, penalty in zip(self._scores[node], self._penalties, strict=True)
            ]
        return self._cache[node][key]

    def _compute_cost(self, node: int, is_predecessor: Mask) -> float:
        return sum(equation.cost for equation in self._get_equations(node, is_predecessor))

    def _move_node(self, node: int) -> bool:
        """Move `node` to its cheapest position, and return whether it moved."""
        rank, after = self._rank, self._constraints.after
        is_blocking = after[node] | after[:, node]
        stops = np.flatnonzero(self._neighbours[node] | is_blocking)
        stops = stops[np.argsort(rank[stops])]
        n_earlier = np.count_nonzero(rank[stops] < rank[node])
        current_cost = self._compute_cost(node, rank < rank[node])
        best_cost, best_rank = current_cost - _TOLERANCE, rank[node]
        for passed in stops[:n_earlier][::-1], stops[n_earlier:]:
            is_predecessor, others_change = rank < rank[node], 0.0
            for other in passed:
                if is_blocking[other]:
                    break
                precedes_other = rank < rank[other]
                others_change -= self._compute_cost(other, precedes_other)
                precedes_other[node] ^= True
                others_change += self._compute_cost(other, precedes_other)
                is_predecessor[other] ^= True
                cost = others_change + self._compute_cost(node, is_predecessor)
                if cost < best_cost:
                    best_cost, best_rank = cost - _TOLERANCE, rank[other]
        if best_rank == rank[node]:
            return False
        self._rank = np.argsort(np.insert(np.delete(self.order, rank[node]), best_rank, node))
        return True


def _stack_coefficients(equations: list[Equation]) -> Floats:
    """Return the coefficients of every node's equation, indexed [effect, term]."""
    coefficients = np.zeros((len(equations), 2 * len(equations)))
    for row, equation in zip(coefficients, equations, strict=True):
        row[equation.terms] = equation.coefficients
    return coefficients

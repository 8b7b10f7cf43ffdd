"""The choice, for each parent of one node, between an edge and a hidden common cause.

An acyclic graph imitates a hidden cause of a and b with an edge a → b, and with edges from the
parents of a that cancel all of a but its error. Two signs reveal this. The error of a alone
predicts b as well as those edges do; and unless all errors are Gaussian, the residual of b depends
on the error of a, whichever way the edge points.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.inference.independence import measure_edge_dependence
from rootscreen_plugin.scores.cost import compute_residual_cost

_RIDGE = 1e-10  # The error of a root is collinear with the root.

type _Terms = frozenset[int]


class ConfounderCosts(NamedTuple):
    """The parameters of the choice, on the scale of a chi-squared statistic."""

    sample_size: float
    term_penalty: float
    confounder_penalty: float
    dependence_weight: float
    """The factor of an edge's dependence statistic, which a hidden cause would explain."""


class ConfoundedEquation:
    """The regression of a node on its m parents (terms 0 to m - 1) and their errors (the next m).

    Parameters
    ----------
    response : ndarray of shape (n_samples,)
    values, errors : ndarray of shape (m, n_samples)
    edges : ndarray of bool, shape (m, m)
        The edges among the parents, indexed [effect, cause].
    is_fixed : ndarray of bool, shape (m,)
        The parents whose edge must stay as it is.
    costs : ConfounderCosts
    """

    def __init__(
        self,
        response: Floats,
        values: Floats,
        errors: Floats,
        edges: Mask,
        is_fixed: Mask,
        costs: ConfounderCosts,
    ) -> None:
        self._rows = np.vstack([values, errors, response])
        self._gram = self._rows @ self._rows.T / len(response) + _RIDGE * np.eye(len(self._rows))
        self._n_parents, self._costs = len(values), costs
        self._edges, self._is_fixed = edges & ~is_fixed, is_fixed

    def select_terms(self) -> _Terms:
        """Introduce one hidden cause at a time, while that lowers the cost."""
        terms = frozenset(range(self._n_parents))
        while True:
            gain, best = max(self._propose_terms(terms), key=lambda x: x[0], default=(0, terms))
            if gain <= 0:
                return terms
            terms = best

    def estimate_coefficients(self, terms: _Terms) -> tuple[Floats, Floats]:
        """Return the coefficients and the standard errors of all 2m terms; 0 if not in `terms`."""
        indices, (coefficients, std_errors) = sorted(terms), np.zeros((2, 2 * self._n_parents))
        coefficients[indices], variance = self._regress(indices)
        precisions = np.linalg.inv(self._gram[np.ix_(indices, indices)]).diagonal()
        std_errors[indices] = np.sqrt(variance * precisions / self._costs.sample_size)
        return coefficients, std_errors

    def _propose_terms(self, terms: _Terms) -> Iterator[tuple[float, _Terms]]:
        """Yield the gain and the terms of each model with one more hidden cause."""
        m, costs = self._n_parents, self._costs
        parents = [
            k for k in range(m) if k in terms and m + k not in terms and not self._is_fixed[k]
        ]
        if not parents:
            return
        for parent, dependence in zip(
            parents, self._measure_dependence(terms, parents), strict=True
        ):
            grandparents = terms & frozenset(np.flatnonzero(self._edges[parent]).tolist())
            baseline = self._compute_cost(self._eliminate_terms(terms, grandparents))
            baseline += costs.dependence_weight * dependence - costs.confounder_penalty
            replaced = self._eliminate_terms(terms - {parent} | {m + parent}, grandparents)
            yield baseline - self._compute_cost(replaced), replaced
            if grandparents:  # They are instruments, which identify an edge beside a hidden cause.
                extended = terms - grandparents | {m + parent}
                yield baseline - self._compute_cost(extended), extended

    def _measure_dependence(self, terms: _Terms, parents: list[int]) -> Floats:
        """Test the residual against each parent's error, adjusted for the errors in `terms`."""
        indices = sorted(terms)
        coefficients = self._regress(indices)[0]
        residual = self._rows[-1] - coefficients @ self._rows[indices]
        tested, given = (
            np.add(parents, self._n_parents),
            [k for k in indices if k >= self._n_parents],
        )
        slopes = np.linalg.solve(self._gram[np.ix_(given, given)], self._gram[given][:, tested])
        errors = self._rows[tested] - slopes.T @ self._rows[given]
        return measure_edge_dependence(
            errors, residual, coefficients[np.searchsorted(indices, parents)]
        )

    def _regress(self, indices: list[int]) -> tuple[Floats, float]:
        products = self._gram[indices, -1]
        coefficients = np.linalg.solve(self._gram[np.ix_(indices, indices)], products)
        return coefficients, max(float(self._gram[-1, -1] - coefficients @ products), _RIDGE)

    def _compute_cost(self, terms: _Terms) -> float:
        deviance = compute_residual_cost(
            self._costs.sample_size, self._regress(sorted(terms))[1], 0
        )
        return deviance + self._costs.term_penalty * len(terms)

    def _eliminate_terms(self, terms: _Terms, optional: _Terms) -> _Terms:
        while optional & terms:
            reduced = min((terms - {k} for k in optional & terms), key=self._compute_cost)
            if self._compute_cost(reduced) >= self._compute_cost(terms):
                break
            terms = reduced
        return terms

"""The initial causal order of a well-conditioned problem."""

from rootscreen_plugin.core.arrays import take_submatrix
from rootscreen_plugin.numerics.elimination import compute_leading_factors
from rootscreen_plugin.numerics.triangular import (
    MIN_RESOLVED_STD,
    compute_numerical_rank,
    is_well_conditioned,
)
from rootscreen_plugin.search.order.layers import screen_layers
from rootscreen_plugin.search.problem import Ordering, Problem


def find_initial_order(problem: Problem) -> Ordering | None:
    """Return an initial order, or None if the correlations cannot resolve every residual."""
    if any(compute_numerical_rank(matrix) < len(matrix) for matrix in problem.correlations):
        return None
    if (reused := reuse_order(problem)) is None:
        ordering = screen_layers(problem)
        return ordering if all(map(is_well_conditioned, ordering.r_factors or [])) else None
    order = reused.order
    r_factors = compute_leading_factors(
        [take_submatrix(matrix, order) for matrix in problem.correlations], MIN_RESOLVED_STD
    )
    return Ordering(order, r_factors) if len(r_factors[0]) == len(order) else None


def reuse_order(problem: Problem) -> Ordering | None:
    """Return the order of an earlier fit, if `problem` has one."""
    if problem.initial_order is None:
        return None
    return Ordering(problem.constraints.enforce_precedence(problem.initial_order))

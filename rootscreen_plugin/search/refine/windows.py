"""Order a nearly singular table one window at a time.

Conditional on its predecessors, a short window of the order is well conditioned, so the usual
refinement applies. A variable that is ordered too early corrupts the screening of all later ones,
so each window is refined before the next is screened.
"""

import math
from dataclasses import replace

import networkx as nx
import numpy as np

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.core.progress import ignore_progress
from rootscreen_plugin.numerics.elimination import (
    BlockElimination,
    ResidualBlock,
    compute_leading_factors,
)
from rootscreen_plugin.numerics.triangular import MIN_RESOLVED_STD
from rootscreen_plugin.search.order.layers import extend_screened_order
from rootscreen_plugin.search.problem import Ordering, Problem, choose_group_subsamples
from rootscreen_plugin.search.refine.descent import refine_order

_WINDOW_WIDTH = 96  # Narrower windows miss distant parents, and wider ones are slow to refine.
_OVERLAP_FRACTION = 0.25  # Consecutive windows overlap, so that their boundary is refined too.
# After a misordered variable the window holds the wrong variables, so few more are accepted.
_MAX_ACCEPTED_AFTER_ERROR = 12
# Screening only proposes a window, and refinement checks it on all samples. So a subsample is
# enough, and its size doubles after each error.
_INITIAL_SUBSAMPLE_SIZE = 1536


def find_order_in_windows(problem: Problem) -> Ordering:
    """Return a screened and refined order, with its R factors."""
    table = BlockElimination(problem.values, problem.bounds, problem.workers)
    row_counts, n_overlapping = problem.distinct_row_counts, 0
    subsamples = choose_group_subsamples(problem, _INITIAL_SUBSAMPLE_SIZE, row_counts)
    while (start := table.n_eliminated) < problem.n_variables:
        remaining = _create_residual_problem(
            problem, table, table.get_next_block(problem.n_variables, subsamples)
        )
        screened = extend_screened_order(remaining, np.arange(n_overlapping), _WINDOW_WIDTH)
        del remaining  # It may be as large as the table.
        table.move_to_front(table.order[start + screened])
        window = _get_resolved_window(table)
        precedence = _find_precedence(_create_residual_problem(problem, table, window))
        width = len(precedence)
        misordered = np.flatnonzero(np.triu(precedence).any(axis=1))
        n_accepted = max(1, round((1 - _OVERLAP_FRACTION) * width))
        n_overlapping = 0 if misordered.size else width - n_accepted
        if misordered.size:
            graph: nx.DiGraph[int] = nx.DiGraph(precedence.T)
            stable_order = list(nx.lexicographical_topological_sort(graph))
            table.move_to_front(table.order[start:][stable_order])
            n_accepted = min(n_accepted, misordered[0] + _MAX_ACCEPTED_AFTER_ERROR)
            if subsamples:
                subsamples = choose_group_subsamples(problem, 2 * len(subsamples[0]), row_counts)
        is_last = start + width == problem.n_variables
        table.eliminate_variables(
            width if is_last else n_accepted, None if misordered.size else window
        )
        del window  # Free its memory before the next block is allocated.
        problem.progress("Screening", table.n_eliminated, problem.n_variables)
    return Ordering(table.order, table.r_factors)


def _create_residual_problem(
    problem: Problem, table: BlockElimination, block: ResidualBlock
) -> Problem:
    """Create the problem of the variables in `block`, conditional on the eliminated ones."""
    variables = table.order[table.n_eliminated :][: len(block.values)]
    # Each eliminated variable uses one degree of freedom.
    dof_fractions = 1 - table.n_eliminated / np.array(problem.distinct_row_counts)
    fractions = np.diff(block.bounds) / problem.group_sizes * dof_fractions
    return replace(
        problem,
        values=block.values,
        bounds=block.bounds,
        correlations=block.correlations,
        tail_index=problem.tail_index[:, variables],
        constraints=problem.constraints.select_variables(variables),
        distinct_row_counts=[math.ceil(n) for n in fractions * problem.distinct_row_counts],
        effective_sample_sizes=[math.ceil(n) for n in fractions * problem.effective_sample_sizes],
        progress=ignore_progress,
    )


def _get_resolved_window(table: BlockElimination) -> ResidualBlock:
    """Return the longest next window whose correlations resolve every residual."""
    window = table.get_next_block(_WINDOW_WIDTH)
    width = len(compute_leading_factors(window.correlations, MIN_RESOLVED_STD)[0])
    return window if width == len(window.values) else table.get_next_block(width)


def _find_precedence(window: Problem) -> Mask:
    """Refine the order of `window`, and return its edges and order constraints, [effect, cause]."""
    r_factors = compute_leading_factors(window.correlations, 0)
    refined = refine_order(window, Ordering(np.arange(window.n_variables), r_factors))
    assert refined.parents is not None
    return np.asarray(np.any([*refined.parents, window.constraints.after], axis=0))

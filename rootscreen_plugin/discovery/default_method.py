"""The default method: screen layer by layer, apply the corrections, and refine the order."""

from dataclasses import replace

from rootscreen_plugin.corrections.latent_factors import has_dominant_factor
from rootscreen_plugin.corrections.pipeline import (
    CorrectedProblem,
    apply_corrections,
    correct_singular_problem,
)
from rootscreen_plugin.search.order.initial import find_initial_order, reuse_order
from rootscreen_plugin.search.order.layers import screen_layers
from rootscreen_plugin.search.order.ranking import rank_by_pairwise_ratios
from rootscreen_plugin.search.problem import Ordering, Problem
from rootscreen_plugin.search.refine.descent import refine_order
from rootscreen_plugin.search.refine.windows import find_order_in_windows


def screen_and_refine(problem: Problem) -> Ordering:
    """Find a causal order by the route that suits the shape and conditioning of `problem`."""
    max_ratio = problem.config.thresholds.high_dimensional_ratio
    is_high_dimensional = problem.n_variables > max_ratio * min(problem.distinct_row_counts)
    if is_high_dimensional:
        # The ranking is too inaccurate for model checks, so it is refined before the corrections.
        ranked = refine_order(problem, reuse_order(problem) or rank_by_pairwise_ratios(problem))
        corrected = apply_corrections(problem, ranked, lambda _: ranked)
        if corrected.is_unchanged(problem):
            return ranked
    elif screened := _screen_and_correct(problem):
        corrected = screened
    else:  # The correlation matrix is nearly singular.
        ordering = find_order_in_windows(problem)
        return replace(ordering, corrected_problem=correct_singular_problem(problem, ordering))
    is_warm_start = problem.initial_order is not None and not is_high_dimensional
    refined = refine_order(
        corrected.problem, corrected.ordering, corrected.lacks_fit, is_warm_start
    )
    return replace(refined, corrected_problem=corrected.require_connecting_edges(refined))


def _screen_and_correct(problem: Problem) -> CorrectedProblem | None:
    """Apply the corrections from an initial order; None if `problem` is nearly singular."""
    reused = reuse_order(problem)
    if reused is None and has_dominant_factor(problem):
        # Under a factor, screening finds one variable a layer, in an order that its removal voids.
        corrected = apply_corrections(problem, rank_by_pairwise_ratios(problem), screen_layers)
        if corrected.problem.latent_effects:
            return corrected
    if (initial := find_initial_order(problem)) is None:
        return None
    return apply_corrections(problem, initial, lambda each: reused or screen_layers(each))

"""Detection of latent factors: batches, cohorts or unmeasured causes of many variables.

A factor can absorb a true hub as easily as edges can absorb a factor, so a model with factors must
have a lower cost than the graph without them.
"""

from rootscreen_plugin.core.memory import LATENT_FACTOR_FOOTPRINT, require_fit_memory
from rootscreen_plugin.corrections.alternating_fit import AlternatingFit
from rootscreen_plugin.corrections.corrected_fit import CorrectedFit, OrderFinder
from rootscreen_plugin.corrections.factor_model import (
    compute_eigenvalue_threshold,
    compute_leading_eigenpairs,
)
from rootscreen_plugin.corrections.model_cost import is_improvement
from rootscreen_plugin.corrections.sample_size import correct_sample_size
from rootscreen_plugin.numerics.triangular import compute_numerical_rank
from rootscreen_plugin.search.preliminary import PreliminaryFit
from rootscreen_plugin.search.problem import Problem

# An edge is strong if it is selected at this fraction of the sample size, up to this maximum.
_STRONG_SAMPLE_FRACTION, _MAX_STRONG_SAMPLE_SIZE = 0.25, 150
# Even strong edges absorb part of a factor. Small tables without a factor reach 0.7 to 0.85 of the
# eigenvalue threshold, and tables with three factors 0.9 to 1.2.
_SCREENING_THRESHOLD_SCALE = 0.88
# Of the total variance, and of the component's variance that one variable explains. A graph without
# factors has a weaker first component, or a hub or a sink that explains more of it.
_MIN_DOMINANT_FRACTION, _MAX_DOMINANT_R2 = 0.1, 0.8


def has_dominant_factor(problem: Problem) -> bool:
    """Test for a strong first principal component that no variable represents, unlike a hub."""
    config = problem.config
    is_large = problem.n_variables > config.thresholds.max_convex_start_variables
    if not (config.remove_latent_factors and is_large and problem.n_groups == 1):
        return False
    (eigenvalue,), eigenvector = compute_leading_eigenpairs(problem.correlations[0], 1)
    return bool(
        eigenvalue > _MIN_DOMINANT_FRACTION * problem.n_variables
        and eigenvalue * (eigenvector**2).max() < _MAX_DOMINANT_R2
        and compute_numerical_rank(problem.correlations[0]) == problem.n_variables
    )


def remove_latent_factors(
    baseline: PreliminaryFit, nominal_sample_size: int, find_order: OrderFinder
) -> CorrectedFit | None:
    """Remove latent factors; None unless they explain the table better than `baseline` does.

    `nominal_sample_size` is that before any correction for inflation, which factors may explain.
    """
    problem, search = baseline.problem, AlternatingFit(baseline, nominal_sample_size, find_order)
    if problem.n_factors:
        model = search.fit_factors(problem.n_factors)
    elif search.max_factors and _has_large_eigenvalue(baseline, nominal_sample_size):
        require_fit_memory(problem.group_sizes[0], problem.n_variables, [LATENT_FACTOR_FOOTPRINT])
        model = search.select_factors()
        if model and not is_improvement(model, CorrectedFit.from_fit(baseline)):
            return None
    else:
        return None
    return model and model._replace(
        fit=correct_sample_size(model.fit.refit_at_sample_size(nominal_sample_size))
    )


def _has_large_eigenvalue(baseline: PreliminaryFit, nominal_sample_size: int) -> bool:
    """Test the residual correlations under strong edges only, as weak edges can absorb a factor."""
    reduced_size = min(int(_STRONG_SAMPLE_FRACTION * nominal_sample_size), _MAX_STRONG_SAMPLE_SIZE)
    sparser = baseline.refit_at_sample_size(min(baseline.effective_sample_size, reduced_size))
    (eigenvalue,), _ = compute_leading_eigenpairs(sparser.residual_correlations, 1)
    threshold = compute_eigenvalue_threshold(len(baseline.monitored_variables), nominal_sample_size)
    return bool(eigenvalue > _SCREENING_THRESHOLD_SCALE * threshold)

"""The result type and the order search that the factor and cluster corrections share."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.search.preliminary import PreliminaryFit
from rootscreen_plugin.search.problem import LatentEffects, Ordering, Problem
from rootscreen_plugin.search.refine.descent import run_descent

type OrderFinder = Callable[[Problem], Ordering]


class CorrectedFit(NamedTuple):
    """A preliminary fit of one group, and the latent effects removed from its values."""

    fit: PreliminaryFit
    effects: LatentEffects
    cost_per_sample: float = 0.0
    """Minus twice the log Jacobian of the removal, plus the code length of any cluster labels."""

    @classmethod
    def from_fit(cls, fit: PreliminaryFit, std_ratio: Floats | float = 1.0) -> Self:
        """Wrap `fit` with no factors and no clusters."""
        n_variables, n_samples = fit.problem.values.shape
        loadings, scores = np.empty((n_variables, 0)), np.empty((0, n_samples))
        return cls(fit, LatentEffects(loadings, scores, np.full(n_variables, std_ratio)))

    @property
    def n_factors(self) -> int:
        return len(self.effects.scores)


def find_refined_order(problem: Problem, find_order: OrderFinder) -> Ordering:
    """Find a new order with `find_order`, and refine it by one descent."""
    return run_descent(problem, find_order(problem))

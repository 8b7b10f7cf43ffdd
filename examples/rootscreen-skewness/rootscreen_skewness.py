"""An example method. A sum of noise terms is less skewed, so the most skewed residual is next."""

import numpy as np

from rootscreen_plugin import Method, Problem, hookimpl


def compute_absolute_skewness(centred_values: np.ndarray) -> float:
    return abs(np.mean(centred_values**3)) / centred_values.std() ** 3


def order_by_skewness(problem: Problem) -> list[int]:
    """Return the indices of the variables, causes first."""
    residuals = problem.values.copy()  # (n_variables, n_samples)
    remaining, order = list(range(problem.n_variables)), []
    while remaining:
        candidates = [
            index for index in remaining if not problem.constraints.after[index, remaining].any()
        ]
        selected = max(candidates, key=lambda index: compute_absolute_skewness(residuals[index]))
        remaining.remove(selected)
        order.append(selected)
        regressor = residuals[selected]
        slopes = residuals[remaining] @ regressor / (regressor @ regressor)
        residuals[remaining] -= np.outer(slopes, regressor)
    return order


@hookimpl
def rootscreen_methods() -> list[Method]:
    return [Method("skewness", order_by_skewness)]

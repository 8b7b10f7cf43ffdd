"""The model checks and edge statistics of a fitted graph."""

import math
from dataclasses import dataclass, field

import pandas as pd

# From this many dependent pairs per variable, the typical variable is in one.
_POOR_FIT_PAIRS_PER_VARIABLE = 0.5
# The residual test needs this many samples per unit of -log(significance level of one pair) to
# detect even a strong nonlinearity: 64 samples for 4 variables, and 121 for 60.
_MIN_SAMPLES_PER_LOG_LEVEL, _FAMILY_LEVEL = 10, 0.01


def _create_empty_pairs() -> pd.DataFrame:
    names = pd.Series(dtype=str)
    return pd.DataFrame({"source": names, "target": names, "std_weight": pd.Series(dtype=float)})


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """How well the residuals of a graph satisfy the model, and the evidence for each edge."""

    variables: pd.DataFrame
    """variable, order, root, parents, children, non_gaussianity, gaussian_p_value."""
    edges: pd.DataFrame
    """source, target, weight, std_weight, std_error, direction_support. `analyse` adds weight_low,
    weight_high and direction_known, which says that prior knowledge or the design fixes it.
    Where neither scale wins, scale_dependent marks the directions that the other scale lacks."""
    dependent_errors: pd.DataFrame
    """first, second, statistic, p_value: pairs that suggest a latent cause or a nonlinearity."""
    bidirected: pd.DataFrame = field(default_factory=_create_empty_pairs)
    """source, target, std_weight: the bidirected edges, with the correlation of their residuals."""
    sample_size: int | None = None
    """The effective sample size of the tests."""

    @property
    def verdict(self) -> str:
        """A one-line assessment of the fit, from the fraction of dependent residuals."""
        n_tested = int(self.variables["non_gaussianity"].notna().sum())
        n_pairs, n_dependent = n_tested * (n_tested - 1) // 2, len(self.dependent_errors)
        if not n_pairs:
            return "The model fit cannot be assessed: fewer than two variables have residuals."
        if not n_dependent:
            min_size = math.ceil(_MIN_SAMPLES_PER_LOG_LEVEL * math.log(n_pairs / _FAMILY_LEVEL))
            if self.sample_size is not None and self.sample_size < min_size:
                return (
                    f"The model fit cannot be assessed: an effective sample size of "
                    f"{self.sample_size:,} is too small to detect dependent residuals, which "
                    f"needs about {min_size:,}."
                )
            return "The model fits well: no two residuals are dependent."
        n_involved = pd.concat(
            [self.dependent_errors[end] for end in ("first", "second")]
        ).nunique()
        finding = f"{n_dependent:,} of {n_pairs:,} pairs of residuals are dependent"
        if n_dependent < _POOR_FIT_PAIRS_PER_VARIABLE * n_tested:
            return (
                f"The model fits in part: {finding}, so doubt the edges at {n_involved} variables."
            )
        return (
            f"The model fits poorly: {finding}, which points to hidden causes, nonlinear effects "
            "or heterogeneous samples."
        )

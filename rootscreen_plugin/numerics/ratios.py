"""The likelihood ratio m(i, j) of two Gram-Schmidt residuals, in float32 where that suffices."""

import math

from rootscreen_plugin.numerics.entropy import (
    FLOAT32,
    MAX_UNPADDED_SAMPLES,
    compute_negentropy_float32,
)
from rootscreen_plugin.numerics.gram_schmidt import (
    GramSchmidtState,
    get_float32_row,
    get_group_row,
    get_group_size,
)
from rootscreen_plugin.numerics.jit import compile_inner
from rootscreen_plugin.numerics.pairs import compute_residual_negentropies, correlate_vectors
from rootscreen_plugin.numerics.vectors import compute_dot

_MAX_FLOAT32_R2 = (
    0.75  # Up to this r², a residual at most doubles the rounding error of its inputs.
)


@compile_inner
def compute_pair_correlation(state: GramSchmidtState, group: int, i: int, j: int) -> float:
    """Correlate residuals i and j, in the precision that `compute_pair_negentropies` needs."""
    x32, y32 = get_float32_row(state, group, i), get_float32_row(state, group, j)
    correlation = compute_dot(x32, y32) / get_group_size(state, group)
    if _is_float32_sufficient(state, group, correlation):
        return correlation
    x, y = get_group_row(state, group, i), get_group_row(state, group, j)
    return correlate_vectors(x, state.scale[group, i], y, state.scale[group, j])


@compile_inner
def _is_float32_sufficient(state: GramSchmidtState, group: int, correlation: float) -> bool:
    return (
        correlation * correlation < _MAX_FLOAT32_R2
        and get_group_size(state, group) > MAX_UNPADDED_SAMPLES
    )


@compile_inner
def compute_pair_negentropies(
    state: GramSchmidtState,
    group: int,
    i: int,
    j: int,
    correlation: float,
    early_exit_threshold: float,
) -> tuple[float, float]:
    """Apply `compute_residual_negentropies` to i and j, from the float32 rows if they suffice."""
    if not _is_float32_sufficient(state, group, correlation):
        x, y = get_group_row(state, group, i), get_group_row(state, group, j)
        x_scale, y_scale = state.scale[group, i], state.scale[group, j]
        return compute_residual_negentropies(
            x, x_scale, y, y_scale, correlation, early_exit_threshold, FLOAT32
        )
    x32, y32 = get_float32_row(state, group, i), get_float32_row(state, group, j)
    scale, n_samples = 1 / math.sqrt(1 - correlation * correlation), get_group_size(state, group)
    i_given_j = compute_negentropy_float32(x32, scale, y32, -correlation * scale, n_samples)
    if i_given_j < early_exit_threshold:
        return i_given_j, 0.0
    return i_given_j, compute_negentropy_float32(y32, scale, x32, -correlation * scale, n_samples)


@compile_inner
def compute_pairwise_ratio(
    state: GramSchmidtState, group: int, i: int, j: int, sign_only: bool
) -> float:
    """Compute m(i, j) in one group. With `sign_only`, a positive result may be a lower bound."""
    difference = state.negentropy[group, i] - state.negentropy[group, j]
    correlation = compute_pair_correlation(state, group, i, j)
    i_given_j, j_given_i = compute_pair_negentropies(
        state, group, i, j, correlation, difference if sign_only else 0.0
    )
    return float(difference + j_given_i - i_given_j)


@compile_inner
def compute_pooled_ratio(state: GramSchmidtState, i: int, j: int, sign_only: bool) -> float:
    """Sum n·m(i, j) over the groups. With `sign_only`, a positive result may be a lower bound."""
    total, n_groups = 0.0, state.bounds.size - 1
    for group in range(n_groups):
        ratio = compute_pairwise_ratio(state, group, i, j, sign_only and n_groups == 1)
        total += get_group_size(state, group) * ratio
    return total

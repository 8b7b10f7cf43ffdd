"""Modified Gram-Schmidt: each variable's residual, given the variables eliminated so far."""

from typing import Any, NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Indices, allocate_aligned
from rootscreen_plugin.numerics.entropy import (
    FLOAT32,
    FLOAT64,
    MAX_UNPADDED_SAMPLES,
    SIMD_LANES,
    compute_negentropy,
    compute_negentropy_float32,
)
from rootscreen_plugin.numerics.intrinsics import allocate_stack_buffer
from rootscreen_plugin.numerics.jit import compile_inline, compile_inner, compile_kernel
from rootscreen_plugin.numerics.vectors import add_multiple, compute_rms, round_up, set_multiple
from rootscreen_plugin.numerics.workers import ENTROPY_OPERATION_COUNT, Workers

# Sources are regressed out of targets in tiles, whose slopes fit one stack buffer.
_SOURCES_PER_TILE, _TARGETS_PER_TILE = 32, 6
# Segments of four sources, 24 kB in total, stay in the L1 cache while the targets are streamed.
_SOURCES_PER_PASS, _SEGMENT_LENGTH = 4, 768


class GramSchmidtState(NamedTuple):
    """The state of modified Gram-Schmidt, run separately on each group of samples.

    It operates on the data, because a Gram matrix loses all precision on deep, dense graphs.
    """

    values: Floats  # [variable, sample]: centred residuals, with the groups concatenated
    bounds: Indices  # group g has samples bounds[g] to bounds[g + 1]
    scale: Floats  # [group, variable]: 1 / std
    negentropy: Floats  # [group, variable]
    loadings: Floats  # [group, eliminated, variable]: coefficient on the standardised residual
    float32_values: Array  # `values` standardised, with each group zero-padded
    padded_bounds: Indices  # the group bounds in `float32_values`


@compile_inline
def get_group_row(state: GramSchmidtState, group: int, variable: int) -> Floats:
    """Return a view of one variable's residual in one group."""
    return state.values[variable, state.bounds[group] : state.bounds[group + 1]]


@compile_inline
def get_float32_row(state: GramSchmidtState, group: int, variable: int) -> Array:
    """Return a view of the standardised, zero-padded float32 copy of that residual."""
    return state.float32_values[
        variable, state.padded_bounds[group] : state.padded_bounds[group + 1]
    ]


@compile_inline
def get_group_size(state: GramSchmidtState, group: int) -> int:
    """Return the number of samples in `group`."""
    return int(state.bounds[group + 1] - state.bounds[group])


@compile_inner
def _traverse_tile(
    state: GramSchmidtState,
    group: int,
    sources: Indices,
    targets: Indices,
    slopes: Any,
    subtract: bool,
) -> None:
    """Accumulate target·source into `slopes`, or `subtract` slopes × sources from the targets.

    Sources are processed four at a time, and the last is repeated to complete the final four.
    """
    values, last = state.values, sources.size - 1
    for start in range(state.bounds[group], state.bounds[group + 1], _SEGMENT_LENGTH):
        stop = min(start + _SEGMENT_LENGTH, state.bounds[group + 1])
        for s in range(0, sources.size, _SOURCES_PER_PASS):
            x0 = values[sources[s], start:stop]
            x1 = values[sources[min(s + 1, last)], start:stop]
            x2 = values[sources[min(s + 2, last)], start:stop]
            x3 = values[sources[min(s + 3, last)], start:stop]
            for t in range(targets.size):
                y, i = values[targets[t], start:stop], t * _SOURCES_PER_TILE + s
                b0, b1, b2, b3 = slopes[i], slopes[i + 1], slopes[i + 2], slopes[i + 3]
                if subtract:
                    for k in range(y.size):
                        y[k] -= b0 * x0[k] + b1 * x1[k] + b2 * x2[k] + b3 * x3[k]
                else:
                    for k in range(y.size):
                        b0 += y[k] * x0[k]
                        b1 += y[k] * x1[k]
                        b2 += y[k] * x2[k]
                        b3 += y[k] * x3[k]
                    slopes[i], slopes[i + 1], slopes[i + 2], slopes[i + 3] = b0, b1, b2, b3


@compile_inline
def _regress_tile(state: GramSchmidtState, group: int, sources: Indices, targets: Indices) -> None:
    slopes = allocate_stack_buffer(FLOAT64)
    n_samples = get_group_size(state, group)
    for k in range(targets.size * _SOURCES_PER_TILE):
        slopes[k] = 0.0
    _traverse_tile(state, group, sources, targets, slopes, False)
    for t in range(targets.size):
        for s in range(_SOURCES_PER_TILE):
            i = t * _SOURCES_PER_TILE + s
            if s < sources.size:
                scale = state.scale[group, sources[s]]
                state.loadings[group, sources[s], targets[t]] = slopes[i] * scale / n_samples
                slopes[i] *= scale * scale / n_samples
            else:
                slopes[i] = 0.0
    _traverse_tile(state, group, sources, targets, slopes, True)


@compile_kernel
def _regress_out(
    state: GramSchmidtState, sources: Indices, targets: Indices, update_statistics: bool
) -> None:
    """Regress uncorrelated `sources` out of `targets`."""
    for group in range(state.bounds.size - 1):
        for first in range(0, targets.size, _TARGETS_PER_TILE):
            tile = targets[first : first + _TARGETS_PER_TILE]
            _regress_tile(state, group, sources, tile)
            if update_statistics:
                for target in tile:
                    _update_statistics(state, group, target)


@compile_inline
def _update_statistics(state: GramSchmidtState, group: int, variable: int) -> None:
    """Recompute the scale, float32 copy and negentropy of one residual."""
    x, x32 = get_group_row(state, group, variable), get_float32_row(state, group, variable)
    std = state.loadings[group, variable, variable] = compute_rms(x)
    state.scale[group, variable] = 1 / std
    set_multiple(x32[: x.size], 1 / std, x)
    if x.size > MAX_UNPADDED_SAMPLES:
        state.negentropy[group, variable] = compute_negentropy_float32(x32, 1.0, x32, 0.0, x.size)
    else:
        state.negentropy[group, variable] = compute_negentropy(x, 1 / std, x, 0.0, FLOAT32)


def create_gram_schmidt_state(
    values: Floats, bounds: Indices, workers: Workers
) -> GramSchmidtState:
    """Create the state with no variable eliminated.

    `values` (n_variables, n_samples) is not copied, and `eliminate_variables` overwrites it.
    """
    n_groups, n_variables = len(bounds) - 1, len(values)
    padded_bounds = np.cumsum([0, *round_up(np.diff(bounds), SIMD_LANES)])
    float32_values = allocate_aligned(n_variables, padded_bounds[-1], np.float32)
    for end in padded_bounds[1:]:
        float32_values[:, end - SIMD_LANES : end] = 0
    state = GramSchmidtState(
        values,
        bounds,
        scale=np.empty((n_groups, n_variables)),
        negentropy=np.empty((n_groups, n_variables)),
        loadings=np.zeros((n_groups, n_variables, n_variables)),
        float32_values=float32_values,
        padded_bounds=padded_bounds,
    )
    _update_residuals(state, np.arange(0), np.arange(n_variables), workers, update_statistics=True)
    return state


def eliminate_variables(
    state: GramSchmidtState, layer: Indices, remaining: Indices, workers: Workers
) -> None:
    """Regress `layer` out of `remaining`, and each member of `layer` out of its later members."""
    for start in range(0, len(layer), _SOURCES_PER_TILE):
        stop = start + _SOURCES_PER_TILE
        sources = layer[start:stop]
        if len(layer) > 1:
            for k in range(len(sources)):
                _regress_out(state, sources[:k], sources[k : k + 1], True)
        targets = np.concatenate([layer[stop:], remaining])
        _update_residuals(state, sources, targets, workers, update_statistics=stop >= len(layer))


def _update_residuals(
    state: GramSchmidtState,
    sources: Indices,
    targets: Indices,
    workers: Workers,
    *,
    update_statistics: bool,
) -> None:
    workers.run_batches(
        lambda chunk: _regress_out(state, sources, chunk, update_statistics),
        targets,
        state.values.shape[1] * (ENTROPY_OPERATION_COUNT + 2 * len(sources) / _SOURCES_PER_PASS),
    )


def downdate_covariances(
    covariances: Floats,
    state: GramSchmidtState,
    layer: Indices,
    remaining: Indices,
    workers: Workers,
) -> None:
    """Remove a just-eliminated `layer` from the `remaining` rows of `covariances` [group, i, j].

    Each eliminated variable subtracts loading(i)·loading(j).
    """
    workers.run_batches(
        lambda chunk: _downdate_rows(covariances, state.loadings, layer, chunk),
        remaining,
        covariances[:, 0].size * len(layer),
    )


@compile_kernel
def _downdate_rows(covariances: Floats, loadings: Floats, layer: Indices, rows: Indices) -> None:
    for group in range(covariances.shape[0]):
        for i in rows:
            for eliminated in layer:
                loading = loadings[group, eliminated]
                add_multiple(covariances[group, i], -loading[i], loading)


def get_r_factors(state: GramSchmidtState, order: Indices) -> list[Floats]:
    """Return each group's upper triangular R, with RᵀR the correlation matrix in `order`."""
    return [loadings[np.ix_(order, order)] for loadings in state.loadings]

"""The dependence of each residual on its prediction, which is zero under the linear model."""

from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.residual_shape import (
    ResidualWorkspace,
    compute_feature_dependence,
    create_residual_workspace,
    fit_residual_scale,
    rescale_residual,
)
from rootscreen_plugin.numerics.vectors import (
    add_multiple,
    add_sparse_combination,
    multiply_sparse,
    set_multiple,
)
from rootscreen_plugin.numerics.workers import Workers

_OPERATIONS_PER_SAMPLE = 30  # for one variable
_BATCH_CELLS = 2**14  # so that the temporary arrays fit the cache
_RIDGE = 1e-9  # With a binary prediction, the scores are rounding error.


class LackOfFit(NamedTuple):
    """Chi-squared statistics for the variables that have a non-zero prediction."""

    variables: Indices
    heteroscedasticity: Floats
    """For dependence of the residual's scale on the prediction; 3 degrees of freedom."""
    nonlinearity: Floats
    """For any dependence that remains after rescaling; at most 8 degrees of freedom."""


def measure_lack_of_fit(values: Floats, coefficients: Floats, workers: Workers) -> LackOfFit:
    """Test each variable's residual for dependence on its prediction.

    Parameters
    ----------
    values : ndarray of shape (n_variables, n_samples)
        Standardised values.
    coefficients : ndarray of shape (n_variables, n_variables)
        Linear coefficients, [effect, cause].
    workers : Workers
        The threads that share the variables.
    """
    values, effects = np.ascontiguousarray(values), np.flatnonzero(coefficients.any(axis=1))
    statistics, n_samples = np.zeros((2, len(values))), values.shape[1]
    workers.run_batches(
        lambda chunk: _compute_statistics(
            values, coefficients, chunk, create_residual_workspace(n_samples), statistics
        ),
        effects,
        _OPERATIONS_PER_SAMPLE * n_samples,
    )
    return LackOfFit(effects, *statistics[:, effects])


def measure_curvature(values: Floats, coefficients: Floats, effects: Indices) -> Floats:
    """Test the mean of each of `effects` for a nonlinear dependence on its prediction.

    These score statistics have at most 3 degrees of freedom, whatever the residual's distribution.
    `LackOfFit.nonlinearity` also responds to its shape, which for an ordinal or zero-inflated
    variable follows the prediction even if the effect is linear. The arguments are as in
    `measure_lack_of_fit`.
    """
    statistics = np.empty(len(effects))
    for batch in np.array_split(
        np.arange(len(effects)), len(effects) * values.shape[1] // _BATCH_CELLS + 1
    ):
        prediction = multiply_sparse(coefficients[effects[batch]], values)
        squares = prediction * prediction
        bounded = prediction / np.sqrt(2 * np.abs(prediction).mean(axis=1)[:, None] ** 2 + squares)
        even = bounded * bounded
        columns = np.stack([values[effects[batch]], bounded, even, even * bounded], axis=1)
        columns -= columns.mean(axis=2, keepdims=True)
        line = prediction - prediction.mean(axis=1, keepdims=True)
        line /= np.linalg.norm(line, axis=1, keepdims=True)
        columns -= (columns @ line[:, :, None]) * line[:, None]
        scores = columns[:, :1] * columns[:, 1:]
        totals, covariance = scores.sum(axis=2), scores @ scores.mT + _RIDGE * np.eye(3)
        statistics[batch] = np.vecdot(
            totals, np.linalg.solve(covariance, totals[..., None])[..., 0]
        )
    return statistics


@compile_kernel
def _compute_statistics(
    values: Floats,
    coefficients: Floats,
    effects: Indices,
    workspace: ResidualWorkspace,
    statistics: Floats,
) -> None:
    for effect in effects:
        set_multiple(workspace.prediction, 0.0, values[effect])
        add_sparse_combination(workspace.prediction, 1.0, coefficients[effect], values)
        set_multiple(workspace.residual, 1.0, values[effect])
        add_multiple(workspace.residual, -1.0, workspace.prediction)
        statistics[0, effect] = fit_residual_scale(workspace)
        rescale_residual(workspace)
        statistics[1, effect] = compute_feature_dependence(workspace)

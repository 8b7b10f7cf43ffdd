"""Confidence intervals of edge coefficients that allow for units, imputation and selection."""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, stdtrit

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.core.sparse import encode_one_hot
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.design import get_knowledge_or_empty
from rootscreen_plugin.preprocessing.observations import find_latent_variables
from rootscreen_plugin.preprocessing.pipeline import prepare_groups
from rootscreen_plugin.results.network import Network
from rootscreen_plugin.scores.equations import ColumnLayout
from rootscreen_plugin.scores.penalty import MIN_PENALTY, compute_ebic_penalty

_TAIL_PROBABILITY = 0.025
_MAX_MISSING_INFORMATION = 0.9  # The estimate of this fraction is noisy, and 1 is a pole.
_MAX_LEVERAGE = 0.99  # A unit that alone determines a coefficient has no jackknife estimate.
_THRESHOLD_QUANTILE = 0.05  # of the t statistics; their minimum would depend on a single edge
_N_BISECTIONS = 40


def add_weight_intervals(
    networks: list[Network],
    table: Table,
    group_tables: list[Table],
    config: FitConfig,
    knowledge: KnowledgeMasks | None,
    seed: int,
) -> list[Network]:
    """Give each edge a 95% interval, and a `std_error` that allows for units and imputation.

    `table` is preprocessed, and `group_tables` is the result of `prepare_groups` on all its rows.
    """
    layout = ColumnLayout(group_tables[0])
    knowledge = get_knowledge_or_empty(knowledge, len(group_tables[0].names))
    differences: list[Floats | None] = [None] * len(networks)
    if find_latent_variables(table).size and any(len(n.diagnostics.edges) for n in networks):
        redrawn = prepare_groups(
            replace(table, latent_model=group_tables[0].latent_model),
            config,
            np.random.default_rng([seed, 1]),
        )
        differences = list(map(_subtract_imputations, networks, group_tables, redrawn))
    return [
        _add_intervals(network, layout, knowledge, difference)
        for network, difference in zip(networks, differences, strict=True)
    ]


def _subtract_imputations(network: Network, first: Table, second: Table) -> Floats:
    """Return `second` minus `first` at the fitted rows; 0 where either has excluded the row."""
    frames = (t.data.set_axis(t.samples.index.map(str)) for t in (first, second))
    ids = list(map(str, network.get_data().sample_ids))
    old, new = (frame[~frame.index.duplicated()].reindex(ids) for frame in frames)
    return np.asarray((new - old).fillna(0), float)


def _add_intervals(
    network: Network, layout: ColumnLayout, knowledge: KnowledgeMasks, difference: Floats | None
) -> Network:
    graph, data, edges = network.graph, network.get_data(), network.diagnostics.edges
    effects, causes = graph.get_edge_indices()
    weights, model_errors = edges["weight"].to_numpy(float), edges["std_error"].to_numpy(float)
    variances, dof = model_errors**2, np.ones(len(edges))
    is_between = layout.is_per_subject[effects] | layout.is_per_subject[causes]
    is_between &= data.subject_means is not None
    estimator = _VarianceEstimator(network, layout, difference)
    for effect in np.unique(effects).tolist():
        rows = np.flatnonzero(effects == effect)
        jackknife, inflation, dof[rows] = estimator.estimate_variances(effect, causes[rows])
        # The other equations already have cluster-robust errors, from their own likelihood or rows.
        is_linear = ~is_between[rows] & ~layout.is_discrete[effect]
        variances[rows] = np.fmax(variances[rows], np.where(is_linear, jackknife, np.nan))
        variances[rows] *= inflation
    for row in np.flatnonzero(graph.get_curve_mask()[effects, causes]):
        variances[row] += estimator.estimate_averaging_variance(effects[row], causes[row])
    if data.subject_means is not None:
        n_parents = np.bincount(effects, is_between)[effects]
        dof = np.where(
            is_between, np.maximum(len(data.subject_means.units) - n_parents - 1, 1), dof
        )

    # An edge that knowledge requires, or that was selected for its curvature, is not truncated.
    is_required = knowledge.required_edges[effects, causes]
    is_selected = ~is_required & np.array(
        [pair not in graph.functions for pair in zip(effects, causes, strict=True)], bool
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = np.abs(weights / model_errors)[is_selected]
    threshold = _estimate_threshold(statistics, len(data.units), len(graph.names))
    std_errors = np.sqrt(variances)
    low, high = compute_selective_intervals(
        weights, std_errors, dof, is_selected * threshold * model_errors
    )
    edges = edges.assign(
        std_error=std_errors,
        weight_low=low,
        weight_high=high,
        direction_known=is_required | ~knowledge.allowed[causes, effects],
    )
    return replace(network, diagnostics=replace(network.diagnostics, edges=edges))


class _VarianceEstimator:
    """Sandwich variances of the linear equations of one network."""

    def __init__(self, network: Network, layout: ColumnLayout, difference: Floats | None) -> None:
        self._functions, self._data = network.graph.functions, network.get_data()
        self._covariates, self._difference = np.flatnonzero(layout.is_covariate), difference
        units = self._data.units
        self._unit_matrix: csr_array | None = None
        if units.max() + 1 < len(units):
            self._unit_matrix = csr_array(encode_one_hot(units).T)

    def estimate_variances(self, effect: int, causes: Indices) -> tuple[Floats, Floats, Floats]:
        """Return, for each cause, the variance, its inflation by imputation, and its dof.

        The variance is the jackknife's over units, as in `RegressionFit.estimate_variances`.
        """
        columns = np.concatenate([causes, np.setdiff1d(self._covariates, causes), [effect]])
        values, n_causes = self._data.values[:, columns], len(causes)
        row_weights, residuals = self._fit_equation(values, effect, causes)
        influence, information = row_weights * residuals, row_weights**2
        leverage = self._sum_by_unit(information) / _replace_zeros(information.sum(axis=0))
        corrected = self._sum_by_unit(influence) / (1 - np.minimum(leverage, _MAX_LEVERAGE))
        max_dof = max(len(values) - len(columns), 1)
        dof = 1 / np.clip(np.vecdot(leverage.T, leverage.T), 1 / max_dof, 1)
        inflation = np.ones(n_causes)
        if self._difference is not None:
            redrawn = values + self._difference[:, columns]
            other = np.multiply(*self._fit_equation(redrawn, effect, causes))
            total = _replace_zeros((influence**2 + other**2).sum(axis=0))
            missing = ((influence - other) ** 2).sum(axis=0) / total
            # Rubin's rule for a single imputation, with this fraction of missing information.
            inflation = 2 / (1 - np.minimum(missing, _MAX_MISSING_INFORMATION)) - 1
        return np.vecdot(corrected.T, corrected.T), inflation, dof

    def estimate_averaging_variance(self, effect: int, cause: int) -> float:
        """Return the variance of a known curve's mean slope, over samples of its cause."""
        inputs = self._data.values[:, cause]
        slopes = self._functions[effect, cause].compute_slopes(inputs - inputs.mean())
        influence = self._sum_by_unit(slopes - slopes.mean()) / len(slopes)
        return float(influence @ influence)

    def _fit_equation(self, values: Floats, effect: int, causes: Indices) -> tuple[Floats, Floats]:
        """Regress the last column on the others, without the rows in which it is perturbed.

        Return each row's weight in the coefficient of each cause, and the residuals as a column.
        """
        centred, mask = values - values.mean(axis=0), self._data.intervention_mask
        for k, cause in enumerate(causes):
            if function := self._functions.get((effect, cause)):
                centred[:, -1] -= function.evaluate_at(centred[:, k])
        if mask is not None and not mask[:, effect].all():
            centred -= centred[~mask[:, effect]].mean(axis=0)
            centred[mask[:, effect]] = 0
        predictors, response = centred[:, :-1], centred[:, -1:]
        gram = predictors.T @ predictors
        norms = _replace_zeros(np.sqrt(gram.diagonal()))
        scale = np.outer(norms, norms)
        inverse = np.linalg.pinv(gram / scale, hermitian=True) / scale
        residuals = response - predictors @ (inverse @ (predictors.T @ response))
        return (inverse[: len(causes)] @ predictors.T).T, residuals

    def _sum_by_unit(self, values: Floats) -> Floats:
        return values if self._unit_matrix is None else np.asarray(self._unit_matrix @ values)


def _replace_zeros(divisors: Floats) -> Floats:
    return np.where(divisors > 0, divisors, 1)


def _estimate_threshold(statistics: Floats, n_samples: int, n_variables: int) -> float:
    """Estimate the t statistic that an edge needed, within the range of the adaptive penalty."""
    finite = statistics[np.isfinite(statistics)]
    lowest = np.quantile(finite, _THRESHOLD_QUANTILE) if finite.size else 0
    max_penalty = compute_ebic_penalty(n_samples, n_variables)
    return math.sqrt(min(max(lowest**2, MIN_PENALTY), max_penalty))


def compute_selective_intervals(
    weights: Floats, std_errors: Floats, dof: Floats, min_magnitudes: Floats
) -> tuple[Floats, Floats]:
    """Return 95% limits for `weights` that were reported because they exceed `min_magnitudes`.

    The limit nearer to 0 inverts the truncated normal distribution (Lee et al. 2016). The other is
    that of the t interval, which selection only makes conservative, and which keeps each weight
    inside its interval. All arrays have shape (n_edges,).
    """
    margins = stdtrit(dof, 1 - _TAIL_PROBABILITY) * std_errors
    magnitudes, scale = np.abs(weights), _replace_zeros(std_errors)
    z_scores = magnitudes / scale
    thresholds = np.minimum(np.nan_to_num(min_magnitudes) / scale, z_scores)
    # At a mean of -2, the tail probability of any positive z score is below 2.5%.
    lower, upper = np.full(len(weights), -2.0), z_scores
    for _ in range(_N_BISECTIONS):
        mean = (lower + upper) / 2
        selected = ndtr(mean - thresholds) + ndtr(-mean - thresholds)
        is_rejected = ndtr(mean - z_scores) < _TAIL_PROBABILITY * selected
        lower, upper = np.where(is_rejected, mean, lower), np.where(is_rejected, upper, mean)
    inner_margins = np.maximum(margins, (z_scores - upper) * std_errors)
    is_positive = weights >= 0
    return (
        weights - np.where(is_positive, inner_margins, margins),
        weights + np.where(is_positive, margins, inner_margins),
    )

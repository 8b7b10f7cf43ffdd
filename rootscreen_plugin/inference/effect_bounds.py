"""The three kinds of uncertainty of a total effect: coefficients, graph and identification."""

from functools import cached_property

import numpy as np
from scipy.sparse import block_diag, csr_array
from scipy.special import ndtri

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.sparse import encode_one_hot
from rootscreen_plugin.inference.identifiability import GAUSSIAN_FLAG
from rootscreen_plugin.inference.orientation import find_compelled_edges
from rootscreen_plugin.inference.structural_model import Solver, StructuralModel
from rootscreen_plugin.numerics.glm import regress_out
from rootscreen_plugin.results.network import MIN_DIRECTION_SUPPORT

Z_95 = float(ndtri(0.975))
_ROUNDING_TOLERANCE = 1e-9
_RIDGE = 1e-6  # Parents may be collinear, or constant within subjects.


class CoefficientUncertainty:
    """The delta method on the coefficients of the reported graph."""

    def __init__(self, model: StructuralModel, solve: Solver) -> None:
        self._model, edges = model, model.edges
        margins = Z_95 * edges["std_error"].to_numpy(float)
        if "direction_known" in model.network.diagnostics.edges:
            # The longer side of an edge's interval includes its selection and degrees of freedom.
            sides = edges[["weight_low", "weight_high"]].sub(edges["weight"], axis=0)
            margins = sides.abs().max(axis=1).to_numpy(float)
        self._margins = np.nan_to_num(margins) * model.link_slopes[model.effects]
        self._children = np.unique(model.effects)
        identity = np.eye(model.n_columns)[:, self._children]
        self._squared_responses = model.compute_responses(solve, identity) ** 2

    @cached_property
    def _correlations(self) -> csr_array:
        """The correlations of the coefficients, in the order of the edges. Equations are apart."""
        model, blocks = self._model, []
        for child in self._children:
            causes = model.causes[model.incoming_edges[child]]
            block = np.eye(len(causes))
            if len(causes) > 1 and model.network.data is not None:
                gram = model.centred_values[:, causes].T @ model.centred_values[:, causes]
                block = _normalise_covariance(
                    np.linalg.inv(_normalise_covariance(gram) + _RIDGE * block)
                )
            blocks.append(block)
        positions = np.argsort(np.argsort(model.effects, kind="stable"))
        return csr_array(block_diag(list(map(csr_array, blocks)), "csr"))[positions][:, positions]

    def compute_margins(self, responses: Floats) -> Floats:
        """Return the half-widths of the 95% intervals of `responses` [lag, column, query]."""
        model, margins = self._model, np.zeros_like(responses)
        if not self._children.size:
            return margins
        equations = csr_array(encode_one_hot(np.searchsorted(self._children, model.effects)).T)
        for visit, response in enumerate(responses):
            terms = self._margins[:, None] * response[model.causes]
            variances = np.maximum(equations @ (terms * (self._correlations @ terms)), 0)
            # All visits use the same coefficients, so their errors add as if fully correlated.
            for lag in range(len(responses) - visit):
                margins[visit + lag] += np.sqrt(self._squared_responses[lag] @ variances)
        return margins


def _normalise_covariance(covariance: Floats) -> Floats:
    std = np.sqrt(covariance.diagonal())
    std[std == 0] = 1
    return np.asarray(covariance / np.outer(std, std))


def _find_unoriented_edges(model: StructuralModel) -> Mask:
    """Mark the undirected edges, and the arrows that Gaussian data cannot support.

    Resamples overlap, so they can agree on one of several equivalent directions by chance.
    """
    effects, causes, edges = model.effects, model.causes, model.edges
    is_directed: Mask = edges["directed"].to_numpy(bool) | (model.lags[causes] > 0)
    is_gaussian = model.annotations["flags"].str.contains(GAUSSIAN_FLAG).to_numpy(bool)
    is_weak = is_directed & is_gaussian[effects] & is_gaussian[causes]
    is_weak &= edges["direction_support"].to_numpy(float) < MIN_DIRECTION_SUPPORT
    is_weak &= ~edges["nonlinear"].to_numpy(bool)
    if is_weak.any():
        parents = model.network.graph.structure.parents
        directed = np.zeros_like(parents)
        directed[effects, causes] = is_directed & ~is_weak
        is_directed &= find_compelled_edges(parents, directed)[effects, causes]
    return ~is_directed


class GraphAmbiguity:
    """The effects that undirected and bidirected edges, or an undetected edge, would allow."""

    def __init__(self, model: StructuralModel) -> None:
        self._model, bidirected = model, model.network.graph.structure.bidirected
        self._is_undirected = _find_unoriented_edges(model)
        self.is_doubtful: Mask = self._is_undirected | bidirected[model.effects, model.causes]
        self._successors: list[list[int]] = [[] for _ in range(model.n_columns)]
        for effect, cause, is_undirected in zip(
            model.effects.tolist(), model.causes.tolist(), self._is_undirected, strict=True
        ):
            self._successors[cause].append(effect)
            if is_undirected:
                self._successors[effect].append(cause)

    @cached_property
    def _solvers(self) -> list[Solver]:
        slopes, certain = self._model.slopes, self._model.slopes * ~self.is_doubtful
        return list(map(self._model.build_solver, (slopes, abs(slopes), certain, abs(certain))))

    def sum_doubtful_paths(self, unit_shifts: Floats) -> tuple[Floats, Floats]:
        """Sum the negative and the positive paths through doubtful edges, [lag, column, query]."""
        total, magnitude, certain_total, certain_magnitude = (
            self._model.compute_responses(solve, unit_shifts) for solve in self._solvers
        )
        sums = (total - certain_total + sign * (magnitude - certain_magnitude) for sign in (-1, 1))
        negative, positive = (
            np.where(abs(s) > _ROUNDING_TOLERANCE * magnitude, s / 2, 0) for s in sums
        )
        return negative, positive

    def find_ambiguous_targets(self, cause: int) -> Indices:
        """Return the columns on which the effect changes if `cause` causes its other neighbours.

        These are the parents along undirected edges, and the ends of its bidirected edges.
        """
        model, structure = self._model, self._model.network.graph.structure
        edges = np.array(model.incoming_edges[cause], np.int64)
        spouses = structure.bidirected[cause] & ~structure.parents[cause]
        stack = model.causes[edges[self._is_undirected[edges]]].tolist()
        stack += np.flatnonzero(spouses & structure.parents[:, cause]).tolist()
        reached = {cause, *stack}
        while stack:
            successors = set(self._successors[stack.pop()]) - reached
            reached |= successors
            stack += successors
        return np.union1d(np.array(list(reached - {cause}), np.int64), np.flatnonzero(spouses))

    def regress_on_cause(self, cause: int, targets: Indices) -> tuple[Floats, Floats]:
        """Return the slope of each target on `cause`, and the half-width of its 95% interval.

        The regression adjusts for the covariates and the directed parents of `cause`, so it does
        not depend on the rest of the graph. The variances are cluster-robust.
        """
        model, data = self._model, self._model.network.get_data()
        edges = np.array(model.incoming_edges[cause], np.int64)
        parents = model.causes[edges[~self._is_undirected[edges]]]
        adjusted = np.setdiff1d(np.union1d(parents, model.covariates), cause)
        is_per_subject = model.annotations["per_subject"].to_numpy(bool)
        is_between = (is_per_subject[targets] | is_per_subject[cause]) & bool(data.subject_means)
        slopes, margins = np.zeros((2, len(targets)))
        for rows, is_selected in (data, ~is_between), (data.subject_means, is_between):
            if rows is None or not is_selected.any():
                continue
            values = rows.values if rows is data else rows.restore_observed_values()
            values = values[:, [cause, *targets[is_selected], *adjusted]]
            values, predictors = np.split(
                values - values.mean(axis=0), [1 + is_selected.sum()], axis=1
            )
            if adjusted.size:
                values = regress_out(values, predictors)
            row_weights = values[:, 0] / (values[:, 0] @ values[:, 0] or 1)
            slopes[is_selected] = row_weights @ values[:, 1:]
            residuals = values[:, 1:] - values[:, :1] * slopes[is_selected]
            influence = csr_array(encode_one_hot(rows.units).T) @ (row_weights[:, None] * residuals)
            margins[is_selected] = Z_95 * np.linalg.norm(influence, axis=0)
        return slopes, margins

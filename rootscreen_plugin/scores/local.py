"""Local scores: the cost of one node as a function of its parents."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import chdtri

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics.glm import RegressionFit, regress_out
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.scores.cost import compute_residual_cost
from rootscreen_plugin.scores.equations import RegressionData

FALSE_EDGE_RATE = 0.02
"""The probability that a node gets any parent by chance; the FDR of edges from covariates."""

type Parents = frozenset[int]


class NodeModel(NamedTuple):
    """The fitted equation of one node. It holds no rows, so it is cheap to cache.

    Attributes
    ----------
    cost : float
        The value of `LocalScore.compute_cost`.
    terms : ndarray of int, shape (n_terms,)
        The column behind each term. A parent may have several terms.
    coefficients : ndarray of shape (n_terms, n_responses)
        A categorical node has one response for each level but the reference; others have one.
    covariance : ndarray of shape (n_responses * n_terms, n_responses * n_terms)
        The model-based covariance of `coefficients.ravel("F")`.
    parent_statistics : dict of int to float
        Each parent's Wald statistic per term. Selection tries to remove the smallest first.
    """

    cost: float
    terms: Indices
    coefficients: Floats
    covariance: Floats
    parent_statistics: dict[int, float]


class LocalScore(Protocol):
    """The score of one node. A graph's cost is the sum of its nodes' costs; lower is better.

    Attributes
    ----------
    row_mask : ndarray of bool, shape (n_rows,), or None
        The rows that the node's equation describes, for example those without an intervention on
        it. None means all rows. It is the same for every parent set, so that costs are comparable.
    """

    row_mask: Mask | None

    def compute_cost(self, parents: Parents) -> float:
        """Return minus twice the log likelihood, plus a penalty for each parent.

        Parameters
        ----------
        parents : frozenset of int
            Node indices, as in `ColumnLayout.node_index`.

        Returns
        -------
        float
            The cost, up to a constant that does not depend on `parents`.
        """

    def fit_model(self, parents: Parents) -> NodeModel:
        """Fit the node's equation on the rows in `row_mask`.

        Parameters
        ----------
        parents : frozenset of int

        Returns
        -------
        NodeModel
        """

    def propose_parent(self, parents: Parents, candidates: Indices) -> int:
        """Return the node most likely to lower the cost, so that selection need not fit them all.

        Parameters
        ----------
        parents : frozenset of int
        candidates : ndarray of int, shape (n_candidates,)
            At least one column. Columns of `parents` may be among them.

        Returns
        -------
        int
            The node of one candidate. Returning a member of `parents` ends the selection.
        """


def compute_parent_penalty(n_coefficients: Indices | int, n_columns: int) -> float:
    """Return the summed chi-squared critical values of parents with `n_coefficients` each.

    The level is `FALSE_EDGE_RATE`, with a Bonferroni correction for `n_columns` candidates.
    """
    return float(chdtri(n_coefficients, FALSE_EDGE_RATE / n_columns).sum())


class RegressionScore(ABC):
    """A `LocalScore` whose model is a regression on the parents and on all covariates.

    Parameters
    ----------
    data : RegressionData
    node : int
    row_mask : ndarray of bool, shape (n_rows,), optional
        Selects rows of `data`.
    """

    def __init__(self, data: RegressionData, node: int, row_mask: Mask | None = None) -> None:
        self.row_mask = row_mask
        self._data = data if row_mask is None else data.select_rows(row_mask)
        self._node = node

    @abstractmethod
    def _compute_deviance(self, fit: RegressionFit) -> float:
        """Return minus twice the log likelihood at the effective sample size."""

    def compute_cost(self, parents: Parents) -> float:
        return self.fit_model(parents).cost

    def fit_model(self, parents: Parents) -> NodeModel:
        layout = self._data.layout
        sizes, terms = layout.node_size, layout.get_columns(parents)
        fit = self._data.fit_equation(self._node, terms)
        penalty = compute_parent_penalty(sizes[self._node] * sizes[list(parents)], len(sizes))
        wald = (fit.coefficients**2 / np.maximum(fit.variances, np.finfo(float).tiny)).sum(axis=1)
        wald_by_node = np.bincount(layout.node_index[terms], wald[: len(terms)])
        return NodeModel(
            cost=self._compute_deviance(fit) + penalty,
            terms=terms,
            coefficients=fit.coefficients[: len(terms)],
            covariance=fit.get_covariance(len(terms)),
            parent_statistics={k: wald_by_node[k] / sizes[k] for k in parents},
        )

    def propose_parent(self, parents: Parents, candidates: Indices) -> int:
        """Return the candidate with the largest partial correlation with the residuals."""
        layout = self._data.layout
        fit = self._data.fit_equation(self._node, layout.get_columns(parents))
        partialled = regress_out(self._data.values[:, candidates], fit.predictors)
        products = partialled.T @ fit.residuals
        explained = (products @ np.linalg.pinv(fit.residuals.T @ fit.residuals)) * products
        squared_norms = np.einsum("ij,ij->j", partialled, partialled)
        partial_r2 = explained.sum(axis=1) / np.where(squared_norms > 0, squared_norms, np.inf)
        nodes = layout.node_index[candidates]
        partial_r2[np.isin(nodes, list(parents))] = 0
        return int(nodes[partial_r2.argmax()])


class LinearScore(RegressionScore):
    """The score of a continuous node that is linear in its parents, with errors of any shape.

    An endpoint has no children, so no direction rests on its errors, which are taken as Gaussian.
    """

    def __init__(
        self, data: RegressionData, node: int, workers: Workers, row_mask: Mask | None = None
    ) -> None:
        super().__init__(data, node, row_mask)
        self._workers = workers

    def _compute_deviance(self, fit: RegressionFit) -> float:
        negentropy = 0.0
        if not self._data.layout.is_endpoint[self._node]:
            residuals = GraphResiduals(fit.residuals.T, np.zeros((1, 1)), self._workers)
            negentropy = residuals.negentropy[0]
        return compute_residual_cost(self._data.effective_sample_size, fit.dispersion, negentropy)


class LogisticScore(RegressionScore):
    """The score of a binary or categorical node that is multinomial logistic in its parents."""

    def _compute_deviance(self, fit: RegressionFit) -> float:
        return self._data.effective_sample_size / len(fit.residuals) * float(fit.deviance)


class CachedScore:
    """A `LocalScore` that fits each parent set of the wrapped `score` only once."""

    def __init__(self, score: LocalScore) -> None:
        self.row_mask = score.row_mask
        self._score = score
        self._models: dict[Parents, NodeModel] = {}

    def compute_cost(self, parents: Parents) -> float:
        return self.fit_model(parents).cost

    def fit_model(self, parents: Parents) -> NodeModel:
        if parents not in self._models:
            self._models[parents] = self._score.fit_model(parents)
        return self._models[parents]

    def propose_parent(self, parents: Parents, candidates: Indices) -> int:
        return self._score.propose_parent(parents, candidates)


def build_local_score(
    data: RegressionData, node: int, workers: Workers, row_mask: Mask | None = None
) -> LocalScore:
    """Return the cached score that suits the type of `node`."""
    if data.layout.is_discrete[node]:
        return CachedScore(LogisticScore(data, node, row_mask))
    return CachedScore(LinearScore(data, node, workers, row_mask))

"""The regression equation of each variable: linear or logistic, within or across subjects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import batched

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.units import get_resampling_units
from rootscreen_plugin.numerics.glm import (
    Estimate,
    RegressionFit,
    fit_linear,
    fit_logistic,
    regress_out,
)
from rootscreen_plugin.results.graph import CausalGraph

_MAX_STACK_CELLS = 2**17  # of the equations that are solved together; more would miss the cache


class ColumnLayout:
    """The role of each column of a prepared table. Each attribute has shape (n_columns,).

    Attributes
    ----------
    is_covariate, is_per_subject, is_lagged : ndarray of bool
    is_discrete : ndarray of bool
        The column has a logistic equation.
    is_endpoint : ndarray of bool
        The column is an outcome for which the linear search has no likelihood or no sample size.
    is_external : ndarray of bool
        The column is excluded from the linear search: a covariate or an endpoint.
    node_index : ndarray of int
        The node of each column. The level indicators of a categorical variable are one node, whose
        index is that of its first column. Any other column is a node by itself.
    node_size : ndarray of int
        The number of columns of each node.
    name_rank : ndarray of int
        The alphabetical rank, which breaks ties independently of the column order.
    """

    def __init__(self, table: Table) -> None:
        variables = table.variables
        self.is_covariate: Mask = np.array([v.role == "covariate" for v in variables])
        self.is_per_subject: Mask = np.array([v.per_subject for v in variables])
        self.is_lagged: Mask = np.array([v.lag > 0 for v in variables])
        has_levels = np.array([v.is_discrete for v in variables])
        self.is_discrete: Mask = has_levels & ~self.is_covariate & ~self.is_lagged
        is_outcome = np.array([v.role == "outcome" for v in variables]) & ~self.is_lagged
        self.is_endpoint: Mask = is_outcome & (self.is_discrete | self.is_per_subject)
        self.is_external: Mask = self.is_covariate | self.is_endpoint
        first_columns: dict[str, int] = {}
        self.node_index: Indices = np.array(
            [
                first_columns.setdefault(v.factor, k) if v.factor and self.is_discrete[k] else k
                for k, v in enumerate(variables)
            ]
        )
        self.node_size: Indices = np.bincount(self.node_index, minlength=len(variables))
        self.name_rank: Indices = np.argsort(np.argsort(table.names))

    def get_columns(self, nodes: Iterable[int]) -> Indices:
        """Return the columns of `nodes`, in ascending order."""
        is_selected = np.zeros(len(self.node_index), bool)
        is_selected[list(nodes)] = True
        return np.flatnonzero(is_selected[self.node_index])

    def get_nodes(self, column_mask: Mask) -> Indices:
        """Return the nodes of the masked columns, in alphabetical order."""
        nodes = np.unique(self.node_index[column_mask])
        return nodes[np.argsort(self.name_rank[nodes])]


class RegressionData:
    """The rows on which an equation is fitted: samples, or subject means.

    Attributes
    ----------
    layout : ColumnLayout
    effective_sample_size : float
        By default, the number of rows minus the degrees of freedom of earlier adjustments.
    values : ndarray of shape (n_rows, n_columns)
        Centred. A constant column is exactly 0.
    is_varying : ndarray of bool, shape (n_columns,)
    covariates : ndarray of int
        The covariate columns that vary in these rows.
    """

    def __init__(
        self, table: Table, layout: ColumnLayout, effective_sample_size: float | None = None
    ) -> None:
        self._table, self.layout = table, layout
        self._nominal_sample_size = table.n_samples - table.adjustment_dof
        self.effective_sample_size = effective_sample_size or self._nominal_sample_size
        values = table.values.astype(float, copy=False)
        self.is_varying: Mask = np.ptp(values, axis=0) > 0
        self.values: Floats = np.asfortranarray(values - values.mean(axis=0))
        self.values[:, ~self.is_varying] = 0
        self.covariates = np.flatnonzero(layout.is_covariate & self.is_varying)

    @cached_property
    def adjusted_values(self) -> Floats:
        """The residuals of `values` on the covariates."""
        if not self.covariates.size:
            return self.values
        return regress_out(self.values, self.values[:, self.covariates])

    @cached_property
    def correlations(self) -> Floats:
        """The correlations of `adjusted_values`. A constant is uncorrelated with all others."""
        norms = np.linalg.norm(self.adjusted_values, axis=0)
        scaled = self.adjusted_values / np.where(norms > 0, norms, 1)
        return np.asarray(scaled.T @ scaled + np.diag(norms == 0))

    @cached_property
    def units(self) -> Indices:
        """The resampling unit of each row, over which variances are cluster-robust."""
        return get_resampling_units(self._table)

    def select_rows(self, row_mask: Mask) -> "RegressionData":
        """Return the masked rows, centred again, with a proportional effective sample size."""
        sample_size = self.effective_sample_size * row_mask.mean()
        return RegressionData(self._table.select_rows(row_mask), self.layout, sample_size)

    def fit_equation(
        self, node: int, causes: Sequence[int] | Indices, offset: Floats | float = 0.0
    ) -> RegressionFit:
        """Regress `node` on the columns `causes`, in their order, then on all other covariates."""
        other_covariates = [k for k in self.covariates if k not in causes]
        predictors = self.values[:, np.array([*causes, *other_covariates], np.int64)]
        responses = self.layout.get_columns([node])
        if not self.layout.is_discrete[node]:
            return fit_linear(predictors, self.values[:, responses], offset)
        table = self._table
        observed = table.values if table.unadjusted_values is None else table.unadjusted_values
        return fit_logistic(predictors, observed[:, responses].astype(float), offset)

    def estimate_stack(
        self, nodes: Indices, causes: Indices, offset: Floats | float = 0.0
    ) -> Estimate:
        """Return the coefficients of `causes` (n_nodes, n_causes), with cluster-robust variances.

        `nodes` are one discrete node, or linear nodes whose `causes` have the same covariates.
        """
        # Without declared subjects, the effective sample size accounts for dependent rows.
        has_subjects = bool(self._table.design.subject)
        sample_size = self._nominal_sample_size if has_subjects else self.effective_sample_size
        if self.layout.is_discrete[nodes[0]]:
            fit = self.fit_equation(nodes[0], causes[0], np.squeeze(offset, 0))
            fields = fit.estimate_variances(self.units, sample_size)
            estimate = Estimate(*(field[None] for field in fields))
        else:
            others = np.tile(np.setdiff1d(self.covariates, causes), (len(nodes), 1))
            predictors = self.values.T[np.hstack([causes, others])].mT
            fit = fit_linear(predictors, self.values.T[nodes, :, None], offset)
            estimate = fit.estimate_variances(self.units, sample_size)
        return estimate.select_predictors(np.arange(causes.shape[1]))


class Equations:
    """The equations of one group of samples. Each is adjusted for all the covariates."""

    def __init__(self, table: Table, effective_sample_size: float | None = None) -> None:
        self.layout = ColumnLayout(table)
        self.samples = RegressionData(table, self.layout, effective_sample_size)
        means = table.subject_means
        self._subjects = self.samples if means is None else RegressionData(means, self.layout)

    @cached_property
    def is_estimable(self) -> Mask:
        """[effect, cause]: the cause varies in the pair's rows, and so does a linear effect."""
        across, within = (
            (data.is_varying | self.layout.is_discrete)[:, None] & data.is_varying
            for data in (self._subjects, self.samples)
        )
        is_per_subject = self.layout.is_per_subject
        return np.where(is_per_subject[:, None] | is_per_subject, across, within)

    def get_data(self, *columns: int) -> RegressionData:
        """Return the subject means if any of `columns` is fixed within subjects, else samples."""
        return self._subjects if self.layout.is_per_subject[list(columns)].any() else self.samples

    def estimate_coefficients(self, node: int, causes: Indices) -> Estimate:
        """Return the joint estimate for `causes`, of shape (n_causes, n_columns of `node`)."""
        return self.estimate_each({node: causes})[node]

    def estimate_each(self, causes: Mapping[int, Indices]) -> dict[int, Estimate]:
        """Estimate the coefficients of each node's `causes`. Like equations are solved together."""
        layout, stacks = self.layout, defaultdict(list)
        for node, columns in causes.items():
            form = np.where(
                layout.is_covariate[columns], columns, -1 - layout.is_per_subject[columns]
            )
            kind = node if layout.is_discrete[node] else -1 - layout.is_per_subject[node]
            stacks[kind, *form.tolist()].append(node)
        estimates: dict[int, Estimate] = {}
        for key, stack in stacks.items():
            size = _MAX_STACK_CELLS // (len(key) * len(self.samples.values)) + 1
            for nodes in batched(stack, size):
                columns = np.array([causes[node] for node in nodes], np.int64)
                fields = self._estimate_stack(np.array(nodes), columns)
                estimates.update(zip(nodes, map(Estimate, *fields), strict=True))
        return {node: estimates[node] for node in causes}

    def _estimate_stack(self, nodes: Indices, causes: Indices) -> Estimate:
        """Test the causes that are fixed within subjects on the subject means.

        The within-subject effects of the other causes are an offset there.
        """
        data, is_fixed = self.get_data(nodes[0]), self.layout.is_per_subject[causes[0]]
        if data is self._subjects or not is_fixed.any():
            return data.estimate_stack(nodes, causes)
        within = data.estimate_stack(nodes, causes[:, ~is_fixed])
        offset = self._subjects.values.T[causes[:, ~is_fixed]].mT @ within.coefficients
        across = self._subjects.estimate_stack(nodes, causes[:, is_fixed], offset)
        joined = Estimate(*map(np.hstack, zip(within, across, strict=True)))
        return joined.select_predictors(np.argsort(np.argsort(is_fixed, kind="stable")))


def build_equations(table: Table, graph: CausalGraph) -> Equations:
    """Return the equations of `table` at the effective sample size of the fit of `graph`."""
    return Equations(table, None if graph.summary is None else graph.summary.effective_samples)

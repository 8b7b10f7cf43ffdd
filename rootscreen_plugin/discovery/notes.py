"""The third stage of a fit: the notes and summaries that its graphs carry."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, take_submatrix
from rootscreen_plugin.core.constraints import KnowledgeMasks, format_edges
from rootscreen_plugin.core.messages import Note, format_list
from rootscreen_plugin.core.paths import compute_ancestor_matrix
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.linear_search import FitResult
from rootscreen_plugin.discovery.preparation import RowUsage
from rootscreen_plugin.numerics.residuals import GraphResiduals, take_subsample
from rootscreen_plugin.results.summary import FitSummary
from rootscreen_plugin.search.dataset import Dataset

# For Gaussian errors, 2nJ is about chi-squared with 2 degrees of freedom, and rarely above this.
_MAX_GAUSSIAN_STATISTIC = 12.0
_SUBSAMPLE_SIZE = 1024  # enough to show that most variables are non-Gaussian


def annotate_graphs(
    result: FitResult,
    tables: list[Table],
    row_usage: list[RowUsage],
    knowledge: KnowledgeMasks | None,
) -> FitResult:
    """Give each graph its own summary, and the notes of all groups."""
    dataset = result.dataset
    notes = [
        *dataset.build_notes(None if knowledge is None else ~knowledge.allowed.any(axis=1)),
        *(Note(text, warning=True, code="method-warning") for text in dataset.problem.warnings),
        *_check_identifiability(result, knowledge),
        *_check_knowledge(result, knowledge),
    ]
    graphs = []
    for group, table in enumerate(tables):
        summary = _summarise_group(table, dataset, row_usage[group], group)
        prefix = f"Group {next(iter(table.split_groups()))!r}: " if table.design.group else ""
        notes += [Note(prefix + n, warning=n.warning, code=n.code) for n in summary.build_notes()]
        graphs.append(replace(result.graphs[group], summary=summary))
    return replace(result, graphs=[replace(graph, notes=notes) for graph in graphs])


def _check_identifiability(result: FitResult, knowledge: KnowledgeMasks | None) -> list[Note]:
    """Warn of edges that neither a non-Gaussian end nor prior knowledge directs."""
    dataset, problem = result.dataset, result.dataset.problem
    edges = np.any([model.parents for model in result.linear_models], axis=0)
    if knowledge is not None:
        edges &= take_submatrix(knowledge.allowed.T & ~knowledge.required_paths, dataset.kept)
    for graph in result.graphs:  # A curve is directed even if its errors are Gaussian.
        edges &= ~take_submatrix(graph.get_curve_mask(), dataset.kept)
    if not edges.any():
        return []
    is_gaussian = np.ones(problem.n_variables, bool)
    for group, model in enumerate(result.linear_models):
        values = problem.get_group_values(group)
        tests = [(values, _MAX_GAUSSIAN_STATISTIC)]
        if values.shape[1] > 2 * _SUBSAMPLE_SIZE:
            tests.insert(0, (take_subsample(values, _SUBSAMPLE_SIZE), 3 * _MAX_GAUSSIAN_STATISTIC))
        for samples, max_statistic in tests:
            tested = np.flatnonzero(is_gaussian)
            residuals = GraphResiduals(samples, model.coefficients, problem.workers, tested)
            is_gaussian &= 2 * samples.shape[1] * residuals.negentropy < max_statistic
    for interventions in dataset.interventions:  # An intervention directs its target's edges.
        is_gaussian &= ~interventions.is_perturbed.any(axis=1)[dataset.kept]
    edges &= is_gaussian[:, None] & is_gaussian
    affected = dataset.kept[edges.any(axis=0) | edges.any(axis=1)]
    text = (
        f"The errors of {format_list(dataset.names[k] for k in affected)} look Gaussian at this "
        "sample size, so the directions of the edges among them are not identifiable."
    )
    return [Note(text, warning=True, code="gaussian-errors")] if affected.size else []


def _check_knowledge(result: FitResult, knowledge: KnowledgeMasks | None) -> list[Note]:
    """Warn of forbidden paths in any group, and of required paths that any group lacks."""
    if knowledge is None:
        return []
    names, order = result.dataset.names, result.linear_order
    paths = np.array([compute_ancestor_matrix(g.structure.parents, order) for g in result.graphs])
    forbidden = paths.any(axis=0) & knowledge.forbidden_paths
    missing = ~paths.all(axis=0) & knowledge.required_paths
    return [
        Note(f"The graph {violation}: {format_edges(pairs, names)}.", warning=True, code=code)
        for code, violation, pairs in (
            ("forbidden-paths", "has paths that the prior knowledge forbids", forbidden),
            ("missing-required-paths", "lacks paths that the prior knowledge requires", missing),
        )
        if pairs.any()
    ]


def _summarise_group(table: Table, dataset: Dataset, usage: RowUsage, group: int) -> FitSummary:
    sample_ids, latent = table.samples.index, dataset.problem.latent_effects.get(group)
    n_factors = len(latent.scores) if latent else 0
    loadings = np.zeros((len(table.names), n_factors))
    scores: Floats = np.empty((0, 0))
    scored_ids = []
    if latent and n_factors:
        loadings[dataset.kept] = latent.loadings
        scores, scored_ids = latent.scores.T, list(map(str, sample_ids[usage.rows]))
    factor_names = pd.Index([f"factor{k + 1}" for k in range(n_factors)], dtype=object)
    return FitSummary(
        table.n_samples + len(table.outlier_rows),
        [*table.outlier_rows, *map(str, sample_ids[usage.outlier_rows])],
        table.outlier_cell_count + usage.outlier_cell_count,
        dataset.problem.effective_sample_sizes[group],
        latent.n_clusters if latent else 0,
        pd.DataFrame(loadings, pd.Index(table.names, dtype=object, name="variable"), factor_names),
        pd.DataFrame(scores, pd.Index(scored_ids, dtype=object, name="sample"), factor_names),
    )

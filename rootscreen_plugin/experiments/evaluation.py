"""Metrics of an estimated graph against the true graph."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rootscreen_plugin.core.arrays import Array, Mask
from rootscreen_plugin.core.graph import Mark
from rootscreen_plugin.experiments.alignment import align_graphs


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`. A ratio with a zero denominator is NaN.

    Attributes
    ----------
    shd : int
        The structural Hamming distance: the number of pairs whose edge is missing, extra, reversed,
        or undirected in only one graph.
    precision, recall, f1 : float
        Of the arrowheads.
    skeleton_precision, skeleton_recall, skeleton_f1 : float
        Of the adjacencies, ignoring direction.
    mse : float
        The mean squared error over all n_variables² coefficients; NaN if either graph has none.
    root_precision, root_recall : float
        Of the variables without parents.
    bidirected_precision, bidirected_recall : float
        Of the pairs with a hidden common cause. These edges count in no other metric.
    """

    shd: int
    precision: float
    recall: float
    f1: float
    skeleton_precision: float
    skeleton_recall: float
    skeleton_f1: float
    mse: float
    root_precision: float
    root_recall: float
    bidirected_precision: float
    bidirected_recall: float


def evaluate(truth: Any, estimate: Any) -> Evaluation:
    """Compare two graphs, matching variables by name if both have names.

    Parameters
    ----------
    truth, estimate : graph-like
        A matrix B[effect, cause] of shape (n_variables, n_variables), a fitted model, an analysis,
        a simulation, an edge list (a frame with `source`, `target` and optionally `weight`, `lag`
        and `group`, or a list of tuples), a networkx graph, or a host's graph, CPDAGs included.

    Returns
    -------
    Evaluation

    Notes
    -----
    An edge given in both directions is undirected; the column `directed` is ignored. A row whose
    `edge_type` is "bidirected" is no causal edge. Lagged edges count only if `truth` has some.
    Counts are summed over groups, and a graph without groups is compared with each group of the
    other.
    """
    truth, estimate = align_graphs(truth, estimate)
    mse = math.nan
    if truth.coefficients is not None and estimate.coefficients is not None and truth.names:
        mse = float(np.mean((truth.coefficients - estimate.coefficients) ** 2))
    marks, bidirected = (truth.marks, estimate.marks), (truth.bidirected, estimate.bidirected)
    return Evaluation(
        int(np.count_nonzero(_merge_directions(truth.marks != estimate.marks))),
        *compute_precision_recall_f1(truth.marks == Mark.ARROW, estimate.marks == Mark.ARROW),
        *compute_precision_recall_f1(*(_merge_directions(array != Mark.NONE) for array in marks)),
        mse,
        *compute_precision_recall_f1(*map(_find_roots, marks))[:2],
        *compute_precision_recall_f1(*map(_merge_directions, bidirected))[:2],
    )


def compute_precision_recall_f1(
    true_mask: Mask, estimated_mask: Mask
) -> tuple[float, float, float]:
    """Return the precision, recall and F1 score of two masks of the same shape."""
    n_correct = int(np.count_nonzero(true_mask & estimated_mask))
    n_true, n_estimated = int(np.count_nonzero(true_mask)), int(np.count_nonzero(estimated_mask))
    return (
        n_correct / n_estimated if n_estimated else math.nan,
        n_correct / n_true if n_true else math.nan,
        2 * n_correct / (n_true + n_estimated) if n_true + n_estimated else math.nan,
    )


def _merge_directions(mask: Mask) -> Mask:
    """Merge [i, j] and [j, i] at lag 0, where they are one pair. At other lags they are two."""
    pairs = mask.copy()
    pairs[:, 0] = np.triu(mask[:, 0] | mask[:, 0].swapaxes(1, 2))
    return pairs


def _find_roots(marks: Array) -> Mask:
    """Return the mask (n_groups, n_variables) of variables with no possible parent at lag 0."""
    instantaneous = marks[:, 0]
    possible_parents = (instantaneous != Mark.NONE) & (instantaneous.swapaxes(1, 2) == Mark.TAIL)
    return np.asarray(~possible_parents.any(axis=2))

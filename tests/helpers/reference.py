"""Unoptimised reference implementations, written directly from the formulas."""

import numpy as np


def standardise_columns(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def compute_negentropy(u):
    log_cosh = np.logaddexp(u, -u) - np.log(2)
    return 79.047 * (log_cosh.mean() - 0.37457) ** 2 + 7.4129 * np.mean(u * np.exp(-u * u / 2)) ** 2


def compute_residual(y, predictors):
    design = np.column_stack([np.ones(len(y)), predictors])
    return y - design @ np.linalg.lstsq(design, y, rcond=None)[0]


def compute_pairwise_ratio(x, y):
    forward = compute_negentropy(standardise_columns(x)) + compute_negentropy(
        standardise_columns(compute_residual(y, x))
    )
    backward = compute_negentropy(standardise_columns(y)) + compute_negentropy(
        standardise_columns(compute_residual(x, y))
    )
    return forward - backward


def compute_root_scores(X):
    columns = range(X.shape[1])
    return np.array(
        [
            sum(min(0, compute_pairwise_ratio(X[:, i], X[:, j])) ** 2 for j in columns if j != i)
            for i in columns
        ]
    )


def find_direct_lingam_order(X):
    order, remaining = [], list(range(X.shape[1]))
    while remaining:
        order.append(
            remaining.pop(
                int(np.argmin(compute_root_scores(compute_residual(X[:, remaining], X[:, order]))))
            )
        )
    return order


def compute_edge_statistic(X, effect, cause, other_parents):
    reduced_variance, full_variance = (
        compute_residual(X[:, effect], X[:, columns]).var()
        for columns in (other_parents, [*other_parents, cause])
    )
    return (len(X) - len(other_parents) - 2.5) * np.log(reduced_variance / full_variance)


def compute_graph_cost(X, parents, penalty):
    n, total = len(X), 0.0
    for effect, row in enumerate(parents):
        residuals = compute_residual(X[:, effect], X[:, row])
        total += n * (
            np.log(residuals.var()) - 2 * compute_negentropy(standardise_columns(residuals))
        )
        total += sum(penalty * n / (n - k - 2.5) for k in range(row.sum()))
    return total

"""Each correction on null tables, where its pattern is a nuisance, and where it is the signal.

--tuning uses the seeds on which the constants were chosen.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from common import SEED, get_skeleton, print_table, run_parts

from rootscreen_plugin import analyse, evaluate, simulate_study

FIRST_SEED = 0 if "--tuning" in sys.argv else SEED
PAIRS = [(2 * k, 2 * k + 1) for k in range(10)]
SCORE_CUTS = [1, 1.5, 2, 2.5]


def draw_noise(rng, n_samples=300, n_variables=40):
    return rng.laplace(size=(n_samples, n_variables)) / np.sqrt(2)


def add_effects(values, edges, weight=1.0):
    for cause, effect in edges:
        values[:, effect] += weight * values[:, cause]
    return values


def draw_clusters(rng, n_clusters):
    return draw_noise(rng) + rng.normal(size=(n_clusters, 40))[np.arange(300) % n_clusters]


def draw_factors(rng):
    return draw_noise(rng) + rng.normal(size=(300, 2)) @ rng.normal(0, 0.7, (2, 40))


def draw_hub(rng, edges, levels=None):
    """Variable 0 is continuous, or a treatment with `levels` doses."""
    values = draw_noise(rng)
    if levels:
        values[:, 0] = 3 * rng.integers(levels, size=300) / (levels - 1)
    return add_effects(values, edges)


def draw_scores(rng, edges):
    return np.digitize(add_effects(draw_noise(rng, 5000, 20), edges, 0.3), SCORE_CUTS)


def draw_positive(rng, edges, distribution, weight=1.0):
    return add_effects(getattr(rng, distribution)(size=(200, 20)), edges, weight)


def draw_censored(rng, edges):
    values = draw_positive(rng, edges, "exponential")
    return np.maximum(values, np.quantile(values, 0.1, axis=0))


def draw_zero_inflated(rng, edges):
    return np.maximum(add_effects(draw_noise(rng, 2000, 20), edges, 0.4), 0)


def draw_multiplicative(rng, edges):
    return np.exp(add_effects(draw_noise(rng, 200, 20), edges))


NULL_TABLES = {
    "30 undeclared subjects": partial(draw_clusters, n_clusters=30),
    "4 undeclared batches": partial(draw_clusters, n_clusters=4),
    "2 latent factors": draw_factors,
    "each row three times": lambda rng: draw_noise(rng, 100).repeat(3, axis=0),
    "random walks": lambda rng: draw_noise(rng, 300, 10).cumsum(axis=0),
    "skewed scores": partial(draw_scores, edges=[]),
    "zero-inflated": partial(draw_zero_inflated, edges=[]),
    "exponential": partial(draw_positive, edges=[], distribution="exponential"),
    "log-normal": partial(draw_multiplicative, edges=[]),
}
STAR = [(0, k) for k in range(1, 31)]
POWER_TABLES = {
    "a hub drives 30 of 40": (draw_hub, STAR),
    "a binary treatment drives 30 of 40": (partial(draw_hub, levels=2), STAR),
    "six doses drive 30 of 40": (partial(draw_hub, levels=6), STAR),
    "skewed scores": (draw_scores, PAIRS),
    "zero-inflated": (draw_zero_inflated, PAIRS),
    "additive, exponential": (partial(draw_positive, distribution="exponential"), PAIRS),
    "the same, 10% censored": (draw_censored, PAIRS),
    "additive, log-normal": (partial(draw_positive, distribution="lognormal", weight=0.6), PAIRS),
    "multiplicative": (draw_multiplicative, PAIRS),
}


def count_edges(values, true_edges):
    edges = analyse(pd.DataFrame(values).add_prefix("v"), bootstrap=10, n_jobs=1).edges()
    edges = edges[edges["edge_type"] != "bidirected"]
    truth = {(f"v{cause}", f"v{effect}") for cause, effect in true_edges}
    skeleton, true_skeleton = get_skeleton(edges), set(map(frozenset, truth))
    directed = set(edges.loc[edges["directed"], ["source", "target"]].itertuples(index=False))
    return {
        "Found": len(skeleton & true_skeleton),
        "Directed": len(directed & truth),
        "Reversed": len(directed & {edge[::-1] for edge in truth}),
        "False": len(skeleton - true_skeleton),
    }


def count_over_seeds(draw_table, true_edges):
    generators = map(np.random.default_rng, range(FIRST_SEED, FIRST_SEED + 3))
    return pd.DataFrame([count_edges(draw_table(rng), true_edges) for rng in generators])


def score_null_tables():
    rows = []
    for name, draw_table in NULL_TABLES.items():
        counts = count_over_seeds(draw_table, [])["False"]
        rows.append({"No edge is true": name, "Mean edges": counts.mean(), "Worst": counts.max()})
    print_table("Null tables, three of each, with 10 resamples", rows)


def score_power_tables():
    rows = []
    for name, (draw_table, edges) in POWER_TABLES.items():
        counts = count_over_seeds(partial(draw_table, edges=edges), edges)
        worst = {"Fewest found": counts["Found"].min(), "Most reversed": counts["Reversed"].max()}
        rows.append({"Signal": name, "Edges": len(edges), **counts.mean(), **worst})
    print_table("Power: means of three tables, with 10 resamples", rows)


def score_violations():
    rows = []
    for kind in None, "wild-rows", "wild-cells", "subjects", "batches", "hidden", "unlogged":
        row = {"Kind": kind or "clean"}
        for n_samples, n_variables in (300, 20), (300, 40), (600, 60):
            studies = [
                simulate_study(kind, n_variables, n_samples, FIRST_SEED + k) for k in range(6)
            ]
            errors = [evaluate(s, analyse(s.data, bootstrap=0, n_jobs=1)).shd for s in studies]
            row[f"{n_samples} × {n_variables}"] = f"{np.mean(errors):.1f} ({max(errors)})"
        rows.append(row)
    print_table("Mean SHD of a single fit over six studies, with the worst seed", rows)


if __name__ == "__main__":
    run_parts(score_null_tables, score_power_tables, score_violations)

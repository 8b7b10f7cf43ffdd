"""Wrong edges at real sample sizes, beside lingam's answers and FLOP, with default settings.

lingam's answers come from method="directlingam", which gives the same graph a thousand times
sooner; peers.py runs lingam itself.
"""

import numpy as np
import pandas as pd
from common import SEED, fit_flop, load_published_networks, print_table, run_parts, time_call

from rootscreen_plugin import RootScreenLiNGAM, evaluate, screen_roots, simulate

SEEDS = range(SEED, SEED + 10)
FAMILIES = {
    "dense, p = 100": {},
    "dense, p = 40": {"n_features": 40, "edge_probability": 0.3},
    "weak weights, p = 100": {"weights": (0.1, 0.5)},
    "standardised, p = 100": {"standardise": True},
    "hubs as effects, p = 110": {"graph": "hub-effects", "n_features": 110},
    "hubs as causes, p = 110": {"graph": "hub-causes", "n_features": 110},
    "few roots, p = 80": {"n_features": 80, "root_fraction": 0.05, "edge_probability": 0.05},
    **load_published_networks(),
}


def score_families():
    rows = []
    RootScreenLiNGAM().fit(simulate(n_samples=300, seed=0).data)
    for n in 300, 1000:
        for name, design in FAMILIES.items():
            runs = []
            for seed in SEEDS:
                truth = simulate(n_samples=n, errors="mixed", seed=seed, **design)
                (ours, our_time), (flop, flop_time) = (
                    time_call(RootScreenLiNGAM().fit, truth.data),
                    time_call(fit_flop, truth.data),
                )
                fits = {
                    "rootscreen": ours,
                    "lingam": RootScreenLiNGAM("directlingam").fit(truth.data),
                    "FLOP": flop,
                }
                errors = {label: evaluate(truth, fit).shd for label, fit in fits.items()}
                runs.append(
                    {
                        "Edges": len(truth.graph_.edges()),
                        **errors,
                        "Ours, s": our_time,
                        "FLOP, s": flop_time,
                    }
                )
            rows.append({"Family": name, "n": n, **pd.DataFrame(runs).mean()})
    print_table(
        "Mean SHD", [*rows, {"Family": "sum", "n": "", **pd.DataFrame(rows).iloc[:, 2:].sum()}]
    )


def score_hard_cases():
    grid = {"n_features": 500, "n_samples": 10_000}
    wide = {"n_features": 300, "n_samples": 200, "errors": "mixed"}
    cases = {
        **{
            f"grid, p = 500, roots {fraction}": {**grid, "root_fraction": fraction}
            for fraction in (0.3, 0.2, 0.1)
        },
        "grid, p = 500, n = 2,000, mixed errors": {**grid, "n_samples": 2000, "errors": "mixed"},
        **{
            f"{graph}, p = 300, n = 200": {"graph": graph, **wide}
            for graph in ("hub-effects", "hub-causes")
        },
        **{
            f"independent, p = 100, n = {n}": {
                "root_fraction": 1,
                "n_samples": n,
                "errors": "mixed",
            }
            for n in (300, 1000)
        },
    }
    rows = []
    for name, design in cases.items():
        runs = []
        for seed in range(SEED, SEED + 30):
            truth = simulate(seed=seed, **design)
            shd = evaluate(truth, RootScreenLiNGAM().fit(truth.data)).shd
            runs.append((len(truth.graph_.edges()), shd))
        edges, shd = np.transpose(runs)
        rows.append(
            {
                "Input": name,
                "Edges": edges.mean(),
                "Mean SHD": shd.mean(),
                "Worst": shd.max(),
            }
        )
    print_table("Hard cases, 30 seeds each", rows)


def score_roots():
    rows = []
    for graph in "hub-causes", "hub-effects":
        truths = (simulate(graph, 500, 2000, seed=seed) for seed in range(SEED, SEED + 20))
        exact = sum(screen_roots(truth.data).roots == truth.roots_ for truth in truths)
        rows.append({"Graph": graph, "Exactly the true roots, of 20": exact})
    print_table("screen_roots at p = 500, n = 2,000", rows)


def score_direction_support():
    rows = []
    for errors in "mixed", "gaussian":
        support, wrong = [], []
        for seed in range(SEED, SEED + 100):
            truth = simulate(
                "random",
                40,
                300,
                edge_probability=0.08,
                weights=(0.2, 0.9),
                errors=errors,
                seed=seed,
            )
            model = RootScreenLiNGAM().fit(truth.data)
            effects, causes = model.graph_.get_edge_indices()
            right, reverse = (
                truth.adjacency_matrix_[ends] != 0
                for ends in ((effects, causes), (causes, effects))
            )
            support += list(model.diagnose(truth.data).edges["direction_support"][right | reverse])
            wrong += list(reverse[right | reverse])
        bands = pd.Series(wrong).groupby(
            pd.cut(support, [0, 0.2, 0.5, 0.9, 1.01], right=False), observed=True
        )
        for band, edges in bands:
            label = f"{band.left} to {min(band.right, 1)}"
            rows.append(
                {
                    "Errors": errors,
                    "Support": label,
                    "Edges": len(edges),
                    "Right direction": f"{1 - edges.mean():.1%}",
                }
            )
    print_table("Direction support", rows)


if __name__ == "__main__":
    run_parts(score_families, score_hard_cases, score_roots, score_direction_support)

"""Nonlinear edges, hidden common causes and interventions, beside the models of lingam.

Every analysis has the default options, so it reports the stable network.
"""

import time

import numpy as np
import pandas as pd
from common import DATA, SEED, get_skeleton, print_table, run_parts

from rootscreen_plugin import analyse, evaluate, simulate_interventions, simulate_study

SEEDS = range(SEED, SEED + 3)


def measure_cpu_time(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def score_nonlinear_edges():
    analyse(simulate_study("nonlinear", 10, seed=0).data, bootstrap=2)  # Load the kernels.
    rows = []
    for kind in "nonlinear", "monotone", None:
        truths = [simulate_study(kind, seed=seed) for seed in SEEDS]
        row = {"Functions": kind or "linear", "Edges": sum(len(t.edges()) for t in truths)}
        for model in "linear", "auto":
            fits = [measure_cpu_time(analyse, t.data, edge_model=model, n_jobs=1) for t in truths]
            errors = [evaluate(t, fit[0]).shd for t, fit in zip(truths, fits, strict=True)]
            row[f"SHD, {model}"] = f"{sum(errors)} ({max(errors)})"
            row[f"CPU s, {model}"] = sum(seconds for _, seconds in fits)
        rows.append(row)
    print_table("Three studies of 600 × 60, with the worst seed", rows)


def score_hidden_causes():
    rows = []
    for seed in range(SEED, SEED + 6):
        truth = simulate_study("confounded", 60, 1000, seed)
        result = analyse(truth.data, n_jobs=1)
        scores = evaluate(truth, result)
        rows.append(
            {
                "Seed": str(seed),
                "False edges": round((1 - scores.skeleton_precision) * len(result.graph_.edges())),
                "True edges kept": f"{scores.skeleton_recall:.0%}",
                "Pairs marked": f"{scores.bidirected_recall:.0%}",
                "Marks correct": f"{scores.bidirected_precision:.0%}",
                "False share": f"{1 - scores.skeleton_precision:.1%}",
                "Estimated": f"{result.networks[0].false_link_share:.1%}",
            }
        )
    print_table("12 hidden causes of 2 or 3 variables, 1,000 × 60", rows)


def compute_net_directed_fraction(truth, **options):
    """Correctly directed edges minus all other directed edges, per true edge."""
    edges = analyse(truth.data.join(truth.samples), n_jobs=1, **options).edges()
    directed = edges[edges["directed"]]
    n_correct = len(directed.merge(truth.edges(), on=["source", "target"]))
    return (2 * n_correct - len(directed)) / len(truth.edges())


def score_interventions():
    rows = []
    for kind in "knockout", "shift":
        truths = [simulate_interventions(kind, seed=seed) for seed in SEEDS]
        row = {"Kind": kind}
        for label, column in ("Without the option", None), ("With it", "target"):
            net = [compute_net_directed_fraction(t, interventions=column) for t in truths]
            row[label] = f"{np.mean(net):.0%} ({min(net):.0%})"
        rows.append(row)
    print_table("True edges directed, net of wrong ones, with the worst seed", rows)


def score_public_experiments():
    rows = []
    for file in sorted((DATA / "interventions").glob("*.edges.csv")):
        name, truth = file.name.removesuffix(".edges.csv"), pd.read_csv(file)
        data, samples = (
            pd.read_csv(file.with_name(f"{name}{suffix}.csv.gz"), index_col=0)
            for suffix in ("", ".metadata")
        )
        scores = evaluate(truth, analyse(data.join(samples["target"]), interventions="target"))
        n_pairs = len(get_skeleton(truth))
        rows.append({"Table": name, "Linked pairs": n_pairs, "SHD": scores.shd, "F1": scores.f1})
    if rows:
        print_table("Public perturbation experiments", rows)


def fit_lingam_model(model, data):
    """Return lingam's matrix as an edge list. NaN marks a pair with a hidden cause."""
    model.fit(data.to_numpy(copy=True))
    matrix = pd.DataFrame(model.adjacency_matrix_, data.columns, data.columns)
    edges = matrix.melt(var_name="source", ignore_index=False).reset_index(names="target")
    edges["edge_type"] = np.where(edges["value"].isna(), "bidirected", "directed")
    return edges[edges["value"] != 0]


def compare_with_lingam():
    import lingam
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(30, max_depth=4, random_state=0)
    methods = {
        "rootscreen": lambda data: analyse(data, n_jobs=1),
        "CAM-UV": lambda data: fit_lingam_model(lingam.CAMUV(), data),
        "RESIT": lambda data: fit_lingam_model(lingam.RESIT(forest, random_state=0), data),
        "RCD": lambda data: fit_lingam_model(lingam.RCD(), data),
        "ParceLiNGAM": lambda data: fit_lingam_model(lingam.BottomUpParceLiNGAM(0), data),
    }
    for kind in "nonlinear", "confounded":
        truths, rows = [simulate_study(kind, 8, 600, seed) for seed in SEEDS], []
        for name, method in methods.items():
            fits = [measure_cpu_time(method, truth.data) for truth in truths]
            scores = [evaluate(t, fit[0]) for t, fit in zip(truths, fits, strict=True)]
            row = {"Method": name, "SHD": sum(score.shd for score in scores)}
            if kind == "confounded":
                row["Pairs marked"] = f"{np.mean([s.bidirected_recall for s in scores]):.0%}"
            row["Bidirected edges"] = sum(count_bidirected_edges(fit[0]) for fit in fits)
            rows.append(row | {"CPU s": np.mean([seconds for _, seconds in fits])})
        n_edges = sum(len(truth.graph_.edges()) for truth in truths)
        print_table(f"Three {kind} studies of 600 × 8, with {n_edges} edges in all", rows)


def count_bidirected_edges(fit):
    edges = fit if isinstance(fit, pd.DataFrame) else fit.edges()
    return len(get_skeleton(edges[edges["edge_type"] == "bidirected"]))


if __name__ == "__main__":
    run_parts(
        score_nonlinear_edges,
        score_hidden_causes,
        score_interventions,
        score_public_experiments,
        compare_with_lingam,
    )

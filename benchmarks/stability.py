"""The stable network, which is the default of `analyse`, beside the single fit."""

import pandas as pd
from common import SEED, get_skeleton, load_known_tables, print_table, run_parts

from rootscreen_plugin import analyse, evaluate, simulate_study
from rootscreen_plugin.experiments.violations import VIOLATIONS


def count_edges(truth, **options):
    result, true = analyse(truth.data, **options), truth.graph_.edges()
    edges = result.edges().query("edge_type != 'bidirected'")
    directed = edges[edges["directed"]]
    right = len(directed.merge(true, on=["source", "target"]))
    return {
        "true": len(true),
        "reported": len(edges),
        "false": len(get_skeleton(edges) - get_skeleton(true)),
        "estimated": len(edges) * result.networks[0].false_link_share,
        "directed": len(directed),
        "right": right,
        "reversed": len(get_skeleton(directed) & get_skeleton(true)) - right,
        "stable": evaluate(truth, result).shd,
        "single": evaluate(truth, analyse(truth.data, bootstrap=0)).shd,
    }


def score_studies():
    cases = {kind or "clean": (kind,) for kind in (None, *VIOLATIONS)}
    cases["clean, 150 samples"] = None, 60, 150
    rows = []
    for name, design in cases.items():
        scores = pd.DataFrame(
            [count_edges(simulate_study(*design, seed=SEED + k)) for k in range(6)]
        )
        total = scores.sum()
        rows.append(
            {
                "Kind": name,
                "SHD": total["stable"],
                "Single fit": total["single"],
                "False edges": f"{total['false'] / total['reported']:.1%}",
                "Worst seed": f"{(scores['false'] / scores['reported']).max():.1%}",
                "Estimated": f"{total['estimated'] / total['reported']:.1%}",
                "True edges directed": f"{total['right'] / total['true']:.0%}",
                "Directed the wrong way": f"{total['reversed'] / total['directed']:.1%}",
            }
        )
    print_table("Summed over six studies, with about 540 true edges in all", rows)


def score_small_studies():
    rows = []
    for kind in None, "subjects", "batches", "hidden":
        row = {"Kind": kind or "clean"}
        for n_samples, n_features in (300, 20), (600, 30), (100, 40), (300, 40), (150, 120):
            truths = [simulate_study(kind, n_features, n_samples, SEED + k) for k in range(6)]
            scores = pd.DataFrame([count_edges(truth, bootstrap=20) for truth in truths])
            fractions = (
                scores["false"].sum() / scores["reported"].sum(),
                (scores["false"] / scores["reported"]).max(),
            )
            row[f"{n_samples} × {n_features}"] = "{:.0%} ({:.0%})".format(*fractions)
        rows.append(row)
    print_table("False edges in six small studies, with the worst seed", rows)


def score_known_graphs():
    rows = []
    for name, data, truth in load_known_tables():
        result = analyse(data)
        score = evaluate(truth, result)
        rows.append(
            {
                "Table": name,
                "Edges": len(truth),
                "SHD": score.shd,
                "Single fit": evaluate(truth, analyse(data, bootstrap=0)).shd,
                "F1": score.f1,
                "Edges not in the known graph": 1 - score.skeleton_precision,
                "Estimated": result.networks[0].false_link_share,
            }
        )
    print_table("Tables with known graphs", rows)
    scores = pd.DataFrame(rows)
    if rows:
        shd_ratio = (scores["SHD"] / scores["Edges"]).mean()
        print(f"\nMean SHD per true edge {shd_ratio:.2f}, mean F1 {scores['F1'].mean():.2f}")


if __name__ == "__main__":
    run_parts(score_studies, score_small_studies, score_known_graphs)

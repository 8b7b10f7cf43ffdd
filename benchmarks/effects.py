"""The coverage of edge and total-effect intervals, and predictions of interventions."""

import time
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import DATA, SEED, print_table, run_parts

from rootscreen_plugin import (
    RootScreenLiNGAM,
    analyse,
    draw_reads,
    load_analysis,
    simulate,
    simulate_study,
)
from rootscreen_plugin.inference.intervals import add_weight_intervals
from rootscreen_plugin.inference.total_effects import compute_total_effects


def score_edge_intervals(truth, result):
    """Return the reported edges that are true, with their true weights and coverage."""
    edges = (
        result.edges()
        .query("edge_type != 'bidirected'")
        .merge(truth.graph_.edges(), on=["source", "target"], suffixes=("", "_true"))
    )
    low, high = edges["weight_low"], edges["weight_high"]
    return edges.assign(
        covered=edges["weight_true"].between(low, high),
        inside=edges["weight"].between(low, high),
        width=high - low,
    )


def summarise_coverage(frames):
    rows = pd.concat(frames)
    return {
        "intervals": len(rows),
        "coverage": rows["covered"].mean(),
        "worst seed": min(frame["covered"].mean() for frame in frames if len(frame)),
        "estimate inside": rows["inside"].mean(),
        "median width": rows["width"].median(),
    }


def measure_edge_coverage():
    rows = []
    for weight in 0.3, 0.5:
        for bootstrap in 0, 20:
            frames = []
            for seed in range(SEED, SEED + 12):
                options = {"weights": (weight, weight), "errors": "mixed", "seed": seed}
                noise_std = pd.Series(1.0, [f"x{k}" for k in range(20)])
                truth = simulate("chain", 20, 200, error_sd=noise_std, **options)
                result = analyse(truth.data, bootstrap=bootstrap, n_jobs=1)
                frames.append(score_edge_intervals(truth, result))
            rows.append({"weight": weight, "resamples": bootstrap, **summarise_coverage(frames)})
    print_table("Edge intervals: chains of 20 variables, 200 samples", rows)


def measure_design_coverage():
    rows = []
    for case in "clean", "subjects", "hidden", "uneven", "reads", "shallow reads":
        frames = []
        for seed in range(SEED, SEED + 4):
            truth = simulate_study(
                case if case in ("subjects", "hidden", "uneven") else None, 40, 400, seed
            )
            table, options = truth.data, {}
            if case == "subjects":
                table, options = table.join(truth.samples), {"subject": "subject"}
            elif case.endswith("reads"):
                depths = (2e4, 2e5) if case == "reads" else (200, 2000)
                table, options = draw_reads(table, depths, seed=seed), {"counts": True}
            result = analyse(table, bootstrap=0, n_jobs=1, **options)
            frames.append(score_edge_intervals(truth, result))
        rows.append({"case": case, **summarise_coverage(frames)})
    print_table("Edge intervals: studies of 40 variables, 400 samples, single fits", rows)


def check_sachs_intervals():
    edges = analyse(DATA / "sachs.tsv", n_jobs=1).edges().query("edge_type != 'bidirected'")
    is_inside = edges["weight"].between(edges["weight_low"], edges["weight_high"])
    print_table("Edge intervals: Sachs", [{"edges": len(edges), "inside": is_inside.sum()}])


def score_predictions(truth, result):
    """Return the predicted effect of a unit shift of each variable on each other one."""
    names, frames = truth.graph_.names, []
    for cause, expected in zip(names, truth.graph_.total_effects().T, strict=True):
        frame = result.predict_intervention({cause: 1.0}).loc[names].assign(expected=expected)
        frames.append(frame.drop(cause))
    rows = pd.concat(frames)
    return rows.assign(
        covered=rows["expected"].between(rows["ci_low"], rows["ci_high"]),
        inside=rows["change"].between(rows["ci_low"], rows["ci_high"]),
        width=rows["ci_high"] - rows["ci_low"],
        error=(rows["change"] - rows["expected"]).abs(),
    )


def measure_total_effect_coverage():
    rows = []
    cases = ("mixed", (0.5, 1.0)), ("mixed", (0.2, 0.5)), ("gaussian", (0.5, 1.0))
    for errors, weights in cases:
        for bootstrap in 0, None:
            frames = []
            for seed in range(SEED, SEED + 60):
                truth = simulate("chain", 6, 400, weights=weights, errors=errors, seed=seed)
                result = analyse(truth.data, bootstrap=bootstrap, n_jobs=1)
                frames.append(score_predictions(truth, result).query("expected != 0"))
            case = {"errors": errors, "weights": str(weights), "resampled": bootstrap is None}
            identified = pd.concat(frames)["identified"].mean()
            rows.append(case | summarise_coverage(frames) | {"identified": identified})
    print_table("Total-effect intervals: chains of 6 variables, 400 samples", rows)


def measure_prediction_error():
    rows = []
    for seed in range(SEED, SEED + 5):
        truth = simulate_study(seed=seed)
        scores = score_predictions(truth, analyse(truth.data, n_jobs=1))
        nonzero = scores.query("expected != 0")
        rows.append(
            {
                "seed": str(seed),
                "pairs": len(scores),
                "nonzero": len(nonzero),
                "mean error, nonzero": nonzero["error"].mean(),
                "max error": scores["error"].max(),
                "errors over 0.15": (scores["error"] > 0.15).sum(),
                "of those, identified": scores.query("error > 0.15")["identified"].sum(),
                "coverage, nonzero": nonzero["covered"].mean(),
            }
        )
    print_table("Predicted unit shifts: clean studies of 60 variables, 600 samples", rows)


def predict_held_out_targets(name, n_folds):
    """Return the predicted and the observed changes, in standard deviations of the fitted data.

    Each fold's targets are left out of the fit. The shift is the observed change in the target.
    """
    table = pd.read_csv(DATA / "interventions" / f"{name}.csv.gz").select_dtypes("number")
    targets = pd.read_csv(DATA / "interventions" / f"{name}.metadata.csv.gz")["target"]
    names, frames = sorted(targets.dropna().unique()), []
    for fold in range(min(n_folds, len(names))):
        is_fitted = ~targets.isin(names[fold::n_folds])
        fitted = table.assign(target=targets)[is_fitted]
        result = analyse(fitted, interventions="target", bootstrap=0, n_jobs=1)
        scales = result.variables().set_index("variable")["scale"]
        values = table[scales.index].astype(float)
        logs = values.loc[:, scales == "log"]
        values[logs.columns] = np.log(logs.clip(lower=logs[logs > 0].min(), axis=1))
        std = values[is_fitted].std()
        for target in scales.index.intersection(names[fold::n_folds]):
            observed = values[targets == target].mean() - values[targets.isna()].mean()
            predicted = result.predict_intervention({target: observed[target]})["change"]
            frame = pd.DataFrame({"predicted": predicted / std, "observed": observed / std})
            frames.append(frame.drop(target))
    return frames


def measure_real_interventions():
    rows = []
    for name, n_folds in ("dream4_ko1", 5), ("dream4_ko2", 5), ("sachs_int", 5), ("dixit", 8):
        frames = predict_held_out_targets(name, n_folds)
        ratios = [
            ((f["predicted"] - f["observed"]) ** 2).sum() / (f["observed"] ** 2).sum()
            for f in frames
        ]
        pairs = pd.concat(frames)
        predicted, observed = pairs["predicted"], pairs["observed"]
        rows.append(
            {
                "data": name,
                "targets": len(frames),
                "squared error / no change": ((predicted - observed) ** 2).sum()
                / (observed**2).sum(),
                "better": np.sum(np.less(ratios, 1)),
                "worse": np.sum(np.greater(ratios, 1)),
                "nonzero predictions": (predicted != 0).sum(),
                "right sign": (predicted * observed > 0)[predicted != 0].mean(),
            }
        )
    print_table("Held-out experiments", rows)


def measure_query_time():
    def time_cpu(function, *arguments, **options):
        start = time.process_time()
        return function(*arguments, **options), time.process_time() - start

    data = simulate_study(n_features=500, n_samples=1000, seed=SEED).data
    model = RootScreenLiNGAM(n_jobs=1).fit(data)
    seconds = {"RootScreenLiNGAM.fit": time_cpu(model.fit, data)[1]}
    target = "rootscreen_plugin.api.analysis.add_weight_intervals"
    with patch(target, wraps=add_weight_intervals) as spy:
        analyse(data, bootstrap=0, n_jobs=1)
    seconds["analyse(bootstrap=0)"] = time_cpu(analyse, data, bootstrap=0, n_jobs=1)[1]
    seconds["of which edge intervals"] = time_cpu(add_weight_intervals, *spy.call_args.args)[1]
    result, seconds["analyse(bootstrap=20)"] = time_cpu(analyse, data, bootstrap=20, n_jobs=1)
    with TemporaryDirectory() as directory:
        result.save(directory)
        loaded, seconds["load_analysis"] = time_cpu(load_analysis, directory)
    cause = loaded.variables().nlargest(1, "total_effect")["variable"].item()
    effect = loaded.estimate_total_effects(cause)["variable"][20]
    for query, arguments in (
        (loaded.estimate_total_effect, (cause, effect)),
        (loaded.get_paths, (cause, effect)),
        (loaded.predict_intervention, ({cause: 1.0},)),
        (compute_total_effects, (loaded.networks[0], loaded.annotations)),
    ):
        seconds[query.__name__] = time_cpu(query, *arguments)[1]
    rows = [{"call": call, "CPU seconds": value} for call, value in seconds.items()]
    print_table("Queries: 500 variables, 1,000 samples", rows)


if __name__ == "__main__":
    run_parts(
        measure_edge_coverage,
        measure_design_coverage,
        check_sachs_intervals,
        measure_total_effect_coverage,
        measure_prediction_error,
        measure_real_interventions,
        measure_query_time,
    )

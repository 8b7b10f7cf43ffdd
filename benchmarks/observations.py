"""The observation model: accuracy with inexact cells, false detections, and shallow samples."""

import time
from functools import partial

import numpy as np
import pandas as pd
from common import DATA, SEED, get_skeleton, print_table, run_parts

from rootscreen_plugin import analyse, draw_reads, evaluate, simulate, simulate_study
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.io.read.study import read_study
from rootscreen_plugin.plugins.registry import get_method
from rootscreen_plugin.preprocessing.pipeline import preprocess_table

DETECTION_CODES = {
    "centred-log-ratios", "detection-limits", "excess-zeros", "missing-value-codes",
    "ordinal-scores", "stacked-libraries", "upper-limits",
}  # fmt: skip


def draw_study(modify, rng, **options):
    truth = simulate_study(seed=int(rng.integers(2**32)))
    return truth.edges(), modify(truth.data, rng), options


def add_excess_zeros(logs, rng, rate):
    return draw_reads(logs, spread=1, seed=rng) * (rng.random(logs.shape) >= rate)


def remove_random_cells(values, rng):
    return values.mask(rng.random(values.shape) < 0.15)


def remove_low_cells(values, rng):
    noisy = values + rng.normal(0, 0.4, values.shape)
    return values.mask(noisy < noisy.quantile(0.15))


def censor_cells(values, rng):
    return values.clip(values.quantile(0.15), values.quantile(0.85), axis=1)


def convert_to_scores(values, rng):
    return (1.2 * values + 3).round().clip(1, 5)


def convert_to_clr(values, rng):
    logs = np.log(draw_reads(values, spread=1, seed=rng) + 0.5)
    return logs.sub(logs.mean(axis=1), axis=0)


def draw_keystone(rng):
    logs = pd.DataFrame(rng.laplace(0, 0.7, (600, 40))).add_prefix("OTU_")
    logs.iloc[:, 1:16] += logs[["OTU_0"]].to_numpy() * rng.uniform(0.7, 1.3, 15)
    edges = pd.DataFrame({"source": "OTU_0", "target": logs.columns[1:16]})
    return edges, draw_reads(logs, spread=1, seed=rng), {}


def draw_metabolites(rng, noise_std, taxon_prevalence=1):
    """One of 30 taxa produces 10 of 30 metabolites, each detected in 6 to 29% of 300 samples."""
    ids = pd.Index([f"S{k}" for k in range(300)], name="sample_id")
    logs = pd.DataFrame(rng.laplace(size=(300, 30)), ids).add_prefix("OTU_")
    logs.loc[rng.random(300) > taxon_prevalence, "OTU_0"] = -20
    levels = pd.DataFrame(rng.normal(0, noise_std, (300, 30)), ids).add_prefix("m")
    levels.iloc[:, :10] += logs[["OTU_0"]].clip(lower=-7).to_numpy()
    is_detected = levels.rank(ascending=False, pct=True) <= rng.uniform(0.06, 0.29, 30)
    edges = pd.DataFrame({"source": "OTU_0", "target": levels.columns[:10]})
    options = {"with_tables": [np.exp(levels + 8).where(is_detected, 0)]}
    return edges, draw_reads(logs, spread=1, seed=rng), options


def draw_count_study(rate):
    return partial(draw_study, partial(add_excess_zeros, rate=rate), counts=True)


TABLES = {
    "Exact values": partial(draw_study, lambda values, rng: values),
    "15% missing at random": partial(draw_study, remove_random_cells),
    "15% missing because low": partial(draw_study, remove_low_cells),
    "15% censored at each end": partial(draw_study, censor_cells),
    "Scores from 1 to 5": partial(draw_study, convert_to_scores),
    "Reads": draw_count_study(0),
    "Reads, 10% excess zeros": draw_count_study(0.1),
    "CLR of reads": partial(draw_study, convert_to_clr),
    "One taxon drives 15 of 40": draw_keystone,
    "Sparse metabolites": partial(draw_metabolites, noise_std=1),
    "The same, of a taxon in 30%": partial(draw_metabolites, noise_std=1, taxon_prevalence=0.3),
}


def accuracy():
    rows = []
    for name, draw_table in TABLES.items():
        scores, start = [], time.process_time()
        for seed in range(SEED, SEED + 3):
            truth, table, options = draw_table(np.random.default_rng(seed))
            result = analyse(table, n_jobs=1, **options)
            edges = result.edges().query("edge_type != 'bidirected'")
            actual, expected = get_skeleton(edges), get_skeleton(truth)
            errors = len(expected - actual), len(actual - expected), (~edges["directed"]).sum()
            scores.append((len(truth), *errors, evaluate(truth, result).shd))
        totals = zip(
            ("edges", "missed", "false", "undirected", "SHD"), np.sum(scores, axis=0), strict=True
        )
        by_table = ", ".join(str(score[-1]) for score in scores)
        cpu_time = time.process_time() - start
        rows.append({"input": name, **dict(totals), "SHD by table": by_table, "CPU s": cpu_time})
    print_table("Sums over three tables with default options; 600 × 60 unless stated", rows)


def has_detection(table, **option_values):
    options = Options(**option_values)
    result = preprocess_table(read_study(table, options), options, get_method("rootscreen").config)
    return any(note.code in DETECTION_CODES for note in result.notes)


def false_detections():
    rows = []
    for graph in "chain", "random", "hub-causes", "hub-effects":
        counts = np.zeros(4, int)
        for seed in range(SEED, SEED + 100):
            n_variables, n_samples = (4, 6, 10, 20, 60)[seed % 5], (100, 400, 1000)[seed % 3]
            options = {
                "weights": (0.5, 1),
                "errors": "mixed",
                "standardise": seed % 2,
                "seed": seed,
            }
            truth = simulate(graph, n_variables, n_samples, **options)
            noise = np.random.default_rng(seed).laplace(size=(n_variables, n_samples))
            unmixing = np.eye(n_variables) + np.abs(truth.adjacency_matrix_)
            logs = truth.data / truth.data.std()
            counts += [
                has_detection(truth.data),
                has_detection(np.linalg.solve(unmixing, noise).T),
                has_detection(logs.round(1)),
                has_detection(draw_reads(logs, (1e3, 1e5), 1, seed), counts=True),
            ]
        names = "mixed signs", "negative weights", "rounded", "reads"
        rows.append({"graph": graph, **dict(zip(names, counts, strict=True))})
    print_table("Tables of 100 on which any detector fires; 4 to 60 variables", rows)


def gevers():
    if not DATA.is_dir():
        return
    diagnosis = pd.read_csv(DATA / "cohorts/gevers_metadata.csv.gz", index_col=0)["diagnosis"]
    data = analyse(DATA / "gevers_taxa.qiime.tsv", bootstrap=0, n_jobs=1).get_modelled_data()
    is_control = diagnosis == "control"
    controls = f"{is_control[data.index].sum()} of {is_control.sum()}"
    row = {"samples": len(data), "taxa": data.shape[1], "controls": controls}
    print_table("Gevers with the default filters", [row])


if __name__ == "__main__":
    run_parts(accuracy, false_detections, gevers)

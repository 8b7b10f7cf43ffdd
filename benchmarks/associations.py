"""Associations and the edges at declared variables: power, calibration and time."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import DATA, SEED, print_table, run_parts
from scipy.special import expit
from scipy.stats import false_discovery_control

from rootscreen_plugin import analyse, read_table, simulate_study
from rootscreen_plugin.core.config import ROBUST_CONFIG
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.experiments.violations import draw_reads
from rootscreen_plugin.inference.associations.observations import build_observations
from rootscreen_plugin.inference.associations.screening import screen_associations
from rootscreen_plugin.io.read.study import read_study
from rootscreen_plugin.preprocessing.pipeline import preprocess_table

N_PERMUTATIONS = 40
TREATMENT_DAYS = {"diet": (21.5, 28.5), "vancomycin": (35.5, 42.5), "gentamicin": (50.5, 57.5)}


def read_cohort(name):
    return pd.read_csv(DATA / "cohorts" / f"{name}.csv.gz", index_col=0)


def load_observations(table, **option_values):
    options = Options(**option_values)
    raw = read_study(table, options)
    return build_observations(raw, preprocess_table(raw, options, ROBUST_CONFIG), options)


def compute_tests(observations):
    """The associations without a fit, with the names of the columns."""
    tests, names = screen_associations(observations)[0], np.array(observations.table.names)
    return tests.assign(source=names[tests["source"]], target=names[tests["target"]])


def load_cohorts():
    """The name, counts, metadata, 0/1 label, adjusted columns and design of each cohort."""
    gevers = read_cohort("gevers_metadata").query(
        "collection == 'RISK' and sample_type == 'biopsy' and diagnosis in ['CD', 'control']"
    )
    gevers = gevers.dropna(subset="age").drop_duplicates("subject")
    franzosa = read_cohort("franzosa_metadata").query("group != 'UC'")
    yachida = read_cohort("yachida_metadata").query("group not in ['MP', 'HS', 'Stage_0']")
    hmp2 = read_cohort("hmp2_metadata")
    for name, counts, metadata, label, options in (
        (
            "Gevers",
            read_table(DATA / "gevers_taxa.qiime.tsv").data,
            gevers,
            gevers["diagnosis"] == "CD",
            {"covariates": ["age", "sex"], "batches": ["biopsy_location"], "min_depth": 100},
        ),
        (
            "Franzosa",
            read_cohort("franzosa_genera"),
            franzosa,
            franzosa["group"] == "CD",
            {"covariates": ["age"], "batches": ["cohort"]},
        ),
        (
            "Yachida",
            read_cohort("yachida_genera"),
            yachida,
            yachida["group"] != "Healthy",
            {"covariates": ["age", "sex", "bmi"]},
        ),
        (
            "HMP2 antibiotics",
            read_table(DATA / "hmp2_species.rtable.tsv").data,
            hmp2,
            hmp2["antibiotics"] == "Yes",
            {"covariates": [], "subject": "participant_id", "time": "week_num"},
        ),
    ):
        metadata = metadata.assign(label=label.astype(int)).set_axis(metadata.index.astype(str))
        counts = counts.set_axis(counts.index.astype(str)).loc[metadata.index]
        yield name, counts, metadata, options | {"covariates": ["label", *options["covariates"]]}


def find_regression_hits(counts, metadata, options, *, is_centred):
    """The signs at q < 0.01 of least squares on log proportions, or on centred log-ratios."""
    shares = counts.div(counts.sum(axis=1), axis=0).loc[:, (counts > 0).mean() >= 0.1]
    logs = np.log(shares + shares[shares > 0].min() / 2)
    if is_centred:
        logs = logs.sub(logs.mean(axis=1), axis=0)
    columns = [*options["covariates"], *options.get("batches", [])]
    columns += [options[key] for key in ("subject", "time") if key in options]
    design = sm.add_constant(pd.get_dummies(metadata[columns], drop_first=True, dtype=float))
    model = sm.OLS(logs.iloc[:, 0], design)
    fits = []
    for name in logs:
        model.endog = model.wendog = logs[name].to_numpy()  # This keeps the factorised design.
        fit = model.fit()
        fits.append((fit.params["label"], fit.pvalues["label"]))
    slopes, p_values = np.transpose(fits)
    return pd.Series(np.sign(slopes), logs.columns)[false_discovery_control(p_values) < 0.01]


def permute_labels(observations, rng):
    """Permute within batches, or give each subject the series of a subject with as many visits."""
    table, column = observations.table, observations.table.names.index("label")
    values, samples, design = table.values.copy(), table.samples.reset_index(), table.design
    if design.within_subjects:
        series = samples.sort_values(design.time).groupby(design.subject).groups.values()
        series = sorted(series, key=len)
        for start in range(0, len(series), 10):
            block = series[start : start + 10]
            for rows, donor in zip(block, rng.permutation(len(block)), strict=True):
                values[rows, column] = table.values[np.resize(block[donor], len(rows)), column]
    else:
        batches = samples[design.batches[0]] if design.batches else np.zeros(len(samples))
        values[:, column] = pd.Series(values[:, column]).groupby(batches).transform(rng.permutation)
    return observations._replace(table=replace(table, values=values))


def score_cohorts():
    rows, rng = [], np.random.default_rng(SEED)
    for name, counts, metadata, options in load_cohorts():
        observations = load_observations(counts, counts=True, metadata=metadata, **options)
        query = "source == 'label' and q_value <= 0.05"
        signs = np.sign(compute_tests(observations).query(query).set_index("target")["effect"])
        row, ids = {"cohort": name, "discoveries": len(signs)}, observations.table.samples.index
        for scale, is_centred in ("log proportions", False), ("log-ratios", True):
            hits = find_regression_hits(
                counts.loc[ids], metadata.loc[ids], options, is_centred=is_centred
            )
            row[f"hits on {scale}"] = f"{(signs.reindex(hits.index) == hits).sum()} of {len(hits)}"
        null_runs = (
            compute_tests(permute_labels(observations, rng)) for _ in range(N_PERMUTATIONS)
        )
        n_false = sum(len(tests.query(query)) > 0 for tests in null_runs)
        rows.append(row | {"permutations with a discovery": f"{n_false} of {N_PERMUTATIONS}"})
    print_table("Hits of a plain adjusted regression that are reported with the same sign", rows)


def time_analysis(table, **options):
    """The result, and the CPU seconds of the association tests and of the whole analysis."""
    observations = load_observations(table, **options)
    start = time.process_time()
    screen_associations(observations)
    middle = time.process_time()
    result = analyse(table, n_jobs=1, **options)
    return result, {"tests, s": middle - start, "analysis, s": time.process_time() - middle}


def score_mice(**options):
    metadata = read_cohort("mice_metadata")[["subject", "time"]]
    metadata = metadata[metadata["subject"].isin(list("2345")) & (metadata["time"] >= 5)]
    for name, days in TREATMENT_DAYS.items():
        metadata[name] = metadata["time"].between(*days).astype(int)
    result, seconds = time_analysis(
        read_cohort("mice_counts").loc[metadata.index],
        counts=True,
        metadata=metadata,
        subject="subject",
        time="time",
        covariates=list(TREATMENT_DAYS),
        **options,
    )
    discoveries = result.get_associations().query("q_value <= 0.05")
    rows = [
        {
            "treatment": name,
            "associations": (discoveries["source"] == name).sum(),
            "edges": (result.edges()["source"] == name).sum(),
            **seconds,
        }
        for name in TREATMENT_DAYS
    ]
    print_table("The mice", rows)


def score_clark(**options):
    result, seconds = time_analysis(
        read_cohort("clark_counts"),
        counts=True,
        metadata=read_cohort("clark_metadata")[["Butyrate"]],
        outcomes="Butyrate",
        **options,
    )
    edges = result.edges().query("target == 'Butyrate'")
    row = {
        "positive edges": " ".join(edges.query("weight > 0")["source"]),
        "negative edges": " ".join(edges.query("weight < 0")["source"]),
    }
    print_table("Clark: edges into butyrate", [row | seconds])


def score_simulations(seeds=range(SEED, SEED + 5), **options):
    """Reads of 100 taxa in 500 samples, of which 5 cause an outcome or respond to a treatment."""
    rows = []
    for kind in "binary outcome", "continuous outcome", "treatment":
        counts = []
        for seed in seeds:
            rng, truth = np.random.default_rng(seed), simulate_study(None, 100, 500, seed)
            std = truth.data.std().to_numpy()
            logs, chosen = (truth.data - truth.data.mean()) / std, rng.choice(100, 5, replace=False)
            weights = rng.choice([-1, 1], 5) * rng.uniform(0.5, 1, 5)
            score = logs.to_numpy()[:, chosen] @ weights
            label = rng.random(500) < (0.5 if kind == "treatment" else expit(score))
            if kind == "treatment":
                total_effects = (truth.graph_.total_effects() + np.eye(100))[:, chosen]
                logs += np.outer(label, total_effects @ (weights * std[chosen]) / std)
            values = score + rng.logistic(size=500) if kind == "continuous outcome" else label * 1
            reads = draw_reads(logs, spread=1.5, seed=rng).assign(label=values)
            role = {"covariates" if kind == "treatment" else "outcomes": "label"}
            reads.index = [f"s{k}" for k in range(500)]
            result = analyse(
                reads.drop(columns="label"),
                counts=True,
                metadata=reads[["label"]],
                **role,
                **options,
            )
            direct = result.get_associations().query("direct")
            marked = {*direct["source"], *direct["target"]} - {"label"}
            counts.append((len(marked & set(logs.columns[chosen])), len(marked)))
        found, marked = np.transpose(counts)
        rows.append(
            {
                "declared": kind,
                "marked direct": found.mean() / 5,
                "worst seed": found.min() / 5,
                "false marks": f"{(marked - found).sum()} of {marked.sum()}",
            }
        )
    print_table("Simulated reads with five direct edges", rows)


def score_tables():
    """Kim's genera against its metabolites, as they are and with the samples mismatched."""
    genera, metabolites = read_cohort("kim_genera"), read_cohort("kim_metabolites")
    observations = load_observations(genera, counts=True, with_tables=[metabolites])
    start = time.process_time()
    tests = compute_tests(observations)
    row = {"pairs": len(tests), "tests, s": time.process_time() - start}
    table, rng, n_false = observations.table, np.random.default_rng(SEED), 0
    columns = table.find_variables(kind="measurement")
    for _ in range(10):
        table.values[:, columns] = rng.permutation(table.values[:, columns])
        n_false += (compute_tests(observations)["q_value"] <= 0.05).any()
    row |= {"discoveries": (tests["q_value"] <= 0.05).sum()}
    print_table("Between tables", [row | {"permutations with a discovery": f"{n_false} of 10"}])


if __name__ == "__main__":
    run_parts(score_cohorts, score_mice, score_clark, score_simulations, score_tables)

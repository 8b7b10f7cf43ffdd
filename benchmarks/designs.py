"""Study designs: subjects, batches, lags, groups, several tables and yes/no variables.

    python benchmarks/designs.py [part ...], where a part is a function named in the last line

Everything runs on one core, with the default settings unless a row says otherwise.
"""

import time

import numpy as np
import pandas as pd
from common import DATA, SEED, print_table, run_parts

from rootscreen_plugin import analyse, draw_reads, read_table, simulate_study

COHORTS, HMP2 = DATA / "cohorts", DATA / "hmp2_species.rtable.tsv"
SEEDS = range(SEED, SEED + 3)


def time_analysis(table, **options):
    start = time.process_time()
    result = analyse(table, n_jobs=1, **options)
    return result, time.process_time() - start


def read_cohort(name):
    return pd.read_csv(COHORTS / f"{name}.csv.gz", index_col=0)


def get_edge_set(edges):
    lags = edges.get("lag", [0] * len(edges))
    return set(zip(edges["source"], edges["target"], lags, strict=True))


def count_errors(found, true):
    """An edge that is reversed within a visit counts once."""
    return len({(a, b, lag) if lag else frozenset((a, b)) for a, b, lag in found ^ true})


def draw_mixed_noise(rng, shape):
    families = (
        lambda: rng.uniform(-(3**0.5), 3**0.5, shape),
        lambda: rng.laplace(0, 0.5**0.5, shape),
        lambda: rng.exponential(1, shape) - 1,
    )
    return np.choose(np.arange(shape[-1]) % 3, [draw() for draw in families])


def draw_sparse_coefficients(rng, size, parents, sizes):
    signs = rng.choice([-1, 1], (size, size))
    return (rng.random((size, size)) < parents / size) * signs * rng.uniform(*sizes, (size, size))


def simulate_series(seed, subjects=20, visits=40, size=40):
    """About 150 edges within and between visits, a level for each subject, and shuffled rows."""
    rng, radius = np.random.default_rng(seed), 1
    while radius > 0.92:
        now = np.tril(draw_sparse_coefficients(rng, size, 3.5, (0.3, 0.6)), -1)
        past = draw_sparse_coefficients(rng, size, 1.3, (0.25, 0.5))
        np.fill_diagonal(past, rng.uniform(0.3, 0.5, size))
        mixing = np.linalg.inv(np.eye(size) - now)
        radius = np.abs(np.linalg.eigvals(mixing @ past)).max()
    levels, values = rng.normal(0, 1.2, (subjects, size)), [np.zeros((subjects, size))]
    for noise in draw_mixed_noise(rng, (50 + visits, subjects, size)):
        values.append((values[-1] @ past.T + levels + noise) @ mixing.T)
    table = pd.DataFrame(np.vstack(values[-visits:])).add_prefix("x")
    table = table.sample(frac=1, axis=1, random_state=seed)
    table["time"], table["subject"] = np.divmod(np.arange(len(table)), subjects)
    true = {(f"x{j}", f"x{i}", lag) for lag, i, j in np.argwhere([now, past])}
    return table.sample(frac=1, random_state=seed), true


def fit_var_lingam(table):
    """lingam's VARLiNGAM, on each subject's centred series laid end to end."""
    import lingam

    table = table.sort_values(["subject", "time"]).drop(columns="time")
    centred = table.drop(columns="subject") - table.groupby("subject").transform("mean")
    start, names = time.process_time(), centred.columns
    matrices = lingam.VARLiNGAM(lags=1, criterion=None).fit(centred).adjacency_matrices_
    found = {(names[j], names[i], lag) for lag, i, j in np.argwhere(matrices)}
    return found, time.process_time() - start


def simulate_two_groups(seed, sizes=(400, 400), size=50):
    """Each group lacks five edges of a shared graph."""
    rng = np.random.default_rng(seed)
    shared = simulate_study(n_features=size, seed=seed).adjacency_matrix_
    changed, parts = rng.permutation(np.argwhere(shared))[:10], []
    for name, lacking, n_samples in zip("ab", (changed[:5], changed[5:]), sizes, strict=True):
        weights = shared.copy()
        weights[tuple(lacking.T)] = 0
        std = np.sqrt(np.maximum(1 - (shared**2).sum(axis=1), 0.2))
        noise = std * draw_mixed_noise(rng, (n_samples, size))
        values = np.linalg.solve(np.eye(size) - weights, noise.T).T
        parts.append(pd.DataFrame(values).add_prefix("x").assign(arm=name))
    return pd.concat(parts, ignore_index=True), {frozenset((f"x{i}", f"x{j}")) for i, j in changed}


def simulate_binaries(seed, n_samples=600, size=20):
    """Every fifth variable is logistic in its parents."""
    rng = np.random.default_rng(seed)
    weights = np.tril(draw_sparse_coefficients(rng, size, 3, (0.4, 0.9)), -1)
    values = draw_mixed_noise(rng, (n_samples, size))
    scaled = np.zeros_like(values)
    for k, row in enumerate(weights):
        linear_predictor = scaled @ row
        values[:, k] = (
            2.5 * linear_predictor > rng.logistic(size=n_samples)
            if k % 5 == 4
            else values[:, k] + linear_predictor
        )
        scaled[:, k] = (values[:, k] - values[:, k].mean()) / values[:, k].std()
    table = pd.DataFrame(values).add_prefix("x").sample(frac=1, axis=1, random_state=seed)
    return table, {(f"x{j}", f"x{i}", 0) for i, j in np.argwhere(weights)}


def score_simulations():
    def simulate_studies(kind):
        for seed in SEEDS:
            simulation = simulate_study(kind, seed=seed)
            yield simulation.data.join(simulation.samples), get_edge_set(simulation.graph_.edges())

    lagged = {"subject": "subject", "time": "time", "lags": 1}
    cases = {
        "60 subjects × 10 visits": (
            simulate_studies("subjects"),
            {"subject": "subject", "time": "time"},
        ),
        "5 batches": (simulate_studies("batches"), {"batches": "batch"}),
        "one lag, 20 subjects × 40 visits": (map(simulate_series, SEEDS), lagged),
        "one lag, 200 subjects × 5 visits": (
            (simulate_series(seed, 200, 5) for seed in SEEDS),
            lagged,
        ),
        "4 binary variables among 20": (map(simulate_binaries, SEEDS), {}),
    }
    rows = []
    for name, (tables, options) in cases.items():
        runs = [(*time_analysis(table, **options), true) for table, true in tables]
        wrong = [count_errors(get_edge_set(result.edges()), true) for result, _, true in runs]
        rows.append(
            {
                "study": name,
                "true edges": sum(len(true) for *_, true in runs),
                "errors": sum(wrong),
                "worst seed": max(wrong),
                "seconds each": np.mean([seconds for _, seconds, _ in runs]),
            }
        )
    print_table("Declared designs, summed over three seeds", rows)

    table, true = simulate_series(SEED)
    fits = {
        "rootscreen": time_analysis(table, **lagged),
        "single fit": time_analysis(table, bootstrap=0, **lagged),
    }
    found = {
        name: (get_edge_set(result.edges()), seconds) for name, (result, seconds) in fits.items()
    }
    found["lingam's VARLiNGAM"] = fit_var_lingam(table)
    print_table(
        f"One lag: 20 subjects × 40 visits, 40 variables, {len(true)} edges",
        [
            {"method": n, "errors": count_errors(edges, true), "seconds": s}
            for n, (edges, s) in found.items()
        ],
    )

    rows = []
    for sizes in (400, 400), (650, 150):
        scores = []
        for table, changed in (simulate_two_groups(seed, sizes) for seed in range(SEED, SEED + 5)):
            differences = time_analysis(table, group="arm")[0].differences().query("q_value <= 0.1")
            called = {frozenset(edge[:2]) for edge in get_edge_set(differences)}
            scores.append((len(called & changed), len(called - changed)))
        right, false = np.array(scores).T
        rows.append(
            {
                "samples": f"{sizes[0]} and {sizes[1]}",
                "found": right.mean(),
                "fewest found": right.min(),
                "false": false.mean(),
                "most false": false.max(),
            }
        )
    print_table("Two groups that differ in 10 edges among 50 variables: q ≤ 0.1, five seeds", rows)


def shift_series(table, rng, subjects=None):
    """Each series of each subject, rotated by its own number of visits."""
    subjects = np.zeros(len(table)) if subjects is None else subjects.to_numpy()
    return table.groupby(subjects).transform(lambda own: np.roll(own, rng.integers(len(own))))


def assign_to_subjects(metadata, values, rng):
    """One of `values` for each person, at random."""
    subjects = metadata["participant_id"]
    return subjects.map(dict(zip(subjects.unique(), rng.permutation(values), strict=True)))


def score_nulls():
    rng, rows = np.random.default_rng(SEED), []

    def add_row(name, false, others):
        rows.append({"null": name, "false edges": false, "other edges": others})

    for seed in SEEDS:
        logs = (simulate_study(None, 30, 400, seed + 10 * k).data for k in range(2))
        first, second = (draw_reads(z, spread=1.0, seed=rng) for z in logs)
        edges = time_analysis(first, counts=True, with_counts=[second.add_prefix("its_")])[
            0
        ].edges()
        between = edges["source"].str.contains("its_") != edges["target"].str.contains("its_")
        add_row("two independent libraries", between.sum(), (~between).sum())
    if DATA.is_dir():
        metadata = read_cohort("hmp2_metadata")
        coin = assign_to_subjects(
            metadata, np.arange(metadata["participant_id"].nunique()) % 2, rng
        )
        edges = time_analysis(HMP2, metadata=metadata.assign(coin=coin), covariates="coin")[
            0
        ].edges()
        is_from_coin = edges["source"] == "coin"
        add_row("HMP2, a coin for each person", is_from_coin.sum(), (~is_from_coin).sum())

        diagnoses = metadata.groupby("participant_id")["diagnosis"].first()
        metadata["diagnosis"] = assign_to_subjects(metadata, diagnoses, rng)
        q_values = time_analysis(HMP2, metadata=metadata, group="diagnosis")[0].differences()[
            "q_value"
        ]
        add_row(
            "HMP2, shuffled diagnoses: differences", (q_values <= 0.1).sum(), (q_values > 0.1).sum()
        )

        prices = read_table(DATA / "sp500_close.csv").data.iloc[:, :40]
        mice = read_cohort("mice_metadata").sort_values(["subject", "time"])
        reads = shift_series(read_cohort("mice_counts").loc[mice.index], rng, mice["subject"])
        for name, table, options in (
            ("40 share prices, shifted", shift_series(prices, rng), {}),
            ("the mice's taxa, shifted", reads, {"counts": True, "metadata": mice}),
        ):
            edges = time_analysis(table, lags=1, **options)[0].edges()
            own = edges["source"] == edges["target"]
            add_row(f"{name}, one lag", (~own).sum(), own.sum())
    print_table("Tables whose true answer is no edge", rows)


def score_studies():
    if not DATA.is_dir():
        return
    inoculated = read_cohort("clark_metadata").filter(like="inoculated_")
    edges = time_analysis(COHORTS / "clark_counts.csv.gz", counts=True, with_tables=[inoculated])[
        0
    ].edges()
    source, target = (edges[end].str.removeprefix("inoculated_") for end in ("source", "target"))
    out_of, into = source != edges["source"], target != edges["target"]
    row = {
        "linked to their own column": (source == target).sum(),
        "directed, between design and species": (edges["directed"] & (out_of != into)).sum(),
        "of those, into the design": (edges["directed"] & into & ~out_of).sum(),
    }
    print_table("Clark's 25 species and their inoculation, without prior knowledge", [row])

    recipes = {
        "HMP2 by diagnosis": (HMP2, "hmp2", {"group": "diagnosis"}),
        "Kim's genera and metabolites": (
            COHORTS / "kim_genera.csv.gz",
            None,
            {"with_tables": [COHORTS / "kim_metabolites.csv.gz"]},
        ),
        "the mice, one lag": (COHORTS / "mice_counts.csv.gz", "mice", {"lags": 1}),
    }
    rows = []
    for name, (table, cohort_name, options) in recipes.items():
        metadata = cohort_name and COHORTS / f"{cohort_name}_metadata.csv.gz"
        result, seconds = time_analysis(table, metadata=metadata, **options)
        rows.append(
            {
                "study": name,
                "variables": result.variables()["variable"].nunique(),
                "edges": len(result.edges()),
                "resamples": result.settings["bootstrap"],
                "seconds": seconds,
            }
        )
    print_table("Real studies, each as one command", rows)


def time_scaling():
    rows = []
    for subjects in 300, 3000, 30_000:
        simulation = simulate_study("subjects", 30, 10 * subjects, SEED)
        table = simulation.data.join(simulation.samples).assign(
            sex=simulation.samples["subject"] % 2
        )
        options = {"subject": "subject", "time": "time", "covariates": "sex", "bootstrap": 10}
        rows.append({"subjects": subjects, "seconds": time_analysis(table, **options)[1]})
    print_table("Ten visits a subject, 30 variables, a covariate and 10 resamples", rows)


if __name__ == "__main__":
    time_analysis(simulate_series(SEED, size=10)[0], lags=1)  # loads the compiled code
    run_parts(score_simulations, score_nulls, score_studies, time_scaling)

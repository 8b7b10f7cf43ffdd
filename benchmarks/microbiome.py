"""The default job on counts: known graphs, null tables, what repeats, and its time.

python benchmarks/microbiome.py [part ...], where a part is a function named in the last line
"""

import numpy as np
import pandas as pd
import spiec_easi
from common import DATA, SEED, get_skeleton, print_table, run_parts, time_call, time_qr
from scipy.optimize import brentq

from rootscreen_plugin import analyse, draw_reads, evaluate, read_table, simulate_study

TABLES = ["atlas1006.csv", "gevers_taxa.qiime.tsv", "hmp2_species.rtable.tsv"]


def analyse_counts(counts, **options):
    return analyse(counts, counts=True, **options)


def read_public_counts(name):
    return read_table(DATA / name, counts=True).data


def sequence_with_zeros(logs, zeros, seed):
    """Reads in which the taxa that pass the filter have this share of zeros."""

    def draw_table(log_depth):
        return draw_reads(logs, np.exp(log_depth) * np.array([1, 10]), spread=1.2, seed=seed)

    def compute_zero_excess(log_depth):
        absent = (draw_table(log_depth) == 0).mean()
        return absent[absent <= 0.8].mean() - zeros

    return draw_table(brentq(compute_zero_excess, np.log(logs.shape[1] / 2), 14, xtol=0.02))


def simulate_reads(zeros, seed, n_taxa=100, n_samples=600, log_sd=2):
    truth = simulate_study(None, n_taxa, n_samples, seed)
    return truth, sequence_with_zeros(log_sd * truth.data, zeros, seed)


def select_kept_edges(truth, result):
    """The true edges between the taxa that passed the filter."""
    edges, kept = truth.graph_.edges(), result.graph_.names
    return edges[edges["source"].isin(kept) & edges["target"].isin(kept)]


def score_network(truth, counts, peer=False):
    result = analyse_counts(counts, min_depth=0)
    true, edges = select_kept_edges(truth, result), get_causal_edges(result)
    row = {
        "True edges": len(true),
        "SHD": evaluate(true, edges).shd,
        "Wrong edges": len(get_skeleton(edges) ^ get_skeleton(true)),
        "False edges": len(get_skeleton(edges) - get_skeleton(true)),
        "Estimated false": len(edges) * result.networks[0].false_link_share,
    }
    if peer:
        peer_result = spiec_easi.run_spiec_easi(counts[result.graph_.names])[0]
        row["SPIEC-EASI's wrong edges"] = len(peer_result ^ get_skeleton(true))
    return row


def score_known_graphs():
    rows = []
    for first, log_sd in (SEED, 2), (SEED + 4, 1.5), (SEED + 8, 1):
        tables = [
            simulate_reads(z, first + k, log_sd=log_sd) for k, z in enumerate((0.2, 0.2, 0.4, 0.4))
        ]
        each = pd.DataFrame([score_network(*table, peer=spiec_easi.AVAILABLE) for table in tables])
        rows.append(
            {"SD of the logs": log_sd, **each.sum(), "Worst table's SHD": each["SHD"].max()}
        )
    print_table("Three sets of four tables, 600 × 100, two with 20% zeros and two with 40%", rows)


def score_other_generators():
    def draw_overdispersed(logs, rng):
        return sequence_with_zeros(
            logs + np.log(rng.gamma(5, size=logs.shape)), 0.2, rng.integers(2**32)
        )

    def draw_dirichlet(logs, rng):
        shares = np.exp(logs + rng.normal(0, 1.2, logs.shape[1])).to_numpy()
        shares = rng.gamma(2000 * shares / shares.sum(axis=1, keepdims=True)) + 1e-300
        return draw_reads(pd.DataFrame(np.log(shares), columns=logs.columns), seed=rng)

    def draw_dropout(logs, rng):
        return sequence_with_zeros(logs, 0.2, rng.integers(2**32)) * (rng.random(logs.shape) > 0.05)

    def draw_proportions(logs, rng):
        shares = np.exp(logs + rng.normal(0, 1.2, logs.shape[1]))
        shares = shares.div(shares.sum(axis=1), axis=0)
        return shares.where(shares > np.quantile(shares, 0.2), 0)

    kinds = {
        "negative binomial, size 5": draw_overdispersed,
        "Dirichlet-multinomial, concentration 2,000": draw_dirichlet,
        "5% of cells lost at random": draw_dropout,
        "proportions, the lowest 20% not detected": draw_proportions,
    }
    truths, rows = [simulate_study(None, 100, 600, seed) for seed in (SEED, SEED + 1)], []
    for name, draw_table in kinds.items():
        rng = np.random.default_rng(SEED)
        tables = [(truth, draw_table(1.5 * truth.data, rng)) for truth in truths]
        each = pd.DataFrame([score_network(*table, peer=spiec_easi.AVAILABLE) for table in tables])
        rows.append({"Reads": name, **each.sum()})
    print_table("Other generators, summed over two tables", rows)


def permute_subjects(rng, visits=10):
    """HMP2, with each species' first ten visits permuted among the subjects."""
    metadata = pd.read_csv(DATA / "cohorts" / "hmp2_metadata.csv.gz", index_col=0)
    species, subjects = (
        read_public_counts(TABLES[2]),
        metadata.sort_values("week_num").groupby("participant_id"),
    )
    first = [rows.index.intersection(species.index, sort=False)[:visits] for _, rows in subjects]
    cube = np.stack([species.loc[ids] for ids in first if len(ids) == visits])
    permuted = [rng.permutation(series).ravel() for series in cube.transpose(2, 0, 1)]
    return pd.DataFrame(np.transpose(permuted), columns=species.columns)


def score_nulls():
    rng = np.random.default_rng(SEED)
    kinds = {
        f"{name}, each column shuffled": lambda name=name: rng.permuted(
            read_public_counts(name), axis=0
        )
        for name in TABLES
    }
    kinds["HMP2, each species' visits permuted among subjects"] = lambda: permute_subjects(rng)
    kinds["100 independent taxa, 40% zeros"] = lambda: sequence_with_zeros(
        pd.DataFrame(rng.laplace(0, 0.7, (600, 100))), 0.4, rng.integers(2**32)
    )
    rows = []
    for name, make in kinds.items():
        found = [analyse_counts(make()).networks[0] for _ in range(3)]
        numbers = [len(each.edges()) for each in found]
        estimate = np.dot(numbers, [each.false_link_share for each in found]) / 3
        row = {"No edge is true": name, "Mean edges": np.mean(numbers), "Most": max(numbers)}
        rows.append(row | {"Estimated false": estimate})
    print_table("Null tables, three of each", rows)


def get_causal_edges(result):
    return result.edges().query("edge_type != 'bidirected'")


def score_repeatability():
    atlas, rng = read_public_counts(TABLES[0]), np.random.default_rng(SEED)
    found, more = get_skeleton(get_causal_edges(analyse_counts(atlas))), atlas.copy()
    more.iloc[rng.integers(len(atlas)), atlas.sum().argmax()] += 1
    changed = {
        "one more read": analyse_counts(more),
        "another seed": analyse_counts(atlas, seed=1),
        "95% of the samples": analyse_counts(atlas.sample(frac=0.95, random_state=SEED)),
    }
    kept = {
        name: len(found & get_skeleton(get_causal_edges(other))) / len(found)
        for name, other in changed.items()
    }
    print_table("The share of atlas1006's edges that is kept", [{"Edges": len(found), **kept}])

    rows = []
    for _ in range(3):
        halves = np.array_split(rng.permutation(len(atlas)), 2)
        first, second = (get_causal_edges(analyse_counts(atlas.iloc[half])) for half in halves)
        for one, other in (first, second), (second, first):
            directed = one[one["directed"]]
            same = len(directed.merge(other, on=["source", "target"]))
            shared = len(get_skeleton(directed) & get_skeleton(other))
            rows.append({"Directed and found again": shared, "The same way": same / shared})
    print_table(
        "Halves of atlas1006, three splits", pd.DataFrame(rows).agg(["mean", "min"]).reset_index()
    )


def time_job():
    analyse_counts(simulate_reads(0.3, SEED, 30, 100)[1])  # loads the compiled code
    qr, rows = time_qr(), []
    for n_samples, n_taxa, cores in (600, 100, 1), (1000, 500, None):
        counts = simulate_reads(0.3, SEED, n_taxa, n_samples)[1]
        result, seconds = time_call(analyse_counts, counts, min_depth=0, n_jobs=cores)
        peer_result = (
            spiec_easi.run_spiec_easi(counts)[1] if spiec_easi.AVAILABLE and cores else np.nan
        )
        rows.append(
            {
                "Table": f"{n_samples:,} × {n_taxa}, {'one core' if cores else 'all cores'}",
                "Resamples": result.settings["bootstrap"],
                "Seconds": seconds,
                "QRs": seconds / qr,
                "SPIEC-EASI, s": peer_result,
                "Share of its time": seconds / peer_result,
            }
        )
    print_table("The whole job, at 30% zeros", rows)


if __name__ == "__main__":
    run_parts(
        score_known_graphs,
        score_other_generators,
        *[score_nulls, score_repeatability] * DATA.is_dir(),
        time_job,
    )

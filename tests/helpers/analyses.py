"""Cached analyses that together cover every element of the report and the figures."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from helpers.datasets import make_chain, sequence_reads
from rootscreen_plugin import analyse, simulate
from rootscreen_plugin.results.summary import FitSummary

SPECIAL_CHARACTER_NAMES = [
    "=1+1 $\\bad{$",
    'PC 34:1 "β" \\N &amp;\x01',
    "</script><img src=x onerror=document.title='run'>",
    "__proto__",
]


def run_analysis(table, **options):
    return analyse(table, n_jobs=1, **{"bootstrap": 0} | options)


def simulate_table(n_variables, n_samples, attachments=1):
    options = {"weights": (0.3, 0.9), "standardise": True, "seed": 0}
    return simulate("hub-causes", n_variables, n_samples, attachments=attachments, **options).data


@cache
def analyse_special_names():
    return run_analysis(
        make_chain().set_axis(SPECIAL_CHARACTER_NAMES, axis=1).assign(flat=1), bootstrap=4
    )


@cache
def analyse_independent_noise():
    return run_analysis(np.random.default_rng(0).random((300, 40)))


@cache
def analyse_large_network():
    """More edges than the default layout can contain."""
    return run_analysis(simulate_table(140, 500, attachments=2))


@cache
def analyse_cohort():
    """Taxa with lineages, metabolites, a covariate, an outcome, a flag and a latent factor."""
    rng, log_abundances = np.random.default_rng(0), simulate_table(24, 400)
    ids = pd.Index([f"S{k}" for k in range(400)], name="sample_id")
    lineages = [
        f"k__Bacteria; p__{'Firmicutes' if k % 2 else 'Bacteroidetes'}; g__[Genus{k}]; s__alba"
        for k in range(24)
    ]
    age = rng.uniform(20, 70, 400)
    log_abundances["x5"] += age / 15
    metadata = pd.DataFrame({"age": age, "marker": log_abundances["x3"] + rng.uniform(-1, 1, 400)})
    metabolites = pd.DataFrame({"butyrate": log_abundances["x1"], "acetate": 0}) + rng.uniform(
        -1, 1, (400, 2)
    )
    result = run_analysis(
        sequence_reads(log_abundances).set_axis(lineages, axis=1).set_axis(ids),
        counts=True,
        metadata=metadata.set_axis(ids),
        with_tables=[metabolites.set_axis(ids)],
        covariates="age",
        outcomes="marker",
        bootstrap=4,
    )
    names, (network,) = result.graph_.names, result.networks
    loadings = pd.DataFrame({"factor_1": [0.7 * (n in lineages[:3]) for n in names]}, names)
    scores = pd.DataFrame({"factor_1": age}, ids.rename("sample"))
    graph = replace(network.graph, summary=FitSummary(400, ["S7"], 2, 310, 0, loadings, scores))
    return replace(
        result,
        networks=[replace(network, graph=graph)],
        annotations=result.annotations.assign(
            flags=["mostly zero" * (name == lineages[2]) for name in names]
        ),
    )


@cache
def analyse_grouped_visits():
    """Two groups over time. a is autoregressive and causes b at lag 1; b causes c in one group."""
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(-1, 1, (3, 40, 20))
    for visit in range(1, 20):
        a[:, visit] += 0.6 * a[:, visit - 1]
        b[:, visit] += 0.7 * a[:, visit - 1]
    c[:20] += 0.9 * b[:20]
    person, week = np.divmod(np.arange(800), 20)
    table = pd.DataFrame({"a": a.ravel(), "b": b.ravel(), "c": c.ravel(), "week": week})
    table = table.assign(person=[f"P{k}" for k in person], arm=np.where(person < 20, "ill", "well"))
    return run_analysis(table, subject="person", time="week", lags=1, group="arm")


@cache
def analyse_mixed_edges():
    """A curve, a confounded pair, and age -> a -> c -> ill with a second cause b of c."""
    rng = np.random.default_rng(0)
    age, a, b, c, dose, response, hidden, left, right = rng.uniform(-1, 1, (9, 1500))
    a += 0.8 * age
    c += 0.9 * a - 0.7 * b
    table = pd.DataFrame({"age": age, "a": a, "b": b, "c": c, "dose": dose}).assign(
        response=0.5 * response + 2 * dose**2,
        left=hidden + 0.6 * left,
        right=hidden + 0.6 * right,
        ill=(c + rng.logistic(size=1500) > 0).astype(int),
    )
    return run_analysis(table, covariates="age", outcomes="ill", bootstrap=4)


@cache
def analyse_asv_table():
    """diet -> ASV_2 -> ASV_20, and a rare taxon, ASV_3."""
    rng = np.random.default_rng(0)
    names = ["ASV_2", *(f"ASV_{k}" for k in range(20, 31))]
    logs, diet = pd.DataFrame(rng.uniform(-1, 1, (300, 12)), columns=names), np.arange(300) % 2
    logs["ASV_2"] += 1.5 * diet
    logs["ASV_20"] += logs["ASV_2"]
    counts = sequence_reads(logs).set_axis(names, axis=1)
    counts = counts.assign(ASV_3=(np.arange(300) < 12) * 5, diet=np.array(["meat", "plant"])[diet])
    return run_analysis(counts, counts=True, covariates="diet")


def make_unstable_result():
    """Only one resample of four has the edge from b to c."""
    result = analyse_mixed_edges()
    (network,), cause = result.networks, result.graph_.names.index("b")
    first, *others = network.bootstrap.resamples
    others = [r._make([r.order, *(array[r.causes != cause] for array in r[1:])]) for r in others]
    bootstrap = replace(network.bootstrap, resamples=[first, *others])
    return replace(result, networks=[replace(network, bootstrap=bootstrap)])

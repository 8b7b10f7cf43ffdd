"""Write the tutorial's two simulated cohorts, and truth.csv, the graph that they share."""

import networkx as nx
import numpy as np
import pandas as pd

from rootscreen_plugin import draw_reads, simulate

community = simulate("hub-causes", 40, attachments=1, weights=(0.4, 0.9), standardise=True, seed=0)
taxon_edges = community.graph_.edges().replace("^x", "OTU_", regex=True)
graph = nx.from_pandas_edgelist(taxon_edges, edge_attr="weight", create_using=nx.DiGraph)
taxa = sorted(graph, key=lambda name: int(name.removeprefix("OTU_")))

# The diet changes the marker through a chain of two taxa.
first_taxon, second_taxon = nx.dag_longest_path(graph)[-2:]
graph.add_edge("diet=fibre", first_taxon, weight=1.0)
graph.add_edge(second_taxon, "marker", weight=1.0)


def write_cohort(suffix: str, n_samples: int, seed: int) -> None:
    """Draw one cohort from `graph`, and write its read counts and its metadata."""
    rng = np.random.default_rng(seed)
    sample_ids = pd.Index([f"S{k:03}" for k in range(n_samples)], name="sample_id")
    diet = pd.Series(rng.choice(["control", "fibre"], n_samples), sample_ids)
    values = {"diet=fibre": (diet == "fibre").astype(float)}
    for name in nx.lexicographical_topological_sort(graph):
        if name not in values:
            noise = pd.Series(rng.laplace(0, 0.5, n_samples), sample_ids)
            causes = graph.in_edges(name, data="weight")
            values[name] = noise + sum(weight * values[cause] for cause, _, weight in causes)
    counts = draw_reads(pd.DataFrame(values)[taxa], depths=(5_000, 80_000), spread=1, seed=rng)
    counts.T.to_csv(f"otus{suffix}.tsv", sep="\t", index_label="#OTU ID")
    metadata = pd.DataFrame({"diet": diet, "marker": (5 + values["marker"]).round(2)})
    metadata.to_csv(f"metadata{suffix}.csv")


write_cohort("", n_samples=600, seed=0)
write_cohort("2", n_samples=300, seed=1)
nx.to_pandas_edgelist(graph).to_csv("truth.csv", index=False)

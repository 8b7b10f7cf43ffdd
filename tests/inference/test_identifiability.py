"""The warning about Gaussian residuals."""

import numpy as np
import pandas as pd

from helpers import analyses
from rootscreen_plugin.inference.identifiability import GAUSSIAN_FLAG


def test_gaussian_warning_counts_reported_edges_and_flags_their_ends():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 18))).add_prefix("g")
    for k in range(0, 18, 3):  # Colliders, which sparsity directs.
        table[f"g{k + 2}"] += table[f"g{k}"] - table[f"g{k + 1}"]
    table["u"] = rng.uniform(-1, 1, 600)
    table["v"] = table["u"] + rng.uniform(-1, 1, 600)
    result = analyses.run_analysis(table, bootstrap=6)
    edges, variables = result.edges().query("source.str.startswith('g')"), result.variables()
    (note,) = (note for note in result.notes if note.code == "gaussian-errors")
    assert "18 variables look Gaussian" in note
    assert f"the {len(edges)} edges between them" in note
    assert f"The direction of {edges['directed'].sum()} rests" in note
    assert variables["flags"].eq(GAUSSIAN_FLAG).equals(variables["variable"].str.startswith("g"))

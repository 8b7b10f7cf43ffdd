"""Pass the graph and the modelled data to DoWhy. Requires `pip install dowhy`."""

import pandas as pd
from dowhy import CausalModel

from rootscreen_plugin import analyse, simulate

edges = pd.DataFrame(
    [("diet", "microbe", 1.0), ("diet", "marker", 1.5), ("microbe", "marker", 0.7)],
    columns=["source", "target", "weight"],
)
table = simulate(edges, n_samples=5000, seed=0).data
# A batch shifts both variables, and would bias an estimate from the table itself.
table["batch"] = table.index % 4
table[["microbe", "marker"]] += 3 * table[["batch"]].to_numpy()
result = analyse(table, batches="batch")

model = CausalModel(
    result.get_modelled_data(), treatment="microbe", outcome="marker", graph=result.to_networkx()
)
effect = model.estimate_effect(model.identify_effect(), method_name="backdoor.linear_regression")
print(f"DoWhy's effect of microbe on marker: {effect.value:.1f}")
print(result.estimate_total_effect("microbe", "marker"))

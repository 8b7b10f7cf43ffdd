"""Compare rootscreen with PC, using causal-learn's own metrics."""

from causallearn.graph.ArrowConfusion import ArrowConfusion
from causallearn.graph.SHD import SHD
from causallearn.search.ConstraintBased.PC import pc

from rootscreen_adapters.causallearn import discover, to_graph
from rootscreen_plugin import simulate

simulation = simulate("random", n_features=15, n_samples=2000, edge_probability=0.25, seed=0)
X = simulation.data.to_numpy()
truth = to_graph(simulation.adjacency_matrix_)

for name, result in ("rootscreen", discover(X)), ("PC", pc(X, show_progress=False)):
    recall = ArrowConfusion(truth, result.G).get_arrows_recall()
    print(f"{name} SHD: {SHD(truth, result.G).get_shd()}, arrow recall: {recall:.2f}")

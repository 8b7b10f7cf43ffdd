"""Seeded simulation of perturbation experiments with a known graph."""

import numpy as np
import pandas as pd

from rootscreen_plugin.core.messages import check_choice
from rootscreen_plugin.core.names import make_default_names
from rootscreen_plugin.experiments.simulation import Simulation, simulate

_KNOCKOUT_STD = 0.1  # the measurement noise of a knocked-out variable, in standard deviations


def simulate_interventions(
    kind: str = "knockout",
    n_features: int = 60,
    *,
    n_controls: int = 300,
    n_targets: int = 40,
    n_replicates: int = 15,
    targets_per_sample: int = 1,
    strength: float = 3.0,
    errors: str = "gaussian",
    seed: int | None = None,
) -> Simulation:
    """Simulate controls and perturbed samples on a random graph with 1.5 parents per variable.

    Parameters
    ----------
    kind : {"knockout", "shift"}
        A knockout sets its target to `-strength`, whatever the parents. A shift adds `-strength`
        to the target's equation.
    n_features, n_controls, n_targets : int
    n_replicates : int
        The number of samples for each target.
    targets_per_sample : int
        Each perturbed sample has its own target, and the rest drawn from the other targets.
    strength : float
        In standard deviations of the controls, whose variables have mean 0 and variance 1.
    errors, seed
        As in `simulate`.

    Returns
    -------
    Simulation
        Its `data` have shape (n_controls + n_targets * n_replicates, n_features). The column
        `target` of its `samples` names each sample's targets, and is empty for a control.
    """
    check_choice("kind", kind, ("knockout", "shift"))
    if not 1 <= targets_per_sample <= n_targets <= n_features:
        raise ValueError(
            "1 <= targets_per_sample <= n_targets <= n_features must hold, got "
            f"{targets_per_sample}, {n_targets} and {n_features}."
        )
    observational = simulate(
        "random",
        n_features,
        n_controls + n_targets * n_replicates,
        edge_probability=min(2.8 / n_features, 1),
        weights=(0.4, 0.9),
        errors=errors,
        error_sd=pd.Series(1.0, make_default_names(n_features)),
        standardise=True,
        seed=seed,
    )
    graph, values = observational.graph_, observational.data.to_numpy(copy=True)
    rng = np.random.default_rng(seed).spawn(1)[0]
    targets = rng.choice(n_features, n_targets, replace=False)
    is_perturbed = np.zeros(values.shape, bool)
    for row, target in zip(is_perturbed[n_controls:], targets.repeat(n_replicates), strict=True):
        others = rng.choice(targets[targets != target], targets_per_sample - 1, replace=False)
        row[[target, *others]] = True
    noise = values - values @ graph.adjacency_matrix.T
    for node in graph.order:
        rows = is_perturbed[:, node]
        values[:, node] = values @ graph.adjacency_matrix[node] + noise[:, node]
        if kind == "knockout":
            values[rows, node] = rng.normal(0, _KNOCKOUT_STD, rows.sum())
        values[rows, node] -= strength
    names = np.array(graph.names)
    samples = pd.DataFrame({"target": [";".join(names[row]) for row in is_perturbed]})
    return Simulation(pd.DataFrame(values, columns=graph.names), graph, samples)

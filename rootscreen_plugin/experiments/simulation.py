"""Seeded simulation of linear non-Gaussian data with a known graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.memory import require_memory
from rootscreen_plugin.core.messages import check_choice
from rootscreen_plugin.core.names import make_default_names
from rootscreen_plugin.experiments.alignment import find_causal_rows
from rootscreen_plugin.experiments.violations import (
    VIOLATIONS,
    Violation,
    draw_signed_uniform,
)
from rootscreen_plugin.results.graph import CausalGraph, EdgeFunction

# Each distribution has mean 0 and variance 1.
NOISE_SAMPLERS: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "uniform": lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
    "laplace": lambda rng, size: rng.laplace(0, 0.5**0.5, size),
    "exponential": lambda rng, size: rng.exponential(1, size) - 1,
    "gumbel": lambda rng, size: (rng.gumbel(0, 1, size) - np.euler_gamma) * 6**0.5 / np.pi,
    "t5": lambda rng, size: rng.standard_t(5, size) * 0.6**0.5,
    "gaussian": lambda rng, size: rng.standard_normal(size),
}
_NON_GAUSSIAN = [name for name in NOISE_SAMPLERS if name != "gaussian"]
GRAPH_TYPES = ("random", "hub-causes", "hub-effects", "chain")


@dataclass(frozen=True)
class Simulation:
    """Simulated data and the graph that generated them.

    Attributes
    ----------
    data : DataFrame of shape (n_samples, n_variables)
        The columns are in random order.
    graph_ : CausalGraph
        With the functions of nonlinear edges, and a bidirected edge for each confounded pair.
    samples : DataFrame with n_samples rows
        Each sample's subject and time, or its batch, if the simulated violation has them.
    """

    data: pd.DataFrame
    graph_: CausalGraph
    samples: pd.DataFrame

    @property
    def adjacency_matrix_(self) -> Floats:
        """The true coefficients B[effect, cause], of shape (n_variables, n_variables)."""
        return self.graph_.adjacency_matrix

    @property
    def causal_order_(self) -> list[int]:
        """The column indices, causes first."""
        return self.graph_.order

    @property
    def roots_(self) -> list[int]:
        """The column indices of the variables without parents."""
        return self.graph_.roots

    def edges(self) -> pd.DataFrame:
        """Return the columns source, target and weight, and edge_type if any pair is confounded."""
        edges, names = self.graph_.edges(), np.array(self.graph_.names, object)
        sources, targets = np.nonzero(np.triu(self.graph_.structure.bidirected))
        if not sources.size:
            return edges
        pairs = {"source": names[sources], "target": names[targets], "edge_type": "bidirected"}
        return pd.concat(
            [edges.assign(edge_type="directed"), pd.DataFrame(pairs)], ignore_index=True
        )


def simulate(
    graph: str | pd.DataFrame = "random",
    n_features: int = 100,
    n_samples: int = 1000,
    *,
    root_fraction: float = 0.2,
    edge_probability: float = 0.15,
    attachments: int = 2,
    weights: tuple[float, float] = (0.5, 1.5),
    errors: str = "uniform",
    error_sd: "pd.Series[float] | None" = None,
    standardise: bool = False,
    complication: str | None = None,
    seed: int | None = None,
) -> Simulation:
    """Draw a graph, and samples from it. The defaults are those of the published grid experiment.

    Parameters
    ----------
    graph : {"random", "hub-causes", "hub-effects", "chain"} or DataFrame
        The two hub graphs are Barabási–Albert. A frame is an edge list with the columns `source`,
        `target` and, unless the coefficients are to be drawn, `weight`. It defines the variables,
        so `n_features` is ignored.
    n_features, n_samples : int
    root_fraction, edge_probability : float
        For "random": the fraction of roots, and the probability of each edge into a non-root.
        Every non-root gets at least one parent.
    attachments : int
        For the hub graphs: the number of edges per added variable.
    weights : (float, float)
        The range of the absolute coefficients. Their signs are random.
    errors : str
        The noise distribution: "uniform", "laplace", "exponential", "gumbel", "t5", "gaussian",
        or "mixed", which draws one of the first five for each variable.
    error_sd : Series of shape (n_variables,), optional
        The noise standard deviations by variable name. By default, variances are uniform on [1, 3].
    standardise : bool
        Scale each variable to variance 1 as it is generated, so that variance does not grow along
        the causal order.
    complication : str, optional
        A model violation: "heavy-tails" (t(2.5) and log-normal noise), "wild-rows" (1% outlier
        rows), "wild-cells" (0.2% outlier cells), "subjects" (10 visits each), "batches" (5),
        "hidden" (3 latent factors), "uneven" (the noise variance depends on the parents),
        "unlogged" (exponentiated values), "monotone" (saturating and threshold edges), "nonlinear"
        (also unimodal, quadratic and linear ones) or "confounded" (for every 5 variables, a hidden
        cause of 2 or 3).
    seed : int, optional

    Returns
    -------
    Simulation
        Its `data` have shape (n_samples, n_variables).
    """
    check_choice("errors", errors, [*NOISE_SAMPLERS, "mixed"])
    if complication is not None:
        check_choice("complication", complication, VIOLATIONS)
    if min(n_features, n_samples) < 1:
        raise ValueError(
            f"n_features and n_samples must be at least 1, got {n_features} and {n_samples}."
        )
    require_memory(
        24 * n_features * (n_samples + n_features),
        "This simulation",
        "Reduce n_features or n_samples.",
    )
    rng = np.random.default_rng(seed)
    # Arrays are in causal order here. Column k of the output is the variable `permutation[k]`.
    if isinstance(graph, str):
        parents = _draw_graph(graph, n_features, root_fraction, edge_probability, attachments, rng)
        coefficients = parents * draw_signed_uniform(weights, parents.shape, rng)
        permutation = rng.permutation(n_features)
        names = [f"x{column}" for column in np.argsort(permutation)]
    else:
        extra_nodes = [] if error_sd is None else list(error_sd.index)
        names, coefficients = _convert_edge_list(graph, extra_nodes)
        parents = coefficients != 0  # In a user's edge list, a weight of 0 denotes no edge.
        if "weight" not in graph:
            coefficients *= draw_signed_uniform(weights, parents.shape, rng)
        permutation = rng.permutation(len(names))
    noise_std = (
        np.sqrt(rng.uniform(1, 3, len(names))) if error_sd is None else error_sd[names].to_numpy()
    )
    values = np.empty((len(names), n_samples))
    violation = Violation(complication, len(names), n_samples, rng)
    columns, functions = np.argsort(permutation).tolist(), {}
    for index, parent_mask in enumerate(parents):
        family = _NON_GAUSSIAN[rng.integers(len(_NON_GAUSSIAN))] if errors == "mixed" else errors
        terms, curves = values[parent_mask], {}
        for term, cause in zip(terms, np.flatnonzero(parent_mask), strict=True):
            if curve := violation.draw_edge_function(term):
                curves[cause], term[:] = curve, curve.evaluate_at(term - term.mean())
        prediction = coefficients[index, parent_mask] @ terms
        noise = violation.perturb_noise(index, NOISE_SAMPLERS[family](rng, n_samples), prediction)
        values[index] = prediction + noise_std[index] * noise
        if standardise:
            coefficients[index] /= values[index].std()
            values[index] /= values[index].std()
        for cause, curve in curves.items():
            function = EdgeFunction(curve.knots, coefficients[index, cause] * curve.values)
            functions[columns[index], columns[cause]] = function
            coefficients[index, cause] = np.gradient(function.values, function.knots).mean()
    column_names = [names[index] for index in permutation]
    data = pd.DataFrame(violation.perturb_values(values)[permutation].T, columns=column_names)
    permuted = np.ix_(permutation, permutation)
    structure = MixedGraph.from_parents(parents[permuted])
    structure = replace(structure, bidirected=violation.bidirected[permuted])
    truth = CausalGraph(
        list(data.columns), structure, coefficients[permuted], columns, functions=functions
    )
    return Simulation(data, truth, violation.metadata)


def simulate_study(
    complication: str | None = None,
    n_features: int = 60,
    n_samples: int = 600,
    seed: int | None = None,
) -> Simulation:
    """Simulate a typical study: 1.5 parents per variable, mixed noise and unit variances.

    Parameters
    ----------
    complication, n_features, n_samples, seed
        As in `simulate`.

    Returns
    -------
    Simulation
        Its `data` have shape (n_samples, n_features).
    """
    return simulate(
        "random",
        n_features,
        n_samples,
        root_fraction=0.2,
        # With the parent that is forced on each parentless non-root, the mean in-degree is 1.5.
        edge_probability=min(2.8 / n_features, 1),
        weights=(0.4, 0.9),
        errors="mixed",
        error_sd=pd.Series(1.0, make_default_names(n_features)),
        standardise=True,
        complication=complication,
        seed=seed,
    )


def _draw_graph(
    graph_type: str,
    n_variables: int,
    root_fraction: float,
    edge_probability: float,
    attachments: int,
    rng: np.random.Generator,
) -> Mask:
    """Draw a strictly lower triangular mask, indexed [effect, cause]."""
    check_choice("graph", graph_type, GRAPH_TYPES)
    if graph_type == "chain":
        return np.eye(n_variables, k=-1, dtype=bool)
    if graph_type == "random":
        if not (0 <= root_fraction <= 1 and 0 <= edge_probability <= 1):
            raise ValueError(
                "root_fraction and edge_probability must be in [0, 1], "
                f"got {root_fraction} and {edge_probability}."
            )
        n_roots = max(1, round(root_fraction * n_variables))
        parents = np.tril(rng.random((n_variables, n_variables)) < edge_probability, -1)
        parents[:n_roots] = False
        for parentless in n_roots + np.flatnonzero(~parents[n_roots:].any(axis=1)):
            parents[parentless, rng.integers(parentless)] = True
        return parents
    if not 1 <= attachments < n_variables:
        raise ValueError(
            f"attachments must be at least 1 and below n_features={n_variables}, got {attachments}."
        )
    skeleton = nx.barabasi_albert_graph(n_variables, attachments, seed=int(rng.integers(2**32)))
    adjacency = nx.to_numpy_array(skeleton, range(n_variables)).astype(bool)
    # The first nodes become the hubs, so reversing the order makes the hubs effects.
    return np.tril(adjacency if graph_type == "hub-causes" else adjacency[::-1, ::-1])


def _convert_edge_list(edges: pd.DataFrame, extra_nodes: list[str]) -> tuple[list[str], Floats]:
    """Return the names in topological order, and B[effect, cause], with 1 if unweighted."""
    if not {"source", "target"} <= set(edges.columns):
        raise ValueError(
            f"An edge list needs the columns source and target, got {list(edges.columns)}."
        )
    network = nx.from_pandas_edgelist(
        edges[find_causal_rows(edges)],
        edge_attr="weight" if "weight" in edges else None,
        create_using=nx.DiGraph,
    )
    network.add_nodes_from([*edges["source"], *edges["target"], *extra_nodes])
    if not nx.is_directed_acyclic_graph(network):
        cycle = ", ".join(str(source) for source, _ in nx.find_cycle(network))
        raise ValueError(f"The edge list has a cycle through {cycle}. It must be acyclic.")
    names = list(nx.topological_sort(network))
    return names, nx.to_numpy_array(network, names).T

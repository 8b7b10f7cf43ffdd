"""Every peer's whole fit on the same data, one seed an input. It takes about five minutes."""

import lingam
import numpy as np
import otlingam
import pandas as pd
from causallearn.search.FCMBased import lingam as causal_learn
from common import DATA, SEED, fit_flop, load_published_networks, print_table, time_call

from rootscreen_plugin import Method, RootScreenLiNGAM, evaluate, simulate
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.discovery.driver import fit_graphs
from rootscreen_plugin.discovery.plan import FitPlan


def fit_variance_order(X):
    """Sort by variance, with the default edges. If this does well, the data flatter."""
    method = Method("variance", lambda problem: np.argsort(X.var(axis=0)))
    return fit_graphs([convert_to_table(X)], FitPlan(method, "ebic", None))[0].adjacency_matrix


def make_matrix_fitter(make):
    return lambda X: make().fit(X).adjacency_matrix_


PEERS = {
    "rootscreen": make_matrix_fitter(RootScreenLiNGAM),
    "lingam Direct": make_matrix_fitter(lingam.DirectLiNGAM),
    "lingam ICA": make_matrix_fitter(lambda: lingam.ICALiNGAM(random_state=0)),
    "causal-learn Direct": make_matrix_fitter(causal_learn.DirectLiNGAM),
    "otlingam": make_matrix_fitter(otlingam.GreedyOTLiNGAM),
    "FLOP": fit_flop,
    "variance sort": fit_variance_order,
}


def generate_inputs():
    mixed = {"errors": "mixed", "n_samples": 1000}
    designs = {
        "grid, p = 60, n = 300": {**mixed, "n_features": 60, "n_samples": 300},
        "standardised, p = 60, n = 1,000": {**mixed, "n_features": 60, "standardise": True},
        "hubs as causes, p = 60, n = 1,000": {**mixed, "n_features": 60, "graph": "hub-causes"},
        "Gaussian errors, p = 60, n = 1,000": {
            **mixed,
            "n_features": 60,
            "graph": "hub-causes",
            "errors": "gaussian",
        },
        **{
            f"{name}, n = 1,000": {**mixed, **design}
            for name, design in load_published_networks().items()
        },
    }
    for name, design in designs.items():
        truth = simulate(seed=SEED, **design)
        yield name, truth.data, truth
    if DATA.is_dir():
        data, truth = (
            pd.read_csv(DATA / "sachs.tsv", sep="\t"),
            pd.read_csv(DATA / "sachs.edges.csv"),
        )
        yield "Sachs", data, truth
        yield "Sachs, logs", np.log(data), truth


if __name__ == "__main__":
    for peer in PEERS.values():
        peer(simulate("random", 12, 200, seed=0).data.to_numpy())
    errors, seconds = [], []
    for name, data, truth in generate_inputs():
        fits = {label: time_call(peer, data.to_numpy(copy=True)) for label, peer in PEERS.items()}
        named = {
            label: pd.DataFrame(B, data.columns, data.columns) for label, (B, _) in fits.items()
        }
        edges = len(truth) if isinstance(truth, pd.DataFrame) else len(truth.graph_.edges())
        errors.append(
            {
                "Input": name,
                "Edges": edges,
                **{label: evaluate(truth, B).shd for label, B in named.items()},
            }
        )
        seconds.append({"Input": name, **{label: time for label, (_, time) in fits.items()}})
    print_table("SHD", errors)
    print_table("Seconds", seconds)

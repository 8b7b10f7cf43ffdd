"""Small inputs with known answers."""

import subprocess
import sys

import numpy as np
import pandas as pd

from rootscreen_plugin import draw_reads

METHODS = ["rootscreen", "rootscreen-once", "directlingam"]
CHAIN_EDGES = {("a", "b"), ("b", "c"), ("c", "d")}


def make_chain(n=1000, seed=0, noise="uniform"):
    """a -> b -> c -> d with weight 0.8, stored in reverse order."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(-1, 1, (4, n)) if noise == "uniform" else rng.normal(size=(4, n))
    for k in range(1, 4):
        values[k] += 0.8 * values[k - 1]
    return pd.DataFrame(values[::-1].T, columns=list("dcba"))


def get_edge_set(fitted):
    edges = fitted if isinstance(fitted, pd.DataFrame) else fitted.edges()
    return set(zip(edges["source"], edges["target"], strict=True))


def get_skeleton(edges):
    return set(map(frozenset, get_edge_set(edges)))


def sequence_reads(logs, seed=0, depths=(2e4, 2e5)):
    return draw_reads(logs, depths, seed=seed)


def run_python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr

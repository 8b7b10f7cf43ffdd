"""What the benchmarks share: timing, the public tables and printing."""

import os
import sys
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

warnings.simplefilter("ignore")
DATA = Path(os.environ.get("ROOTSCREEN_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Accuracy was tuned on other seeds.
SEED = 7000


def time_call(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def time_warm_call(function, *arguments, repeats=5, **options):
    """The median, after one call that is not counted."""
    return np.median(
        [time_call(function, *arguments, **options)[1] for _ in range(repeats + 1)][1:]
    )


@cache
def time_qr():
    """The unit of time that carries between machines: a QR of a 10,000 × 500 table."""
    table = np.random.default_rng(0).standard_normal((10_000, 500))
    return time_warm_call(np.linalg.qr, table, mode="r", repeats=15)


def run_parts(*parts):
    """Those that the command line names, or all."""
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()


def load_known_tables():
    """The name, the numeric columns and the true edges of each public table with a known graph."""
    for file in sorted((DATA / "known").glob("*.csv.gz")):
        name = file.name.removesuffix(".csv.gz")
        truth = pd.read_csv(file.with_name(f"{name}.edges.csv"))
        yield name, pd.read_csv(file).select_dtypes("number"), truth


def get_skeleton(edges):
    """The pairs that are joined, direction aside."""
    return set(map(frozenset, zip(edges["source"], edges["target"], strict=True)))


def load_published_networks():
    """Arguments for `simulate`, by name; none if the public tables are absent."""
    return {
        name: {
            "graph": pd.read_csv(DATA / f"{name}.edges.csv"),
            "error_sd": pd.read_csv(DATA / f"{name}.nodes.csv", index_col="node")["noise_sd"],
        }
        for name in ("ecoli70", "magic-niab")
        if DATA.is_dir()
    }


def fit_flop(X):
    """FLOP with penalty 2 and no restarts, as B[effect, cause]; undirected edges go both ways."""
    import flopsearch

    return flopsearch.flop(np.asarray(X), 2.0, restarts=0).T


def print_table(title, rows):
    def format_cell(cell):
        if isinstance(cell, str | bool | np.bool_):
            return str(cell)
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"

    table = pd.DataFrame(rows).map(format_cell).to_markdown(index=False, disable_numparse=True)
    print(f"\n## {title}\n\n{table}", flush=True)

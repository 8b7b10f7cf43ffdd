"""The edges that two networks share, and how many chance would give."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.table import format_lag_suffix

_COLUMNS = ["source", "target", "weight", "directed"]
_N_ITERATIONS = 100


def compare_edges(first: pd.DataFrame, second: pd.DataFrame, shared: set[str]) -> pd.DataFrame:
    """Match two tables of causal edges by their pair of variables, in either direction.

    Edges with an end outside `shared` are omitted. See `compare_analyses` for the result.
    """
    tables = [
        edges.loc[edges["source"].isin(shared) & edges["target"].isin(shared), _COLUMNS]
        for edges in (first, second)
    ]
    left, right = (edges.assign(pair=_get_pair_keys(edges)) for edges in tables)
    merged = left.merge(right, "outer", on="pair", suffixes=("_first", "_second"))
    in_first, in_second = merged["source_first"].notna(), merged["source_second"].notna()
    in_both = in_first & in_second
    is_oriented = merged["directed_first"].eq(True) & merged["directed_second"].eq(True)
    is_aligned = merged["source_first"] == merged["source_second"]
    ends = {
        end: merged[f"{end}_first"].where(in_first, merged[f"{end}_second"])
        for end in ("source", "target")
    }
    frame = pd.DataFrame(ends).assign(
        weight_first=merged["weight_first"],
        weight_second=merged["weight_second"],
        replicated=np.sign(merged["weight_first"]) == np.sign(merged["weight_second"]),
        found_in=np.select([in_both, in_first], ["both", "first"], "second"),
        direction=np.select(
            [~in_both, ~is_oriented, is_aligned], ["", "undetermined", "same"], "reversed"
        ),
        transposed=in_both & ~is_aligned,
    )
    frame = frame.sort_values(
        ["replicated", "found_in"], ascending=[False, True], ignore_index=True
    )
    counted = [edges[~_is_own_lag(edges)] for edges in tables]
    frame.attrs = {
        "shared_variables": len(shared),
        "edges_first": len(counted[0]),
        "edges_second": len(counted[1]),
        "omitted_first": len(first) - len(tables[0]),
        "omitted_second": len(second) - len(tables[1]),
    }
    frame.attrs.update(_test_overlap(int(frame["replicated"][~_is_own_lag(frame)].sum()), *counted))
    return frame


def _get_pair_keys(edges: pd.DataFrame) -> "pd.Series[Any]":
    pairs = zip(edges["source"], edges["target"], strict=True)
    return pd.Series([tuple(sorted(pair)) for pair in pairs], edges.index, object)


def _is_own_lag(edges: pd.DataFrame) -> Mask:
    """Mark the edges from a variable's own past, which any two series share."""
    prefix = format_lag_suffix(1).removesuffix("1]")
    pairs = zip(edges["source"], edges["target"], strict=True)
    return np.array([source.startswith(target + prefix) for source, target in pairs], bool)


def _test_overlap(n_replicated: int, first: pd.DataFrame, second: pd.DataFrame) -> dict[Any, float]:
    """Compare with a `second` that is rewired at random, keeping its degrees and signs.

    A variable that has many edges in both studies shares some of them by chance.
    """
    degrees = pd.concat([second["source"], second["target"]]).value_counts()
    propensities = pd.Series(_fit_propensities(degrees.to_numpy()), degrees.index)
    source, target = (propensities.reindex(first[e], fill_value=0) for e in ("source", "target"))
    odds = source.to_numpy() * target.to_numpy()
    positive_fraction = (second["weight"] > 0).sum() / max(len(second), 1)
    has_same_sign = np.where(first["weight"] > 0, positive_fraction, 1 - positive_fraction)
    expected = float((odds / (1 + odds)) @ has_same_sign)
    p_value = float(pdtrc(n_replicated - 1, expected)) if n_replicated else 1.0
    return {"replicated": n_replicated, "expected_by_chance": expected, "p_value": p_value}


def _fit_propensities(degrees: Indices) -> Floats:
    """Fit x, so that joining each pair with the odds x[i] * x[j] gives these expected degrees."""
    distinct, codes, counts = np.unique(degrees, return_inverse=True, return_counts=True)
    n_partners, propensities = counts - np.eye(len(counts)), np.ones(len(counts))
    for _ in range(_N_ITERATIONS):
        odds = np.outer(propensities, propensities)
        propensities *= np.sqrt(distinct / (n_partners * odds / (1 + odds)).sum(axis=1))
    return propensities[codes]

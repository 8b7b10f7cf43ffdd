"""Result frames under display names: lags and categorical levels fold into their variable."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.table import DISCRETE_KINDS, format_lag_suffix
from rootscreen_plugin.results.network import Network

_OPTIONAL_ATTRIBUTES = ("lineage", "library", "prevalence")


def _is_level(attributes: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the levels that fold. A covariate's levels do not, since each has its own test."""
    return (attributes["kind"] == "categorical") & (attributes["role"] != "covariate")


def strip_lags(names: list[str], attributes: pd.DataFrame) -> "pd.Series[str]":
    """Return each name without its lag suffix, indexed by the name in the graph."""
    pairs = zip(names, attributes["lag"], strict=True)
    return pd.Series([name.removesuffix(format_lag_suffix(lag)) for name, lag in pairs], names)


def get_display_names(names: list[str], attributes: pd.DataFrame) -> "pd.Series[str]":
    """Return the display name of each of a graph's variables, indexed by its name in the graph."""
    labels = np.where(_is_level(attributes), attributes["factor"], strip_lags(names, attributes))
    return pd.Series(labels, names, object)


def format_display_pairs(
    pairs: pd.DataFrame, names: list[str], attributes: pd.DataFrame
) -> pd.DataFrame:
    """Give the columns `source` and `target` their display names.

    The frame gains `lag` if there are lags, and `level`, such as "diagnosis=CD", if there are
    categorical variables.
    """
    labels, is_level = get_display_names(names, attributes), _is_level(attributes).to_numpy()
    sources, targets = pairs["source"], pairs["target"]
    renamed = pairs.assign(source=sources.map(labels), target=targets.map(labels))
    if is_level.any():
        levels = strip_lags(names, attributes).where(is_level, "")
        ends = zip(sources.map(levels), targets.map(levels), strict=True)
        renamed.insert(2, "level", [", ".join(filter(None, both)) for both in ends])
    if attributes["lag"].any():
        renamed.insert(2, "lag", sources.map(attributes["lag"].set_axis(names)))
    return renamed


def get_typed_edges(network: Network, attributes: pd.DataFrame) -> pd.DataFrame:
    """Return `network.edges` under the names of the graph, with the arrows that are reported."""
    return network.edges(is_discrete=attributes["kind"].isin(DISCRETE_KINDS).to_numpy())


def format_display_edges(network: Network, attributes: pd.DataFrame) -> pd.DataFrame:
    """Return one row per edge. A categorical variable has the row of its strongest level."""
    names = network.graph.names
    edges = get_typed_edges(network, attributes)
    edges = format_display_pairs(_add_units(edges, names, attributes), names, attributes)
    if "level" not in edges:
        return edges
    keys = [key for key in ("source", "target", "lag") if key in edges]
    pair = edges.groupby([*keys, edges["edge_type"] == "bidirected"]).ngroup()
    levels = edges.assign(pair=pair)[edges["level"] != ""]
    weights = levels.pivot(index="pair", columns="level", values="weight").add_prefix("weight_")
    strongest = np.sort(edges["std_weight"].abs().groupby(pair).idxmax())
    folded = edges.assign(pair=pair).loc[strongest].join(weights, on="pair")
    return folded.drop(columns="pair").reset_index(drop=True)


def _add_units(edges: pd.DataFrame, names: list[str], attributes: pd.DataFrame) -> pd.DataFrame:
    """Add the column `unit`, target per source, if any weight is in logs or log odds."""
    is_logistic = attributes["kind"].isin(DISCRETE_KINDS) & (attributes["role"] != "covariate")
    if (attributes["scale"] == "linear").all() and not is_logistic.any():
        return edges
    source_units = pd.Series(np.where(attributes["scale"] == "log", "log", "unit"), names)
    target_units = source_units.mask(is_logistic.to_numpy(), "log odds")
    ends = zip(edges["target"].map(target_units), edges["source"].map(source_units), strict=True)
    return edges.assign(unit=[f"{target} per {source}" for target, source in ends])


def format_display_variables(network: Network, attributes: pd.DataFrame) -> pd.DataFrame:
    """Return one row per variable. `attributes` includes the column `root_score`."""
    labels = get_display_names(network.graph.names, attributes).to_numpy()
    # Screening does not see the outcomes that the linear search cannot model.
    is_unscreened = attributes["per_subject"] | attributes["kind"].isin(DISCRETE_KINDS)
    scores = attributes["root_score"].mask(is_unscreened & (attributes["role"] == "outcome"))
    frame = network.diagnostics.variables.assign(variable=labels, root_score=scores)
    if network.bootstrap is not None:
        frame["root_frequency"] = network.bootstrap.root_frequency().to_numpy()
    present = [key for key in _OPTIONAL_ATTRIBUTES if attributes[key].dropna().ne("").any()]
    present = [key for key in present if key not in frame]  # A group has its own prevalence.
    frame = frame.join(attributes[["kind", "role", "scale", *present, "flags"]])
    frame["total_effect"] = _sum_total_effects(network, attributes, pd.factorize(labels)[0])
    summed = ["children", "total_effect"]
    frame[summed] = frame.groupby("variable")[summed].transform("sum")
    frame = frame.drop_duplicates("variable", ignore_index=True)
    return frame.assign(order=frame["order"].rank().astype(int) - 1)


def _sum_total_effects(
    network: Network, attributes: pd.DataFrame, variable_codes: Indices
) -> Floats:
    """Sum each column's absolute standardised effects on other variables, along directed edges."""
    graph = network.graph
    effects, causes = graph.get_edge_indices()
    edges = get_typed_edges(network, attributes).iloc[: len(effects)]
    coefficients = np.zeros(graph.adjacency_matrix.shape)
    coefficients[effects, causes] = edges["std_weight"].fillna(0) * edges["directed"]
    causes, sums = np.unique(causes), np.zeros(len(variable_codes))
    totals = np.abs(replace(graph, adjacency_matrix=coefficients).total_effects(causes))
    sums[causes] = totals.sum(axis=0, where=variable_codes[:, None] != variable_codes[causes])
    return sums


def concat_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate rows. An empty frame does not affect the column types."""
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)

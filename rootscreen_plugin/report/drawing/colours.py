"""Colour schemes for nodes: by taxonomy, source table or latent factor."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.report.names import parse_ranks
from rootscreen_plugin.results.network import Network

_DEFAULT_FILL, _OTHER_FILL, _NON_TAXON_FILL = "#8794a3", "#d9dce1", "#ffffff"
# From Paul Tol's muted scheme, which colour-blind readers can distinguish.
_PALETTE = ("#44aa99", "#ddcc77", "#882255", "#88ccee", "#332288", "#cc6677", "#117733", "#aa4499")
_GENUS_PATTERN = r"^(?!Un(?:cultured|classified|known))([A-Z][a-z]{3,})\b"
_RANKS = ("phylum", "class", "order", "family", "genus")
_MAX_TAXON_FRACTION = 0.75  # A rank is uninformative if one taxon has more of the variables.
_LOADING_BIN_EDGES = (-0.5, -0.2, 0.2, 0.5)
_LOADING_LABELS = {
    "#762a83": "−0.5 or less",
    "#c2a5cf": "−0.5 to −0.2",
    "#f2f2f2": "near 0",
    "#a6dba0": "0.2 to 0.5",
    "#1b7837": "0.5 or more",
}


class ColourScheme(NamedTuple):
    """A fill colour for each node, and the legend label of each colour."""

    name: str
    fills: list[str]
    labels: dict[str, str]


def build_colour_schemes(nodes: pd.DataFrame, networks: Sequence[Network]) -> list[ColourScheme]:
    """Return the schemes that apply to `nodes`, the most informative first."""
    schemes = _build_taxonomic_schemes(nodes)
    if nodes["library"].nunique() > 1:
        schemes.append(_build_categorical_scheme("table", nodes["library"], nodes["degree"]))
    schemes.append(ColourScheme("none", [_DEFAULT_FILL] * len(nodes), {}))
    for name, loadings in get_factor_loadings(networks).items():
        bins = np.digitize(loadings.reindex(nodes["name"], fill_value=0), _LOADING_BIN_EDGES)
        fills = np.array(list(_LOADING_LABELS))[bins]
        schemes.append(ColourScheme(name, fills.tolist(), _LOADING_LABELS))
    return schemes


def get_factor_loadings(networks: Sequence[Network]) -> "dict[str, pd.Series[float]]":
    """Map the display name of each latent factor to its direct effects on the variables."""
    return {
        f"factor {number}" + (f" in {network.group}" if network.group else ""): loadings
        for network in networks
        if network.graph.summary is not None
        for number, (_, loadings) in enumerate(network.graph.summary.loadings.items(), 1)
    }


def _build_taxonomic_schemes(nodes: pd.DataFrame) -> list[ColourScheme]:
    """Build a scheme per rank. Without lineages, the first word of a Latin name is the genus."""
    is_taxon = (nodes["kind"] == "abundance") | (nodes["lineage"] != "")
    taxa = pd.DataFrame([parse_ranks(lineage) for lineage in nodes["lineage"]])
    if taxa.empty:
        genera = nodes["label"].where(is_taxon, "").str.extract(_GENUS_PATTERN)[0]
        taxa["genus"] = genera.where(genera.duplicated(keep=False))
    ranks = [rank for rank in _RANKS if rank in taxa and taxa[rank].nunique() > 1]
    ranks.sort(
        key=lambda rank: taxa[rank].value_counts().max() > _MAX_TAXON_FRACTION * is_taxon.sum()
    )
    schemes = [
        _build_categorical_scheme(rank, taxa[rank].fillna(""), nodes["degree"]) for rank in ranks
    ]
    return [
        scheme._replace(fills=np.where(is_taxon, scheme.fills, _NON_TAXON_FILL).tolist())
        for scheme in schemes
    ]


def _build_categorical_scheme(
    name: str, levels: "pd.Series[str]", degrees: "pd.Series[int]"
) -> ColourScheme:
    """Assign the palette to the levels that have the most non-isolated nodes."""
    node_counts = Counter(levels[degrees > 0])
    ranked_levels = sorted(set(levels) - {""}, key=lambda level: (-node_counts[level], level))
    fills = dict(zip(ranked_levels, _PALETTE, strict=False))
    labels = {fill: level for level, fill in fills.items()} | {_OTHER_FILL: "other"}
    return ColourScheme(name, [fills.get(level, _OTHER_FILL) for level in levels], labels)

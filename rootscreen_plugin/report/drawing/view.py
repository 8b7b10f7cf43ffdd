"""The options that select which part of a scene a figure shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from rootscreen_plugin.core.messages import check_choice, format_list
from rootscreen_plugin.report.drawing.colours import ColourScheme
from rootscreen_plugin.report.drawing.scene import Scene
from rootscreen_plugin.report.drawing.subgraph import (
    MAX_CAPACITY,
    Capacity,
    build_edge_masks,
    compute_default_capacity,
)
from rootscreen_plugin.report.names import UNCLASSIFIED_PREFIX


@dataclass(frozen=True)
class View:
    """The keyword arguments of `plot`.

    Parameters
    ----------
    min_weight : float
        The minimum absolute standardised weight of an edge.
    min_presence : float
        The minimum fraction of the resamples that contain an edge.
    links : str
        The type of edge to draw: "all", "directed", "bidirected", "nonlinear", "lagged",
        "differing", "between-tables", or "roles" for the edges of covariates and outcomes.
    focus : str or sequence of str
        Draw only these variables, by full or short name, and their neighbours.
    group : str or sequence of str
        Draw only these groups.
    colour_by : str, optional
        A rank such as "family", or "table", "factor 1" or "none". By default, the most informative.
    max_links : int, optional
        Draw at most this many edges, the strongest. By default, as many as are legible on a page.
    legend : bool
        Whether to draw the legend.
    """

    min_weight: float = 0.0
    min_presence: float = 0.0
    links: str = "all"
    focus: str | Sequence[str] = ()
    group: str | Sequence[str] = ()
    colour_by: str | None = None
    max_links: int | None = None
    legend: bool = True

    def get_capacity(self, n_panels: int) -> Capacity:
        """Return the size limits that `max_links` implies."""
        if self.max_links is None:
            return compute_default_capacity(n_panels)
        if not 1 <= self.max_links <= MAX_CAPACITY.max_edges:
            raise ValueError(
                f"max_links must be from 1 to {MAX_CAPACITY.max_edges}, got {self.max_links!r}."
            )
        return MAX_CAPACITY._replace(max_edges=self.max_links)

    def find_focus_nodes(self, scene: Scene) -> list[int]:
        """Return the node indices that `focus` names."""
        return [_find_node(name, scene.nodes) for name in _list_unique_names(self.focus)]

    def find_groups(self, scene: Scene) -> list[int]:
        """Return the group indices that `group` names, or all of them."""
        groups = _list_unique_names(self.group)
        if groups and scene.groups == [""]:
            raise ValueError(f"Got group={self.group!r}, but this result has no groups. Omit it.")
        for group in groups:
            check_choice("group", group, scene.groups)
        return [scene.groups.index(group) for group in groups or scene.groups]

    def get_colour_scheme(self, scene: Scene) -> ColourScheme:
        """Return the scheme that `colour_by` names, or the default."""
        if self.colour_by is None:
            return scene.colour_schemes[0]
        schemes = {scheme.name: scheme for scheme in scene.colour_schemes}
        check_choice("colour_by", self.colour_by, schemes)
        return schemes[self.colour_by]

    def describe_filter(self) -> str:
        """Return the active conditions in parentheses after a space, or "" if there are none."""
        conditions = [
            self.min_weight and f"weight ≥ {self.min_weight:g}",
            self.min_presence and f"presence ≥ {self.min_presence:g}",
            self.links != "all" and f"only {self.links}",
        ]
        return f" ({format_list(filter(None, conditions))})" if any(conditions) else ""

    def filter_edges(self, scene: Scene) -> pd.DataFrame:
        """Return the edges that pass the filter, strongest first.

        An edge that passes in one selected group is kept in all of them. Otherwise the filter would
        create spurious differences between the groups.
        """
        edges, masks = scene.edges, build_edge_masks(scene)
        check_choice("links", self.links, masks)
        if not (self.min_weight >= 0 and 0 <= self.min_presence <= 1):
            raise ValueError(
                "min_weight must be at least 0 and min_presence from 0 to 1, got "
                f"min_weight={self.min_weight!r} and min_presence={self.min_presence!r}."
            )
        in_groups = edges["group_index"].isin(self.find_groups(scene))
        is_selected = (edges["abs_weight"] >= self.min_weight) & masks[self.links] & in_groups
        if self.min_presence:
            if "presence" not in edges:
                raise ValueError(
                    f"min_presence={self.min_presence!r} needs resamples, but this result is a "
                    "single fit. Omit it, or fit again with bootstrap greater than 0."
                )
            is_selected &= edges["presence"] >= self.min_presence
        if focus := self.find_focus_nodes(scene):
            is_selected &= edges["source_index"].isin(focus) | edges["target_index"].isin(focus)
        return edges[edges["key"].isin(edges["key"][is_selected]) & in_groups]


def _list_unique_names(names: str | Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(str, names if pd.api.types.is_list_like(names) else [names])))


def _find_node(name: str, nodes: pd.DataFrame) -> int:
    labels = nodes["label"].tolist()
    taxa = [label.removeprefix(UNCLASSIFIED_PREFIX) for label in labels]
    for candidates in nodes["name"].tolist(), labels, taxa:
        if name in candidates:
            return candidates.index(name)
    substring_matches = [label for label in labels if name.casefold() in label.casefold()]
    suggestions = substring_matches or get_close_matches(name, labels)
    hint = (
        f"Did you mean {format_list(suggestions)}?"
        if suggestions
        else f"The variables are {format_list(labels)}."
    )
    raise ValueError(f"Invalid focus: there is no variable {name!r}. {hint}")

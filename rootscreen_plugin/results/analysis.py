"""The record of an analysis."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rootscreen_plugin.core.messages import Note, format_list
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.display import (
    concat_frames,
    format_display_edges,
    format_display_pairs,
    format_display_variables,
    get_display_names,
)
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.network import Network
from rootscreen_plugin.results.resamples import BootstrapResult
from rootscreen_plugin.results.screening import ScreeningRecord
from rootscreen_plugin.results.summary import FitSummary

MAX_DIFFERENCE_Q_VALUE = 0.1
"""The q-value up to which an edge differs between the groups: the usual rate for a screen."""


@dataclass(frozen=True, eq=False)
class AnalysisRecord:
    """The data of an analysis: a network for each group of samples.

    `graph_`, `diagnostics`, `bootstrap` and `summary` are those of the first or only network.
    """

    networks: list[Network]
    annotations: pd.DataFrame
    """A row for each of the graphs' variables: its kind, role, lineage, library and scale."""
    screening: ScreeningRecord
    settings: dict[str, Any]
    """Every option, with the name of the `table` and the number of `samples` that were fitted."""
    notes: list[Note]
    """What was read, left out, found and done. Warnings are among them."""
    comparison: pd.DataFrame | None = None
    """What `differences` returns."""
    associations: pd.DataFrame | None = None
    """What `get_associations` returns."""
    excluded: pd.DataFrame | None = None
    """The name, lineage and reason of the variables that were left out, most prevalent first."""

    @property
    def graph_(self) -> CausalGraph:
        return self.networks[0].graph

    @property
    def diagnostics(self) -> Diagnostics:
        return self.networks[0].diagnostics

    @property
    def bootstrap(self) -> BootstrapResult | None:
        return self.networks[0].bootstrap

    @property
    def summary(self) -> FitSummary | None:
        return self.graph_.summary

    @property
    def lineages(self) -> dict[str, str]:
        pairs = zip(self.graph_.names, self.annotations["lineage"], strict=True)
        return {name: lineage for name, lineage in pairs if lineage}

    def edges(self) -> pd.DataFrame:
        """Return one row per edge. Unless it is `directed`, its direction is only the likelier.

        With subjects, `subject_level` says if it rests on variation "within" or "between" them.
        """
        edges = self._concat_groups(
            [format_display_edges(network, self.annotations) for network in self.networks]
        )
        codes = {note.code for note in self.notes}
        if codes.isdisjoint({"within-subjects", "subjects-averaged"}):
            return edges
        labels = get_display_names(self.graph_.names, self.annotations)
        fixed_names = set(labels[self.annotations["per_subject"].to_numpy(bool)])
        is_between = edges[["source", "target"]].isin(fixed_names).any(axis=1)
        is_between |= "subjects-averaged" in codes
        return edges.assign(subject_level=is_between.map({True: "between", False: "within"}))

    def variables(self) -> pd.DataFrame:
        """Return one row per variable and group.

        `total_effect` sums its absolute standardised effects on all others, along directed paths.
        """
        attributes = self.annotations.assign(root_score=self.screening.scores)
        return self._concat_groups(
            [format_display_variables(network, attributes) for network in self.networks]
        )

    def differences(self) -> pd.DataFrame:
        """Return source, target, q_value and each group's `weight_<level>`, by q-value."""
        if self.comparison is None:
            raise ValueError("There are no groups to compare. Name a column with group=.")
        return format_display_pairs(self.comparison, self.graph_.names, self.annotations)

    def get_associations(self) -> pd.DataFrame:
        """Return the adjusted tests of covariates, outcomes, groups and pairs between tables.

        Returns
        -------
        DataFrame
            source, target, level, effect, std_error, p_value, q_value, direct, via and
            detection_effect.
        """
        if self.associations is None:
            raise ValueError(
                "This result has no associations. They need covariates=, outcomes=, group= or a "
                "second table; if it has one and was saved by an earlier release, refit it."
            )
        return self.associations.copy()

    def get_network(self, group: str | None = None, parameter: str = "group") -> Network:
        """Return the network of the level `group`, which is required if there are groups.

        `parameter` is the name by which an error refers to `group`.
        """
        levels = [network.group for network in self.networks]
        if group is None and len(levels) == 1:
            return self.networks[0]
        if group is not None and str(group) in levels:
            return self.networks[levels.index(str(group))]
        if len(levels) == 1:
            raise ValueError(f"This result has no groups, got {parameter}={group!r}. Omit it.")
        raise ValueError(f"{parameter} must be one of {format_list(levels)}, got {group!r}.")

    def get_modelled_data(self, group: str | None = None) -> pd.DataFrame:
        """Return the data that the fit used, on the fitted scale (log abundances for counts).

        Outlier rows are absent, and unobserved cells hold one imputed value. The effects of
        subjects, batches and latent factors are removed, except from discrete variables and from
        those that are fixed within subjects.

        Parameters
        ----------
        group : str, optional
            Return only the samples of this level. By default, those of all groups.

        Returns
        -------
        DataFrame of shape (n_samples, n_variables)
            Indexed by sample id, with the columns `graph_.names`.
        """
        networks = self.networks if group is None else [self.get_network(group)]
        return pd.concat([network.get_data().to_frame(self.graph_.names) for network in networks])

    def _concat_groups(self, frames: list[pd.DataFrame]) -> pd.DataFrame:
        if len(frames) == 1:
            return frames[0]
        pairs = zip(frames, self.networks, strict=True)
        return concat_frames([frame.assign(group=network.group) for frame, network in pairs])

"""The result of `analyse`, with the methods that draw, save and query it."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from rootscreen_plugin.api.queries import CausalQueries
from rootscreen_plugin.api.screening import RootScreening
from rootscreen_plugin.core.names import Column
from rootscreen_plugin.io.result_json import read_result
from rootscreen_plugin.io.write.networkx_graph import convert_to_networkx
from rootscreen_plugin.report.outputs import save_analysis
from rootscreen_plugin.results.analysis import AnalysisRecord

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes


class Analysis(CausalQueries):
    """What `analyse` returns and `load_analysis` loads. `AnalysisRecord` lists the attributes."""

    screening: RootScreening

    @classmethod
    def from_record(cls, record: AnalysisRecord) -> "Analysis":
        """Add the methods of this class to a passive record."""
        return replace(cls(**vars(record)), screening=RootScreening(**vars(record.screening)))

    def plot(self, ax: "Axes | None" = None, **view: Any) -> "Axes":
        """Draw the network, or the groups side by side, with matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        **view
            min_weight, min_presence, links, focus, group, colour_by, max_links and legend; see
            docs/report.md.
        """
        from rootscreen_plugin.report.figures import plot_analysis  # It loads matplotlib.

        return plot_analysis(self, ax, **view)

    def plot_edge(
        self, source: Column, target: Column, ax: "Axes | None" = None, group: str | None = None
    ) -> "Axes":
        """Plot the partial residuals of an edge against its source, with the fitted function.

        Parameters
        ----------
        source, target : str or int
            Full or short names, or indices. "a[t-1]" selects a lag, and "stage=late" a level.
        ax : matplotlib.axes.Axes, optional
        group : str, optional
            The level of the group, which is required if there are groups.
        """
        from rootscreen_plugin.report.edge_plot import plot_edge  # It loads matplotlib.

        return plot_edge(self, source, target, ax, group)

    def to_networkx(self, group: str | None = None) -> "nx.DiGraph[str]":
        """Return the DAG of the directed edges, with the columns of `edges` as attributes.

        Undirected and bidirected edges are left out with a warning, and are listed in the graph
        attributes of those names. With groups, `group` must name one level.
        """
        return convert_to_networkx(self.variables(), self.edges(), group)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write every output file into the directory `folder`, or none of them."""
        save_analysis(self, folder)


def load_analysis(path: str | PathLike[str]) -> Analysis:
    """Load what `rootscreen fit` or `Analysis.save` wrote.

    Parameters
    ----------
    path : path-like
        The output directory, or its result.json. Every earlier format opens.
    """
    return Analysis.from_record(read_result(path))

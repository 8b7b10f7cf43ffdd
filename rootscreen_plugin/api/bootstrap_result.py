"""The estimator's bootstrap result, with the queries of lingam's."""

from typing import Any

from rootscreen_plugin.core.messages import build_missing_extra_error
from rootscreen_plugin.results.resamples import BootstrapResult


class EstimatorBootstrapResult(BootstrapResult):
    """A `BootstrapResult` whose `get_` methods are lingam's, and need the extra `lingam`."""

    def to_lingam(self) -> Any:
        """Return a `lingam.BootstrapResult` with the same matrices."""
        try:
            import lingam
        except ModuleNotFoundError as error:
            raise build_missing_extra_error("lingam") from error
        return lingam.BootstrapResult(self.adjacency_matrices_, self.total_effects_)

    def get_causal_direction_counts(self, *args: Any, **kwargs: Any) -> Any:
        """Count the resamples that have each edge, as in lingam."""
        return self.to_lingam().get_causal_direction_counts(*args, **kwargs)

    def get_directed_acyclic_graph_counts(self, *args: Any, **kwargs: Any) -> Any:
        """Count the resamples that have each graph, as in lingam."""
        return self.to_lingam().get_directed_acyclic_graph_counts(*args, **kwargs)

    def get_probabilities(self, *args: Any, **kwargs: Any) -> Any:
        """Return the frequency of each edge, indexed [effect, cause], as in lingam."""
        return self.to_lingam().get_probabilities(*args, **kwargs)

    def get_total_causal_effects(self, *args: Any, **kwargs: Any) -> Any:
        """Return the median and the frequency of each total effect, as in lingam."""
        return self.to_lingam().get_total_causal_effects(*args, **kwargs)

    def get_paths(self, *args: Any, **kwargs: Any) -> Any:
        """Return the paths between two column indices, with their frequencies, as in lingam."""
        return self.to_lingam().get_paths(*args, **kwargs)

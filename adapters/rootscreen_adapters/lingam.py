"""lingam's DirectLiNGAM classes, with `method=`."""

from typing import Any

from rootscreen_adapters.mixins import MultiGroupMixin, SingleGroupMixin
from rootscreen_plugin import BootstrapResult
from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.messages import build_missing_extra_error

try:
    import lingam as host
except ModuleNotFoundError as error:
    raise build_missing_extra_error("lingam") from error


class _BootstrapMixin:
    def _convert_bootstrap_result(self, result: BootstrapResult, rows: list[Indices]) -> Any:
        return host.BootstrapResult(
            result.adjacency_matrices_, result.total_effects_, resampled_indices=rows
        )


class DirectLiNGAM(_BootstrapMixin, SingleGroupMixin, host.DirectLiNGAM):  # type: ignore[misc]
    """lingam's DirectLiNGAM, fitted by rootscreen.

    Parameters
    ----------
    random_state, prior_knowledge, apply_prior_knowledge_softly, measure
        As in lingam.
    method, pruning, n_jobs
        As in `RootScreenLiNGAM`.
    """

    _valid_measures = ("pwling", "kernel", "pwling_fast")


class MultiGroupDirectLiNGAM(_BootstrapMixin, MultiGroupMixin, host.MultiGroupDirectLiNGAM):  # type: ignore[misc]
    """One causal order for several groups. Takes the parameters of `DirectLiNGAM` but `measure`."""

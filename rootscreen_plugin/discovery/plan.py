"""The resolved method and prior knowledge of a fit."""

from dataclasses import dataclass, replace
from typing import Any

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.search.problem import Method


@dataclass(frozen=True)
class FitPlan:
    """Everything that determines a graph, apart from the data.

    Attributes
    ----------
    method : Method
    pruning : str
        A key of `PRUNINGS`.
    knowledge : KnowledgeMasks or None
    initial_order : ndarray of shape (n_columns,), optional
        An order of all columns, from which `Problem.initial_order` is taken.
    n_factors : int
        The value of `Problem.n_factors`.
    edge_model : {"linear", "auto", "additive"}
        "auto" runs the additive search if a test finds curvature, and "additive" without the test.
    """

    method: Method
    pruning: str
    knowledge: KnowledgeMasks | None
    initial_order: Indices | None = None
    n_factors: int = 0
    edge_model: str = "linear"

    @property
    def fits_wide(self) -> bool:
        """Whether the plan can fit a table with no more samples than variables."""
        return self.method.fits_wide and self.pruning == "ebic"

    def replace_config(self, **flags: Any) -> "FitPlan":
        """Return the plan with these fields of its method's `FitConfig` changed."""
        config = replace(self.method.config, **flags)
        return replace(self, method=replace(self.method, config=config))

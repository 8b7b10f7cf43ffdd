"""The plugins for lingam and causal-learn. A host is imported only when it is needed."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from rootscreen_adapters.patching import patch_host_classes
from rootscreen_plugin import Host, Knowledge, Mark, MarkedGraph, hookimpl

# The values of causal-learn's Endpoint. The last two mark a pair with a second, bidirected edge.
TAIL, ARROW, TAIL_AND_ARROW, ARROW_AND_ARROW = -1, 1, 4, 5


def make_causal_learn_names(n_variables: int) -> list[str]:
    """Return X1, X2, ..., the names that causal-learn gives to the columns of an array."""
    return [f"X{index + 1}" for index in range(n_variables)]


def _install_adapter(module_name: str, default_method: str | None) -> Callable[[], None]:
    module = import_module(f"rootscreen_adapters.{module_name}")
    return patch_host_classes([module.DirectLiNGAM, module.MultiGroupDirectLiNGAM], default_method)


def _register_lingam_subclass(estimator_class: type) -> None:
    """Declare a virtual subclass of lingam's abstract base, which `CausalEffect` requires."""
    import_module("lingam.base")._BaseLiNGAM.register(estimator_class)


class _LingamPlugin:
    @hookimpl
    def rootscreen_hosts(self) -> list[Host]:
        install = partial(_install_adapter, "lingam")
        return [Host("lingam", "lingam", install, register_estimator=_register_lingam_subclass)]


class _CausalLearnPlugin:
    @hookimpl
    def rootscreen_hosts(self) -> list[Host]:
        install = partial(_install_adapter, "causallearn")
        return [Host("causal-learn", "causallearn", install, make_causal_learn_names)]

    @hookimpl
    def rootscreen_knowledge(self, knowledge: Any, names: list[str]) -> Knowledge | None:
        """Convert a BackgroundKnowledge."""
        if not hasattr(knowledge, "forbidden_rules_specs"):
            return None
        from rootscreen_adapters.background_knowledge import convert_background_knowledge

        return convert_background_knowledge(knowledge, names, make_causal_learn_names(len(names)))

    @hookimpl
    def rootscreen_graph(self, graph: Any) -> MarkedGraph | None:
        """Convert a Dag, a GeneralGraph, or a CausalGraph that contains one."""
        graph = getattr(graph, "G", graph)
        endpoints = getattr(graph, "graph", None)
        if not hasattr(graph, "get_nodes") or not isinstance(endpoints, np.ndarray):
            return None
        marks = np.select(
            [np.isin(endpoints, e) for e in (0, (TAIL, TAIL_AND_ARROW), (ARROW, ARROW_AND_ARROW))],
            [Mark.NONE, Mark.TAIL, Mark.ARROW],
            Mark.UNKNOWN,
        )
        # For a Dag, the host's get_node_names returns bound methods instead of names.
        names = [node.get_name() for node in graph.get_nodes()]
        return MarkedGraph(names, marks.astype(np.int8), bidirected=endpoints == TAIL_AND_ARROW)


lingam, causal_learn = _LingamPlugin(), _CausalLearnPlugin()

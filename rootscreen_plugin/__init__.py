"""Fast LiNGAM causal discovery by root screening.

Names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rootscreen_plugin.api.analysis import analyse as analyse
    from rootscreen_plugin.api.estimator import RootScreenLiNGAM as RootScreenLiNGAM
    from rootscreen_plugin.api.screening import screen_roots as screen_roots
    from rootscreen_plugin.api.transformer import LogRatioTransformer as LogRatioTransformer
    from rootscreen_plugin.data.knowledge import Knowledge as Knowledge
    from rootscreen_plugin.data.table import Table as Table
    from rootscreen_plugin.data.table import Variable as Variable
    from rootscreen_plugin.engine.order.scores import largest_jump as largest_jump
    from rootscreen_plugin.engine.problem import Constraints as Constraints
    from rootscreen_plugin.engine.problem import Method as Method
    from rootscreen_plugin.engine.problem import Ordering as Ordering
    from rootscreen_plugin.engine.problem import Problem as Problem
    from rootscreen_plugin.experiments.complications import draw_reads as draw_reads
    from rootscreen_plugin.experiments.evaluation import evaluate as evaluate
    from rootscreen_plugin.experiments.simulation import simulate as simulate
    from rootscreen_plugin.experiments.simulation import simulate_study as simulate_study
    from rootscreen_plugin.io.document import load_analysis as load_analysis
    from rootscreen_plugin.io.read.knowledge import read_knowledge as read_knowledge
    from rootscreen_plugin.io.read.tables import read_table as read_table
    from rootscreen_plugin.messages import Note as Note
    from rootscreen_plugin.messages import RootScreenWarning as RootScreenWarning
    from rootscreen_plugin.plugins.hookspecs import Host as Host
    from rootscreen_plugin.plugins.hookspecs import Mark as Mark
    from rootscreen_plugin.plugins.hookspecs import MarkedGraph as MarkedGraph
    from rootscreen_plugin.plugins.hookspecs import hookimpl as hookimpl
    from rootscreen_plugin.plugins.registry import register as register
    from rootscreen_plugin.plugins.registry import unregister as unregister
    from rootscreen_plugin.results.analysis import Analysis as Analysis
    from rootscreen_plugin.results.diagnostics import Diagnostics as Diagnostics
    from rootscreen_plugin.results.graph import CausalGraph as CausalGraph
    from rootscreen_plugin.results.network import Network as Network
    from rootscreen_plugin.results.resamples import BootstrapResult as BootstrapResult
    from rootscreen_plugin.results.screening import RootScreening as RootScreening
    from rootscreen_plugin.results.summary import FitSummary as FitSummary

_HOMES = {
    "Analysis": "results.analysis",
    "BootstrapResult": "results.resamples",
    "CausalGraph": "results.graph",
    "Constraints": "engine.problem",
    "Diagnostics": "results.diagnostics",
    "FitSummary": "results.summary",
    "Host": "plugins.hookspecs",
    "Knowledge": "data.knowledge",
    "LogRatioTransformer": "api.transformer",
    "Mark": "plugins.hookspecs",
    "MarkedGraph": "plugins.hookspecs",
    "Method": "engine.problem",
    "Network": "results.network",
    "Note": "messages",
    "Ordering": "engine.problem",
    "Problem": "engine.problem",
    "RootScreenLiNGAM": "api.estimator",
    "RootScreenWarning": "messages",
    "RootScreening": "results.screening",
    "Table": "data.table",
    "Variable": "data.table",
    "analyse": "api.analysis",
    "draw_reads": "experiments.complications",
    "evaluate": "experiments.evaluation",
    "hookimpl": "plugins.hookspecs",
    "largest_jump": "engine.order.scores",
    "load_analysis": "io.document",
    "read_knowledge": "io.read.knowledge",
    "read_table": "io.read.tables",
    "register": "plugins.registry",
    "screen_roots": "api.screening",
    "simulate": "experiments.simulation",
    "simulate_study": "experiments.simulation",
    "unregister": "plugins.registry",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

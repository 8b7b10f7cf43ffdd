"""The three built-in methods, as a plugin."""

from rootscreen_plugin.core.config import ROBUST_CONFIG
from rootscreen_plugin.discovery.default_method import screen_and_refine
from rootscreen_plugin.plugins.hookspecs import hookimpl
from rootscreen_plugin.search.order.exact import find_exact_order
from rootscreen_plugin.search.problem import Method
from rootscreen_plugin.search.roots import screen_once


@hookimpl
def rootscreen_methods() -> list[Method]:
    """Return the built-in methods, the default first."""
    return [
        Method(
            "rootscreen",
            screen_and_refine,
            fits_wide=True,
            enforces_paths=True,
            config=ROBUST_CONFIG,
        ),
        Method("rootscreen-once", screen_once),
        Method("directlingam", find_exact_order, pruning="adaptive_lasso"),
    ]

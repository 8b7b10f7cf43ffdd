"""The hook specifications for plugins, which are listed in the entry-point group "rootscreen".

Hooks are called through pluggy, so `tryfirst`, `trylast` and wrappers work as it documents.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from rootscreen_plugin.core.graph import MarkedGraph
    from rootscreen_plugin.core.knowledge import Knowledge
    from rootscreen_plugin.search.problem import Method

PROJECT_NAME = "rootscreen"
hookspec = pluggy.HookspecMarker(PROJECT_NAME)
hookimpl = pluggy.HookimplMarker(PROJECT_NAME)


@dataclass(frozen=True)
class Host:
    """A framework whose estimators `register` can patch to accept `method=`.

    Parameters
    ----------
    name : str
        The name of the extra that installs the framework.
    package : str
        Its import name, used to detect whether it is installed.
    install : callable
        Takes the name of the default method, or None to keep the host's own behaviour. Patches
        the host, and returns a function without arguments that removes the patch.
    column_names : callable, optional
        Takes `n_variables`, and returns the names that the host gives to the columns of an array
        of shape (n_samples, n_variables). `evaluate` matches such names by column index.
    register_estimator : callable, optional
        Takes an estimator class, and makes the host's tools accept its fitted instances. It is
        called after each fit, if the host is already imported.
    """

    name: str
    package: str
    install: Callable[[str | None], Callable[[], None]]
    column_names: Callable[[int], list[str]] | None = None
    register_estimator: Callable[[type], None] | None = None


@hookspec
def rootscreen_methods() -> "Iterable[Method] | None":
    """Provide additional values of `method=`.

    If two plugins provide the same name, the first in pluggy's call order keeps it. Built-in
    methods cannot be replaced, regardless of the order or of what a wrapper returns.

    Returns
    -------
    iterable of Method, or None
        None adds no method. Each method maps a `Problem`, whose `values` have shape
        (n_variables, n_samples), to a causal order of shape (n_variables,).
    """


@hookspec
def rootscreen_hosts() -> Iterable[Host] | None:
    """Provide frameworks that `register` can patch. Import a framework only in `Host.install`.

    Returns
    -------
    iterable of Host, or None
        None adds no host.
    """


@hookspec(firstresult=True)
def rootscreen_knowledge(knowledge: object, names: list[str]) -> "Knowledge | None":
    """Convert a host's own type of prior knowledge.

    Parameters
    ----------
    knowledge : object
        The user's `prior_knowledge`, if it is not of a built-in type.
    names : list of str, of length n_variables
        The names of the variables, in column order.

    Returns
    -------
    Knowledge or None
        None if this plugin does not handle the type. The next plugin is then called.

    Raises
    ------
    ValueError
        If the knowledge is invalid. The error is propagated to the user.
    """


@hookspec(firstresult=True)
def rootscreen_graph(graph: object) -> "MarkedGraph | None":
    """Convert a host's own type of graph, for `evaluate`.

    Parameters
    ----------
    graph : object
        An argument of `evaluate` that is not an analysis, an edge list, a frame or an array.

    Returns
    -------
    MarkedGraph or None
        `marks` and the optional `weights` have shape (n_variables, n_variables). `marks[i, j]` is
        the mark at i's end of the edge between i and j, and `weights` is indexed [effect, cause].
        None if this plugin does not handle the type. The next plugin is then called.

    Raises
    ------
    ValueError
        If the graph is invalid. The error is propagated to the user.
    """

"""Resolution of user options into a `FitPlan`."""

from typing import Any

from rootscreen_plugin.core.messages import check_choice
from rootscreen_plugin.discovery.constrained_search import PRUNINGS
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.plugins.knowledge import resolve_knowledge
from rootscreen_plugin.plugins.registry import get_method


def build_fit_plan(
    names: list[str],
    method: str = "rootscreen",
    pruning: str | None = None,
    prior_knowledge: Any = None,
    is_soft: bool = False,
    edge_model: str = "linear",
) -> FitPlan:
    """Look up a method, and validate the pruning and the prior knowledge.

    Parameters
    ----------
    names : list of str, of length n_variables
    method : str
        The name of a built-in method or of a plugin's.
    pruning : {"ebic", "adaptive_lasso"}, optional
        By default, that of the method.
    prior_knowledge : optional
        Any type that `resolve_knowledge` accepts.
    is_soft : bool
        Whether the data may overrule a knowledge matrix.
    edge_model : {"linear", "auto"}
        "auto" has an effect only with a method that fits curves, and with pruning="ebic".

    Returns
    -------
    FitPlan
    """
    resolved_method = get_method(method)
    pruning = resolved_method.pruning if pruning is None else pruning
    check_choice("pruning", pruning, PRUNINGS)
    knowledge = resolve_knowledge(prior_knowledge, names, is_soft=is_soft)
    check_choice("edge_model", edge_model, ("auto", "linear"))
    if not resolved_method.config.fit_curves or pruning != "ebic":
        edge_model = "linear"
    return FitPlan(resolved_method, pruning, knowledge, edge_model=edge_model)

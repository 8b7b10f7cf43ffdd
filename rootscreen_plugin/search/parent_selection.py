"""Stepwise selection of one node's parents under any `LocalScore`."""

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.scores.local import LocalScore, Parents


def select_parents_stepwise(
    score: LocalScore,
    candidates: Indices,
    initial: Parents = frozenset(),
    required: Parents = frozenset(),
) -> Parents:
    """Alternate backward elimination and forward steps while they lower the cost.

    Parameters
    ----------
    score : LocalScore
        Wrap it in `CachedScore`, because parent sets are evaluated repeatedly.
    candidates : ndarray of int, shape (n_candidates,)
        The columns that may be added.
    initial : frozenset of int
        The parents to start from.
    required : frozenset of int
        The parents that are always kept.

    Returns
    -------
    frozenset of int
    """
    parents = _eliminate_parents(score, initial | required, required)
    while candidates.size:
        extended = parents | {score.propose_parent(parents, candidates)}
        if score.compute_cost(extended) >= score.compute_cost(parents):
            break
        parents = _eliminate_parents(score, extended, required)
    return parents


def _eliminate_parents(score: LocalScore, parents: Parents, required: Parents) -> Parents:
    """Remove the optional parent with the smallest statistic, while that lowers the cost."""
    while optional := parents - required:
        model = score.fit_model(parents)
        reduced = parents - {min(optional, key=model.parent_statistics.__getitem__)}
        if score.compute_cost(reduced) >= model.cost:
            break
        parents = reduced
    return parents

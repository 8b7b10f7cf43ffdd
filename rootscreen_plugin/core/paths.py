"""Ancestors and causal orders of a graph, given as a mask indexed [effect, cause]."""

import math

import numpy as np

from rootscreen_plugin.core.arrays import Indices, Mask


def compute_indirect_ancestors(parents: Mask, order: Indices) -> Mask:
    """Mark the pairs that a path of two or more edges joins. `order` must be causal."""
    # Python's integers are bit sets, whose union is far faster than a NumPy call.
    n_variables, n_bytes = len(parents), math.ceil(len(parents) / 8)
    rank = np.argsort(order)
    effects, causes = np.nonzero(parents)
    by_effect = np.argsort(rank[effects], kind="stable")
    ancestors, indirect = [0] * n_variables, [0] * n_variables
    for effect, cause in zip(effects[by_effect].tolist(), causes[by_effect].tolist(), strict=True):
        indirect[effect] |= ancestors[cause]
        ancestors[effect] |= ancestors[cause] | 1 << cause
    packed = np.frombuffer(
        b"".join(bits.to_bytes(n_bytes, "little") for bits in indirect), np.uint8
    )
    rows = packed.reshape(n_variables, n_bytes)
    return np.unpackbits(rows, axis=1, count=n_variables, bitorder="little").view(bool)


def compute_ancestor_matrix(parents: Mask, order: Indices) -> Mask:
    """Mark the pairs, indexed [descendant, ancestor], that a path joins."""
    return parents | compute_indirect_ancestors(parents, order)


def sort_topologically(parents: Mask) -> Indices:
    """Order causes before effects, omitting the variables in or downstream of a cycle."""
    in_degree = parents.sum(axis=1)
    order: list[Indices] = [np.arange(0)]
    while (ready := np.flatnonzero(in_degree == 0)).size:
        order.append(ready)
        in_degree -= parents[:, ready].sum(axis=1)
        in_degree[ready] = -1
    return np.concatenate(order)


def sort_depth_first(parents: Mask) -> Indices:
    """List the variables by index, each directly after its ancestors that are not yet listed."""
    pending: list[list[int]] = [[] for _ in parents]
    for effect, cause in reversed(np.argwhere(parents).tolist()):
        pending[effect].append(cause)
    stack, visited, order = [], [False] * len(parents), []
    for start in range(len(parents)):
        if not visited[start]:
            stack, visited[start] = [start], True
        while stack:
            if not pending[stack[-1]]:
                order.append(stack.pop())
            elif not visited[parent := pending[stack[-1]].pop()]:
                visited[parent] = True
                stack.append(parent)
    return np.array(order, np.int64)

"""The paths between two variables, strongest first."""

import heapq
import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.core.messages import emit_warning
from rootscreen_plugin.core.table import format_lag_suffix
from rootscreen_plugin.inference.structural_model import StructuralModel

_Node = tuple[int, int]
"""A column at lag 0, and the number of visits by which it precedes the end of the path."""


def list_paths(
    model: StructuralModel, cause: int, effect: int, lags: list[int], max_paths: int
) -> pd.DataFrame:
    """Return the `max_paths` strongest paths at each of `lags`, with the columns of `get_paths`."""
    paths = []
    for lag in lags:
        found = list(islice(_iterate_paths(model, cause, effect, lag), max_paths + 1))
        paths += found[:max_paths]
        if len(found) > max_paths:
            emit_warning(
                f"Listed only the strongest max_paths={max_paths} paths, so their effects do not "
                "sum to the total effect."
            )
    names, is_directed = model.network.graph.names, model.edges["directed"].to_numpy(bool)
    is_present = _mark_resampled_edges(model)
    rows = [
        (
            tuple(names[column] + format_lag_suffix(lag) for column, lag in nodes),
            nodes[0][1],
            np.mean(math.prod(model.row_slopes.get(edge, model.slopes[edge]) for edge in edges)),
            is_present[edges].all(axis=0).mean() if is_present.size else np.nan,
            is_directed[edges].all(),
        )
        for nodes, edges in paths
    ]
    dtypes = {"path": object, "lag": int, "effect": float, "presence": float, "directed": bool}
    frame = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
    if model.network.data is None and any(
        model.is_logistic[model.effects[edges]].any() for _, edges in paths
    ):
        model.network.get_data()  # Raises: log odds cannot be converted without the data.
    frame = frame.sort_values("effect", key=abs, ascending=False, ignore_index=True)
    return frame if model.max_lag else frame.drop(columns="lag")


def _mark_resampled_edges(model: StructuralModel) -> Mask:
    """Return [edge, resample]: the resample has the edge in the same direction."""
    bootstrap, n_columns = model.network.bootstrap, model.n_columns
    keys = model.effects * n_columns + model.causes
    resamples = bootstrap.resamples if bootstrap else []
    return np.array([np.isin(keys, r.effects * n_columns + r.causes) for r in resamples]).T


def _iterate_paths(
    model: StructuralModel, cause: int, effect: int, lag: int
) -> Iterator[tuple[list[_Node], list[int]]]:
    """Yield nodes and edges, by decreasing product of the absolute mean slopes.

    A dense graph has exponentially many paths. This is a best-first search from `effect`, guided
    by the strongest path from `cause` to each node, so that it visits little more than it yields.
    """
    magnitudes = np.abs(model.slopes).tolist()
    strongest: dict[_Node, float] = {}
    parents: dict[_Node, list[tuple[_Node, int]]] = {}
    for offset in range(lag, -1, -1):
        for column in model.network.graph.order:
            node = column, offset
            if column == cause and (offset == lag or model.is_static[cause]):
                strongest[node] = 1.0
                continue
            for edge in model.incoming_edges[column]:
                source = model.causes[edge]
                parent = int(model.present_columns[source]), offset + int(model.lags[source])
                if parent in strongest:
                    parents.setdefault(node, []).append((parent, edge))
                    product = strongest[parent] * magnitudes[edge]
                    strongest[node] = max(strongest.get(node, 0), product)
    queue: list[tuple[float, int, float, list[_Node], list[int]]] = []
    if (effect, 0) in parents:
        queue.append((0, 0, 1, [(effect, 0)], []))
    while queue:
        *_, product, nodes, edges = heapq.heappop(queue)
        if nodes[0] not in parents:
            yield nodes, edges
        for parent, edge in parents.get(nodes[0], ()):
            extended = product * magnitudes[edge]
            priority = -extended * strongest[parent], -len(nodes)  # Ties go to the longer path.
            heapq.heappush(queue, (*priority, extended, [parent, *nodes], [edge, *edges]))

"""Converting an AnnData, and choosing which of its matrices to read."""

import re
from typing import Any

import numpy as np
from scipy.sparse import issparse

from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.io.read import kinds
from rootscreen_plugin.io.read.formats import build_table
from rootscreen_plugin.io.read.kinds import RawTable

_COUNTS_NAME = re.compile(r"(?i)(raw[ _.]?)?(umi[ _.]?)?(counts?|umis?|raw)([ _.]?raw)?")
_LAYER_OPTION = "--layer (layer= in Python)"


def convert_anndata(source: Any, options: Options) -> RawTable:
    """Convert the matrix that `options.layer` names: by default the counts, or else X."""
    # Newer releases of anndata list X among the layers, under None.
    layers = [name for name in source.layers if name is not None]
    names = ["X"] * _has_x(source) + layers + ["raw"] * (source.raw is not None)
    if not names:
        raise ValueError("the AnnData has no matrix: no X, no layer and no raw.")
    if options.layer is not None and options.layer not in names:
        raise ValueError(
            f"the AnnData has no layer {options.layer!r}. Set {_LAYER_OPTION} to one of "
            f"{format_list(names)}."
        )
    name = options.layer or _choose_matrix(source, names, options)
    features = source.raw.var if name == "raw" and name not in layers else source.var
    table = build_table(_load_matrix(source, name), features.index, features, source.obs.copy())
    if others := [other for other in names if other != name]:
        table = table.add_note(
            f"Read the AnnData's matrix {name!r}. --layer selects another: {format_list(others)}.",
            code="anndata-layer",
        )
    if options.layer or name != "X":
        table = table.record_resolved_options(layer=name)
    return RawTable(table, hint="features" if name == "X" else "genes")


def _has_x(source: Any) -> bool:
    if source.isbacked:
        return "X" in source.file
    return source.X is not None


def _load_matrix(source: Any, name: str) -> Any:
    """Return a matrix in memory, also where the AnnData is backed by a file."""
    if name in source.layers:
        matrix = source.layers[name]
    else:
        matrix = source.raw.X if name == "raw" else source.X
    if hasattr(matrix, "to_memory"):
        return matrix.to_memory()
    return matrix if issparse(matrix) else np.asarray(matrix)


def _choose_matrix(source: Any, names: list[str], options: Options) -> str:
    """Choose counts: a layer named so, else X, else the only other matrix that holds them."""
    if len(names) == 1 or (options.counts is False and "X" in names):
        return names[0]
    count_names = [name for name in names if kinds.is_count_matrix(_load_matrix(source, name))]
    layer_names = [name for name in count_names if name != "raw" and _COUNTS_NAME.fullmatch(name)]
    if len(layer_names) == 1 or "counts" in layer_names:
        return "counts" if "counts" in layer_names else layer_names[0]
    if "X" in count_names or (not count_names and "X" in names):
        return "X"
    if len(count_names) == 1:
        return count_names[0]
    raise ValueError(
        f"it is ambiguous which matrix of the AnnData to read. Set {_LAYER_OPTION} to one of "
        f"{format_list(count_names or names)}."
    )

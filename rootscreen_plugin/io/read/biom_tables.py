"""Converting a BIOM table with its metadata, also from a QIIME 2 artifact."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import cells
from rootscreen_plugin.io.read.formats import Artifact, build_table, load_biom
from rootscreen_plugin.io.read.kinds import RawTable
from rootscreen_plugin.io.read.metadata import parse_text_frame

_ABUNDANCE_TYPES = ("Frequency", "RelativeFrequency", "Composition")
_DEFAULT_PSEUDOCOUNT = 1  # That of `qiime composition add-pseudocount`.


def convert_biom(source: Any, options: Options) -> RawTable:
    """Convert a `biom.Table`. Its metadata are parsed as the cells of a text file are."""
    features, samples = (_flatten_metadata(source, axis) for axis in ("observation", "sample"))
    samples = parse_text_frame(samples, "", options)
    table = build_table(source.matrix_data.T, source.ids("observation"), features, samples)
    return RawTable(table, "columns", "taxa")


def _flatten_metadata(source: Any, axis: str) -> pd.DataFrame:
    """Return the metadata of one axis as a frame of text."""
    ids = pd.Index(source.ids(axis), dtype=object)
    entries = source.metadata(axis=axis) or [{}] * len(ids)
    rows = [
        dict(_iterate_fields(entry or {}, key)) for key, entry in zip(ids, entries, strict=True)
    ]
    return pd.DataFrame(rows, ids, dtype=object).fillna("")


def _iterate_fields(
    entry: Mapping[Any, Any], owner_id: str, prefix: str = ""
) -> Iterator[tuple[str, str]]:
    """Yield nested fields under names such as "env.site". A level keyed by the id is skipped."""
    for key, value in entry.items():
        if isinstance(value, Mapping):
            nested_prefix = prefix if key == owner_id else f"{prefix}{key}."
            yield from _iterate_fields(value, owner_id, nested_prefix)
        else:
            yield f"{prefix}{key}", _format_value(value)


def _format_value(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return "; ".join(map(_format_value, value))
    return (value.decode() if isinstance(value, bytes) else cells.format_cell(value)).strip()


def convert_artifact(artifact: Artifact, options: Options) -> RawTable:
    """Convert a feature table as its semantic type, such as FeatureTable[Frequency], requires."""
    if (source := load_biom(artifact.content)) is None:
        raise ValueError("its feature table is not in the BIOM format.")
    raw = convert_biom(source, options)
    match = re.match(r"FeatureTable\[(\w+)", artifact.semantic_type)
    if match and match[1] not in _ABUNDANCE_TYPES:
        text = f"The artifact's type is {artifact.semantic_type}, which does not hold counts."
        return RawTable(raw.table.add_note(text, code="artifact-type"), "columns", "measurements")
    if match and match[1] == "Composition":
        return raw._replace(table=_subtract_pseudocount(raw.table, artifact.action))
    return raw


def _subtract_pseudocount(table: Table, action: str) -> Table:
    """Restore counts. Without a recorded pseudocount, a tied minimum marks the former zeros."""
    values = csr_array(table.values).toarray()
    minimum = values.min()
    if match := re.search(r"^[ -]*pseudocount: *(\d+\.?\d*)", action, re.MULTILINE):
        pseudocount = float(match[1])
    else:
        pseudocount = minimum if (values == minimum).sum() > 1 else _DEFAULT_PSEUDOCOUNT
    counts = np.round(values - pseudocount)
    if not 0 < pseudocount <= minimum or not np.allclose(counts + pseudocount, values, rtol=1e-9):
        return table
    return replace(table, values=csr_array(counts)).add_note(
        f"The artifact's type is FeatureTable[Composition]. Subtracted its pseudocount of "
        f"{pseudocount:g} to restore the counts.",
        code="artifact-type",
    )

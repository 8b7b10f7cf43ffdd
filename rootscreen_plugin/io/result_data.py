"""The encoding of a network's modelled data in result.json."""

import base64
import zlib
from typing import Any

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.io.result_schema import DataModel, require_valid
from rootscreen_plugin.results.modelled_data import ModelledData

_FLOAT = np.dtype("<f8")


def serialise_data(data: ModelledData) -> dict[str, Any]:
    """Return the fields of a `DataModel`."""
    mask = data.intervention_mask
    return {
        "sample_ids": data.sample_ids,
        "values": _encode_matrix(data.values),
        "units": data.units,
        "observed_columns": data.observed_columns,
        "observed_values": _encode_matrix(data.observed_values),
        "intervention_cells": None if mask is None else np.flatnonzero(mask),
        "subject_means": data.subject_means and serialise_data(data.subject_means),
    }


def deserialise_data(stored: DataModel, n_variables: int) -> ModelledData:
    """Decode `stored`, and raise ValueError unless it has `n_variables` columns."""
    n_samples, columns = len(stored.sample_ids), stored.observed_columns
    require_valid(
        max(columns, default=0) < n_variables,
        f"data.observed_columns should be below {n_variables}",
    )
    mask = None
    if (cells := stored.intervention_cells) is not None:
        mask = np.zeros((n_samples, n_variables), bool)
        require_valid(
            max(cells, default=0) < mask.size,
            f"data.intervention_cells should be below {mask.size}",
        )
        mask.flat[cells] = True
    return ModelledData(
        stored.sample_ids,
        _decode_matrix(stored.values, n_samples, n_variables),
        np.array(stored.units, np.int64),
        np.array(columns, np.int64),
        _decode_matrix(stored.observed_values, n_samples, len(columns)),
        mask,
        deserialise_data(stored.subject_means, n_variables) if stored.subject_means else None,
    )


def _encode_matrix(matrix: Floats) -> str:
    """Return base64 of zlib of the floats by column, with bytes of equal significance adjacent."""
    cell_bytes = matrix.astype(_FLOAT, copy=False).ravel("F").view(np.uint8)
    # Mantissas hold no repeated strings, so run-length coding is as small as the default search.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    compressed = compressor.compress(cell_bytes.reshape(-1, _FLOAT.itemsize).tobytes("F"))
    return base64.b64encode(compressed + compressor.flush()).decode("ascii")


def _decode_matrix(text: str, n_rows: int, n_columns: int) -> Floats:
    n_bytes, decompressor = _FLOAT.itemsize * n_rows * n_columns, zlib.decompressobj()
    try:
        shuffled = decompressor.decompress(base64.b64decode(text, validate=True), n_bytes + 1)
    except (ValueError, zlib.error) as error:
        raise ValueError(f"data has a matrix that cannot be decoded ({error})") from error
    require_valid(
        decompressor.eof and len(shuffled) == n_bytes,
        f"data should have a matrix of {n_rows} rows and {n_columns} columns",
    )
    cell_bytes = np.frombuffer(shuffled, np.uint8).reshape(_FLOAT.itemsize, -1).ravel("F").copy()
    matrix = cell_bytes.view(_FLOAT).reshape((n_rows, n_columns), order="F")
    require_valid(np.isfinite(matrix).all(), "data should have only finite values")
    return matrix.astype(float, copy=False)

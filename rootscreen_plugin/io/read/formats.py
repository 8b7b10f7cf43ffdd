"""Dispatch on the file format, and the formats that store a labelled matrix."""

import io
import json
import re
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from rootscreen_plugin.core.frames import convert_foreign_frame
from rootscreen_plugin.core.messages import build_missing_extra_error
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import files, lineages
from rootscreen_plugin.io.read.delimited import split_text
from rootscreen_plugin.io.read.grid import Grid
from rootscreen_plugin.io.read.workbook import read_workbook

_MAX_BINARY_BYTES = 2_000_000_000  # MAX_CELLS as float64, with their labels.
_MEMORY_PER_BINARY_BYTE = 3
_MEMORY_PER_JSON_BYTE = 20
_MEMORY_PER_PARQUET_CELL = 24


class Artifact(NamedTuple):
    """The parts of a QIIME 2 artifact."""

    content: bytes
    """Its data file."""
    semantic_type: str
    action: str
    """The YAML record of the action that created it, or "" if it has no provenance."""


def load_cells(source: Any) -> Grid | pd.DataFrame:
    """Load the rows and columns of a table, a metadata source or a taxonomy, as they are stored.

    Parquet files and objects in memory have typed columns, and give a data frame.
    """
    path = files.get_path(source)
    if path is None:
        return convert_to_frame(source)
    match _get_extension(path):
        case ".parquet" | ".pq":
            return _read_parquet(path)
        case ".xlsx" | ".xlsm":
            return read_workbook(path)
        case ".qza":
            content = _read_artifact(path, ".tsv", "a taxonomy or metadata").content
            return split_text(files.decode_text(content))
    return split_text(files.decode_text(files.read_bytes(path)))


def convert_to_frame(source: Any) -> pd.DataFrame:
    """Convert any table in memory to pandas."""
    source = convert_foreign_frame(source)
    return source.to_pandas() if hasattr(source, "to_pandas") else pd.DataFrame(source)


def load_matrix(path: Path) -> Any:
    """Load the `biom.Table`, `Artifact` or AnnData in a file. Return None for other formats."""
    match _get_extension(path):
        case ".biom":
            return load_biom(files.read_bytes(path))
        case ".qza":
            return _read_artifact(path, ".biom", "a feature table")
        case ".h5ad":
            anndata = _import_extra("anndata", "anndata")
            path.stat()  # h5py's own error for a missing file is hard to read.
            with import_module("h5py").File(path) as file:
                _check_hdf5_size(file)
            return anndata.read_h5ad(path)
    return None


def build_table(values: Any, names: Any, features: pd.DataFrame, samples: pd.DataFrame) -> Table:
    """Build a table from a matrix of shape (n_samples, n_features) and its annotations."""
    if 0 in values.shape:
        raise ValueError(f"the table is empty: its shape is {values.shape}.")
    values = csr_array(values) if issparse(values) else np.asarray(values)
    return Table(values, lineages.build_variables(names, features), samples)


def _get_extension(path: Path) -> str:
    return files.strip_compression_suffix(path).suffix.lower()


def _import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise build_missing_extra_error(extra) from error


def _read_parquet(path: Path) -> pd.DataFrame:
    metadata = import_module("pyarrow.parquet").read_metadata(path)
    n_cells = metadata.num_rows * metadata.num_columns
    files.check_size(n_cells, files.MAX_CELLS, "cells", _MEMORY_PER_PARQUET_CELL)
    n_bytes = sum(metadata.row_group(k).total_byte_size for k in range(metadata.num_row_groups))
    files.check_size(n_bytes, _MAX_BINARY_BYTES, "uncompressed bytes", _MEMORY_PER_BINARY_BYTE)
    return pd.read_parquet(path)


def _read_artifact(path: Path, extension: str, expected: str) -> Artifact:
    """Read a QIIME 2 artifact: a zip file with UUID/metadata.yaml and UUID/data/."""
    files.check_archive_size(path)
    with ZipFile(path) as archive:
        content, metadata, action = (
            _read_member(archive, pattern)
            for pattern in (
                f"data/[^/]+{re.escape(extension)}",
                "metadata.yaml",
                "provenance/action/action.yaml",
            )
        )
    match = re.search(r"^type: *(.+)", files.decode_text(metadata), re.MULTILINE)
    if not content:
        raise ValueError(
            f"it holds {match[1] if match else 'no QIIME 2 artifact'}, not {expected}."
        )
    return Artifact(content, match[1] if match else "", files.decode_text(action))


def _read_member(archive: ZipFile, pattern: str) -> bytes:
    """Read the first file that matches `pattern` below the root directory, or return b""."""
    names = (name for name in archive.namelist() if re.fullmatch(f"[^/]+/{pattern}", name))
    return next(map(archive.read, names), b"")


def load_biom(content: bytes) -> Any:
    """Load BIOM 2 (HDF5) or BIOM 1 (JSON). Return None for the text of `biom convert --to-tsv`."""
    if content.startswith(b"\x89HDF"):
        with _import_extra("h5py", "biom").File(io.BytesIO(content)) as file:
            _check_hdf5_size(file)
            return _import_extra("biom", "biom").Table.from_hdf5(file)
    if not content[:100].lstrip().startswith(b"{"):
        return None
    files.check_size(len(content), files.MAX_BYTES, "bytes", _MEMORY_PER_JSON_BYTE)
    document = json.loads(content)
    for entry in *document.get("rows", ()), *document.get("columns", ()):
        if not isinstance(metadata := entry.get("metadata"), dict):  # biom accepts only objects.
            entry["metadata"] = {"metadata": metadata} if metadata else None
    return _import_extra("biom", "biom").Table.from_json(document)


def _check_hdf5_size(file: Any) -> None:
    sizes: list[int] = []
    file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    files.check_size(sum(sizes), _MAX_BINARY_BYTES, "uncompressed bytes", _MEMORY_PER_BINARY_BYTE)

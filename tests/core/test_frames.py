import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest

from helpers.tables import assert_table_equal, load_study
from helpers.tool_formats import ARMS, NPX, SAMPLES, make_olink


def convert_frame(frame, library):
    if library == "pyarrow":
        return pa.Table.from_pandas(frame, preserve_index=False)
    if library == "dask":
        dask_frames = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
        return dask_frames.from_pandas(frame, npartitions=3, sort=False)
    converted = pytest.importorskip("polars").from_pandas(frame)
    return converted.lazy() if library == "lazy polars" else converted


@pytest.mark.parametrize("library", ["polars", "lazy polars", "pyarrow", "dask"])
def test_read_study_accepts_foreign_frames(library):
    wide = NPX.rename_axis("sample_id").reset_index()
    metadata = convert_frame(pd.DataFrame({"sample_id": SAMPLES, "arm": ARMS})[::-1], library)
    for frame in wide, make_olink():
        table = load_study(convert_frame(frame, library), metadata=metadata)
        assert_table_equal(table, NPX)
        assert list(table.samples["arm"]) == ARMS


def test_read_study_keeps_dask_index():
    assert list(load_study(convert_frame(NPX, "dask")).samples.index) == SAMPLES


def test_readers_import_format_libraries_on_demand():
    code = "import sys, rootscreen_plugin.io.read.study; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"narwhals", "h5py", "anndata", "biom", "polars", "dask", "openpyxl"} & set(modules)

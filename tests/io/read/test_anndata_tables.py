import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers.tables import assert_table_equal, load_study
from helpers.tool_formats import GENE_COUNTS, GENES, NPX, SAMPLES
from rootscreen_plugin import read_table

anndata = pytest.importorskip("anndata", reason="needs the anndata extra")
RAW, NORMALISED = GENE_COUNTS.to_numpy(), NPX.to_numpy()


def make_anndata(x, **layers):
    obs, var = (pd.DataFrame(index=pd.Index(ids, dtype=object)) for ids in (SAMPLES, GENES))
    return anndata.AnnData(x, obs, var, layers=layers)


def make_anndata_with_raw(convert):
    source = make_anndata(convert(RAW))
    source.raw = source.copy()
    source.X = convert(NORMALISED)
    return source[:, :3].copy()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    "make_source",
    [
        lambda convert: make_anndata(convert(RAW), logs=NORMALISED),
        lambda convert: make_anndata(convert(NORMALISED), counts=convert(RAW), spliced=RAW // 2),
        lambda convert: make_anndata(None, umi=convert(RAW)),
        make_anndata_with_raw,
    ],
)
def test_convert_anndata_selects_counts(tmp_path, make_source, convert):
    source, path = make_source(convert), tmp_path / "table.h5ad"
    with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", False):
        source.write_h5ad(path)
    backed = anndata.read_h5ad(path, backed="r")
    for table in load_study(source), read_table(path), load_study(backed):
        assert_table_equal(table, GENE_COUNTS)
        assert table.variables[0].kind == "abundance"
    backed.file.close()


def test_convert_anndata_obeys_options():
    source = make_anndata(NORMALISED, counts=RAW)
    assert "matrix 'counts'. --layer selects another: X" in " ".join(load_study(source).notes)
    assert_table_equal(load_study(source, layer="X"), NPX)
    assert_table_equal(load_study(source, counts=False), NPX)


def test_convert_anndata_rejects_invalid_layer():
    source = make_anndata(NORMALISED, spliced=RAW, unspliced=RAW // 2)
    with pytest.raises(ValueError, match=r"ambiguous .* --layer .* spliced"):
        load_study(source)
    with pytest.raises(ValueError, match="no layer 'raw'"):
        load_study(source, layer="raw")
    with pytest.raises(ValueError, match="applies only to an AnnData"):
        load_study(NPX, layer="counts")

"""Every supported format gives the same table."""

from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from scipy import sparse

from helpers.file_formats import BINARY_FORMATS, TEXT_FORMATS, make_anndata, write_format
from helpers.tables import COUNTS, TAXA, assert_table_equal, load_study, make_biom_table
from rootscreen_plugin import read_table


@pytest.mark.parametrize("name", [*TEXT_FORMATS, *BINARY_FORMATS])
def test_read_table_is_equal_across_formats(tmp_path, name):
    table = read_table(write_format(tmp_path, name), counts=True)
    assert_table_equal(table, COUNTS)
    assert list(table.data.index) == list(COUNTS.index)
    assert {variable.kind for variable in table.variables} == {"abundance"}


@pytest.mark.parametrize(
    "name",
    [
        "qiime.tsv",
        "otus.shared",
        "metaphlan3.txt",
        "bracken.tsv",
        "humann.tsv",
        "table.qza",
        "table.h5ad",
    ],
)
def test_read_table_detects_counts_from_format(tmp_path, name):
    table = read_table(write_format(tmp_path, name))
    assert len(table.find_variables(kind="abundance")) == 12
    assert any("--no-counts" in note for note in table.notes)
    assert not read_table(tmp_path / name, counts=False).find_variables(kind="abundance").size


@pytest.mark.parametrize("name", ["hdf5.biom", "json.biom", "table.qza", "table.h5ad"])
def test_sparse_format_stays_sparse_when_summed(tmp_path, name):
    table = read_table(write_format(tmp_path, name), rank="genus")
    assert sparse.issparse(table.values)
    np.testing.assert_array_equal(table.data.sum(axis=1), COUNTS.sum(axis=1))


def test_read_study_accepts_biom_and_anndata_objects():
    assert_table_equal(load_study(make_biom_table()), COUNTS)
    table = load_study(make_anndata())
    assert_table_equal(table, COUNTS)
    assert table.samples["age"].tolist() == list(range(20, 100))
    assert table.lineages[TAXA[1]] == "g__B"


def test_hdf5_limit_applies_to_uncompressed_size(tmp_path):
    pytest.importorskip("biom", reason="needs the biom extra")
    with pytest.importorskip("h5py", reason="needs the biom extra").File(
        tmp_path / "table.biom", "w"
    ) as file:
        file.create_dataset("observation/matrix/data", (10**10,), float, compression="gzip")
    with ZipFile(tmp_path / "table.qza", "w", ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "table.biom", "0a1b/data/feature-table.biom")
    for name in "table.biom", "table.qza":
        with pytest.raises(ValueError, match="80,000,000,000 uncompressed bytes"):
            read_table(tmp_path / name)

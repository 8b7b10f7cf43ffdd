"""Text encodings, and size limits, which the tests lower."""

import gzip

import pytest

from helpers.tables import COUNTS, MEASUREMENTS, assert_table_equal, read_content, write_file
from rootscreen_plugin import read_table
from rootscreen_plugin.core import memory
from rootscreen_plugin.io.read import files, workbook


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_read_table_decodes_documented_encodings(tmp_path, encoding):
    data = MEASUREMENTS.set_axis(["Größe", "T (°C)", "µg ± 1", "Crohn’s"], axis=1)
    assert_table_equal(
        read_content(tmp_path, data.to_csv(index=False, sep="\t").encode(encoding)), data
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("heading", ["T (°C)", "Soil®", "µ", "“dose”\t½", "coding=latin5 é"])
@pytest.mark.parametrize("n_rows", [1, 2000])
def test_decode_text_with_few_non_ascii_characters(encoding, heading, n_rows):
    for text in f"{heading}\n" + "1.5\n" * n_rows, "1.5\n" * n_rows + f"{heading}\n":
        assert files.decode_text(text.encode(encoding)) == text


def test_read_bytes_stops_decompressing_at_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1_000_000)
    content = gzip.compress(b"1,2\n" * 250_000) * 100 + b"never reached"
    with pytest.raises(ValueError, match="uncompressed bytes or more; the limit is 1,000,000"):
        read_table(write_file(tmp_path, content, "table.csv.gz"))


def test_check_size_reports_insufficient_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "get_available_bytes", lambda: 70_000_000)
    with pytest.raises(MemoryError, match="table.csv.*3,000,000 cells"):
        read_table(write_file(tmp_path, ("1," * 99 + "1\n") * 30_000))


@pytest.mark.parametrize(
    ("module", "limit", "name", "save"),
    [
        (files, "MAX_CELLS", "table.csv", COUNTS.to_csv),
        (files, "MAX_CELLS", "table.parquet", COUNTS.to_parquet),
        (workbook, "MAX_WORKBOOK_CELLS", "table.xlsx", COUNTS.to_excel),
        (workbook, "MAX_WORKBOOK_BYTES", "table.xlsx", COUNTS.to_excel),
    ],
)
def test_check_size_applies_to_each_format(tmp_path, monkeypatch, module, limit, name, save):
    monkeypatch.setattr(module, limit, 500)
    save(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}.*the limit is 500"):
        read_table(tmp_path / name)

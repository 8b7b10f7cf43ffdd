"""Each program's file gives the plain table that it was written from."""

import csv
import io

import pandas as pd
import pytest

from helpers.tables import assert_table_equal, load_study, read_content
from helpers.tool_formats import TOOL_FILES
from rootscreen_plugin import read_table
from rootscreen_plugin.io.read.delimited import split_text

FILES_WITH_PREAMBLE = {
    "ms_dial.txt", "olink_wide.csv", "counts.gct", "expression.gct", "series_matrix.txt",
}  # fmt: skip


def assert_matches_file(table, name):
    _, expected, kind = TOOL_FILES[name]
    assert_table_equal(table, expected)
    assert list(table.samples.index) == list(expected.index)
    assert {variable.kind for variable in table.variables} == {kind}


def pad_rows(text):
    """Split the text into a rectangle, as a spreadsheet does."""
    rows = csv.reader(io.StringIO(text), delimiter=split_text(text).separator)
    return pd.DataFrame([dict(enumerate(row)) for row in rows]).fillna("")


@pytest.mark.parametrize("name", TOOL_FILES)
def test_read_table_reads_tool_file(tmp_path, name):
    assert_matches_file(read_content(tmp_path, TOOL_FILES[name].text), name)


@pytest.mark.parametrize("name", TOOL_FILES)
def test_read_table_reads_tool_file_saved_by_spreadsheet(tmp_path, name):
    cells = pad_rows(TOOL_FILES[name].text)
    decimal_commas = cells.replace(r"^(-?\d+)\.(\d+)$", r"\1,\2", regex=True)
    for frame, separator, encoding in (decimal_commas, ";", "utf-8-sig"), (cells, "\t", "utf-16"):
        text = frame.to_csv(sep=separator, index=False, header=False, lineterminator="\r\n")
        assert_matches_file(read_content(tmp_path, text.encode(encoding)), name)
    cells.to_excel(tmp_path / "table.xlsx", index=False, header=False)
    assert_matches_file(read_table(tmp_path / "table.xlsx"), name)


@pytest.mark.parametrize("name", sorted(TOOL_FILES.keys() - FILES_WITH_PREAMBLE))
@pytest.mark.parametrize("index_col", [None, 0])
def test_read_study_reads_tool_frame(name, index_col):
    text = TOOL_FILES[name].text
    frame = pd.read_csv(
        io.StringIO(text),
        sep=split_text(text).separator,
        skiprows=int(text.startswith("#")),
        index_col=index_col,
    )
    assert_matches_file(load_study(frame), name)

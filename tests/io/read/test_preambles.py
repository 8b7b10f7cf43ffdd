import pytest

from helpers.tables import assert_table_equal, read_content
from helpers.tool_formats import ARMS, GENE_COUNTS, TOOL_FILES, make_wide


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("series_matrix.txt", "arm", ARMS),
        ("expression.gct", "arm", ARMS),
        ("ms_dial.txt", "Class", ARMS),
        ("ms_dial.txt", "Injection order", list(range(1, 13))),
        ("olink_wide.csv", "Plate ID", ["plate1"] * 12),
        ("metaboanalyst.csv", "Label", ARMS),
        ("metaboanalyst_numbered.csv", "Label", [0] * 6 + [1] * 6),
    ],
)
def test_read_table_keeps_sample_attributes(tmp_path, name, column, expected):
    assert list(read_content(tmp_path, TOOL_FILES[name].text).samples[column]) == expected


def test_read_gct_warns_of_missing_rows(tmp_path):
    text = TOOL_FILES["counts.gct"].text.rsplit("\n", 2)[0]
    assert "declares 8 rows but has 7" in " ".join(read_content(tmp_path, text).notes)


def test_read_series_matrix_rejects_incomplete_table(tmp_path):
    lines = TOOL_FILES["series_matrix.txt"].text.splitlines(keepends=True)
    with pytest.raises(ValueError, match="truncated"):
        read_content(tmp_path, "".join(lines[:-2]))
    with pytest.raises(ValueError, match="supplementary files"):
        read_content(tmp_path, "".join(lines[:-9] + lines[-1:]))


def test_read_gct_prefers_names_to_row_numbers(tmp_path):
    frame = make_wide(GENE_COUNTS, "Name", {"Description": "gene"}, "{}")
    text = "#1.3\n8\t12\t0\t0\n" + frame.to_csv(sep="\t", index_label="id")
    assert_table_equal(read_content(tmp_path, text), GENE_COUNTS)

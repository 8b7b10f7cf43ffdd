"""Parsing numbers, missing values, detection limits and dates."""

import numpy as np
import pandas as pd
import pytest

from helpers.tables import MEASUREMENTS, assert_table_equal, load_study, read_content


def test_parse_numbers_reads_three_decimals_as_decimals(tmp_path):
    data = (MEASUREMENTS + 8).round(3).assign(count=np.arange(12) % 5)
    assert_table_equal(read_content(tmp_path, data.to_csv(index=False, float_format="%.3f")), data)


@pytest.mark.parametrize("cell", ["ND", "n.d.", "*", "#N/A", "#DIV/0!", "None", "not collected"])
def test_parse_numbers_recognises_missing_markers(tmp_path, cell):
    data = MEASUREMENTS.copy()
    data.iloc[:8, [0, 2]] = np.nan
    text = data.to_csv(index=False, sep="\t", na_rep=cell)
    assert_table_equal(read_content(tmp_path, text), data)
    assert_table_equal(load_study(data.astype(object).where(data.notna(), cell)), data)


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
def test_censored_cells_equal_limit_or_minimum(tmp_path, samples_in):
    cells = pd.DataFrame({"a": ["<0.1", 0.5, "< 0.1", 2], "b": [7, "<LOD", 3, "BDL"]}, list("pqrs"))
    text = (cells if samples_in == "rows" else cells.T).to_csv()
    table = read_content(tmp_path, text, samples_in=samples_in)
    assert_table_equal(table, pd.DataFrame({"a": [0.1, 0.5, 0.1, 2], "b": [7, 3, 3, 3]}))
    assert any("4 cells" in note for note in table.notes)


@pytest.mark.parametrize(
    ("variant", "is_unambiguous"),
    [("%d.%m.%Y", True), ("%Y-%m-%d", True), ("%d %b %Y", True), ("%d/%m/%Y", False)],
)
def test_parse_text_column_converts_only_unambiguous_dates(tmp_path, variant, is_unambiguous):
    days = pd.date_range("2024-03-01", periods=12)
    table = read_content(
        tmp_path, MEASUREMENTS.assign(seen=days.strftime(variant)).to_csv(index=False)
    )
    assert_table_equal(table, MEASUREMENTS)
    assert table.samples["seen"].tolist() == list(
        days if is_unambiguous else days.strftime(variant)
    )

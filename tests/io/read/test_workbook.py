"""Reading Excel workbooks."""

import numpy as np
import pandas as pd
from openpyxl import load_workbook

from helpers.tables import COUNTS, MEASUREMENTS, assert_table_equal
from rootscreen_plugin import read_table


def test_read_workbook_selects_largest_visible_sheet(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        MEASUREMENTS.head(1).to_excel(writer, sheet_name="notes")
        COUNTS.to_excel(writer, sheet_name="old")
        MEASUREMENTS.to_excel(writer, sheet_name="data", index=False)
    book = load_workbook(path)
    book["old"].sheet_state = "hidden"
    book["data"]["B3"], book["data"]["XFD1048576"] = "#N/A", " "
    book.save(path)
    expected = MEASUREMENTS.copy()
    expected.iloc[1, 1] = np.nan
    assert_table_equal(read_table(path), expected)

"""Splitting delimited text."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.tables import MEASUREMENTS, assert_table_equal, read_content, write_file
from rootscreen_plugin import read_table
from rootscreen_plugin.io.read import delimited


@given(
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    line_ending=st.sampled_from(["\n", "\r\n", "\r"]),
    preamble=st.sampled_from(
        [
            "",
            "\ufeff",
            "Study 7\n\n",
            "Study 7{0}{0}{0}\n{0}{0}{0}\n",
            "# made 2024\n",
            "Exported{0}May\nRows{0}12\n\n",
        ]
    ),
    trailing=st.booleans(),
    blank_lines=st.booleans(),
    index=st.booleans(),
)
def test_split_text_accepts_common_dialects(
    tmp_path_factory, separator, decimal, line_ending, preamble, trailing, blank_lines, index
):
    lines = MEASUREMENTS.to_csv(sep=separator, decimal=decimal, index=index).splitlines()
    text = preamble.format(separator) + "".join(
        line + separator * trailing + "\n" * (1 + blank_lines) for line in lines
    )
    assert_table_equal(
        read_content(tmp_path_factory.mktemp("saved"), text.replace("\n", line_ending)),
        MEASUREMENTS,
    )


@given(
    st.lists(
        st.lists(
            st.sampled_from(["0", "12", "3", "1.5", "", "NA", "x y", 'a"b', "p,q"]),
            min_size=3,
            max_size=3,
        ),
        min_size=1,
        max_size=5,
    )
)
def test_split_text_arrow_matches_csv_module(rows):
    text = pd.DataFrame([["S0", "1", "2"]] * 25 + rows, columns=["id", "a", "b"]).to_csv(
        index=False
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_MIN_CELLS_TO_PROBE", 0)
        arrow_grid = delimited.split_text(text)
        patch.setattr(delimited, "_split_with_arrow", lambda *_: None)
        csv_grid = delimited.split_text(text)
    pd.testing.assert_frame_equal(arrow_grid.to_text_frame(), csv_grid.to_text_frame())
    np.testing.assert_array_equal(arrow_grid.line_numbers, csv_grid.line_numbers)


def test_split_text_rejects_too_many_columns(tmp_path):
    with pytest.raises(ValueError, match="columns or more; the limit is 1,000,000"):
        read_table(write_file(tmp_path, "a," * 1_100_000))

"""Headers, id columns and summary rows."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

from helpers.tables import (
    MEASUREMENTS,
    OTUS,
    assert_table_equal,
    load_study,
    read_content,
)


@pytest.mark.parametrize("labelled", [False, True])
def test_parse_sheet_without_header(tmp_path, labelled):
    text = (
        MEASUREMENTS.assign(site="gut").add_prefix("S", axis=0).to_csv(header=False, index=labelled)
    )
    np.testing.assert_array_equal(read_content(tmp_path, text).data, MEASUREMENTS)


@pytest.mark.parametrize("units", [",kg,kg,mm,%", ",-,-,-,-"])
def test_parse_sheet_skips_group_and_unit_rows(tmp_path, units):
    header, body = MEASUREMENTS.add_prefix("S", axis=0).to_csv(index_label="id").split("\n", 1)
    assert_table_equal(
        read_content(tmp_path, f",Body,Body,Blood,Blood\n{header}\n{units}\n{body}"), MEASUREMENTS
    )


@pytest.mark.parametrize("heading", ["protein", "metabolite", "gene"])
def test_parse_sheet_keeps_amounts_under_feature_heading(tmp_path, heading):
    data = MEASUREMENTS.rename(columns={MEASUREMENTS.columns[0]: heading})
    if heading != "gene":
        data[heading] = np.arange(12) ** 2 + 100
    assert_table_equal(read_content(tmp_path, data.to_csv(index=False)), data)


@pytest.mark.parametrize("heading", ["mouse_id", "HostID", "Patient no.", "SAMPLE"])
def test_parse_sheet_excludes_numeric_ids(tmp_path, heading):
    data = MEASUREMENTS.rename(columns={"a": "lipid", "b": "uric_acid"})
    with_ids = data.assign(**{heading: np.arange(12) ** 2 + 1000})
    assert_table_equal(read_content(tmp_path, with_ids.to_csv(index=False)), data)
    assert_table_equal(load_study(with_ids), data)


@pytest.mark.parametrize(
    "names", [["Mean", "SD"], ["Total", "Mean"], ["n", "Min", "Median", "Max"], ["Std. Dev."]]
)
def test_parse_sheet_drops_labelled_summary_rows(tmp_path, names):
    data = MEASUREMENTS.add_prefix("M", axis=0)
    data = pd.concat([data, pd.DataFrame(1.5, names, data.columns)])
    for table in read_content(tmp_path, data.to_csv() + "Values are in mg,,,,\n"), load_study(data):
        assert_table_equal(table, MEASUREMENTS)
        assert any(names[-1] in note for note in table.notes)


@pytest.mark.parametrize("summaries", [["sum"], ["mean", "std"]])
def test_parse_sheet_drops_aggregates_with_any_label(summaries):
    summary_rows = OTUS.agg(summaries).round(1).set_axis(["Gesamt", ""][: len(summaries)])
    assert_table_equal(load_study(pd.concat([OTUS, summary_rows])), OTUS)


def test_parse_sheet_keeps_index_levels_as_metadata():
    index = pd.MultiIndex.from_product([range(4), range(3)], names=["plot", "t"])
    table = load_study(MEASUREMENTS.set_axis(index))
    assert_table_equal(table, MEASUREMENTS)
    assert list(table.samples) == ["plot", "t"]


def test_parse_sheet_keeps_samples_named_max_or_sd():
    assert_table_equal(
        load_study(MEASUREMENTS.set_axis(["Max", "SD", *ascii_lowercase[2:12]])), MEASUREMENTS
    )

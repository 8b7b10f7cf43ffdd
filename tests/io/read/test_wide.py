import re

import numpy as np
import pytest

from helpers.tables import assert_table_equal, load_study, read_content
from helpers.tool_formats import (
    GENE_COUNTS,
    GENES,
    HTSEQ_COUNTERS,
    INTENSITIES,
    STAR_COUNTERS,
    format_tsv,
    make_counter_table,
    make_maxquant,
    make_wide,
)


def test_read_wide_layout_notes_columns_and_excluded_rows():
    notes = " ".join(load_study(make_maxquant()).notes)
    assert "'LFQ intensity mouseA1' are the samples" in notes
    assert "3 rows marked as decoys, contaminants" in notes


def test_read_wide_layout_accepts_headings_changed_by_r():
    frame = make_maxquant().rename(columns=lambda name: re.sub(r"\W", ".", name))
    assert_table_equal(load_study(frame), INTENSITIES)


def test_read_wide_layout_keeps_zeros_and_drops_undetected_features():
    expected = INTENSITIES.copy()
    expected.iloc[0, 0] = 0
    table = load_study(make_wide(expected.assign(absent=0), "Protein IDs", {}, "LFQ intensity {}"))
    assert_table_equal(table, expected)
    assert "1 feature detected in no sample: absent" in " ".join(table.notes)


def test_read_wide_layout_names_features_by_mass(tmp_path):
    expected = INTENSITIES.set_axis([f"{100.25 + k}" for k in range(8)], axis=1)
    text = format_tsv(make_wide(expected, "row m/z", {"row retention time": 2.5}, "{} Peak area"))
    assert_table_equal(read_content(tmp_path, text), expected)


def test_read_wide_layout_reads_filtered_as_missing(tmp_path):
    frame = make_wide(INTENSITIES, "PG.ProteinGroups", {}, "{}.PG.Quantity").astype(object)
    frame.iloc[0, 1:] = ["Filtered"] * 11 + [5.5]
    assert np.isnan(read_content(tmp_path, format_tsv(frame)).values).sum() == 11


def test_read_wide_layout_rejects_conflicting_input(tmp_path):
    with pytest.raises(ValueError, match="all rows are marked as decoys"):
        load_study(make_maxquant().assign(Reverse="+"))
    with pytest.raises(ValueError, match="this format has its samples in columns"):
        read_content(tmp_path, format_tsv(make_maxquant()), samples_in="rows")


@pytest.mark.parametrize("counters", [HTSEQ_COUNTERS, STAR_COUNTERS])
def test_read_table_keeps_first_gene_without_header(tmp_path, counters):
    table = read_content(tmp_path, format_tsv(make_counter_table(counters), header=False))
    assert_table_equal(table, GENE_COUNTS)
    assert "4 counters of reads assigned to no gene" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("program", "header"),
    [
        ("RSEM", "gene_id\teffective_length\texpected_count\tTPM"),
        ("Salmon", "Name\tEffectiveLength\tTPM\tNumReads"),
        ("STAR", "N_unmapped\t900\t900\t900"),
    ],
)
def test_read_wide_layout_rejects_single_sample(tmp_path, program, header):
    text = header + "".join(f"\n{gene}\t{k}\t7\t{9 * k}" for k, gene in enumerate(GENES))
    with pytest.raises(ValueError, match=f"output of {program} for one sample"):
        read_content(tmp_path, text)

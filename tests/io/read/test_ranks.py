"""Reducing a table to one taxonomic rank."""

import numpy as np
import pandas as pd
import pytest

from helpers.tables import (
    GENERA,
    GENUS_SUMS,
    HIGHER_TAXA,
    NOTATIONS,
    OTUS,
    assert_table_equal,
    load_study,
    make_lineages,
    read_content,
)


@pytest.mark.parametrize("notation", NOTATIONS)
def test_reduce_to_rank_sums_by_genus_and_keeps_all_reads(tmp_path, notation):
    text = OTUS.T.assign(consensus_taxonomy=make_lineages(notation)).to_csv(sep="\t")
    table = read_content(tmp_path, text, rank="genus")
    assert_table_equal(table, GENUS_SUMS)
    fraction = GENUS_SUMS.iloc[:, 2].sum() / GENUS_SUMS.to_numpy().sum()
    assert any(f"{fraction:.1%} of the reads" in note for note in table.notes)
    assert table.lineages["Dorea"].endswith("f__Lachnospiraceae; g__Dorea")


@pytest.mark.parametrize("ranks", [["Family", "Genus"], ["Genus"]])
def test_reduce_to_rank_uses_rank_columns(tmp_path, ranks):
    annotations = pd.DataFrame({"Family": HIGHER_TAXA[-1], "Genus": GENERA}, OTUS.columns)[ranks]
    table = read_content(
        tmp_path, annotations.join(OTUS.T).to_csv(index=len(ranks) > 1), rank="genus"
    )
    np.testing.assert_array_equal(table.data, GENUS_SUMS)


@pytest.mark.parametrize("notation", ["greengenes", "bars", "kraken", "unprefixed"])
@pytest.mark.parametrize("depths", [range(1, 6), [2]])
def test_reduce_to_rank_drops_nested_totals(tmp_path, notation, depths):
    separator = "; " if notation == "greengenes" else ";" if notation == "unprefixed" else "|"
    parts = GENUS_SUMS.iloc[:, :2].set_axis(make_lineages(notation)[3:5], axis=1)
    taxa = parts.columns[0].split(separator)
    totals = {separator.join(taxa[:depth]): GENUS_SUMS.sum(axis=1) for depth in depths}
    text = parts.assign(**totals).T.to_csv(sep="\t", index_label="clade_name")
    table = read_content(tmp_path, text)
    assert_table_equal(table, GENUS_SUMS.iloc[:, :2])
    fraction = GENUS_SUMS.iloc[:, 2].sum() / GENUS_SUMS.to_numpy().sum()
    assert any(f"{fraction:.1%} of the reads" in note for note in table.notes)
    assert_table_equal(
        read_content(tmp_path, text, rank="phylum"), GENUS_SUMS.sum(axis=1).to_frame("Firmicutes")
    )
    with pytest.raises(ValueError, match="no species rows"):
        read_content(tmp_path, text, rank="species")


def test_reduce_to_rank_keeps_genus_remainder():
    genus = make_lineages("greengenes")[0]
    data = OTUS.iloc[:, :3].set_axis([genus, f"{genus}; s__obeum", f"{genus}; s__producta"], axis=1)
    assert_table_equal(load_study(data), data)
    assert_table_equal(load_study(data, rank="genus"), data.sum(axis=1).to_frame("Blautia"))
    assert load_study(data, rank="species").names[1:] == ["Blautia obeum", "Blautia producta"]


def test_reduce_to_rank_separates_homonyms():
    data = OTUS.iloc[:, :2].set_axis([f"k__Bacteria;f__{f};g__Clostridium" for f in "AB"], axis=1)
    assert load_study(data, rank="genus").names == ["Clostridium (A)", "Clostridium (B)"]

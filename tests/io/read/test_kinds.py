"""Detecting abundances, and metadata among them."""

import numpy as np
import pandas as pd
import pytest

from helpers.tables import OTUS, assert_table_equal, load_study, read_content, write_file


@pytest.mark.parametrize(
    "taxa", [OTUS.columns, [f"d__Bacteria;g__G{k}" for k in range(12)], list("ABCDEFGHIJKL")]
)
@pytest.mark.parametrize("as_file", [False, True])
def test_assign_kinds_moves_non_taxon_columns_to_metadata(tmp_path, taxa, as_file):
    counts = OTUS.set_axis(taxa, axis=1)
    metadata = {"age": np.arange(80) + 20, "pH": 6.5, "depth": 170, "crp": 0.25, "site": "gut"}
    data = counts.assign(**metadata)
    table = load_study(
        write_file(tmp_path, data.to_csv(index_label="index")) if as_file else data, counts=True
    )
    assert_table_equal(table, counts)
    pd.testing.assert_frame_equal(
        table.samples[list(metadata)].astype(object), data[list(metadata)].astype(object),
        check_index_type=False, check_column_type=False, check_names=False,
    )  # fmt: skip


def test_assign_kinds_moves_age_row_to_metadata(tmp_path):
    table = read_content(tmp_path, OTUS.assign(age=30).T.to_csv(index_label="#OTU ID"))
    assert_table_equal(table, OTUS)
    assert list(table.samples) == ["age"]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (OTUS, "abundance"),
        (OTUS.div(OTUS.sum(axis=1), axis=0), "abundance"),
        (OTUS * 1.37, "abundance"),
        (20 * (OTUS / OTUS.max(axis=None)) ** 3, "abundance"),
        (
            OTUS.iloc[:, :4].set_axis(["Prevotella", "Blautia", "Bacteroides", "Dorea"], axis=1),
            "abundance",
        ),
        (
            OTUS.iloc[:, :4].set_axis(["Sodium", "Potassium", "Heart rate", "Body mass"], axis=1),
            "measurement",
        ),
        (np.log10(OTUS + 1), "measurement"),
        (OTUS - OTUS.mean(), "measurement"),
        ((OTUS.median() < OTUS).astype(int), "measurement"),
    ],
)
def test_assign_kinds_detects_counts_from_labels_and_values(data, kind):
    assert {variable.kind for variable in load_study(data).variables} == {kind}

"""Joining additional tables by sample id."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers.tables import OTUS, assert_table_equal, load_study, write_file
from rootscreen_plugin.core.table import Table

TABLE = OTUS.head(6)
AGES = [31, 45, 27, 60, 52, 38]


@pytest.mark.parametrize("is_transposed", [False, True])
def test_join_tables_keeps_shared_samples(tmp_path, is_transposed):
    acids = pd.DataFrame({"acetate": np.arange(80) / 4, "lactate": 1.5}, OTUS.index)[:1:-1]
    path = write_file(
        tmp_path, (acids.T if is_transposed else acids).to_csv(index_label="Sample"), "acids.csv"
    )
    table = load_study(OTUS, with_tables=path, with_counts=OTUS.iloc[::-1, :2].T)
    second = OTUS.iloc[:, :2].add_prefix("table3:")
    assert_table_equal(table, OTUS.join(acids, how="inner").join(second))
    attributes = [(variable.library, variable.kind) for variable in table.variables]
    assert attributes == (
        [("table1", "abundance")] * 12
        + [("acids", "measurement")] * 2
        + [("table3", "abundance")] * 2
    )
    assert any("Left out 2 samples of table1" in note and "S0, S1" in note for note in table.notes)


def test_join_tables_keeps_sparse_values():
    counts = Table.from_array(sparse.csr_array(TABLE.to_numpy()), TABLE.columns, TABLE.index)
    table = load_study(counts, counts=True, with_tables=pd.DataFrame({"crp": AGES}, TABLE.index))
    assert sparse.issparse(table.values)
    assert_table_equal(table, TABLE.assign(crp=AGES))


def test_join_tables_accepts_one_file_as_table_and_metadata(tmp_path):
    annotations = pd.DataFrame({"crp": AGES, "diet": "plant"}, TABLE.index)
    path = write_file(tmp_path, annotations.to_csv(index_label="sample"))
    table = load_study(TABLE, with_tables=path, metadata=path, covariates="diet")
    assert (table.names[-1], list(table.samples)) == ("crp", ["diet"])


def test_join_tables_rejects_disjoint_samples():
    with pytest.raises(ValueError, match="No sample id is in all"):
        load_study(TABLE, with_counts=TABLE.add_prefix("other_", axis=0))

"""Reading a table from start to end, including corrupt files."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from helpers.file_formats import TEXT_FORMATS, write_format
from helpers.tables import (
    COUNTS,
    read_content,
)
from rootscreen_plugin import Knowledge, RootScreenLiNGAM, analyse, read_table


def test_read_table_notes_list_excluded_columns(tmp_path):
    notes = " ".join(read_table(write_format(tmp_path, "totals.csv"), counts=True).notes)
    assert all(
        part in notes for part in ("80 samples and 12 variables", "'sample'", "Total", "site")
    )


@pytest.mark.parametrize(
    ("name", "exclusions"),
    [
        ("plain.csv", []),
        ("humann.tsv", ["excluded-strata"]),
        ("metaphlan4.txt", ["excluded-ranks"]),
    ],
)
def test_read_table_notes_have_codes(tmp_path, name, exclusions):
    notes = read_table(write_format(tmp_path, name)).notes
    assert all(note.code for note in notes)
    assert [note.code for note in notes if note.is_exclusion] == exclusions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1.5,2,3\n4,5,6\n7,8\n", "line 4 has 2"),
        ("a,b,c\n1.5,2,3\n4,5,6,7\n7,8,9\n", "line 3 has 4"),
        ("a,,c\n1.5,2,3\n4,5,6\n", "column 2 has values but no name"),
        ("a\tb\n1,234\t5\n12\t7\n", "decimals or thousands"),
        ("a;b\n1.234;5\n12;7\n", "decimals or thousands"),
        ("a\tb\n" + "1.234\t5\n12\t7\n" * 5, "decimals or thousands"),
        ("a;b\n1.5;2,5\n3;4\n", "mixes decimal marks"),
        ('a\tb\tc\n1\t2\tfarm\n3\t4\t"\n5\t6\t"\n7\t8\tfarm\n', "quote .* line 3"),
        ('a,c,b\n1,farm,2\n3,",4\n5,farm,6\n', "quote .* line 3"),
        ("Dear all\nhere is the table\n", "no numeric columns"),
        (b"\x89PNG\r\n\x1a\n\0\0", "UTF-8"),
    ],
)
def test_read_table_error_names_file_and_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"table.csv.*{message}"):
        read_content(tmp_path, text)


@given(
    st.sampled_from([*TEXT_FORMATS, "table.xlsx", "table.parquet", "table.csv.gz"]), st.floats(0, 1)
)
def test_read_table_on_truncated_file_raises_or_returns_subset(tmp_path_factory, name, fraction):
    path = write_format(tmp_path_factory.mktemp("cut"), name)
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    try:
        data = read_table(path, counts=True, rank="species" if "metaphlan" in name else None).data
    except ValueError as error:
        assert name in str(error)  # noqa: PT017
        return
    # Only a truncation inside the last number is undetectable.
    assert (data.to_numpy() != COUNTS.loc[data.index, data.columns].to_numpy()).sum() <= 1


@given(
    st.one_of(st.binary(max_size=200), st.text('ab1.,;\t "#\n', max_size=60)),
    st.sampled_from(["csv", "xlsx", "parquet"]),
)
def test_read_table_on_random_content_raises_or_returns_table(tmp_path_factory, content, suffix):
    path = tmp_path_factory.mktemp("random") / f"random.{suffix}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        assert read_table(path).data.size > 0
    except ValueError as error:
        assert path.name in str(error)  # noqa: PT017
        assert error.__cause__ is None or not isinstance(error.__cause__, LookupError | TypeError)  # noqa: PT017


@pytest.mark.parametrize("variant", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_matrix_gives_same_edges_as_dense(variant):
    values = COUNTS.to_numpy()
    expected = analyse(values, counts=True, bootstrap=0).edges()
    assert len(expected) > 5
    pd.testing.assert_frame_equal(analyse(variant(values), bootstrap=0).edges(), expected)
    fits = [RootScreenLiNGAM().fit(given) for given in (values, variant(values))]
    np.testing.assert_allclose(*(fit.adjacency_matrix_ for fit in fits))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("atlas1006.csv", (1151, 130)),
        ("hmp2_species.rtable.tsv", (1527, 151)),
        ("gevers_taxa.qiime.tsv", (1359, 446)),
        ("fruits_veggies.biom.tsv", (33, 4095)),
        ("tongue_gastric.metaphlan2.tsv", (80, 396)),
    ],
)
def test_read_table_on_public_microbiome_tables(public_data, name, shape):
    table = read_table(public_data / name)
    assert table.values.shape == shape
    assert len(table.find_variables(kind="abundance")) == shape[1]
    assert len(analyse(table, bootstrap=0).edges()) > 0


def test_knowledge_indices_include_text_columns():
    values = np.random.default_rng(0).uniform(size=(100, 3))
    data = pd.DataFrame({"site": ["gut"] * 100}).join(pd.DataFrame(values, columns=list("abc")))
    edges = analyse(data, knowledge=Knowledge(required=[(1, 2)]), bootstrap=0).edges()
    assert edges[["source", "target"]].to_numpy().tolist() == [["a", "b"]]

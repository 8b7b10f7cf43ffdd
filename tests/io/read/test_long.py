import tracemalloc

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.sparse import issparse

from helpers.tables import OTUS, assert_table_equal, load_study, read_content, write_file
from helpers.tool_formats import ARMS, GENE_COUNTS, NPX, SAMPLES, make_long, make_olink
from rootscreen_plugin import load_analysis
from rootscreen_plugin.cli.fit import fit_network

LONG_FORMAT = ("tube", "marker", "level")
LONG = make_long(NPX, *LONG_FORMAT)


@pytest.mark.parametrize("seed", range(4))
def test_read_long_layout_matches_pandas_pivot(tmp_path, seed):
    frame = LONG.assign(arm=np.repeat(ARMS, 8), error=np.arange(96) / 7)
    frame = frame.sample(frac=0.9, random_state=seed)
    expected = frame.pivot(index="tube", columns="marker", values="level")
    for source in frame, write_file(tmp_path, frame.to_csv()):
        table = load_study(source, long_format=LONG_FORMAT)
        np.testing.assert_array_equal(table.data.loc[expected.index, expected.columns], expected)
        assert table.samples.loc[SAMPLES].to_dict("list") == {"arm": ARMS}
        assert "10 cells without a row in the long table as missing" in " ".join(table.notes)


def test_read_long_layout_reads_psmelt(tmp_path):
    frame = make_long(OTUS, "Sample", "OTU", "Abundance").assign(Kingdom="Bacteria", Genus="Dorea")
    table = read_content(tmp_path, frame.sort_values("Abundance", ascending=False).to_csv())
    assert_table_equal(table, OTUS)
    assert {(v.kind, v.lineage) for v in table.variables} == {
        ("abundance", "k__Bacteria; g__Dorea")
    }


def test_read_long_layout_fills_absent_counts_with_zero():
    frame = make_long(GENE_COUNTS, "sample", "gene", "count")
    table = load_study(frame.drop(index=9), long_format="sample,gene,count")
    assert table.data.iloc[1, 1] == 0
    assert table.variables[0].kind == "abundance"


def test_read_long_layout_memory_is_linear_in_rows():
    row_count = 5000
    ids = np.arange(row_count).astype(str)
    frame = pd.DataFrame({"Sample": ids, "OTU": "OTU" + ids, "Abundance": 5})
    tracemalloc.start()
    try:
        table = load_study(frame)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert issparse(table.values)
    assert peak_bytes < row_count**2  # A dense array takes eight times this.


def test_read_long_layout_distinguishes_assays_of_one_name():
    frame = make_olink().replace({"Assay": {"TP53": "IL6"}})
    assert load_study(frame).names[-2:] == ["IL6 (OID00006)", "IL6 (OID00007)"]


def test_read_long_layout_drops_unlabelled_rows():
    frame = pd.concat([LONG, LONG.iloc[:2].assign(tube=None)])
    table = load_study(frame, long_format=LONG_FORMAT)
    assert_table_equal(table, NPX)
    assert "2 rows without tube or marker" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (pd.concat([LONG, LONG.iloc[[9]]]), {}, r"1 pair of tube and marker: \(mouseA2, ACTB\)"),
        (LONG.rename(columns={"level": "npx"}), {}, "no column level"),
        (LONG.assign(level="high"), {}, "'level' holds text"),
        (LONG.assign(age=range(96)), {"covariates": "age"}, "'age', but it varies within a sample"),
        (NPX.to_numpy(), {}, "applies only to a text file"),
    ],
)
def test_read_long_layout_rejects_invalid_input(frame, options, message):
    with pytest.raises(ValueError, match=message):
        load_study(frame, long_format=LONG_FORMAT, **options)


@pytest.mark.parametrize("arguments", [LONG_FORMAT, [",".join(LONG_FORMAT)]])
def test_fit_command_accepts_long_format(tmp_path, arguments):
    table = np.random.default_rng(0).exponential(size=(60, 3))
    path = write_file(tmp_path, make_long(pd.DataFrame(table), *LONG_FORMAT).to_csv(index=False))
    options = ["--long-format", *arguments, "--bootstrap", "0", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(fit_network, [*options, str(path)])
    assert result.exit_code == 0, result.output
    assert list(load_analysis(tmp_path / "out").graph_.names) == ["0", "1", "2"]

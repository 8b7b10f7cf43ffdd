import json
from zipfile import ZipFile

import numpy as np
import pytest

from helpers.tables import (
    COUNTS,
    TAXA,
    assert_table_equal,
    make_biom_table,
    write_artifact,
    write_file,
)
from rootscreen_plugin import read_table

biom = pytest.importorskip("biom", reason="needs the biom extra")


def read_with_metadata(directory, axis, make_metadata):
    document = json.loads(make_biom_table().to_json("test"))
    for k, entry in enumerate(document[axis]):
        entry["metadata"] = make_metadata(k, entry["id"])
    table = read_table(write_file(directory, json.dumps(document), "table.biom"))
    assert_table_equal(table, COUNTS)
    return table


@pytest.mark.parametrize(
    ("make_metadata", "column", "expected"),
    [
        (lambda k, _: {"pH": str(k / 2) if k else "NA"}, "pH", [np.nan, 0.5]),
        (lambda k, _: {"pH": k / 2} if k else None, "pH", [np.nan, 0.5]),
        (lambda k, _: {"env": {"depth": k}}, "env.depth", [0, 1]),
        (lambda k, name: {name: {"depth": k}}, "depth", [0, 1]),
        (lambda k, _: {"position": [k, 2.5]}, "position", ["0; 2.5", "1; 2.5"]),
        (lambda k, _: ["gut", k], "metadata", ["gut; 0", "gut; 1"]),
    ],
)
def test_convert_biom_flattens_sample_metadata(tmp_path, make_metadata, column, expected):
    samples = read_with_metadata(tmp_path, "columns", make_metadata).samples
    np.testing.assert_equal(list(samples[column][:2]), expected)


def test_convert_biom_accepts_null_rank(tmp_path):
    table = read_with_metadata(tmp_path, "rows", lambda *_: {"taxonomy": ["k__Bacteria", None]})
    assert table.variables[0].lineage.startswith("k__Bacteria")


def write_feature_table(directory, semantic_type, values):
    content = biom.Table(values.T.to_numpy(), TAXA, list(COUNTS.index)).to_json("test")
    return write_artifact(directory / "table.qza", semantic_type, "feature-table.biom", content)


@pytest.mark.parametrize(("pseudocount", "has_provenance"), [(1, False), (3, False), (3, True)])
def test_convert_artifact_subtracts_pseudocount(tmp_path, pseudocount, has_provenance):
    counts = COUNTS.clip(lower=5) if has_provenance else COUNTS.mask(np.eye(80, 12, dtype=bool), 0)
    path = write_feature_table(tmp_path, "FeatureTable[Composition]", counts + pseudocount)
    if has_provenance:
        with ZipFile(path, "a") as archive:
            action = f"action:\n    parameters:\n    -   pseudocount: {pseudocount}\n"
            archive.writestr("0a1b/provenance/action/action.yaml", action)
    assert_table_equal(read_table(path), counts)


@pytest.mark.parametrize(
    ("semantic_type", "kind"), [("Frequency", "abundance"), ("PercentileNormalized", "measurement")]
)
def test_convert_artifact_assigns_kind_by_type(tmp_path, semantic_type, kind):
    table = read_table(write_feature_table(tmp_path, f"FeatureTable[{semantic_type}]", COUNTS))
    assert_table_equal(table, COUNTS)
    assert table.variables[0].kind == kind

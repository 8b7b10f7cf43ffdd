"""The CSV, GraphML, DOT and JSON files of a saved analysis."""

import json
import re
import shutil
import subprocess

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_edge_set, make_chain
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import (
    Knowledge,
    RootScreenWarning,
    analyse,
    evaluate,
    load_analysis,
    simulate_study,
)
from rootscreen_plugin.io.read.edges import read_edges
from rootscreen_plugin.io.write.files import write_dot, write_graphml
from rootscreen_plugin.io.write.networkx_graph import convert_to_networkx

LABELS = [
    "=1+1",
    'PC 34:1 "β" \\N &amp;',
    "</script><img src=x onerror=document.title='run'>",
    "NA",
]


@pytest.fixture(scope="module")
def analysis():
    data = make_chain().set_axis(LABELS, axis=1)
    return analyse(
        data.assign(flat=1, copy=data["NA"]), bootstrap=8, knowledge=Knowledge(roots=["NA"])
    )


@pytest.fixture(scope="module")
def output_directory(analysis, tmp_path_factory):
    path = tmp_path_factory.mktemp("outputs") / "new" / "out"
    analysis.save(path)
    return path


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("study")
    load_analysis(STORED_RESULTS / "result_v2.json").save(path)
    return path


def test_write_csv_escapes_formulas_and_round_trips(analysis, output_directory):
    for file in output_directory.glob("*.csv"):
        assert not any(
            cell.startswith("=")
            for cell in pd.read_csv(file, dtype=str, na_filter=False).to_numpy().ravel()
        )
    assert evaluate(analysis, read_edges(output_directory / "edges.csv")).mse == 0
    assert (
        (output_directory / "edges.csv")
        .read_text(encoding="utf-8")
        .startswith("source,target,weight,")
    )


def test_write_graphml_round_trips(analysis, output_directory):
    network = nx.read_graphml(output_directory / "graph.graphml")
    assert list(network) == analysis.graph_.names
    assert set(network.edges) == get_edge_set(analysis)
    assert network.edges["NA", LABELS[2]]["presence"] == 1


def test_write_graphml_omits_python_literals(analysis, output_directory):
    assert np.isinf(analysis.variables()["root_score"]).any()
    text = (output_directory / "graph.graphml").read_text(encoding="utf-8")
    assert not re.search(">(-?inf|nan|True|False)<", text)


@pytest.mark.skipif(not shutil.which("dot"), reason="requires the dot program of Graphviz")
def test_write_dot_preserves_labels(analysis, output_directory):
    layout = json.loads(
        subprocess.run(
            ["dot", "-Tjson", output_directory / "graph.dot"], capture_output=True, check=True
        ).stdout
    )
    labels = [
        step["text"] for node in layout["objects"] for step in node["_ldraw_"] if "text" in step
    ]
    assert labels == analysis.graph_.names
    assert {
        (labels[edge["tail"]], labels[edge["head"]]) for edge in layout["edges"]
    } == get_edge_set(analysis)


def test_graph_files_keep_lags_groups_and_undirected_edges(study_directory):
    edges = pd.read_csv(study_directory / "edges.csv")
    assert (edges["source"] == edges["target"]).any()
    assert set(edges["directed"]) == {True, False}
    network = nx.read_graphml(study_directory / "graph.graphml")
    columns = ["source", "target", "lag", "group", "directed"]
    reverse_arcs = edges[~edges["directed"]].rename(
        columns={"source": "target", "target": "source"}
    )
    assert sorted(nx.to_pandas_edgelist(network)[columns].to_numpy().tolist()) == sorted(
        pd.concat([edges, reverse_arcs])[columns].to_numpy().tolist()
    )
    assert {"kind", "root_score", "total_effect_ill", "total_effect_well"} <= set(
        network.nodes["a"]
    )
    dot = (study_directory / "graph.dot").read_text()
    assert dot.count("->") == len(edges)
    assert dot.count("dir=none") == (~edges["directed"]).sum()
    assert dot.count("(lag 1)") == edges["lag"].sum()
    assert dot.count('"ill: ') == (edges["group"] == "ill").sum()


MIXED_VARIABLES = pd.DataFrame({"variable": list("abcd")})
MIXED_EDGES = pd.DataFrame(
    [
        ("a", "b", 0.5, True, "directed"),
        ("b", "c", 0.7, False, "undirected"),
        ("a", "b", np.nan, False, "bidirected"),
    ],
    columns=["source", "target", "weight", "directed", "edge_type"],
)


def test_graph_files_distinguish_edge_types(tmp_path):
    write_graphml(MIXED_VARIABLES, MIXED_EDGES, tmp_path / "graph.graphml")
    arcs = nx.read_graphml(tmp_path / "graph.graphml").edges(data="edge_type")
    assert sorted(arcs) == [
        ("a", "b", "bidirected"),
        ("a", "b", "directed"),
        ("b", "a", "bidirected"),
        ("b", "c", "undirected"),
        ("c", "b", "undirected"),
    ]
    write_dot(MIXED_VARIABLES, MIXED_EDGES, tmp_path / "graph.dot")
    assert re.findall("-> .*", (tmp_path / "graph.dot").read_text()) == [
        '-> n1 [label="0.5"];',
        '-> n2 [label="0.7", dir=none];',
        '-> n1 [label="", dir=both, style=dotted];',
    ]


def test_convert_to_networkx_keeps_only_directed_edges():
    with pytest.warns(RootScreenWarning, match="Left out 1 (un|bi)directed edge") as caught:
        network = convert_to_networkx(MIXED_VARIABLES, MIXED_EDGES, None)
    assert len(caught) == 2
    assert (list(network), list(network.edges(data="weight"))) == (list("abcd"), [("a", "b", 0.5)])
    assert network.graph == {"undirected": [("b", "c")], "bidirected": [("a", "b")]}


def test_convert_to_networkx_selects_group_and_unrolls_lags(study_directory):
    result = load_analysis(study_directory)
    variables, edges = result.variables(), result.edges().query("directed")
    with pytest.raises(ValueError, match="group must be one of 'ill', 'well', got None"):
        convert_to_networkx(variables, edges, None)
    network = convert_to_networkx(variables, edges, "ill")
    assert nx.is_directed_acyclic_graph(network)
    assert len(network.edges) == (edges["group"] == "ill").sum()


def test_save_after_load_writes_identical_files(analysis, output_directory, tmp_path):
    loaded = load_analysis(output_directory)
    np.testing.assert_array_equal(
        loaded.bootstrap.adjacency_matrices_, analysis.bootstrap.adjacency_matrices_
    )
    loaded.save(tmp_path)
    for file in output_directory.iterdir():
        assert (tmp_path / file.name).read_bytes() == file.read_bytes(), file.name


def test_save_includes_every_group_in_each_table(study_directory):
    for name in "variables", "bootstrap_edges", "total_effects", "factor_loadings", "factor_scores":
        assert set(pd.read_csv(study_directory / f"{name}.csv")["group"]) == {"ill", "well"}, name
    assert "group" in pd.read_csv(study_directory / "dependent_errors.csv")
    assert set(pd.read_csv(study_directory / "total_effects.csv")["lag"]) == {0, 1}
    differences = pd.read_csv(study_directory / "differences.csv")
    assert {"source", "target", "lag", "q_value", "weight_ill", "weight_well"} <= set(differences)


def test_save_round_trips_latent_factors(tmp_path):
    analysis = analyse(simulate_study("hidden", seed=0).data, bootstrap=0)
    analysis.save(tmp_path)
    loaded = load_analysis(tmp_path).summary
    for part in "loadings", "scores":
        expected = getattr(analysis.summary, part)
        written = pd.read_csv(tmp_path / f"factor_{part}.csv", dtype={"sample": str}, index_col=0)
        assert not expected.empty
        for actual in written, getattr(loaded, part):
            assert (list(actual.index), list(actual)) == (list(expected.index), list(expected))
            np.testing.assert_allclose(actual, expected)


def test_evaluate_reads_lags_and_groups_from_each_format(cli, study_directory):
    scores = cli("evaluate", study_directory / "edges.csv", study_directory).split()
    assert (scores[1], scores[scores.index("mse") + 1]) == ("0", "0")
    network = nx.read_graphml(study_directory / "graph.graphml")
    assert evaluate(network, load_analysis(study_directory)).mse == 0

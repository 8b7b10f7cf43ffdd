"""Every type of edge reaches every output, before and after a result is loaded."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from helpers.mixed_results import analyse_mixed_graph
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import RootScreenWarning, load_analysis

EXPECTED_TYPES = {
    frozenset({"dose", "curve"}): ("directed", True),
    frozenset({"dose", "line"}): ("directed", False),
    frozenset({"age", "line"}): ("directed", False),
    frozenset({"first", "second"}): ("undirected", False),
    frozenset({"left", "right"}): ("bidirected", False),
}


@pytest.fixture(scope="module", params=["fitted", "stored"])
def saved(request, tmp_path_factory):
    """An analysis and its output directory. The stored sample of format 3 is of the same table."""
    is_stored, directory = request.param == "stored", tmp_path_factory.mktemp("outputs")
    result = (
        load_analysis(STORED_RESULTS / "result_v3.json") if is_stored else analyse_mixed_graph()
    )
    result.save(directory)
    return result, directory


def get_edge_types(edges):
    return {
        frozenset({edge.source, edge.target}): (edge.edge_type, edge.nonlinear)
        for edge in edges.itertuples()
    }


def test_loaded_result_keeps_edges_functions_and_associations(saved):
    result, loaded = saved[0], load_analysis(saved[1])
    assert get_edge_types(loaded.edges()) == EXPECTED_TYPES
    for query in "edges", "variables", "get_associations", "get_modelled_data":
        pd.testing.assert_frame_equal(getattr(loaded, query)(), getattr(result, query)())
    assert loaded.graph_.structure.bidirected.sum() == 2
    np.testing.assert_equal(dict(loaded.graph_.functions), dict(result.graph_.functions))
    changes = loaded.predict_intervention({"dose": 0.3})
    pd.testing.assert_frame_equal(changes, result.predict_intervention({"dose": 0.3}))
    assert changes["change"]["curve"] == pytest.approx(0.27, abs=0.15)
    assert loaded.plot_edge("dose", "curve").has_data()


def test_tables_hold_each_edge_type(saved):
    edges, effects, associations = (
        pd.read_csv(saved[1] / f"{name}.csv") for name in ("edges", "total_effects", "associations")
    )
    assert get_edge_types(edges) == EXPECTED_TYPES
    assert effects["identified"].value_counts().to_dict() == {True: 3, False: 1}
    assert associations.query("direct")[["source", "target"]].to_numpy().tolist() == [
        ["age", "line"]
    ]


def test_graph_files_hold_each_edge_type(saved):
    arcs = nx.to_pandas_edgelist(nx.read_graphml(saved[1] / "graph.graphml"))
    assert get_edge_types(arcs) == EXPECTED_TYPES
    assert arcs["edge_type"].value_counts().to_dict() == {
        "directed": 3,
        "undirected": 2,
        "bidirected": 2,
    }
    dot = (saved[1] / "graph.dot").read_text()
    assert [dot.count(text) for text in ("->", "dir=none", "dir=both", "nonlinear")] == [5, 1, 1, 1]


def test_networkx_graph_lists_omitted_edges(saved):
    with pytest.warns(RootScreenWarning, match="Left out 1 (un|bi)directed edge"):
        network = saved[0].to_networkx()
    assert set(network.edges) == {("dose", "curve"), ("dose", "line"), ("age", "line")}
    assert network.edges["dose", "curve"]["nonlinear"]
    assert set(*network.graph["bidirected"]) == {"left", "right"}

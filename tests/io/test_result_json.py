"""result.json. The samples of version 1 are as release 0.1 wrote them.

That of version 2 has groups, lags and resamples, and a made-up factor to keep it small.
That of version 3 is `make_mixed_table` with a covariate: it has every type of edge.
"""

import json
from contextlib import suppress
from functools import reduce
from operator import getitem

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.datasets import CHAIN_EDGES, get_edge_set
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import load_analysis

SAMPLES = ["result_v1.json", "result_v1_counts.json", "result_v1_empty.json", "result_v2.json"]
SAMPLES += ["result_v3.json"]


def read_document(name):
    return json.loads((STORED_RESULTS / name).read_text(encoding="utf-8"))


def load_edited(directory, document, path, value):
    reduce(getitem, path[:-1], document)[path[-1]] = value
    (directory / "result.json").write_text(json.dumps(document))
    return load_analysis(directory)


def test_load_analysis_opens_version_1():
    loaded = load_analysis(STORED_RESULTS / "result_v1.json")
    assert get_edge_set(loaded) == CHAIN_EDGES
    assert loaded.edges()["presence"].tolist() == [1, 1, 1]
    assert loaded.screening.roots == [3]
    assert loaded.settings["bootstrap"] == 2
    assert loaded.screening.plot().has_data()


@pytest.mark.parametrize("name", SAMPLES[:3])
def test_load_analysis_keeps_all_of_version_1(name):
    document, loaded = read_document(name), load_analysis(STORED_RESULTS / name)
    for part, frame in ("edges", loaded.edges()), ("variables", loaded.variables()):
        expected = pd.DataFrame(document["diagnostics"][part])
        pd.testing.assert_frame_equal(frame[expected.columns], expected, check_dtype=False)
    assert loaded.lineages == document["lineages"]
    assert loaded.settings == document["settings"]
    assert loaded.notes == document["notes"] + document["warnings"]
    assert len(loaded.bootstrap.resamples) == len(document["bootstrap"])


def test_load_analysis_derives_version_1_roles():
    variables = (
        load_analysis(STORED_RESULTS / "result_v1_counts.json").variables().set_index("variable")
    )
    assert variables.loc[["OTU_0", "diet=b", "bmi"], ["kind", "role"]].to_numpy().tolist() == [
        ["abundance", "variable"],
        ["measurement", "covariate"],
        ["measurement", "outcome"],
    ]


@pytest.mark.parametrize("name", SAMPLES[1:])
def test_save_round_trips_loaded_result(name, tmp_path):
    loaded = load_analysis(STORED_RESULTS / name)
    loaded.save(tmp_path)
    reloaded = load_analysis(tmp_path)
    pd.testing.assert_frame_equal(reloaded.edges(), loaded.edges())
    pd.testing.assert_frame_equal(reloaded.variables(), loaded.variables())


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["graph", "effects", 0], -1, "graph.effects.0: .* greater than or equal to 0"),
        (["graph", "causes", 0], 99, "graph: indices should be below"),
        (["graph", "causes", 0], 0.5, "graph.causes.0: .* valid integer"),
        (["graph", "weights"], [1.0], "graph: .* equal lengths"),
        (["graph", "weights", 0], None, "graph.weights.0: .* valid number"),
        (["graph", "order"], [0, 0, 1, 2], "each variable once"),
        (["diagnostics"], [], "diagnostics: .* valid dictionary"),
        (["diagnostics", "edges", "source", 0], "z", "the edges of the graph"),
        (["diagnostics", "variables"], {}, "variables.variable: Field required"),
        (["bootstrap"], [], "bootstrap: .* at least 1 item"),
        (["bootstrap", 1, "causes", 0], -1, "bootstrap.1.causes"),
    ],
)
def test_load_analysis_locates_damaged_network(tmp_path, version, path, value, message):
    prefix = ["networks", 0] if version == 2 else []
    with pytest.raises(ValueError, match=f"not a whole rootscreen result: .*{message}"):
        load_edited(tmp_path, read_document(f"result_v{version}.json"), prefix + path, value)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["graph", "causes"], [1, 2, 0], "no cycle"),
        (["names", 0], "a", "each variable once"),
        (["screening", "roots"], [-1], "screening.roots"),
        (["format"], "other", "format: Input should be"),
        (["format_version"], "1", "valid integer"),
        (["format_version"], 99, "later rootscreen"),
    ],
)
def test_load_analysis_rejects_damaged_document(tmp_path, path, value, message):
    with pytest.raises(ValueError, match=message):
        load_edited(tmp_path, read_document("result_v1.json"), path, value)


@pytest.mark.parametrize("text", ["", '{"format": "rootscreen-', "[]", "[" * 100_000], ids=len)
def test_load_analysis_rejects_other_text(tmp_path, text):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(ValueError, match="not a whole"):
        load_analysis(tmp_path)


def list_paths(value):
    """Yield the path to every part of a document, taking only the first item of each list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:1]:
            yield [key]
            yield from ([key, *path] for path in list_paths(value[key]))


@given(
    st.sampled_from(
        [(name, path) for name in SAMPLES[1::2] for path in list_paths(read_document(name))]
    ),
    st.sampled_from([None, -1, 0.5, 10**400, True, "text", [], {}, [[0]], {"a": 1}]),
)
def test_load_analysis_rejects_or_survives_any_edit(tmp_path_factory, target, value):
    (name, path), loaded = target, None
    with suppress(ValueError):
        loaded = load_edited(tmp_path_factory.getbasetemp(), read_document(name), path, value)
    if loaded is not None:
        assert get_edge_set(loaded) <= {
            (a, b) for a in loaded.graph_.names for b in loaded.graph_.names
        }
        assert len(loaded.variables()) >= len(loaded.networks)

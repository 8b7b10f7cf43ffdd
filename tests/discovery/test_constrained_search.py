import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.datasets import CHAIN_EDGES, METHODS, get_edge_set, make_chain
from rootscreen_plugin import (
    Knowledge,
    RootScreenLiNGAM,
    RootScreenWarning,
    read_knowledge,
    simulate,
)

every_method = pytest.mark.parametrize("method", METHODS)
hard_and_soft = pytest.mark.parametrize("is_soft", [False, True])
DATA = make_chain()[list("abcd")]


def build_matrix(forbidden_paths=(), required_paths=()):
    knowledge = np.full((4, 4), -1)
    for value, pairs in (0, forbidden_paths), (1, required_paths):
        for cause, effect in pairs:
            knowledge["abcd".index(effect), "abcd".index(cause)] = value
    return knowledge


@every_method
def test_search_keeps_constraints_in_second_fit(method):
    model = RootScreenLiNGAM(method, build_matrix(["ab"]))
    first = get_edge_set(model.fit(DATA))
    assert get_edge_set(model.fit(DATA)) == first
    assert ("a", "b") not in first


@every_method
@hard_and_soft
@pytest.mark.parametrize("forbidden", [["ab", "ba"], ["ab", "bc", "ca"]])
def test_search_excludes_forbidden_edges(method, is_soft, forbidden):
    assert not get_edge_set(
        RootScreenLiNGAM(method, build_matrix(forbidden), is_soft).fit(DATA)
    ) & set(map(tuple, forbidden))


@every_method
@hard_and_soft
def test_knowledge_error_names_required_cycle(method, is_soft):
    with pytest.raises(ValueError, match="cycle through a, b, c"):
        RootScreenLiNGAM(method, build_matrix(required_paths=["ab", "bc", "ca"]), is_soft).fit(DATA)


@hard_and_soft
@pytest.mark.parametrize("forbidden", [["ac"], ["ac", "ca"]])
def test_search_cuts_forbidden_paths(is_soft, forbidden):
    network = (
        RootScreenLiNGAM("rootscreen", build_matrix(forbidden), is_soft).fit(DATA).to_networkx()
    )
    assert not any(nx.has_path(network, *pair) for pair in forbidden)
    assert network.has_edge("c", "d")


def test_search_warns_of_remaining_violations():
    with pytest.warns(RootScreenWarning, match="forbids: a -> c"):
        RootScreenLiNGAM("directlingam", build_matrix(["ac", "ca"])).fit(DATA)
    with pytest.warns(RootScreenWarning, match="requires: a -> d"):
        RootScreenLiNGAM(prior_knowledge=build_matrix(required_paths=["ad"])).fit(
            DATA.assign(d=make_chain(seed=1)["a"])
        )


def test_search_keeps_true_edges_when_no_order_implies_knowledge():
    data = make_chain()[["a", "b"]].assign(c=make_chain(seed=1)["a"], d=make_chain(seed=1)["b"])
    assert get_edge_set(RootScreenLiNGAM(prior_knowledge=build_matrix(["ad", "cb"])).fit(data)) == {
        ("a", "b"),
        ("c", "d"),
    }


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        (np.full((3, 3), -1), r"shape \(3, 3\)"),
        (np.full((4, 4), 7), "not 7"),
        (np.full((4, 4), np.nan), "not nan"),
        ("tiers", "must be a Knowledge"),
        (build_matrix(["ac"], ["ab", "bc"]), "requires and forbids a -> c"),
        (Knowledge(roots=["z"]), "no variable 'z'"),
        (Knowledge(tiers=[["a"], ["a"]]), "More than one tier holds a"),
        (Knowledge(roots=["b"], required=[("a", "b")]), "requires and forbids a -> b"),
        (Knowledge(required=("a", "b")), "pair"),
    ],
)
def test_knowledge_rejects_invalid_input(knowledge, message):
    with pytest.raises(ValueError, match=message):
        RootScreenLiNGAM(prior_knowledge=knowledge).fit(DATA)


def test_knowledge_frame_is_matched_by_name():
    knowledge = pd.DataFrame(build_matrix(["ba", "cb"]), list("abcd"), list("abcd"))
    assert (
        get_edge_set(RootScreenLiNGAM(prior_knowledge=knowledge).fit(make_chain())) == CHAIN_EDGES
    )


@given(st.integers(0, 10**6), st.sampled_from(METHODS), st.sampled_from([12, 90]))
def test_search_obeys_knowledge_that_contradicts_data(seed, method, n_variables):
    data = simulate(
        "random", n_variables, 120, edge_probability=3 / n_variables, errors="mixed", seed=seed
    ).data
    names = list(data.columns)
    knowledge = Knowledge(
        [names[:3], names[3:6]],
        [names[6]],
        [names[7]],
        [(names[8], names[9]), (names[0], names[4])],
        [(names[10], names[11]), (names[1], names[3])],
    )
    network = RootScreenLiNGAM(method, knowledge).fit(data).to_networkx()
    assert all(network.has_edge(*edge) for edge in knowledge.required)
    assert not any(network.has_edge(*edge) for edge in knowledge.forbidden)
    assert network.in_degree(names[6]) == network.out_degree(names[7]) == 0
    assert not any(nx.has_path(network, late, early) for late in names[3:6] for early in names[:3])


def test_search_obeys_knowledge_on_nearly_singular_table():
    truth = simulate("random", 200, 3000, seed=0)
    edges = sorted(get_edge_set(truth.graph_))
    first, last = (truth.graph_.names[truth.causal_order_[k]] for k in (0, 1))
    fitted_edges = get_edge_set(
        RootScreenLiNGAM(
            prior_knowledge=Knowledge(required=[(last, first)], forbidden=edges[:3])
        ).fit(truth.data)
    )
    assert (last, first) in fitted_edges
    assert not fitted_edges & set(edges[:3])


def test_read_knowledge_parses_all_sections(tmp_path):
    file = tmp_path / "knowledge.txt"
    file.write_bytes(
        b'\xef\xbb\xbf/knowledge\r\naddtemporal\n2* c d\n1 "PC 34:1", b # early\n\n'
        b"Roots:\nage\nrequired\nb -> c\nforbiddirect\nb d\n"
    )
    expected = Knowledge(
        [["PC 34:1", "b"], ["c", "d"]],
        ["age"],
        [],
        [("b", "c")],
        [("c", "d"), ("d", "c"), ("b", "d")],
        causes=[],
    )
    assert read_knowledge(file) == expected
    file.write_text("required\na b c\n")
    with pytest.raises(ValueError, match="line 2"):
        read_knowledge(file)

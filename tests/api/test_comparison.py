from functools import cache

import numpy as np
import pandas as pd
import pytest

from helpers.analyses import analyse_grouped_visits, run_analysis
from helpers.datasets import make_chain
from helpers.designs import make_noise
from rootscreen_plugin import compare_analyses
from rootscreen_plugin.inference.replication import compare_edges


@cache
def analyse_pairs(seed, edges, names="abcdefghijkl"):
    table = make_noise(800, list(names), seed)
    for source, target, weight in edges:
        table[target] += weight * table[source]
    return run_analysis(table)


def test_compare_analyses_classifies_each_edge():
    first = analyse_pairs(0, tuple((*pair, 0.8) for pair in ("ab", "cd", "ef", "gh", "kl")))
    edges = ("a", "b", 0.5), ("d", "c", 0.8), ("e", "f", -0.8), ("i", "j", 0.8)
    frame = compare_analyses(first, analyse_pairs(1, edges, "jihgfedcbak"))
    columns = ["source", "target", "replicated", "found_in", "direction", "transposed"]
    assert frame[columns].to_numpy().tolist() == [
        ["a", "b", True, "both", "same", False],
        ["c", "d", True, "both", "reversed", True],
        ["e", "f", False, "both", "same", False],
        ["g", "h", False, "first", "", False],
        ["i", "j", False, "second", "", False],
    ]
    expected = [[0.8, 0.5], [0.8, 0.8], [0.8, -0.8], [0.8, np.nan], [np.nan, 0.8]]
    np.testing.assert_allclose(frame[["weight_first", "weight_second"]], expected, atol=0.1)
    counts = [frame.attrs[key] for key in ("shared_variables", "replicated", "omitted_first")]
    assert counts == [11, 2, 1]


def test_chance_overlap_matches_random_networks_with_shared_hubs():
    rng, names = np.random.default_rng(0), np.array([f"x{k}" for k in range(60)])
    propensities = np.r_[[0.8] * 4, [0.15] * 56]

    def draw_edges():
        sources, targets = np.nonzero(
            np.triu(rng.random((60, 60)) < np.outer(*[propensities] * 2), 1)
        )
        weights = rng.normal(0.5, size=len(sources))
        return pd.DataFrame(
            {
                "source": names[sources],
                "target": names[targets],
                "weight": weights,
                "directed": True,
            }
        )

    runs = pd.DataFrame(
        compare_edges(draw_edges(), draw_edges(), set(names)).attrs for _ in range(40)
    )
    assert runs["expected_by_chance"].mean() == pytest.approx(runs["replicated"].mean(), rel=0.25)
    assert (runs["p_value"] < 0.05).mean() <= 0.1


def test_compare_analyses_matches_spellings_of_lineages():
    first = run_analysis(make_chain(300).rename(columns=lambda n: f"k__Bacteria;g__G{n}"))
    second = run_analysis(make_chain(300, 1).rename(columns=lambda n: f"d__Bacteria|p__P|g__G{n}"))
    assert compare_analyses(first, second)["replicated"].tolist() == [True] * 3
    with pytest.raises(ValueError, match="share 0 variable name"):
        compare_analyses(first, analyse_pairs(0, ()))


def test_compare_analyses_with_groups_and_lags():
    result = analyse_grouped_visits()
    frame = compare_analyses(result, result, first_group="ill", second_group="well")
    assert frame[["source", "target", "lag", "replicated"]].to_numpy().tolist() == [
        ["a", "a", 1, True],
        ["a", "b", 1, True],
        ["b", "c", 0, False],
    ]
    assert frame.attrs["replicated"] == 1
    with pytest.raises(ValueError, match="second_group must be one of ill, well"):
        compare_analyses(result, result, first_group="ill")


def test_compare_analyses_without_edges():
    empty = analyse_pairs(0, ())
    frame = compare_analyses(empty, empty)
    assert frame.empty
    assert frame.attrs["p_value"] == 1
    assert (
        compare_analyses(empty, run_analysis(make_chain(300)))["found_in"].eq("second").sum() == 3
    )
    with pytest.raises(ValueError, match="second must be a result of analyse"):
        compare_analyses(empty, "out")

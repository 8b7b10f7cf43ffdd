"""Total effects, paths and predicted interventions, against known truths."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from helpers.analyses import analyse_cohort, analyse_grouped_visits, run_analysis
from helpers.datasets import make_chain
from helpers.designs import make_noise, make_series
from helpers.mixed_results import analyse_mixed_graph
from helpers.paths import PROJECT_ROOT, STORED_RESULTS
from rootscreen_plugin import BootstrapResult, Knowledge, RootScreenWarning, load_analysis, simulate
from rootscreen_plugin.inference.total_effects import compute_total_effects
from rootscreen_plugin.results.resamples import Resample

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@cache
def analyse_diamond():
    """a -> b -> d and a -> c -> d, with path effects 0.56 and -0.3. e is independent."""
    table = make_noise(1000, list("abcde"))
    table["b"] += 0.8 * table["a"]
    table["c"] += 0.6 * table["a"]
    table["d"] += 0.7 * table["b"] - 0.5 * table["c"]
    return run_analysis(table, bootstrap=20)


def assert_covers(effect, expected, max_width):
    assert effect.ci_low <= expected <= effect.ci_high
    assert effect.ci_low <= effect.estimate <= effect.ci_high
    assert effect.ci_high - effect.ci_low < max_width


def test_paths_sum_to_total_effect():
    result = analyse_diamond()
    effect, paths = result.estimate_total_effect("a", "d"), result.get_paths("a", "d")
    assert_covers(effect, 0.26, 0.25)
    assert effect.identified
    assert paths["path"].tolist() == [("a", "b", "d"), ("a", "c", "d")]
    assert paths["effect"].tolist() == pytest.approx([0.56, -0.3], abs=0.07)
    assert paths["effect"].sum() == pytest.approx(effect.estimate)
    assert (paths["presence"] > 0.9).all()


def test_effect_without_path_is_zero():
    result = analyse_diamond()
    reverse, unrelated = (result.estimate_total_effect(*pair) for pair in ("da", "ae"))
    assert (reverse.estimate, reverse.ci_low, reverse.ci_high) == (0, 0, 0)
    assert unrelated.estimate == 0
    assert 0.05 < unrelated.ci_high - unrelated.ci_low < 0.2
    assert result.get_paths("d", "a").columns.tolist() == ["path", "effect", "presence", "directed"]
    assert result.get_paths("d", "a").empty


def test_interval_includes_resamples_that_lack_path():
    result = analyse_diamond()
    (network,), resamples = result.networks, result.bootstrap.resamples
    empty = resamples[0]._make([resamples[0].order, *(field[:0] for field in resamples[0][1:])])
    bootstrap = replace(network.bootstrap, resamples=resamples[:15] + [empty] * 5)
    doubtful = replace(result, networks=[replace(network, bootstrap=bootstrap)])
    assert result.estimate_total_effect("a", "b").ci_low > 0.6
    assert doubtful.estimate_total_effect("a", "b").ci_low == 0
    assert doubtful.get_paths("a", "b")["presence"].item() == 0.75


def test_shifts_add_and_change_sign():
    result = analyse_diamond()
    first, second = result.predict_intervention({"a": 1}), result.predict_intervention({"b": 1})
    both = result.predict_intervention({"a": -2, "b": 0.5})
    assert both.index.tolist() == list("abcde")
    assert both.loc["a", ["change", "ci_low", "ci_high"]].tolist() == [-2, -2, -2]
    np.testing.assert_allclose(both["change"], 0.5 * second["change"] - 2 * first["change"])
    assert both["change"].between(both["ci_low"], both["ci_high"]).all()
    mirrored = result.predict_intervention({"a": -1})
    np.testing.assert_allclose(mirrored["ci_low"], -first["ci_high"])


@pytest.mark.parametrize("seed", range(3))
def test_dense_graph_matches_matrix_inverse(seed):
    truth = simulate("random", 14, 400, edge_probability=0.6, weights=(0.3, 0.6), seed=seed)
    result = run_analysis(truth.data, edge_model="linear")
    expected = pd.DataFrame(result.graph_.total_effects(), truth.data.columns, truth.data.columns)
    frame = compute_total_effects(result.networks[0], result.annotations)
    assert len(frame) == np.count_nonzero(expected)
    pairs = list(zip(frame["source"], frame["target"], strict=True))
    np.testing.assert_allclose(frame["effect"], [expected.loc[b, a] for a, b in pairs])
    paths = max((result.get_paths(*pair) for pair in pairs[::5]), key=len)
    source, *_, target = paths["path"][0]
    assert paths["effect"].sum() == pytest.approx(expected.loc[target, source])
    with pytest.warns(RootScreenWarning, match="max_paths=3"):
        strongest = result.get_paths(source, target, max_paths=3)
    pd.testing.assert_frame_equal(strongest, paths.head(3))


def test_interval_allows_for_correlated_coefficients():
    table = make_noise(1000, list("abc"))
    table["b"] = table["a"] + 0.3 * table["b"]
    table["c"] += table["a"] + table["b"]
    result = run_analysis(table, knowledge=Knowledge(tiers=[["a"], ["b"], ["c"]]))
    assert_covers(result.estimate_total_effect("a", "c"), 2, 0.17)


def test_gaussian_chain_gives_range():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 3)).cumsum(axis=1), columns=list("abc"))
    with pytest.warns(RootScreenWarning):
        result = run_analysis(table)
    for cause, effect, slope in ("a", "c", 1), ("c", "a", 1 / 3):
        with pytest.warns(RootScreenWarning, match="not identified.*ranges from 0 to"):
            total = result.estimate_total_effect(cause, effect)
        assert (total.range_low, total.range_high) == pytest.approx((0, slope), abs=0.1)
        assert total.ci_low <= 0 < total.range_high < total.ci_high
    assert not result.predict_intervention({"b": 1})["identified"][["a", "c"]].any()
    assert not result.variables()["total_effect"].any()


def test_agreeing_resamples_identify_only_gaussian_colliders():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 5)), columns=list("abcde"))
    table["b"] += table["a"]
    table["e"] += table["c"] + table["d"]
    result = run_analysis(table)
    bootstrap = BootstrapResult(result.graph_.names, [Resample.from_graph(result.graph_)] * 20)
    network = replace(result.networks[0], bootstrap=bootstrap)
    assert network.edges()["directed"].all()
    effects = compute_total_effects(network, result.annotations)
    assert effects["identified"].tolist() == (effects["target"] == "e").tolist()


def test_bidirected_edge_lies_on_no_path():
    result = analyse_mixed_graph()
    assert result.get_paths("left", "right").empty
    with pytest.warns(RootScreenWarning, match="not identified"):
        effect = result.estimate_total_effect("left", "right")
    assert effect.estimate == effect.range_low == 0
    assert effect.range_high > 0.3


def test_confounded_edge_gives_range():
    result = analyse_diamond()
    (network,), bidirected = result.networks, np.zeros((5, 5), bool)
    bidirected[[1, 3], [3, 1]] = True
    graph = replace(
        network.graph, structure=replace(network.graph.structure, bidirected=bidirected)
    )
    confounded = replace(result, networks=[replace(network, graph=graph)])
    with pytest.warns(RootScreenWarning, match="not identified"):
        effect = confounded.estimate_total_effect("a", "d")
    assert (effect.range_low, effect.range_high) == pytest.approx((-0.3, 0.26), abs=0.07)
    assert confounded.estimate_total_effect("a", "b").identified


def test_nonlinear_edges_follow_chain_rule():
    a, *noise = np.random.default_rng(0).uniform(-1, 1, (3, 3000))

    def simulate_effects(shift):
        b = (2 * (a + shift)) ** 2 / 2 + (a + shift) + 0.5 * noise[0]
        return pd.DataFrame({"a": a + shift, "b": b, "c": b**2 / 2 + 0.5 * noise[1]})

    result, means = run_analysis(simulate_effects(0)), simulate_effects(0).mean()
    assert result.edges()["nonlinear"].tolist() == [True, True]
    effect = result.estimate_total_effect("a", "c")
    slope = (simulate_effects(1e-4).mean() - means)["c"] / 1e-4
    assert effect.estimate == pytest.approx(slope, rel=0.15)
    assert effect.estimate > 2 * result.edges()["weight"].prod()
    assert result.get_paths("a", "c")["effect"].item() == pytest.approx(effect.estimate)
    for shift in -0.3, 0.3:
        predicted = result.predict_intervention({"a": shift})["change"]["b"]
        assert predicted == pytest.approx((simulate_effects(shift).mean() - means)["b"], abs=0.05)


def test_binary_mediator_transmits_probability():
    rng, table = np.random.default_rng(0), make_noise(2000, ["a", "c"])
    probabilities = expit(1.5 * table["a"] - 1)
    table["b"] = (rng.random(2000) < probabilities).astype(int)
    table["c"] += 2 * table["b"]
    result = run_analysis(table, knowledge=Knowledge(tiers=[["a"], ["b"], ["c"]]))
    slope = 1.5 * np.mean(probabilities * (1 - probabilities))
    assert_covers(result.estimate_total_effect("a", "c"), 2 * slope, 0.15)
    assert result.estimate_total_effect("a", "b").unit == "probability per unit"
    expected = np.mean(expit(1.5 * (table["a"] + 3) - 1) - probabilities)
    changes = result.predict_intervention({"a": 3})["change"]
    assert changes[["b", "c"]].tolist() == pytest.approx([expected, 2 * expected], rel=0.1)
    with pytest.raises(ValueError, match=r"must be in \[-1, 1\], got 2"):
        result.predict_intervention({"b": 2})
    without_data = replace(result, networks=[replace(result.networks[0], data=None)])
    for query in without_data.estimate_total_effect, without_data.get_paths:
        with pytest.raises(ValueError, match="refit"):
            query("a", "c")


def test_categorical_outcome_has_probability_for_each_level():
    rng, table = np.random.default_rng(0), make_noise(1500, ["a", "b"])
    noise = rng.gumbel(size=(1500, 3))

    def draw_levels(shift):
        scores = np.outer(table["a"] + shift, [0, 1, -1]) + noise
        return pd.Series(np.array(["healthy", "x", "y"])[scores.argmax(axis=1)])

    result = run_analysis(table.assign(state=draw_levels(0)), outcomes="state")
    expected = (draw_levels(1).value_counts() - draw_levels(0).value_counts()) / 1500
    changes = result.predict_intervention({"a": 1})["change"].filter(like="state=")
    levels = changes.index.str.removeprefix("state=")
    np.testing.assert_allclose(changes, expected[levels], atol=0.03)
    with pytest.raises(ValueError, match="Name one of its levels: state="):
        result.estimate_total_effect("a", "state")


def test_lagged_effects_pass_through_later_visits():
    result = run_analysis(make_series(60, 20), subject="subject", time="day", lags=2)
    first = result.estimate_total_effect("a", "c")
    assert first.lag == 1
    assert first == result.estimate_total_effect("a[t-1]", "c")
    assert_covers(first, 0.42, 0.2)
    assert_covers(result.estimate_total_effect("a", "c", lag=2), 0.21, 0.15)
    assert_covers(result.estimate_total_effect("a", "a", lag=2), 0.25, 0.2)
    assert result.get_paths("a", "c", lag=2)["path"].item() == ("a[t-2]", "a[t-1]", "b", "c")
    changes = result.predict_intervention({"a": 1})["change"]
    assert changes[["a", "c", "c[t+1]"]].tolist() == pytest.approx([1, 0, first.estimate])
    with pytest.raises(ValueError, match="lag must be one of 0, 1, 2 for 'a', got 3"):
        result.estimate_total_effect("a", "c", lag=3)


def test_groups_need_a_level():
    result = analyse_grouped_visits()
    assert_covers(result.estimate_total_effect("b", "c", group="ill"), 0.9, 0.3)
    assert result.estimate_total_effect("b", "c", group="well").estimate == 0
    with pytest.raises(ValueError, match="group must be one of ill, well, got None"):
        result.predict_intervention({"b": 1})


def test_short_names_identify_taxa():
    effect = analyse_cohort().estimate_total_effect("Genus1 alba", "butyrate")
    assert effect.cause.endswith("[Genus1]; s__alba")
    assert effect.estimate == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("query", "arguments", "message"),
    [
        ("estimate_total_effect", ("butirate", "age"), "'butirate'. The nearest are butyrate"),
        ("get_paths", ("age", "Genus1 albus"), "The nearest are Genus1 alba"),
        ("estimate_total_effect", ("age", "age"), "must differ"),
        ("predict_intervention", ({"agee": 1},), "The nearest are age"),
        ("predict_intervention", ({"age": np.nan},), "finite number, got nan"),
        ("predict_intervention", ({"age": "1"},), "finite number, got '1'"),
        ("predict_intervention", ({},), "shifts must map"),
        ("predict_intervention", ("age",), "shifts must map"),
    ],
)
def test_invalid_queries_raise(query, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(analyse_cohort(), query)(*arguments)


def test_format_1_answers_queries():
    result = load_analysis(STORED_RESULTS / "result_v1.json")
    assert_covers(result.estimate_total_effect("a", "d"), 0.512, 0.2)
    assert result.predict_intervention({"c": 2})["change"]["d"] == pytest.approx(1.6, abs=0.1)


def test_saved_table_agrees_with_queries(tmp_path):
    result = run_analysis(make_chain(), bootstrap=4)
    result.save(tmp_path)
    loaded, table = load_analysis(tmp_path), pd.read_csv(tmp_path / "total_effects.csv")
    assert len(table) == 6
    for row in table.itertuples():
        effect = loaded.estimate_total_effect(row.source, row.target)
        assert effect == result.estimate_total_effect(row.source, row.target)
        expected = effect.estimate, effect.ci_low, effect.ci_high
        assert (row.effect, row.effect_low, row.effect_high) == pytest.approx(expected)


def test_documented_example_runs(capsys):
    text = (PROJECT_ROOT / "docs" / "effects.md").read_text(encoding="utf-8")
    exec(text.split("```python")[1].split("```")[0], {})
    assert "The total effect of fibre on butyrate is 1." in capsys.readouterr().out

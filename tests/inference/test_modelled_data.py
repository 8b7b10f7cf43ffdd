"""The data that a fit used, in the result and in its files."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers.analyses import analyse_cohort, analyse_grouped_visits, run_analysis
from helpers.datasets import make_chain
from helpers.designs import make_study
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import load_analysis
from rootscreen_plugin.io.result_json import serialise_analysis


def test_get_modelled_data_equals_clean_input():
    table = make_chain(300)
    modelled = run_analysis(table).get_modelled_data()
    pd.testing.assert_frame_equal(modelled, table, check_exact=True, check_names=False)


@pytest.mark.parametrize("violation", ["wild-rows", "wild-cells", "hidden", "batches"])
def test_get_modelled_data_reproduces_weights(violation):
    options = {"batches": "batch"} if violation == "batches" else {}
    result = run_analysis(make_study(violation)[1], **options)
    data, edges = result.get_modelled_data(), result.edges().dropna(subset="weight")
    assert len(data) == result.summary.samples - len(result.summary.set_aside)
    data -= data.mean()
    # Least squares is biased in the equation of a variable with a hidden cause.
    confounded = result.diagnostics.bidirected[["source", "target"]].to_numpy().ravel()
    edges = edges[~edges["target"].isin(confounded)]
    assert len(edges) > 10
    for target, incoming in edges.groupby("target"):
        slopes = np.linalg.lstsq(data[incoming["source"]], data[target])[0]
        np.testing.assert_allclose(slopes, incoming["weight"], atol=1e-6)


def test_get_modelled_data_omits_outlier_row_with_repeated_id():
    table = make_study("wild-rows")[0].data
    expected = run_analysis(table).get_modelled_data()
    modelled = run_analysis(table.set_axis(table.index // 2)).get_modelled_data()
    assert len(modelled) < len(table)
    np.testing.assert_array_equal(modelled, expected)


def test_modelled_data_has_subjects_as_units():
    result = analyse_grouped_visits()
    assert [np.bincount(n.data.units).tolist() for n in result.networks] == [[19] * 20] * 2
    assert result.get_modelled_data().shape == (760, 6)
    assert result.get_modelled_data("ill").index.max() < 400
    with pytest.raises(ValueError, match="group must be one of .*ill"):
        result.get_modelled_data("sick")


@pytest.mark.parametrize("get_result", [analyse_cohort, analyse_grouped_visits])
def test_save_keeps_modelled_data_exactly(get_result, tmp_path):
    expected = get_result().get_modelled_data()
    get_result().save(tmp_path)
    loaded = load_analysis(tmp_path).get_modelled_data()
    pd.testing.assert_frame_equal(loaded, expected, check_exact=True)
    written = pd.read_csv(tmp_path / "modelled_data.csv", index_col=0)
    assert ("group" in written) == (len(get_result().networks) > 1)
    pd.testing.assert_frame_equal(written[expected.columns], expected, check_exact=True)


def test_save_keeps_intervention_mask(tmp_path):
    result = run_analysis(make_chain(100))
    (network,), mask = result.networks, np.random.default_rng(0).random((100, 4)) < 0.1
    network = replace(network, data=replace(network.data, intervention_mask=mask))
    (tmp_path / "result.json").write_text(serialise_analysis(replace(result, networks=[network])))
    np.testing.assert_array_equal(load_analysis(tmp_path).networks[0].data.intervention_mask, mask)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("values", "not base64!", "cannot be decoded"),
        ("values", "eJwDAAAAAAE=", "100 rows and 4 columns"),
        ("units", [0], "one entry for each sample"),
        ("observed_columns", [4], "below 4"),
        ("intervention_cells", [400], "below 400"),
    ],
)
def test_load_analysis_rejects_damaged_data(tmp_path, key, value, message):
    document = json.loads(serialise_analysis(run_analysis(make_chain(100))))
    document["networks"][0]["data"][key] = value
    (tmp_path / "result.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"not a whole rootscreen result: .*{message}"):
        load_analysis(tmp_path)


@pytest.mark.parametrize("name", ["result_v1.json", "result_v2.json"])
def test_get_modelled_data_on_earlier_format_says_to_refit(name):
    with pytest.raises(ValueError, match="refit"):
        load_analysis(STORED_RESULTS / name).get_modelled_data()

"""The data that the page holds."""

import json
import re

import numpy as np
import pandas as pd

from helpers import analyses
from rootscreen_plugin.report.html import render_report
from rootscreen_plugin.report.page.forest import _split_names
from rootscreen_plugin.report.partial_residuals import MIN_BIN_SIZE


def read_payload(result):
    return json.loads(re.search(r'id="payload".*?>(.*?)</script>', render_report(result))[1])


def test_edge_plots_hold_bins_and_no_extreme_value():
    result = analyses.analyse_mixed_edges()
    payload, data = read_payload(result), result.get_modelled_data()
    assert len(payload["edgePlots"]) == len(result.graph_.edges())
    for index, plot in payload["edgePlots"].items():
        cause = data[payload["nodes"]["name"][payload["edges"]["source_index"][int(index)]]]
        assert min(plot["sizes"]) >= MIN_BIN_SIZE
        assert sum(plot["sizes"]) == len(data)
        parts = np.split(np.sort(cause), np.cumsum(plot["sizes"])[:-1])
        expected = [part.mean() for part in parts]
        assert np.allclose(np.add(plot["x"], plot["centre"][0]), expected, atol=0.002)
        assert set(plot) == {"x", "y", "errors", "fitted", "centre", "sizes", "rowNoun", "units"}


def test_edge_plot_is_omitted_if_a_level_has_too_few_samples():
    rng, is_treated = np.random.default_rng(0), np.arange(200) < MIN_BIN_SIZE - 1
    table = pd.DataFrame(rng.uniform(-1, 1, (200, 3)), columns=list("abc"))
    table = table.assign(a=table["a"] + 2 * is_treated, treated=is_treated.astype(int))
    result = analyses.run_analysis(table, covariates="treated")
    assert result.edges()["source"].tolist() == ["treated"]
    assert not read_payload(result)["edgePlots"]


def test_forest_axis_does_not_depend_on_linear_units():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (300, 3)), columns=["age", "a", "b"])
    table = table.assign(a=table["a"] + table["age"], b=1000 * (table["b"] + table["age"]))
    (forest,) = read_payload(analyses.run_analysis(table, covariates="age"))["forests"]
    first, second = np.multiply(forest["rows"]["effect"], forest["rows"]["scale"])
    assert max(forest["rows"]["effect"]) > 800
    assert 0.8 < first / second < 1.25


def test_split_names_keeps_lineages_whole():
    names = pd.Index(["f__A; g__B", "f__A; g__B; s__c", "age"])
    assert _split_names("; ".join(names), names) == names.tolist()
    assert _split_names("", names) == []

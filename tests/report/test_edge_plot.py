"""Partial residuals, their bins, and the plot of one edge."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import analyses
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import load_analysis
from rootscreen_plugin.report.edge_plot import plot_edge
from rootscreen_plugin.report.partial_residuals import MIN_BIN_SIZE, PartialResiduals


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def get_points(ax):
    return np.asarray(ax.collections[0].get_offsets()).T


def test_plot_edge_matches_least_squares_with_all_covariates():
    result = analyses.analyse_mixed_edges()
    data, ax = result.get_modelled_data(), plot_edge(result, "a", "c")
    design = np.column_stack([np.ones(len(data)), data[["a", "b", "age"]]])
    coefficients = np.linalg.lstsq(design, data["c"])[0]
    expected = data["c"] - design @ coefficients + coefficients[1] * data["a"]
    x, y = get_points(ax)
    assert np.allclose(x, data["a"])
    assert np.allclose(y - y.mean(), expected - expected.mean(), atol=1e-3)
    assert np.allclose(np.polyfit(*ax.lines[0].get_data(), 1), np.polyfit(x, y, 1), atol=1e-3)


def test_plot_edge_draws_curve_on_given_axes():
    ax = plt.subplots()[1]
    assert plot_edge(analyses.analyse_mixed_edges(), "dose", "response", ax) is ax
    x, y = ax.lines[0].get_data()
    assert np.corrcoef(x**2, y)[0, 1] > 0.98
    assert abs(np.mean(get_points(ax)[1] - np.interp(get_points(ax)[0], x, y))) < 0.01


def test_plot_edge_uses_log_odds_for_binary_outcome():
    result = analyses.analyse_mixed_edges()
    ax, weight = plot_edge(result, "c", "ill"), result.edges().query("target == 'ill'")["weight"]
    assert "log odds" in ax.get_ylabel()
    assert np.polyfit(*ax.lines[1].get_data(), 1)[0] == pytest.approx(weight.item(), rel=0.3)


def test_plot_edge_finds_lagged_edge_in_group_and_short_names():
    result = analyses.analyse_grouped_visits()
    ax = plot_edge(result, "a", "b", group="well")
    assert ax.get_xlabel() == "a[t-1]"
    assert np.polyfit(*get_points(ax), 1)[0] == pytest.approx(0.7, abs=0.15)
    with pytest.raises(ValueError, match="group must be one of ill, well"):
        plot_edge(result, "a", "b")
    ax = plot_edge(analyses.analyse_cohort(), "Genus3 alba", "marker")
    assert ax.get_xlabel() == "Genus3 alba (log)"


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("c", "a", "exchange source and target"),
        ("dose", "c", "sources of edges to 'c' are: a, b"),
        ("dos", "c", "nearest are dose"),
        ("left", "right", "bidirected"),
    ],
)
def test_plot_edge_rejects_absent_edge_before_opening_figure(source, target, message):
    with pytest.raises(ValueError, match=message):
        plot_edge(analyses.analyse_mixed_edges(), source, target)
    assert not plt.get_fignums()


def test_plot_edge_asks_for_refit_of_format_1():
    with pytest.raises(ValueError, match="refit"):
        plot_edge(load_analysis(STORED_RESULTS / "result_v1.json"), "a", "b")


@given(st.lists(st.integers(0, 2) | st.integers(0, 500), max_size=200))
def test_bins_partition_rows_and_reach_minimum_size(numbers):
    causes = np.array(numbers, float)
    bins = PartialResiduals(
        causes, 2 * causes, np.ones(len(causes)), (0, 0), 1.5, None, False
    ).compute_bins()
    assert (bins.sizes >= MIN_BIN_SIZE).all()
    assert bins.sizes.sum() == (len(causes) if len(causes) >= MIN_BIN_SIZE else 0)
    parts = np.split(np.sort(causes), np.cumsum(bins.sizes))[:-1]
    assert np.allclose(bins.means, [2 * part.mean() for part in parts])
    assert np.allclose(bins.std_errors, [0.5 * p.std(ddof=1) / np.sqrt(len(p)) for p in parts])
    assert all(a[-1] < b[0] for a, b in zip(parts, parts[1:], strict=False))

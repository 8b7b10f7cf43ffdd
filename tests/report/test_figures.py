"""Matplotlib figures, through `plot` and `rootscreen plot`."""

import warnings
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import LineCollection, PolyCollection

from helpers import analyses
from helpers.datasets import make_chain, sequence_reads
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import RootScreenWarning, load_analysis
from rootscreen_plugin.io.result_json import serialise_analysis
from rootscreen_plugin.report.figures import plot_graph
from rootscreen_plugin.results.graph import CausalGraph

FORMAT_1_RESULT = STORED_RESULTS / "result_v1.json"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def get_labels(ax):
    return [text.get_text().replace("\n", " ") for text in ax.texts]


def get_legend_labels(ax):
    return {text.get_text() for text in ax.get_legend().get_texts()}


def count_lines(ax):
    return sum(len(c.get_segments()) for c in ax.collections if isinstance(c, LineCollection))


def count_arrowheads(ax):
    return len(next(c for c in ax.collections if isinstance(c, PolyCollection)).get_paths())


def write_result(analysis, output_directory):
    (output_directory / "result.json").write_text(serialise_analysis(analysis), encoding="utf-8")
    return output_directory


def test_plot_shows_roles_tables_flags_and_taxonomy():
    result = analyses.analyse_cohort()
    ax, edges = result.plot(), result.edges()
    assert {"Genus1 alba", "Genus2 alba†", "age", "butyrate"} < set(get_labels(ax))
    assert {"covariate", "outcome", "Phylum", "Firmicutes", "positive"} < get_legend_labels(ax)
    assert (count_lines(ax), count_arrowheads(ax)) == (len(edges), edges["directed"].sum())
    assert "0.5 or more" in get_legend_labels(result.plot(colour_by="factor 1"))


def test_plot_applies_filter_and_focus():
    result = analyses.analyse_cohort()
    edges = result.edges()
    is_selected = (edges["std_weight"].abs() >= 0.45) & (edges["presence"] == 1)
    assert (
        0
        < count_lines(result.plot(min_weight=0.45, min_presence=1))
        == is_selected.sum()
        < len(edges)
    )
    assert count_lines(result.plot(max_links=3)) == 3
    assert "butyrate" in get_labels(result.plot(links="between-tables"))
    taxon = next(name for name in result.graph_.names if "[Genus1]" in name)
    incident_edges = edges[(edges["source"] == taxon) | (edges["target"] == taxon)]
    for name in taxon, ["Genus1 alba"]:
        assert len(get_labels(result.plot(focus=name))) == len(incident_edges) + 1


def test_plot_uses_same_positions_for_all_groups():
    ax = analyses.analyse_grouped_visits().plot()
    assert {"lag 1", "autoregressive"} < get_legend_labels(ax)
    assert any(text.startswith("differs between groups") for text in get_legend_labels(ax))
    positions = np.array([text.get_position() for text in ax.texts]).reshape(2, -1, 2)
    assert get_labels(ax) == ["ill", *"abc", "well", *"abc"]
    assert np.allclose(positions[1] - positions[0], [positions[1, 0, 0], 0])
    assert get_labels(analyses.analyse_grouped_visits().plot(group="well")) == ["well", *"abc"]


def test_plot_keeps_edge_that_passes_filter_in_one_group():
    edges = analyses.analyse_grouped_visits().edges().query("source == 'a' and target == 'b'")
    ax = analyses.analyse_grouped_visits().plot(
        links="lagged", min_weight=edges["std_weight"].mean(), focus="b"
    )
    assert ax.get_legend().get_title().get_text().startswith("2 of ")


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"focus": "butirate"}, "Did you mean butyrate"),
        ({"colour_by": "size"}, "'phylum'"),
        ({"group": "ill"}, "no groups"),
        ({"links": "long"}, "'directed'"),
        ({"max_links": 0}, "from 1 to 1000"),
        ({"min_presence": 80}, "from 0 to 1"),
    ],
)
def test_plot_rejects_invalid_view_before_opening_figure(view, message):
    with pytest.raises(ValueError, match=message):
        analyses.analyse_cohort().plot(**view)
    assert not plt.get_fignums()


def test_plot_scales_labels_to_axes_without_overlap():
    for inches in 3, 9:
        ax = plt.subplots(figsize=(inches, inches), dpi=150)[1]
        assert analyses.analyse_cohort().plot(ax, legend=False) is ax
        ax.figure.canvas.draw()
        boxes = [text.get_window_extent().shrunk(0.95, 0.9) for text in ax.texts]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_plot_graph_limits_large_graph_to_strongest_edges():
    rng = np.random.default_rng(0)
    matrix = np.tril(rng.random((1500, 1500)) * (rng.random((1500, 1500)) < 0.02), -1)
    ax = plot_graph(
        CausalGraph.from_matrix([f"v{k}" for k in range(1500)], matrix, list(range(1500)))
    )
    assert 100 < len(ax.texts) <= 130
    assert f"of {np.count_nonzero(matrix):,} edges" in ax.get_legend().get_title().get_text()


def test_plot_handles_empty_and_format_1_results():
    ax = analyses.analyse_independent_noise().plot()
    ax.figure.canvas.draw()
    assert ax.get_legend().get_title().get_text().startswith("0 edges")
    result = load_analysis(FORMAT_1_RESULT)
    assert sorted(get_labels(result.plot())) == list("abcd")
    assert {tick.get_text() for tick in result.screening.plot().get_yticklabels()} == set("abcd")


@pytest.mark.filterwarnings("always::rootscreen_plugin.RootScreenWarning")
def test_plot_warns_once_about_missing_glyphs_except_in_svg(cli, tmp_path):
    result = analyses.run_analysis(make_chain().set_axis(["血圧", "体重", "年齢", "a"], axis=1))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result.save(tmp_path)
        result.plot().figure.canvas.draw()
    assert [warning.category for warning in caught] == [RootScreenWarning]
    assert cli("plot", tmp_path, "--out", tmp_path / "a.pdf").count("Warning") == 1
    assert "Warning" not in cli("plot", tmp_path, "--out", tmp_path / "a.svg")
    assert "血圧" in (tmp_path / "a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "signature"), [("a.svg", b"<?xml"), ("a.PDF", b"%PDF"), ("new/a.png", b"\x89PNG")]
)
def test_plot_command_writes_reproducible_file(cli, tmp_path, name, signature):
    command = (
        "plot",
        write_result(analyses.analyse_special_names(), tmp_path),
        "--out",
        tmp_path / name,
        "--dpi",
        100,
    )
    assert "Drew 3 edges among 5 variables" in cli(*command)
    first = (tmp_path / name).read_bytes()
    cli(*command)
    assert first.startswith(signature)
    assert first == (tmp_path / name).read_bytes()
    if name.endswith("svg"):
        assert analyses.SPECIAL_CHARACTER_NAMES[0] in ElementTree.fromstring(first).itertext()


def test_plot_command_leaves_files_unchanged_on_error(cli, tmp_path):
    existing_file = tmp_path / "existing.svg"
    existing_file.write_text("edited by hand")
    assert "would be overwritten" in cli("plot", FORMAT_1_RESULT, "--out", existing_file, status=1)
    for options, message in (
        (["--out", tmp_path / "a.jpg"], "must end in"),
        (["--out", tmp_path / "a.svg", "--focus", "z"], "no variable 'z'"),
        (["--out", tmp_path / "a.svg", "--font", "No Such Face"], "No font"),
        (["--out", tmp_path / "a.png", "--dpi", 50_000], "pixels"),
    ):
        assert message in cli("plot", FORMAT_1_RESULT, *options, status=1)
    assert list(tmp_path.iterdir()) == [existing_file]
    assert existing_file.read_text() == "edited by hand"


def test_plot_colours_by_first_word_without_lineages():
    names = ["Dorea 1", "Dorea 2", "Blautia 1", "Blautia 2", "Prevotella 1"]
    counts = sequence_reads(analyses.simulate_table(5, 200)).set_axis(names, axis=1)
    labels = get_legend_labels(analyses.run_analysis(counts, counts=True).plot())
    assert {"Genus", "Dorea", "Blautia", "other"} < labels
    assert "Prevotella" not in labels


def test_plot_distinguishes_bidirected_nonlinear_and_unstable_edges():
    result = analyses.make_unstable_result()
    ax, edges = result.plot(), result.edges()
    assert count_arrowheads(ax) == edges["directed"].sum() + 2
    assert count_lines(ax) == len(edges) + 1  # The wave on the nonlinear edge is a line too.
    colours = np.vstack([c.get_colors() for c in ax.collections if isinstance(c, LineCollection)])
    assert (colours[:, :3].min(axis=1) > 0.6).sum() == 1
    labels = {label.split(" (")[0] for label in get_legend_labels(ax)}
    assert {"hidden common cause", "nonlinear", "unstable"} < labels
    assert count_arrowheads(result.plot(links="bidirected")) == 2


def test_plot_focus_accepts_taxon_of_unclassified_remainder():
    names = ["f__A;g__Dorea;s__", "f__A;g__Dorea;s__alba", "c", "d"]
    result = analyses.run_analysis(make_chain().set_axis(names, axis=1), counts=False)
    assert "unclassified Dorea" in get_labels(result.plot(focus="Dorea"))

"""The forest plot, the edge dialog, total effects and the search, in Chromium."""

from dataclasses import replace

import pytest

from helpers import analyses
from helpers.datasets import make_chain
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import load_analysis
from rootscreen_plugin.inference.total_effects import compute_total_effects

sync_api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")


def read_rows(page, table_id):
    rows = page.locator(f"#{table_id} tbody tr").all_inner_texts()
    return [[cell.strip() for cell in row.replace("−", "-").split("\t")] for row in rows]


def find_edge(page, name):
    return page.locator(f"#diagram .edge:has(title:text-matches('^{name}:'))")


def click_edge(page, name):
    """Click the middle vertex or segment of the edge's line, as a mouse does."""
    line = find_edge(page, name).locator(".hit-area")
    line.evaluate("(line) => line.scrollIntoView({block: 'center'})")
    point = line.evaluate("""(line) => {
        const point = line.getPointAtLength(line.getTotalLength() / 2);
        return DOMPoint.fromPoint(point).matrixTransform(line.getScreenCTM()).toJSON();
    }""")
    page.mouse.click(point["x"], point["y"])


def test_first_screen_shows_associations_with_paths(open_report):
    page = open_report(analyses.analyse_asv_table)
    tests = analyses.analyse_asv_table().get_associations().query("q_value <= 0.05")
    rows = read_rows(page, "forest-table")
    assert [row[0] for row in rows] == tests["target"].tolist()
    assert [float(row[2].split()[0]) for row in rows] == pytest.approx(tests["effect"], rel=0.006)
    assert page.locator("#forest-table .filled").count() == tests["direct"].sum() < len(tests)
    relations = {row[0]: row[-1] for row in rows}
    assert relations["ASV_2"] == "direct"
    assert relations["ASV_20"] == "diet=plant → ASV_2 → ASV_20"
    box = page.locator("#associations").bounding_box()
    assert box["y"] + box["height"] < 800
    page.click("#forest-table a:text('direct')")
    assert page.inner_text("#edge-heading") == "diet=plant → ASV_2"


def test_forest_starts_with_outcome_and_switches_family(open_report):
    page = open_report(analyses.analyse_mixed_edges, width=390)
    assert "associated with ill" in page.inner_text("#forest-heading")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.click("#forest-tabs button:has-text('age')")
    assert "associated with age" in page.inner_text("#forest-heading")
    page.go_back()
    sync_api.expect(page.locator("#forest-heading")).to_contain_text("with ill")


def test_edge_click_shows_bins_function_and_interval(open_report):
    page, dialog = open_report(analyses.analyse_mixed_edges), "#edge-dialog"
    edge = analyses.analyse_mixed_edges().edges().query("source == 'a' and target == 'c'").iloc[0]
    click_edge(page, "a → c")
    assert f"{edge['weight_low']:.3g} to {edge['weight_high']:.3g}" in page.inner_text(dialog)
    assert page.locator("#edge-plot circle").count() == 10
    assert page.get_attribute("#edge-plot .band", "points")
    page.keyboard.press("Escape")
    sync_api.expect(page.locator(dialog)).to_be_hidden()
    click_edge(page, "dose → response")
    points = page.get_attribute("#edge-plot .fitted", "points").split()
    heights = [-float(point.split(",")[1]) for point in points]
    assert min(heights[0], heights[-1]) > heights[len(heights) // 2] + 100
    page.go_back()
    sync_api.expect(page.locator(dialog)).to_be_hidden()
    page.click("#edges-table a:has-text('hidden common cause')")
    assert "no function to plot" in page.inner_text(dialog)


def test_edge_types_differ_in_diagram_and_table(open_report):
    page = open_report(analyses.make_unstable_result)
    assert find_edge(page, "(left|right) ↔ .*").locator(".arrowhead").count() == 2
    assert find_edge(page, "dose → response").locator(".curve-marker").count() == 1
    assert page.locator("#diagram .curve-marker").count() == 1
    stroke = find_edge(page, "b . c").locator("polyline").last.get_attribute("stroke")
    assert min(map(int, stroke[4:-1].split(","))) > 150
    for label in "hidden common cause", "nonlinear", "unstable":
        assert label in page.text_content("#legend")
        assert sum(label in row[1] for row in read_rows(page, "edges-table")) == 1
    assert not {"Cause", "Effect"} & set(page.locator("#edges-table th").all_inner_texts())
    assert "NaN" not in page.inner_text("main")


def test_variable_shows_total_effects(open_report):
    page, result = open_report(analyses.analyse_mixed_edges), analyses.analyse_mixed_edges()
    expected = compute_total_effects(result.networks[0], result.annotations).query(
        "source == 'age'"
    )
    page.click("#diagram .node:has(text:text-is('age')) polygon")
    effects = {row[0]: float(row[2].split()[0]) for row in read_rows(page, "effects-table")}
    assert effects == pytest.approx(expected.set_index("target")["effect"].to_dict(), rel=0.006)
    assert set(effects) == {"a", "c", "ill"}


def test_search_opens_exact_match_and_explains_exclusion(open_report):
    page = open_report(analyses.analyse_asv_table)
    page.fill("#search", "ASV_2")
    assert page.locator("#matches button").all_inner_texts()[:2] == ["ASV_2", "ASV_20"]
    assert page.inner_text("#count") == "2 edges of ASV_2."
    page.fill("#search", "asv_3")
    assert "ASV_3 was left out of the network: it was detected in 4%" in page.inner_text("#matches")


@pytest.mark.parametrize("search", ["x139", "x1"])
def test_search_keeps_match_on_screen_in_large_network(open_report, search):
    page = open_report(analyses.analyse_large_network)
    page.fill("#search", search)
    sync_api.expect(page.locator(f"#diagram text:text-is('{search}')")).to_be_in_viewport()


def analyse_punctuated_names():
    return analyses.run_analysis(make_chain().rename(columns={"d": "N-acetyl-cadaverine sp."}))


def test_names_keep_their_spelling(open_report):
    page, name = open_report(analyse_punctuated_names), "N-acetyl-cadaverine sp."
    page.fill("#search", "c")
    assert name in page.locator("#diagram text").all_text_contents()
    page.fill("#search", "cadaverine")
    assert page.inner_text("#count") == f"1 edge of {name}"
    assert ".." not in page.inner_text("main")


def test_back_returns_from_section_link(open_report):
    page = open_report(analyses.analyse_cohort)
    page.click("nav a:text('Methods')")
    assert page.evaluate("scrollY") > 1000
    page.go_back()
    page.wait_for_function("() => scrollY === 0")
    assert page.locator("#diagram").count() == 1


def make_underflow_result():
    result = analyses.analyse_grouped_visits()
    return replace(result, comparison=result.comparison.assign(q_value=0.0))


def test_tables_explain_weights_and_list_autoregression_last(open_report):
    page = open_report(make_underflow_result)
    assert {row[-1] for row in read_rows(page, "differences-table")} == {"< 1e-300"}
    assert "Difference of arm=well from ill" in page.inner_text("#forest-caption")
    assert "Refitted weight in ill" in page.inner_text("#differences-table")
    is_self_loop = [row[1] == row[3] for row in read_rows(page, "edges-table")]
    assert any(is_self_loop)
    assert is_self_loop == sorted(is_self_loop)


def load_format_2_result():
    return load_analysis(STORED_RESULTS / "result_v2.json")


def test_format_2_edge_asks_for_refit(open_report):
    page = open_report(load_format_2_result)
    page.click("#edges-table .edge-link")
    assert "Refit it" in page.inner_text("#edge-dialog")

"""End-to-end tests of the report's scripts in Chromium."""

from xml.etree import ElementTree

import matplotlib.image
import pytest

from helpers import analyses
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import load_analysis

sync_api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
MIN_FONT_SIZE_SCRIPT = """Math.min(...[...document.querySelectorAll('#diagram text')].map(
    (text) => 12 * text.getScreenCTM().a))"""


def load_format_1_result():
    return load_analysis(STORED_RESULTS / "result_v1.json")


def count_elements(page, selector):
    return page.locator(selector).count()


def assert_edge_count(page, n_edges):
    """Assert that the diagram, the caption and the table all have `n_edges` edges."""
    sync_api.expect(page.locator("#diagram .edge")).to_have_count(n_edges)
    assert page.inner_text("#count").startswith(f"{n_edges} ")
    assert f"{n_edges} edge" in page.inner_text("#edges-table .pager span")


def filter_by_threshold(edges, page):
    return edges[edges["std_weight"].abs() >= float(page.input_value("#threshold"))]


def select_incident_edges(edges, name):
    return edges[(edges["source"] == name) | (edges["target"] == name)]


def test_filter_stays_consistent_under_rapid_input(open_report):
    page, edges = (
        open_report(analyses.analyse_large_network),
        analyses.analyse_large_network().edges(),
    )
    assert len(filter_by_threshold(edges, page)) < len(edges)
    assert_edge_count(page, len(filter_by_threshold(edges, page)))
    assert page.evaluate(MIN_FONT_SIZE_SCRIPT) >= 10
    page.focus("#threshold")
    for key in ["ArrowRight"] * 9 + ["ArrowLeft"] * 2:
        page.keyboard.press(key)
    assert_edge_count(page, len(filter_by_threshold(edges, page)))
    page.focus("#search")
    page.keyboard.type("X139zz")
    assert_edge_count(page, 0)
    for _ in range(2):
        page.keyboard.press("Backspace")
    assert_edge_count(page, len(select_incident_edges(filter_by_threshold(edges, page), "x139")))
    for _ in range(4):
        page.keyboard.press("Backspace")
    assert_edge_count(page, len(filter_by_threshold(edges, page)))
    page.click("#show-all")
    assert_edge_count(page, len(edges))


def test_search_opens_and_closes_focus_view(open_report):
    page, edges = open_report(analyses.analyse_cohort), analyses.analyse_cohort().edges()
    name = next(name for name in edges["source"] if "[Genus1]" in name)
    incident_edges = select_incident_edges(edges, name)
    page.fill("#search", "genus1 alba")
    page.click("#matches button")
    assert_edge_count(page, len(incident_edges))
    n_effects = (incident_edges["directed"] & (incident_edges["source"] == name)).sum()
    assert f"Effects ({n_effects})" in page.text_content("#diagram")
    box = page.locator("#diagram svg").bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= 800
    page.fill("#threshold", "0.5")
    assert (
        f"{len(incident_edges) - len(filter_by_threshold(incident_edges, page))} hidden"
        in page.inner_text("#count")
    )
    page.click("#back")
    assert_edge_count(page, len(filter_by_threshold(edges, page)))


def test_history_and_reload_restore_controls(open_report):
    page, edges = open_report(analyses.analyse_cohort), analyses.analyse_cohort().edges()
    page.fill("#threshold", "0.4")
    page.click("#edges-table td a")
    page.select_option("#colour", "table")
    page.evaluate("history.go(-2)")
    sync_api.expect(page.locator("#colour")).to_have_value("phylum")
    for _ in range(2):
        assert page.input_value("#threshold") == "0.4"
        assert_edge_count(page, len(filter_by_threshold(edges, page)))
        page.reload()


def test_keyboard_navigates_and_opens_nodes(open_report):
    page = open_report(analyses.analyse_cohort)
    focused_id_script = "document.activeElement.dataset.id"
    page.focus("#save-png")
    page.keyboard.press("Tab")
    visited_ids = {page.evaluate(focused_id_script)}
    for key in "ArrowRight", "ArrowDown", "ArrowLeft", "ArrowLeft":
        page.keyboard.press(key)
        visited_ids.add(page.evaluate(focused_id_script))
    assert None not in visited_ids
    assert len(visited_ids) > 2
    page.keyboard.press("Enter")
    assert "Causes" in page.text_content("#diagram")
    page.keyboard.press("Escape")
    assert_edge_count(page, len(analyses.analyse_cohort().edges()))


def test_table_sorts_in_both_directions(open_report):
    page = open_report(analyses.analyse_cohort)
    weights = analyses.analyse_cohort().edges()["std_weight"]
    for expected in weights.max(), weights.min():
        page.click("#edges-table th:has-text('Standardised') button")
        cell = page.inner_text("#edges-table td:nth-child(4)")
        assert float(cell.replace("−", "-")) == pytest.approx(expected, abs=0.006)


def test_page_is_legible_and_scrolls_on_narrow_viewport(open_report):
    page = open_report(analyses.analyse_cohort, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(MIN_FONT_SIZE_SCRIPT) >= 10
    page.hover("#diagram")
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, 300)
    page.wait_for_function("(before) => scrollY > before", arg=before)


def test_print_layout_includes_all_rows_and_columns(open_report):
    page = open_report(analyses.analyse_cohort, width=690)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert count_elements(page, "#edges-table tbody tr") == len(analyses.analyse_cohort().edges())
    page.emulate_media(media="print")
    page_width = page.evaluate("document.documentElement.scrollWidth")
    page.emulate_media(media="screen")
    assert page_width <= 690


def test_diagram_shows_groups_lags_and_differences(open_report):
    page, edges = (
        open_report(analyses.analyse_grouped_visits),
        analyses.analyse_grouped_visits().edges(),
    )
    lagged = edges[edges["lag"] > 0]
    assert count_elements(page, "#diagram .edge") == len(edges)
    assert (
        count_elements(page, "#diagram .self-loop")
        == (lagged["source"] == lagged["target"]).sum()
        > 0
    )
    assert (
        count_elements(page, "#diagram [stroke-dasharray]")
        == len(lagged) - count_elements(page, ".self-loop")
        > 0
    )
    assert count_elements(page, "#differences-table tr.highlighted") == 1
    assert "differs between groups" in page.text_content("#legend")
    self_loop_weights = edges.loc[edges["source"] == edges["target"], "std_weight"].nlargest(2)
    page.evaluate(f"location.hash = 'weight={self_loop_weights.mean()}'")
    sync_api.expect(page.locator("#diagram .self-loop")).to_have_count(
        2
    )  # The edge passes the filter in one group only.
    page.click("#reset")
    page.select_option("#group", label="well")
    assert count_elements(page, "#diagram .edge") == (edges["group"] == "well").sum()


def test_page_and_exports_escape_special_characters(open_report):
    page = open_report(analyses.analyse_special_names)
    assert page.title() != "run"
    assert not count_elements(page, "img")
    assert set(analyses.SPECIAL_CHARACTER_NAMES) <= set(page.locator("td a").all_text_contents())
    paths = {}
    for suffix in "svg", "png":
        with page.expect_download() as download:
            page.click(f"#save-{suffix}")
        paths[suffix] = download.value.path()
    figure = ElementTree.parse(paths["svg"]).getroot()
    assert {analyses.SPECIAL_CHARACTER_NAMES[2], "positive"} < set(figure.itertext())
    with open(paths["png"], "rb") as stream:
        pixels = matplotlib.image.imread(stream, format="png")
    assert pixels.shape[1] == 4 * float(figure.get("width"))
    assert 0.8 < pixels[..., :3].mean() < 0.999


def test_page_opens_empty_result_and_format_1_with_invalid_fragment(open_report):
    assert_edge_count(open_report(analyses.analyse_independent_noise), 0)
    page = open_report(load_format_1_result)
    page.evaluate("location.hash = 'focus=99&weight=x&group=4&kind=constructor&colour=?'")
    page.reload()
    assert_edge_count(page, 3)

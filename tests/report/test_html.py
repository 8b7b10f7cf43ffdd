"""The text of the report. page/test_browser.py tests its scripts."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd

from helpers import analyses
from helpers.datasets import make_chain
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import load_analysis
from rootscreen_plugin.cli.console import print_message
from rootscreen_plugin.core.messages import Note
from rootscreen_plugin.report.html import render_report


def get_element_text(page, element_id):
    tag, content = re.search(rf'<(\w+) id="{element_id}".*?>(.*)', page, re.DOTALL).groups()
    return " ".join(unescape(re.sub("<.*?>", " ", content.split(f"</{tag}>")[0])).split())


def test_report_describes_cohort():
    result = analyses.analyse_cohort()
    page, edges = render_report(result), result.edges()
    size = "24 taxa, 2 other variables, 1 covariate and 1 outcome in 400 samples"
    edge_counts = f"{len(edges)} edges, {edges['directed'].sum()} with a direction"
    for expected in size, edge_counts, "Covariates: age.", result.diagnostics.verdict:
        assert expected in get_element_text(page, "summary")
    for expected in size, edge_counts, "1 outlier sample", "1 latent factor", "sample size of 310":
        assert expected in get_element_text(page, "methods-text")
    assert get_element_text(page, "flags") == "Mostly zero (1): Genus2 alba ."
    assert "at least 0.2 on 3 variables" in get_element_text(page, "factors")
    assert "by assumption (1): age" in get_element_text(page, "roots")
    settings = get_element_text(page, "settings")
    assert "Outcomes (no outgoing edges) marker" in settings
    assert not re.search(r"None|True|False|[\[{_]|Prior knowledge", settings)


def test_methods_match_settings_and_references():
    single_fit = analyses.run_analysis(analyses.simulate_table(5, 300), method="directlingam")
    for result, expected_words, absent_words in (
        (single_fit, ["DirectLiNGAM", "single fit"], ["Canonaco", "Benjamini", "Taxa", "visit"]),
        (
            analyses.analyse_grouped_visits(),
            ["Canonaco", "Benjamini", "1 earlier visit", "arm"],
            ["Zou"],
        ),
    ):
        page = render_report(result)
        paragraph = get_element_text(page, "methods-text")
        assert all(word in paragraph for word in expected_words)
        assert not any(word in paragraph for word in absent_words)
        reference_years = re.findall(r"\((\d{4})\)\.", get_element_text(page, "references"))
        citations = set(re.findall(r"(\w+(?: et al\.)?) (\d{4})[;)]", paragraph))
        assert sorted(reference_years) == sorted(year for _, year in citations)


def test_report_selects_exclusions_by_code():
    notes = [
        Note("Dropped the quotes around the names.", code="parsed-names"),
        Note("Removed 3 shallow samples.", code="excluded-samples"),
        Note("Removed 2 rare taxa.", warning=True, code="excluded-variables"),
    ]
    page = render_report(replace(analyses.analyse_cohort(), notes=notes))
    assert "Removed 3 shallow samples. Removed 2 rare taxa." in get_element_text(page, "summary")
    assert "Dropped" not in get_element_text(page, "summary")


def test_report_lists_notes_without_codes_as_steps():
    notes = [Note("Joined two tables."), Note("Left out 3 samples.")]
    page = render_report(replace(analyses.analyse_cohort(), notes=notes))
    assert get_element_text(page, "notes") == "Joined two tables. Left out 3 samples."
    assert "Joined two tables." in get_element_text(page, "summary")
    assert "Left out" not in get_element_text(page, "summary") + get_element_text(
        page, "methods-text"
    )


def test_methods_report_outliers_once():
    result = analyses.analyse_cohort()
    notes = result.summary.build_notes()
    paragraph = get_element_text(render_report(replace(result, notes=notes)), "methods-text")
    assert paragraph.count("1 outlier sample") == 1
    assert not any(note in paragraph for note in notes)


def test_report_counts_categorical_outcome_as_one_variable():
    table, rng = make_chain(), np.random.default_rng(0)
    state = pd.cut(table["d"] + rng.logistic(0, 0.5, len(table)), 3, labels=["low", "mid", "high"])
    page = render_report(
        analyses.run_analysis(table.assign(state=state.astype(str)), outcomes="state")
    )
    assert "4 variables and 1 outcome" in get_element_text(page, "summary")
    assert "log odds" in get_element_text(page, "edges")
    assert "logistic regression" in get_element_text(page, "methods-text")


def test_report_lists_roots_of_format_1_result():
    page = render_report(load_analysis(STORED_RESULTS / "result_v1.json"))
    assert "with outgoing edges only (1): a ." in get_element_text(page, "roots")
    assert "2 bootstrap resamples" in get_element_text(page, "methods-text")


def test_report_and_console_shorten_lineages(capsys):
    result = analyses.analyse_cohort()
    note = Note(
        f"Check {next(name for name in result.graph_.names if 'Genus0' in name)}.", warning=True
    )
    page = render_report(replace(result, notes=[note]))
    print_message(note)
    assert "Check Genus0 alba." in get_element_text(page, "diagnostics")
    assert capsys.readouterr().err == "Check Genus0 alba.\n"


def test_report_is_identical_after_save_and_load(tmp_path):
    analyses.analyse_grouped_visits().save(tmp_path)
    assert render_report(load_analysis(tmp_path)) == render_report(
        analyses.analyse_grouped_visits()
    )
